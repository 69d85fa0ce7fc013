"""Which kernel runs an op, chosen as Paddle chooses it."""
