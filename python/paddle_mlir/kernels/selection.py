"""Pick an op's kernel, its key, and the place of its results."""

from collections.abc import Iterator
from dataclasses import dataclass

from mlir import ir

from paddle_mlir.core import places
from paddle_mlir.core.dtypes import FLOAT32, DType
from paddle_mlir.core.places import Place
from paddle_mlir.ir import types
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.paddle_ops import LEGACY_KERNEL, PHI_KERNEL, PaddleOp

ANY_LAYOUT = "Undefined(AnyLayout)"
LEGACY_OPS = ("pd_op.send_v2", "pd_op.recv_v2")

# Paddle keys these by their result, not by their signature.
_KEYED_BY_RESULT = (
    "pd_op.data",
    "pd_op.feed",
    "pd_op.fetch",
    "pd_op.array_length",
    "pd_op.create_array",
    "pd_op.full_with_tensor",
    "pd_op.memcpy",
)


@dataclass(frozen=True)
class KernelKey:
    backend: str
    layout: str
    dtype: DType | None

    def attribute(self) -> ir.Attribute:
        dtype = "none" if self.dtype is None else types.element_type(self.dtype)
        backend, layout = ir.StringAttr.get(self.backend), ir.StringAttr.get(self.layout)
        return ir.Attribute.parse(f"#pd_kernel.key<{backend}, {layout}, {dtype}>")


@dataclass(frozen=True)
class Kernel:
    op: str
    """The `pd_kernel` op that calls it."""
    name: str
    key: KernelKey
    result_place: Place


def backend_of(kernel: PaddleOp) -> str:
    return from_attribute(types.parameters(kernel.operation.attributes["kernel_key"])[0])


def select_cpu_kernel(op: PaddleOp) -> Kernel:
    # An input stays where its caller has it, unless the program pins it to the CPU.
    is_unplaced = op.name == "pd_op.data" and op.attributes["place"] != places.CPU
    backend, place = ("Undefined", places.UNDEFINED) if is_unplaced else ("CPU", places.CPU)
    if op.name in _KEYED_BY_RESULT:
        key = KernelKey(backend, ANY_LAYOUT, next(map(types.dtype_of, _tensors(op.results)), None))
    else:
        key = KernelKey(backend, *_layout_and_dtype(op))
    return Kernel(
        LEGACY_KERNEL if op.name in LEGACY_OPS else PHI_KERNEL, op.signature.kernel, key, place
    )


def _layout_and_dtype(op: PaddleOp) -> tuple[str, DType | None]:
    signature = op.signature
    slots = list(zip(signature.operands, op.operands, strict=True))
    named = {slot.name: list(_tensors([value])) for slot, value in slots}
    data = [each for slot, _ in slots if not slot.is_mutable_attribute for each in named[slot.name]]

    def dtype_named(name: str) -> DType | None:
        if name == "DataType::FLOAT32":
            return FLOAT32
        name = name.removeprefix("complex:")
        if name in named:
            return next(map(types.dtype_of, named[name]), None)
        return op.attributes.get(name)

    def names_a_backend(name: str) -> bool:
        return bool(named.get(name)) or op.attributes.get(name) not in (None, places.UNDEFINED)

    listed = [dtype for dtype in map(dtype_named, signature.data_type) if dtype is not None]
    if not data or (listed and any(map(names_a_backend, signature.backend))):
        return ANY_LAYOUT, next(iter(listed), None)
    return types.layout_of(data[-1]), listed[0] if listed else types.dtype_of(data[-1])


def _tensors(values: list[ir.Value]) -> Iterator[ir.Type]:
    """The tensor types among values, looking inside vectors and skipping absent operands."""
    for type in (value.type for value in values):
        inner = types.members(type) if isinstance(type, ir.TupleType) else [type]
        yield from (each for each in inner if not isinstance(each, ir.NoneType))
