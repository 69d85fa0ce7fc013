"""Python functions as kernels. This module only has to exist."""
