"""Generate a model's host code: all that sizes, checks and launches its kernels."""
