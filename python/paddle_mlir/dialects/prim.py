"""The primitives. This module only has to exist."""
