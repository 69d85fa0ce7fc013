"""Bind ops to kernels, with the keys, places and copies that Paddle would choose."""
