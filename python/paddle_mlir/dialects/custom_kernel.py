"""Custom operators bound to their kernels. This module only has to exist."""
