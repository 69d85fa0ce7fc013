"""Add an optimiser's update, and its state, to a program."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from mlir import ir

from paddle_mlir import ops
from paddle_mlir.builder.arguments import checked, create_constant
from paddle_mlir.builder.functions import building, op_function
from paddle_mlir.builder.special import get_parameter
from paddle_mlir.core.dtypes import FLOAT32, FLOAT64
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.paddle.attributes import IntArray
from paddle_mlir.ir.program import Program
from paddle_mlir.training.differentiation import weight_gradients, weights
from paddle_mlir.training.sparse_gradients import dense


def _create(name: str, **arguments: Any) -> None:
    op_function(ops.signatures()[f"pd_op.{name}"])(**arguments)


@dataclass(frozen=True)
class _Weight:
    program: Program
    name: str
    type: TensorType
    """The type of its state."""

    def state(self, suffix: str, start: float = 0, is_number: bool = False) -> ir.Value:
        """Named as Paddle names it. What the program's weights hold already stays, to resume."""
        name, shape = f"{self.name}_{suffix}_0", (1,) if is_number else self.type.static_shape
        self.program.parameters.setdefault(name, np.full(shape, start, self.type.dtype))
        return get_parameter(name, self.type.dtype, shape)


@dataclass(frozen=True)
class Optimizer(ABC):
    learning_rate: float | ir.Value
    """To follow a schedule, make it an input of the program."""
    takes_rows: ClassVar[bool] = True
    """Whether its op takes SelectedRows. If not, such a gradient is made dense."""

    def minimize(
        self, program: Program, loss: ir.Value, names: Sequence[str] | None = None
    ) -> None:
        """Let each run take a step on the named weights, or else on all that are trainable."""
        if not (grads := weight_gradients(loss, names)):
            raise Error("minimize: the loss depends on no trainable weight")
        self.apply(program, grads)

    def apply(self, program: Program, grads: Mapping[str, ir.Value]) -> None:
        """Let each run take a step, given the gradients by the names of their weights."""
        with building(type(self).__name__):
            if not isinstance(program, Program) or program.context != ir.Context.current:
                raise Error("give it the program that is being built")
            if not isinstance(grads, Mapping):
                raise Error(f"the gradients must be a dict by name, not {grads!r:.60}")
            known = weights()
            for name, grad in grads.items():
                if name not in known:
                    raise Error(f"there is no weight named {name!r}")
                given = types.tensor_type((param := known[name][0]).type)
                state = TensorType(given.shape, FLOAT64 if given.dtype == FLOAT64 else FLOAT32)
                grad = grad if self.takes_rows else dense(checked(grad), param)
                operands = {"param": param, "grad": grad, "learning_rate": self._rate(state)}
                self._update(_Weight(program, name, state), **operands)

    def _rate(self, state: TensorType) -> ir.Value:
        if not isinstance(rate := self.learning_rate, int | float | np.number):
            return checked(rate)
        return create_constant(
            "pd_op.full", [1], state.dtype, shape=IntArray([1]), value=float(rate)
        )

    @abstractmethod
    def _update(self, weight: _Weight, **operands: ir.Value) -> None: ...


@dataclass(frozen=True)
class SGD(Optimizer):
    def _update(self, weight: _Weight, **operands: ir.Value) -> None:
        _create("sgd_", **operands)


@dataclass(frozen=True)
class Momentum(Optimizer):
    momentum: float = 0.9
    use_nesterov: bool = False
    weight_decay: float = 0
    takes_rows: ClassVar[bool] = False

    def _update(self, weight: _Weight, **operands: ir.Value) -> None:
        _create(
            "momentum_",
            **operands,
            velocity=weight.state("velocity"),
            mu=self.momentum,
            use_nesterov=self.use_nesterov,
            regularization_method="l2_decay" if self.weight_decay else "",
            regularization_coeff=self.weight_decay,
        )


@dataclass(frozen=True)
class Adam(Optimizer):
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    amsgrad: bool = False
    lazy_mode: bool = field(default=False, kw_only=True)
    """Whether a sparse gradient moves only its own rows."""

    def _arguments(self, weight: _Weight) -> dict[str, object]:
        return {
            "moment1": weight.state("moment1"),
            "moment2": weight.state("moment2"),
            "moment2_max": weight.state("moment2_max") if self.amsgrad else None,
            "beta1_pow": weight.state("beta1_pow_acc", self.beta1, is_number=True),
            "beta2_pow": weight.state("beta2_pow_acc", self.beta2, is_number=True),
        } | {name: getattr(self, name) for name in ("beta1", "beta2", "epsilon", "amsgrad")}

    def _update(self, weight: _Weight, **operands: ir.Value) -> None:
        _create("adam_", **operands, **self._arguments(weight), lazy_mode=self.lazy_mode)


@dataclass(frozen=True)
class AdamW(Adam):
    weight_decay: float = 0.01
    takes_rows: ClassVar[bool] = False

    def _update(self, weight: _Weight, **operands: ir.Value) -> None:
        if self.lazy_mode:
            raise UnsupportedError("it has no lazy_mode; use Adam")
        decay = {"coeff": self.weight_decay, "with_decay": True}
        _create("adamw_", **operands, **self._arguments(weight), **decay)
