"""The operators that oneDNN runs. This module only has to exist."""
