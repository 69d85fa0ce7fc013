"""NVIDIA GPUs: a schedule for each kernel shape, the way to PTX, the driver and an emulator."""
