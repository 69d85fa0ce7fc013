"""What can be one kernel, and how to emit its elements. A back end adds the loops."""
