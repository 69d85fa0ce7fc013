"""The launch plan: what to run, in which order, on which memory. It knows no device."""

from paddle_mlir.plan.plan import Launch, Plan, Storage
from paddle_mlir.plan.reader import read_plan

__all__ = ["Launch", "Plan", "Storage", "read_plan"]
