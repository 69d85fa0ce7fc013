"""The command lines: pd-opt, pd-translate and pd-run."""
