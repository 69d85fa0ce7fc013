"""For each kind of device: a schedule per kernel shape, and a native driver for the plan."""
