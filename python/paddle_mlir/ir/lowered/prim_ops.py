"""Primitives as ops of the `prim` dialect.

A primitive's fields are the op's attributes, but for `shape` and `dtype`, which its type has.
"""

import dataclasses
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from mlir import ir

from paddle_mlir import prims
from paddle_mlir.core.dim_syntax import parse_dim
from paddle_mlir.core.dims import Dim, Expr, Shape
from paddle_mlir.core.dtypes import is_float
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.guards import Condition, Guard
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import from_attribute, to_attribute
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.program import has_one_use, producer, walk
from paddle_mlir.prims import Elementwise, Primitive, Tensor
from paddle_mlir.prims.elementwise import FUNCTIONS

REQUIRE, READ_SIZES, DEFINE_SIZE = "prim.require", "prim.read_sizes", "prim.define_size"
STATEMENTS = REQUIRE, READ_SIZES, DEFINE_SIZE

PRIMITIVES: dict[str, type[Primitive]] = {
    re.sub(r"(?<=.)(?=[A-Z])", "_", primitive.__name__).lower(): primitive
    for primitive in (
        prims.Constant,
        prims.Iota,
        prims.Convert,
        prims.Bitcast,
        prims.Check,
        prims.Reindex,
        prims.Reshape,
        prims.Concatenate,
        prims.Gather,
        prims.Materialize,
        prims.Reduce,
        prims.Scan,
        prims.Scatter,
        prims.Argsort,
        prims.ReduceWindow,
        prims.Conv,
        prims.Winograd,
        prims.Contract,
        prims.IntegerConv,
        prims.IntegerContract,
    )
}
_KINDS = {f"prim.{name}": primitive for name, primitive in PRIMITIVES.items()}
_NAMES = {primitive: name for name, primitive in PRIMITIVES.items()}
PRIM_NAMES = {f"prim.{name}" for name in (*PRIMITIVES, *FUNCTIONS)}

# Each pass reads most ops again.
_decoded: WeakKeyDictionary[ir.Context, dict[object, tuple[Primitive, TensorType]]] = (
    WeakKeyDictionary()
)


@dataclass(frozen=True, eq=False)
class PrimOp:
    """A view of one `prim` op."""

    operation: ir.Operation
    primitive: Primitive
    type: TensorType

    @staticmethod
    def of(op: ir.Operation | None) -> "PrimOp | None":
        if op is None or not op.name.startswith("prim.") or op.name in STATEMENTS:
            return None
        if (kind := _KINDS.get(op.name)) is None:
            primitive: Primitive = Elementwise(op.name.removeprefix("prim."))
            return PrimOp(op, primitive, types.tensor_type(op.result.type))
        # Attributes and types are uniqued, so those that are equal have one address.
        type, named = op.result.type, op.attributes
        key = (kind, hash(type), *(hash(named[each.name]) for each in attribute_fields(kind)))
        if key not in (decoded := _decoded.setdefault(op.context, {})):
            result = types.tensor_type(type)
            decoded[key] = read_primitive(kind, named, result), result
        return PrimOp(op, *decoded[key])

    @staticmethod
    def defining(value: ir.Value, *names: str, single_use: bool = False) -> "PrimOp | None":
        """As `PaddleOp.defining`."""
        if not isinstance(value, ir.Value):
            raise Error(f"expected a value of the program, not {value!r:.60}")
        op = producer(value)
        if not PRIM_NAMES.issuperset(names):
            raise Error(f"there is no primitive {min(set(names) - PRIM_NAMES)!r}")
        if op is None or (names and op.name not in names):
            return None
        return None if single_use and not has_one_use(value) else PrimOp.of(op)

    @property
    def name(self) -> str:
        return self.operation.name

    @property
    def tensors(self) -> list[Tensor]:
        """The operands, as the functions of `prims` take them."""
        return [Tensor(types.tensor_type(each.type), each) for each in self.operands]

    @property
    def results(self) -> list[ir.Value]:
        return [self.result]

    @property
    def operands(self) -> list[ir.Value]:
        return variadic.operands(self.operation)

    @cached_property
    def operand_types(self) -> list[TensorType]:
        return [types.tensor_type(operand.type) for operand in self.operands]

    @property
    def result(self) -> ir.Value:
        return self.operation.result


def prim_ops(block: ir.Block) -> list[PrimOp]:
    """Those of the block and of the blocks in it."""
    return [prim for op in walk(block) if (prim := PrimOp.of(op))]


def mnemonic(primitive: Primitive) -> str:
    return primitive.function if isinstance(primitive, Elementwise) else _NAMES[type(primitive)]


def prim_creator(
    primitive: Primitive, result: TensorType
) -> Callable[[Sequence[ir.Value]], ir.Value]:
    """It makes such an op from its operands. Making the type and attributes takes most time."""
    attributes = primitive_attributes(primitive, result)
    name, result_types = f"prim.{mnemonic(primitive)}", [types.symbolic_tensor(result)]
    return lambda operands: variadic.create_op(name, operands, result_types, attributes).result


def primitive_attributes(primitive: Primitive, result: TensorType) -> dict[str, ir.Attribute]:
    return {
        field.name: to_attribute(_encode(getattr(primitive, field.name), result))
        for field in attribute_fields(type(primitive))
    }


def create_guard(guard: Guard) -> None:
    variadic.create(
        REQUIRE, attributes={"condition": str(guard.condition), "message": guard.message}
    )


def read_guard(op: ir.Operation) -> Guard:
    condition, message = (from_attribute(op.attributes[key]) for key in ("condition", "message"))
    return Guard(Condition.parse(condition), message)


@cache
def attribute_fields(primitive: Any) -> tuple[dataclasses.Field[Any], ...]:
    in_the_op = ("shape", "dtype", "function")
    return tuple(each for each in _fields(primitive) if each.name not in in_the_op)


def _fields(primitive: Any) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(primitive)


def read_primitive(
    kind: type[Primitive], named: ir.OpAttributeMap, result: TensorType
) -> Primitive:
    fields = {
        field.name: getattr(result, field.name)
        if field.name in ("shape", "dtype")
        else _decode(field, from_attribute(named[field.name]), result)
        for field in _fields(kind)
    }
    return kind(**fields)


def _encode(value: object, result: TensorType) -> object:
    if isinstance(value, bytes):
        elements = np.frombuffer(value, result.dtype)
        if result.dtype.kind == "c":
            raise UnsupportedError("complex constants are not supported")
        return elements.astype(float if is_float(result.dtype) else np.int64).tolist()
    if isinstance(value, tuple):
        return [_encode(item, result) for item in value]
    return str(value) if isinstance(value, Expr) else value


def _decode(field: dataclasses.Field[Any], value: Any, result: TensorType) -> object:
    def dim(item: object) -> Dim:
        return parse_dim(str(item), result.shape if field.name in ("indices", "formula") else ())

    def is_list_of(*kinds: type) -> bool:
        return isinstance(value, tuple) and all(issubclass(x, kinds) for x in set(map(type, value)))

    if field.type == Dim:
        return dim(value)
    if field.type == Shape and is_list_of(int, str):
        return tuple(map(dim, value))
    if field.type is bytes and is_list_of(int, float):
        with np.errstate(all="ignore"):
            return np.array(value).astype(result.dtype).tobytes()
    if type(value) is field.type or (field.type == tuple[int, ...] and is_list_of(int)):
        return value
    raise Error(f"attribute '{field.name}' cannot be {value!r}")
