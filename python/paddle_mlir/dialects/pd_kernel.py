"""Operators bound to kernels. This module only has to exist."""
