"""Read programs and weights from files."""
