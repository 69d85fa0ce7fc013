"""Paddle's operators. This module only has to exist."""
