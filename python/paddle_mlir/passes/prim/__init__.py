"""Passes on flat primitives."""
