"""Check that a kernel op's names, key and places agree with each other and with its signature."""

from collections.abc import Mapping
from typing import Any

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core import places
from paddle_mlir.core.errors import Error, located
from paddle_mlir.ir import definitions
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.definitions import CUSTOM_KERNEL, PY_FUNC
from paddle_mlir.ir.lowered import host_ops
from paddle_mlir.ir.paddle import placement
from paddle_mlir.ir.paddle.attributes import KernelKey
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.types import AllocatedType, ShapedType, Type

# The kernels that an op takes for operands that are not dense.
_VARIANTS = {"add_n": "add_n_sr", "fetch": "fetch_array"}

ALWAYS_FLOAT32 = ("load_combine", "save_combine", "sync_comm_stream", "nop")
"""The ops whose key says float32, whatever they take."""

_BACKENDS = ("CPU", "GPU", "GPUDNN", "ONEDNN", "KPS", "XPU", "IPU", "CUSTOM", "Undefined")


def check_selection(attributes: Mapping[str, Any]) -> None:
    """IRDL checks these too, but does not say which attribute has the wrong kind."""
    for name, constraint in definitions.SELECTION.items():
        if name not in attributes:
            raise Error(f"attribute '{name}' is missing")
        if not isinstance(attributes[name], KernelKey if name == "kernel_key" else str):
            raise Error(f"attribute '{name}' must be {constraint.noun}, not {attributes[name]!r}")


def check_kernel_structure(op: PaddleOp, operands: list[Type]) -> None:
    with located("attribute 'kernel_key'"):
        device = placement.home(op.key.backend, places.CPU)
    kind, stored = op.operation.name, op.operation.attributes
    dialect = {CUSTOM_KERNEL: "custom_op", PY_FUNC: "py_op"}.get(kind)
    dialect = dialect or kind.partition(".")[0].replace("_kernel", "_op")
    if not op.name.startswith(f"{dialect}."):
        raise Error(f"the op_name of {kind} must start with '{dialect}.'")
    kernel = from_attribute(stored["kernel_name"])
    if kind in (CUSTOM_KERNEL, PY_FUNC):
        if kernel != op.name:
            raise Error(f"its kernel_name is {op.name!r}, not {kernel!r}")
        return
    if not op.has_signature:
        raise Error("its op_name is no op of Paddle's")
    signature = op.signature
    if kernel not in kernel_names(signature):
        raise Error(f"its kernel_name is {signature.kernel!r}, not {kernel!r}")
    if cause := signature.misfit(len(operands), len(op.results), stored):
        raise Error(cause)
    for slot, value, type in zip(signature.operands, op.operands, operands, strict=True):
        wanted = placement.operand_place(signature, slot, device)
        if (found := placement.needs_copy(slot, type, wanted)) and not _is_fed_to(value, wanted):
            copy = "memcpy_h2d" if found == places.CPU else "memcpy_d2h"
            raise Error(
                f"operand '{slot.name}' is on {found}, but the kernel reads it on {wanted}; "
                f"a {copy} is missing"
            )


def kernel_names(signature: ops.Signature) -> tuple[str | None, ...]:
    """Its own name is among them, as older releases used that for some."""
    own = signature.name.partition(".")[2].removesuffix("_")
    return signature.kernel, _VARIANTS.get(signature.kernel), own


def _is_fed_to(value: ir.Value, place: places.Place | None) -> bool:
    """Paddle merges a copy into the shadow_feed before it, and leaves the old type on that."""
    feed = PaddleOp.defining(value)
    is_feed = feed is not None and feed.name == "pd_op.shadow_feed" and feed.has_signature
    return is_feed and feed is not None and placement.destination(feed) == place


def check_key_and_places(op: PaddleOp) -> None:
    """Its results must be where its backend computes, and its key's dtype must be its own."""
    backend = op.key.backend
    if backend not in _BACKENDS:
        raise Error(f"its key's backend is {backend!r}, but must be one of {', '.join(_BACKENDS)}")
    if backend == "Undefined" and op.name != "pd_op.data":
        raise Error("its key's backend is 'Undefined', which only pd_op.data may have")
    if (backend == "ONEDNN") != op.operation.name.startswith("onednn_kernel."):
        raise Error(f"its key's backend is {backend!r}, which does not suit {op.operation.name}")
    wanted = placement.result_place(op, placement.home(backend, places.CPU))
    # Paddle merges a copy into the shadow_feed before it, and leaves the old type on that.
    is_anywhere = op.name.startswith("pd_op.shadow_feed") or backend == "Undefined"
    for result in op.results:
        for type in Type.from_mlir(result.type).tensors():
            if isinstance(type, ShapedType):
                raise Error(f"its result {type.mlir} has no place; it must be on {wanted}")
            if not isinstance(type, AllocatedType) or is_anywhere:
                continue
            if type.place.kind not in (wanted.kind, "undefined", "gpu_pinned"):
                raise Error(
                    f"its result is on {type.place}, but with the backend {backend} "
                    f"it must be on {wanted}"
                )
    # A copy has the key of the kernel that it was added for.
    is_copy = op.name.startswith("pd_op.memcpy") or host_ops.SPARSE in op.operation.attributes
    if op.has_signature and not is_copy:
        dtypes = _key_dtypes(op)
        if dtypes and op.key.dtype not in dtypes:
            raise Error(f"its key's dtype is {op.key.dtype}, but must be {' or '.join(dtypes)}")


def _key_dtypes(op: PaddleOp) -> list[str]:
    """The dtypes that its key may have; none if any will do."""
    if op.name.partition(".")[2].removesuffix("_") in ALWAYS_FLOAT32:
        return []
    slots = list(zip(op.signature.operands, op.operands, strict=True))
    named = {slot.name: value for slot, value in slots}
    for source in op.signature.items("data_type")[:1]:
        if ":" in source:
            return []  # It is a fixed dtype, or the complex one for an operand's.
        if source in named and (dtypes := _dtypes([named[source]])):
            return dtypes
    data = [value for slot, value in slots if not slot.is_mutable_attribute]
    return _dtypes(data + op.results)


def _dtypes(values: list[ir.Value]) -> list[str]:
    tensors = (each for value in values for each in Type.from_mlir(value.type).tensors())
    return sorted({str(each.dtype) for each in tensors if hasattr(each, "dtype")})
