"""Kernels from before Paddle's phi library. A run finds each in a table, by its name."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from paddle_mlir import prims
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.effects import BuiltInFunction, Effect, HostFunction
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ops.registry import opaque
from paddle_mlir.prims import Tensor
from paddle_mlir.prims.host import HOST_FUNCTIONS

_KERNELS: dict[str, HostFunction] = {}


@dataclass(frozen=True)
class KernelOp:
    """What the op that is being traced says, beyond its signature."""

    is_legacy: bool
    declared: Callable[[], list[TensorType]]
    """The types of the tensors that it gives."""


_current: ContextVar[KernelOp | None] = ContextVar("kernel op", default=None)


@contextmanager
def tracing_kernel(op: KernelOp | None) -> Iterator[None]:
    token = _current.set(op)
    try:
        yield
    finally:
        _current.reset(token)


def legacy_function(
    name: str, effects: Effect, has_phi_form: bool = True
) -> Callable[[Callable[..., Sequence[Array]]], HostFunction]:
    """Make the decorated function a legacy kernel. With a phi form, it is a host function too."""

    def register(function: Callable[..., Sequence[Array]]) -> HostFunction:
        if has_phi_form:
            _KERNELS[name] = prims.host_function(name, effects)(function)
        else:
            _KERNELS[name] = BuiltInFunction(name, function, effects)
        return _KERNELS[name]

    return register


def launch(
    kernel: HostFunction,
    operands: Sequence[Tensor],
    types: Sequence[TensorType],
    /,
    **options: object,
) -> list[Tensor]:
    """Like `prims.call`, but through the table if the op is a `legacy_kernel`."""
    name, op = kernel.callee, _current.get()
    if op is None or op.is_legacy:
        return prims.call(_legacy_kernel, operands, types, kernel_name=name, **options)
    if name not in HOST_FUNCTIONS:
        raise Error("it has no phi kernel; it must be a pd_kernel.legacy_kernel")
    return prims.call(kernel, operands, types, **options)


class _LegacyKernel:
    """Calls the kernel that its option `kernel_name` names, and has that kernel's effects."""

    callee = "legacy_kernel"

    def effects(self, options: Mapping[str, Any]) -> Effect:
        kernel = _KERNELS.get(str(options.get("kernel_name")))
        return kernel.effects(options) if kernel else Effect.NONE

    def __call__(self, *operands: Any, **options: Any) -> Sequence[Array]:
        name = options.pop("kernel_name")
        if name not in _KERNELS:
            raise UnsupportedError(f"there is no legacy kernel {name!r}")
        return _KERNELS[name](*operands, **options)


_legacy_kernel = HOST_FUNCTIONS[_LegacyKernel.callee] = _LegacyKernel()


@opaque(effects=Effect.READS_FILE)
def load_combine(*, file_path: str, load_as_fp16: bool, model_from_memory: bool) -> list[Tensor]:
    if load_as_fp16 or model_from_memory:
        raise UnsupportedError("load_as_fp16 and model_from_memory are not supported")
    if (op := _current.get()) is None:
        raise UnsupportedError("only its file holds them")
    if not all(each.is_static for each in op.declared()):
        raise UnsupportedError("the shapes of its results must be fixed")
    return launch(_load_combine, [], op.declared(), file_path=file_path)


@legacy_function("load_combine", Effect.READS_FILE)
def _load_combine(*, file_path: Callable[[], Sequence[Array]]) -> Sequence[Array]:
    """The runtime has swapped the path for a reader, which keeps to the model's folder."""
    return file_path()
