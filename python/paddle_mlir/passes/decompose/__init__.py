"""Lower kernel ops to primitives, by tracing their definitions."""
