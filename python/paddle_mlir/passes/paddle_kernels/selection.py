"""Pick an op's kernel and its key."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from paddle_mlir import ops
from paddle_mlir.core import places
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.core.places import Place
from paddle_mlir.ir.definitions import CUSTOM_KERNEL, LEGACY_KERNEL, PHI_KERNEL, PY_FUNC
from paddle_mlir.ir.paddle.attributes import LAYOUTS, KernelKey
from paddle_mlir.ir.paddle.kernel_checks import ALWAYS_FLOAT32
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.placement import HOST_KERNELS, backend_of
from paddle_mlir.ir.paddle.types import (
    ANY_LAYOUT,
    AllocatedType,
    DenseTensorArrayType,
    SelectedRowsType,
    Type,
)

LEGACY_OPS = ("send_v2", "recv_v2")
EXTENSIONS = {"custom_op": CUSTOM_KERNEL, "py_op": PY_FUNC}

# Paddle keys these by their result, not by their signature.
_KEYED_BY_RESULT = (
    *("data", "feed", "fetch", "array_length", "create_array", "full_with_tensor", "seed"),
)
_TO_COMPLEX = {"float32": "complex64", "float64": "complex128"}

Tensors = list[Any]
"""The types of the tensors in one operand."""


@dataclass(frozen=True)
class KernelChoice:
    op: str
    """The op that calls it."""
    op_name: str
    name: str
    key: KernelKey
    extras: dict[str, object] = field(default_factory=dict)

    @property
    def attributes(self) -> dict[str, object]:
        named = {"op_name": self.op_name, "kernel_name": self.name, "kernel_key": self.key}
        return named | self.extras


def takes_a_kernel(op: PaddleOp) -> bool:
    is_extension = op.name.partition(".")[0] in EXTENSIONS and not len(op.operation.regions)
    return not op.is_kernel and (op.has_signature or is_extension)


def select_kernel(op: PaddleOp, executor: Place, legacy_ops: Collection[str] = ()) -> KernelChoice:
    """The operands have their places already."""
    dialect, _, name = op.name.partition(".")
    operands = [list(Type.from_mlir(each.type).tensors()) for each in op.operands]
    if dialect in EXTENSIONS:
        key = _completed(None, None, operands, executor)
        return KernelChoice(EXTENSIONS[dialect], op.name, op.name, key, _marks(name.endswith("_")))
    signature, kernel, key = op.signature, _kernel_name(op), _key(op, operands, executor)
    is_legacy = name.removesuffix("_") in (*LEGACY_OPS, *legacy_ops) or name in legacy_ops
    marks = _marks(signature.has("inplace"))
    if dialect == "onednn_op" and key.backend == "CPU" and key.dtype in signature.items("dtypes"):
        return _onednn_kernel(signature, key, is_legacy, marks)
    if f"pd_op.{name}" not in ops.all_signatures():
        raise UnsupportedError(f"oneDNN has no kernel for {key.dtype} on the {key.backend}")
    return KernelChoice(
        LEGACY_KERNEL if is_legacy else PHI_KERNEL, f"pd_op.{name}", kernel, key, marks
    )


def _marks(is_inplace: bool) -> dict[str, object]:
    return {"is_inplace": True} if is_inplace else {}


def _onednn_kernel(
    signature: ops.Signature, key: KernelKey, is_legacy: bool, marks: dict[str, object]
) -> KernelChoice:
    lists = ("extra_args", "skip_transform_inputs", "data_format_tensors")
    extras = marks | {name: signature.items(name) for name in lists}
    extras |= {name: signature.has(name) for name in ("is_onednn_only", "dynamic_fallback")}
    kind = "legacy" if is_legacy else "phi_mixed" if extras["dynamic_fallback"] else "phi"
    key = KernelKey("ONEDNN", "ONEDNN", key.dtype)
    return KernelChoice(
        f"onednn_kernel.{kind}_kernel", signature.name, signature.kernel, key, extras
    )


def _kernel_name(op: PaddleOp) -> str:
    match op.signature.kernel, [Type.from_mlir(each.type) for each in op.results[:1]]:
        case "add_n", [SelectedRowsType()]:
            return "add_n_sr"
        case "fetch", [DenseTensorArrayType()]:
            return "fetch_array"
    return op.signature.kernel


def _key(op: PaddleOp, operands: list[Tensors], executor: Place) -> KernelKey:
    name = op.name.partition(".")[2]
    if name == "data":
        # A model that was saved on a GPU still runs on a CPU.
        is_out_of_reach = backend_of(op["place"]) not in ("CPU", backend_of(executor))
        place = places.UNDEFINED if is_out_of_reach else op["place"]
        return KernelKey(backend_of(place), ANY_LAYOUT, _result_dtype(op))
    if name in _KEYED_BY_RESULT or (name == "memcpy" and op["dst_place_type"] == 0):
        key = KernelKey(backend_of(executor), ANY_LAYOUT, _result_dtype(op))
    else:
        key = _key_by_signature(op, operands, executor)
    # A build for the CPU has no other kernels, whatever place the program asks for.
    is_on_host = name == "feed" or op.signature.kernel.removesuffix("_grad") in HOST_KERNELS
    is_on_host |= op.name.startswith("onednn_op.")  # Other kernels would ignore what it has fused.
    backend = "CPU" if is_on_host or executor == places.CPU else key.backend
    dtype = "float32" if name.removesuffix("_") in ALWAYS_FLOAT32 else key.dtype
    return KernelKey(backend, key.layout, dtype)


def _result_dtype(op: PaddleOp) -> str | None:
    return _first_dtype(list(Type.from_mlir(op.results[0].type).tensors()))


def _first_dtype(tensors: Tensors) -> str | None:
    return getattr(tensors[0], "dtype", None) if tensors else None


def _key_by_signature(op: PaddleOp, operands: list[Tensors], executor: Place) -> KernelKey:
    signature = op.signature
    named = {slot.name: each for slot, each in zip(signature.operands, operands, strict=True)}

    def dtype_named(name: str) -> str | None:
        if name.startswith("DataType::"):
            return name.removeprefix("DataType::").lower()
        if name.startswith("complex:"):
            real = dtype_named(name.removeprefix("complex:"))
            return _TO_COMPLEX.get(real or "", real)
        if name in named:
            return _first_dtype(named[name])
        return getattr(op.attributes.get(name), "name", None)

    def place_named(name: str) -> Place:
        found = getattr(named[name][0], "place", None) if named.get(name) else None
        return found or op.attributes.get(name) or places.UNDEFINED

    dtypes = map(dtype_named, signature.items("data_type"))
    dtype = next((each for each in dtypes if each not in (None, "undefined")), None)
    data = [named[slot.name] for slot in signature.operands if not slot.is_mutable_attribute]
    listed = [place_named(name) for name in signature.items("backend")]
    place = next((each for each in listed if each.kind != "undefined"), None)
    if place is None and (listed or not data):
        place = executor
    return _completed(place, dtype, data, executor)


def _completed(
    place: Place | None, dtype: str | None, operands: list[Tensors], executor: Place
) -> KernelKey:
    """What the signature leaves open, the operands decide; and only then do they give a layout."""
    if place and dtype:
        return KernelKey(backend_of(place), ANY_LAYOUT, dtype)
    tensors = [each for operand in operands for each in operand if isinstance(each, AllocatedType)]
    kinds = {backend_of(each.place): each.place for each in tensors}
    place = place or kinds.get("GPU") or kinds.get("CPU") or executor
    known = (each.layout for each in tensors if each.layout in LAYOUTS)
    layout = max(known, key=LAYOUTS.index, default=ANY_LAYOUT)
    layout = ANY_LAYOUT if layout == "ONEDNN" else layout
    return KernelKey(backend_of(place), layout, dtype or _promoted([x.dtype for x in tensors]))


def _promoted(dtypes: list[str]) -> str | None:
    """The last one, unless one is complex."""
    if not any(dtype.startswith("complex") for dtype in dtypes):
        return dtypes[-1] if dtypes else None
    return "complex128" if {"complex128", "float64"} & set(dtypes) else "complex64"
