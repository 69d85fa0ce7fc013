"""Load a compiled model and run it. None of this needs the compiler."""
