import sys

try:
    import paddle_mlir  # noqa: F401
except ImportError as error:  # It names the platform, or what is missing.
    sys.exit(f"error: {error}")
