"""Gradients and optimisers, for use inside `with paddle_mlir.build(program)`."""

from paddle_mlir.training.differentiation import gradients, take_outputs, weight_gradients
from paddle_mlir.training.optimizers import SGD, Adam, AdamW, Momentum, Optimizer

__all__ = [
    "SGD", "Adam", "AdamW", "Momentum", "Optimizer", "gradients", "take_outputs",
    "weight_gradients",
]  # fmt: skip
