"""Paddle's builtin ops. This module only has to exist."""
