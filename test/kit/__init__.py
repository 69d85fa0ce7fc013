"""Checks and timings for a GPU machine with no network: build.py packs, and run.py runs them."""
