"""Run a plan: memory, threads, and the table of launches for each set of input shapes."""
