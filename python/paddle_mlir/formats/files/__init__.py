"""Find and read a model's files: folders, archives and weights."""
