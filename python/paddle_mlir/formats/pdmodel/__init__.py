"""Read the programs of Paddle 1 and 2, and translate their ops to today's."""
