"""The launch plan: what to run, in which order, on which memory. It knows no device."""
