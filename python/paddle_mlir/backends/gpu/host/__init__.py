"""A GPU's host code: that of the CPU, with ops of the GPU dialect for its memory and launches."""
