"""Read and write programs and weights."""
