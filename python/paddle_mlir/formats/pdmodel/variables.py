"""Which value each variable has at the point of the program that is being translated."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from paddle_mlir.core.errors import Error
from paddle_mlir.formats.pdmodel.emitter import Emitter
from paddle_mlir.formats.pdmodel.old_program import Variable
from paddle_mlir.formats.pdmodel.values import Inferred, are_alike, widened
from paddle_mlir.formats.syntax import Block, Operation
from paddle_mlir.ir.paddle.attributes import DataType
from paddle_mlir.ir.paddle.types import DenseTensorArrayType, DenseTensorType

# What Paddle's converter for Python's control flow calls the variables that have no value yet.
_UNSET_NAMES = ("undefined_var", "__return_value_init", "__no_value_return")
_UNSET_NUMBERS = (1.77113e27, 1.77113e279)


@dataclass(eq=False)
class Branch:
    """An `if` that gets a result for a variable only when that is read after it."""

    condition: Inferred
    op: Operation
    results: dict[tuple[Inferred | None, Inferred | None], Inferred] = field(default_factory=dict)


@dataclass(frozen=True)
class Choice:
    """A variable's value after a branch."""

    branch: Branch
    then: "Binding"
    otherwise: "Binding"


Binding = Inferred | Choice | None


class Variables:
    def __init__(self, emit: Emitter, has_old_numbers: bool) -> None:
        """With `has_old_numbers`, a 0-d value gets the shape [1] if its variable has that."""
        self.emit, self._has_old_numbers = emit, has_old_numbers
        self.bindings: ChainMap[Variable, Binding] = ChainMap()

    @contextmanager
    def inside(self, block: Block) -> Iterator[dict[Variable, Binding]]:
        """Translate into a block. Gives what is assigned there, which does not show outside."""
        assigned: dict[Variable, Binding] = {}
        outer, self.bindings = self.bindings, self.bindings.new_child(assigned)
        try:
            with self.emit.into(block.operations):
                yield assigned
        finally:
            self.bindings = outer

    def find(self, variable: Variable) -> Inferred | None:
        return self.value_of(self.bindings.get(variable))

    def read(self, variable: Variable) -> Inferred:
        if (value := self.find(variable)) is None:
            raise Error(f"it reads the variable {variable.name!r}, which nothing has assigned")
        return value

    def assign(self, variable: Variable, value: Binding) -> None:
        if self._has_old_numbers and isinstance(value, Inferred) and _lost_axis(variable, value):
            value = self.emit("reshape", value, [1])
        if isinstance(value, Inferred) and value.is_single and _marks_unset(variable, value):
            value.is_unset = True
        self.bindings[variable] = value

    def value_of(self, binding: Binding) -> Inferred | None:
        if not isinstance(binding, Choice):
            return binding
        branch, pair = (
            binding.branch,
            (self.value_of(binding.then), self.value_of(binding.otherwise)),
        )
        if pair[0] is pair[1]:
            return pair[0]
        if pair not in branch.results:
            result = branch.results[pair] = joined(*pair)
            result.producer = branch.op
            branch.op.results.append(result)
            for block, value in zip(branch.op.blocks, pair, strict=True):
                terminator = block.operations.pop()
                with self.emit.into(block.operations):
                    terminator.operands.append(self.fitted(value, result))
                block.operations.append(terminator)
        return branch.results[pair]

    def fitted(self, value: Inferred | None, joint: Inferred) -> Inferred:
        """What a path passes for a variable whose type is `joint` where the paths meet."""
        if value is None or (value.is_unset and not _is_like(value, joint)):
            value = self._placeholder(joint)
        elif value.is_single and joint.is_single and value.rank != joint.rank:
            value = self.emit("reshape", value, joint.tensor.dims)
        self.emit.faults += not _is_like(value, joint)
        value.is_used = True
        return value

    def new_array(self, type: DenseTensorArrayType) -> Inferred:
        attributes = {"dtype": DataType(type.dtype)}
        return self.emit.append("pd_op.create_array", [], [type], attributes)[0]

    def _placeholder(self, like: Inferred) -> Inferred:
        if isinstance(like.type, DenseTensorArrayType):
            return self.new_array(like.type)
        # A sum that starts from a plain 0 looks like an unset variable, so this must broadcast.
        shape = [1 if size < 0 else size for size in like.tensor.dims]
        return self.emit("full", shape=shape, value=0, dtype=like.dtype)


def joined(first: Inferred | None, second: Inferred | None) -> Inferred:
    """A new value that can stand for both. If their ranks or dtypes differ, the first counts."""
    values = [each for each in (first, second) if each is not None]
    a, b = values[0], values[-1]
    if not _is_like(a, b):
        # Until Paddle 2.5 a number had the shape [1], so one path may give that and the other 0-d.
        is_number = a.is_single and b.is_single and not b.is_unset and a.rank < b.rank
        a = b = b if (a.is_unset and not b.is_unset) or is_number else a
    type = a.type
    if isinstance(type, DenseTensorType):
        type = widened(type, b.tensor)
    return Inferred(type, item=widened(a.item, b.item), is_unset=a.is_unset and b.is_unset)


def _is_like(a: Inferred, b: Inferred) -> bool:
    if a.is_array or b.is_array:
        return a.is_array and b.is_array
    return are_alike(a.tensor, b.tensor)


def _lost_axis(variable: Variable, value: Inferred) -> bool:
    if not isinstance(variable.type, DenseTensorType) or not value.is_single:
        return False
    return value.rank == 0 and len(variable.type.dims) == 1


def _marks_unset(variable: Variable, value: Inferred) -> bool:
    if value.elements is None:
        return False
    (element,) = value.elements
    if isinstance(element, float) and any(abs(element / n - 1) < 1e-6 for n in _UNSET_NUMBERS):
        return True
    # Paddle 2.6 gives a 0 of no axes to each variable that a loop is the first to assign.
    is_misdeclared = variable.type is not None and len(variable.type.dims) > value.rank
    return element == 0 and (is_misdeclared or variable.name.startswith(_UNSET_NAMES))
