"""Paddle's JSON programs."""
