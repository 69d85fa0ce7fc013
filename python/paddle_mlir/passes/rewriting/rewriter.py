"""What a pattern may ask of its program: constants, and new weights."""

import itertools
from functools import cached_property

import numpy as np
from mlir import ir
from numpy.typing import ArrayLike

from paddle_mlir.builder.arguments import checked
from paddle_mlir.builder.special import get_parameter
from paddle_mlir.core.dtypes import STORABLE, Array
from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.ir.attributes import from_attribute, to_attribute
from paddle_mlir.ir.constants import constant_value
from paddle_mlir.ir.erased import ErasedOps, is_erased
from paddle_mlir.ir.lowered import types
from paddle_mlir.ir.lowered.prim_trace import traced
from paddle_mlir.ir.paddle.ops import parameter_name, stored_name
from paddle_mlir.ir.program import Program, entry_block, is_used, producer
from paddle_mlir.prims import Tensor


class Rewriter:
    """The second argument of a pattern. It can be used only while the pattern runs."""

    def __init__(self, weights: "Weights") -> None:
        self._weights = weights

    def constant(self, value: ir.Value) -> Array | None:
        """The elements of a literal, of a weight, or of what is computed from those; or None.

        The array is read-only. A weight that the program sets, or has no array for, is no constant.
        """
        return constant_value(self._checked(value), self._weights.read)

    def add_weight(self, array: ArrayLike, name: str = "weight") -> ir.Value:
        """A new weight, with a copy of the array. A name that is taken gets a number."""
        self._check_active()
        if not isinstance(name, str) or not name or not name.isprintable():
            raise Error(f"{name!r:.60} is not a name for a weight")
        return self._weights.add(_owned(array), name)

    def replace_weight(self, weight: ir.Value, array: ArrayLike) -> ir.Value:
        """A new weight to build with in the place of this one, whose other users keep the old.

        If none is left in the end, the old weight goes and the new one takes its name.
        """
        if (name := parameter_name(producer(self._checked(weight)))) is None:
            raise Error("the value to replace is not a weight; use add_weight")
        if name in self._weights.changing:
            raise Error(f"the program sets {name!r}, so it cannot be replaced")
        return self._weights.add(_owned(array), name, replaces=True)

    def tensor(self, value: ir.Value) -> Tensor:
        """A value as an operand for the functions of `paddle_mlir.prims`."""
        return traced(self._checked(value))

    def _checked(self, value: ir.Value) -> ir.Value:
        self._check_active()
        return checked(value)

    def _check_active(self) -> None:
        if self._weights.function is None:
            raise Error("a rewriter can be used only inside the pattern that was given it")


def _owned(array: ArrayLike) -> Array:
    try:
        copy = np.array(array, order="C")
    except (TypeError, ValueError) as error:
        raise Error(f"a weight must be an array: {error}") from None
    if copy.dtype.name not in STORABLE:
        raise Error(f"a weight cannot have the dtype {copy.dtype}")
    return copy.astype(copy.dtype.newbyteorder("="), copy=False)


class Weights:
    """The weights of a program while patterns run. No array that it had is ever written."""

    def __init__(self, program: Program, erased: ErasedOps) -> None:
        self._program, self._erased = program, erased
        self.function: ir.Operation | None = None
        """Where the running pattern's op is."""
        self.place: Place | None = None
        """The place of a new weight, if that op is lowered."""
        self._added: dict[str, ir.Operation] = {}
        self._origins: dict[str, str] = {}
        """For an added weight, the name that it may take."""
        self._in_use: set[str] = set()
        """The weights that had users when the first was added."""
        self._numbers = itertools.count(1)
        self.recent: list[ir.Operation] = []
        """What the running pattern has added."""

    @cached_property
    def changing(self) -> set[str]:
        return {name for op in self._program.walk() if (name := stored_name(op)) is not None}

    @cached_property
    def _declarations(self) -> dict[str, list[ir.Operation]]:
        """The ops that named each weight before any was added."""
        found: dict[str, list[ir.Operation]] = {}
        for op in self._program.walk():
            if (name := parameter_name(op)) is not None:
                found.setdefault(name, []).append(op)
        return found

    def read(self, op: ir.Operation) -> Array | None:
        is_folded = op.name == "pir.constant"
        name = from_attribute(op.attributes["value"]) if is_folded else parameter_name(op)
        if name not in self._program.parameters or name in self.changing:
            return None
        return np.asarray(self._program.parameters[name])

    def add(self, array: Array, wanted: str, replaces: bool = False) -> ir.Value:
        assert self.function is not None
        if not self._origins:
            # The dict may be the caller's, or that of another program.
            self._program.parameters = dict(self._program.parameters)
            self._in_use = {name for name in self._declarations if self._is_in_use(name)}
        wanted = self._origins.get(wanted, wanted) if replaces else wanted
        name = wanted
        while self._is_taken(name):
            name = f"{wanted}.{next(self._numbers)}"
        with ir.InsertionPoint.at_block_begin(entry_block(self.function)):
            value = get_parameter(name, array.dtype, array.shape)
        if self.place is not None:
            value.set_type(types.allocated(self.place, value.type))
        self._program.parameters[name] = array
        self._origins[name] = wanted if replaces else name
        self._added[name] = value.owner.operation
        self.recent.append(self._added[name])
        return value

    def _is_taken(self, name: str) -> bool:
        names = self._program.parameters, self._declarations, self.changing, self._origins
        return any(name in each for each in names)

    def _is_in_use(self, name: str) -> bool:
        declarations = self._declarations[name]
        return name in self.changing or any(is_used(op.result) for op in declarations)

    def release(self, op: ir.Operation) -> bool:
        """Forget the weight of an unused op, if a pattern added it. The op may then go."""
        if op.name != "pir.parameter" or (name := parameter_name(op) or "") not in self._added:
            return False
        del self._added[name], self._program.parameters[name]
        return True

    def finish(self) -> None:
        """With a new weight, the old file no longer fits. So those that lost their users can go."""
        for op in list(self._added.values()):
            if not is_used(op.result) and self.release(op):
                self._erased.add(op)
        if not self._added:
            return
        parameters, freed = self._program.parameters, set()
        for name in self._in_use:
            if not self._is_in_use(name):
                for op in self._declarations[name]:
                    if not is_erased(op):
                        self._erased.add(op)
                parameters.pop(name, None)
                freed.add(name)
        for name, op in self._added.items():
            if (origin := self._origins[name]) in freed:
                freed.remove(origin)
                op.attributes["parameter_name"] = to_attribute(origin)
                parameters[origin] = parameters.pop(name)
