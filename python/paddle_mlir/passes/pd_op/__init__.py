"""Passes on Paddle's own ops."""
