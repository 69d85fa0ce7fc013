"""Group primitives into kernels, and give their results memory."""
