"""A program as Paddle 2 saves it: blocks of ops that read and assign named variables."""

import itertools
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from paddle_mlir.core.dtypes import STORABLE
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.limits import MAX_BLOCK_DEPTH, check_depth, check_shape
from paddle_mlir.formats.pdmodel import schema
from paddle_mlir.ir.paddle.types import DenseTensorArrayType, DenseTensorType, ShapedType

_DTYPES = {each.pdiparams: name for name, each in STORABLE.items()}

# The Python stack that built the op, which is most of a file.
_STACK = b"op_callstack"
_NO_VARIABLE = b"@EMPTY@"


@dataclass(eq=False, slots=True)
class Variable:
    name: str
    type: ShapedType | None = None
    """As declared, which is often wrong. None if it is neither a tensor nor an array of them."""
    is_weight: bool = False


Slots = dict[str, list[Variable]]


@dataclass(eq=False, slots=True)
class OldOp:
    type: str
    number: int
    inputs: Slots
    """Only the slots that name a variable. An attribute that is given by tensors is one of them."""
    outputs: Slots
    attributes: dict[str, Any]
    block: "OldBlock | None" = None


@dataclass(eq=False, slots=True)
class OldBlock:
    variables: list[Variable]
    """Its own, which start anew each time that it runs."""
    ops: list[OldOp] = field(default_factory=list)

    def walk(self) -> Iterator[OldOp]:
        for op in self.ops:
            yield op
            if op.block:
                yield from op.block.walk()

    def assigned(self) -> list[Variable]:
        """The variables of the blocks around it that it may change."""
        found: dict[Variable, None] = {}
        for op in self.ops:
            if op.block:
                found.update(dict.fromkeys(op.block.assigned()))
            else:
                found.update(dict.fromkeys(itertools.chain(*op.outputs.values())))
        own = set(self.variables)
        return [each for each in found if each not in own]


@dataclass(frozen=True)
class OldProgram:
    block: OldBlock
    weights: dict[str, Variable]
    """All that its file of weights holds, whether an op uses them or not."""


def dtype_of(code: object) -> str:
    if not isinstance(code, int) or code not in _DTYPES:
        raise Error(f"{code!r:.40} is not the number of a dtype")
    return _DTYPES[code]


def decode(data: bytes) -> OldProgram:
    blocks = schema.parse("program", data).blocks
    if not blocks:
        raise Error("this is not a Paddle 2 program: it has no block")
    decoder = _Decoder(blocks)
    return OldProgram(decoder.block(0, ChainMap()), decoder.weights)


class _Decoder:
    def __init__(self, blocks: Sequence[bytes]) -> None:
        self.blocks = blocks
        self.entered: set[int] = set()
        self.numbers = itertools.count()
        self.weights: dict[str, Variable] = {}

    def block(self, index: object, outer: ChainMap[str, Variable]) -> OldBlock:
        if not isinstance(index, int) or not 0 <= index < len(self.blocks):
            raise Error(f"the program has no block {index!r:.40}")
        # So the blocks form a tree, and none is read twice.
        if index in self.entered:
            raise Error(f"block {index} belongs to another op, or holds this one")
        self.entered.add(index)
        check_depth(len(outer.maps) - 1, MAX_BLOCK_DEPTH)
        message = schema.parse("block", self.blocks[index])
        declared = {each.name: each for each in map(self.variable, message.variables)}
        scope = outer.new_child(declared)
        block = OldBlock([each for each in declared.values() if not each.is_weight])
        block.ops = [self.op(each, scope) for each in message.ops]
        return block

    def variable(self, data: bytes) -> Variable:
        message = schema.parse("variable", data)
        variable = Variable(_name(message.name, "a variable"))
        with located(f"variable {variable.name!r}"):
            variable.type = _declared_type(message.type)
        if message.persistable and isinstance(variable.type, DenseTensorType):
            # All blocks share the one weight of a name.
            variable.is_weight = True
            return self.weights.setdefault(variable.name, variable)
        return variable

    def op(self, data: bytes, scope: ChainMap[str, Variable]) -> OldOp:
        number = next(self.numbers)
        message = schema.parse("op", data)
        op = OldOp(_name(message.type, f"op {number}"), number, {}, {}, {})
        with located(f"op {number}: {op.type}"):
            op.inputs = _slots(message.inputs, scope)
            op.outputs = _slots(message.outputs, scope)
            for each in message.attributes:
                _add_attribute(op, schema.parse("attribute", each), scope)
        if "sub_block" in op.attributes:
            op.block = self.block(op.attributes["sub_block"], scope)
        return op


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _name(data: bytes, owner: str) -> str:
    if not data:
        raise Error(f"{owner} has no name")
    return _text(data)


def _declared_type(data: bytes) -> ShapedType | None:
    message = schema.parse("variable_type", data)
    if message.kind not in (schema.DENSE_TENSOR, schema.TENSOR_ARRAY):
        return None
    is_array = message.kind == schema.TENSOR_ARRAY
    holder = schema.parse("tensor_with_lod", message.array if is_array else message.dense)
    tensor = schema.parse("tensor", holder.tensor)
    # Paddle leaves the dtype of some variables unset, and no op depends on it.
    dtype = _DTYPES.get(tensor.dtype, "float32")
    if is_array:
        return DenseTensorArrayType(dtype)
    # Only the rank is checked, as Paddle 2 declares stray memory for the sizes of some results.
    check_shape([None] * len(tensor.dims))
    return DenseTensorType(dtype, tensor.dims)


def _variables(names: Sequence[bytes], scope: ChainMap[str, Variable]) -> list[Variable]:
    variables = []
    for name in (_name(each, "a variable") for each in names if each != _NO_VARIABLE):
        if name not in scope:
            # Tools that prune a program may drop the declaration of a variable, but not its uses.
            scope.maps[-1][name] = Variable(name)
        variables.append(scope[name])
    return variables


def _slots(messages: Sequence[bytes], scope: ChainMap[str, Variable]) -> Slots:
    slots = {}
    for each in messages:
        slot = schema.parse("slot", each)
        name = _name(slot.name, "an input or an output")
        if variables := _variables(slot.variables, scope):
            slots[name] = variables
    return slots


def _add_attribute(op: OldOp, message: Any, scope: ChainMap[str, Variable]) -> None:
    if message.name == _STACK:
        return
    name = _name(message.name, "an attribute")
    if message.kind not in schema.ATTRIBUTE_FIELDS:
        raise Error(f"attribute '{name}' is of the unknown kind {message.kind}")
    kind = schema.ATTRIBUTE_FIELDS[message.kind]
    value = getattr(message, kind)
    items = value if kind.endswith("s") else [value]
    if kind.startswith("variable"):
        if variables := _variables(items, scope):
            op.inputs[name] = variables
        return
    if kind.startswith("string"):
        items = map(_text, items)
    elif kind.startswith("scalar"):
        items = map(_scalar, items)
    values = tuple(items)
    op.attributes[name] = values if kind.endswith("s") else values[0]


def _scalar(data: bytes) -> complex:
    message = schema.parse("scalar", data)
    if message.kind not in schema.SCALAR_FIELDS:
        raise Error(f"a scalar is of the unknown kind {message.kind}")
    value = getattr(message, schema.SCALAR_FIELDS[message.kind])
    if not isinstance(value, bytes):
        return value
    parts = schema.parse("complex", value)
    return complex(parts.real, parts.imag)
