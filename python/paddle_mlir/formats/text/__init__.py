"""PIR text, as Paddle prints it."""
