"""The support library: what the host code of every model calls.

A run that has failed goes on to its end, but each function then returns at once. So host code needs
no test after each step.
"""
