"""Operators bound to oneDNN's kernels. This module only has to exist."""
