"""For each kind of device: a schedule per kernel shape, and the code that runs a plan."""
