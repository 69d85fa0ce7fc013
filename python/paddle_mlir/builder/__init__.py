"""Build Paddle's ops from Python, with their result types inferred."""
