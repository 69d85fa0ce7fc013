"""The launch plan: what to run, in which order, on which memory. It knows no device."""

from paddle_mlir.plan.plan import Plan
from paddle_mlir.plan.reader import read_plan

__all__ = ["Plan", "read_plan"]
