"""The structs of the support library."""

from typing import Annotated

from paddle_mlir.core.limits import MAX_RANK
from paddle_mlir.native.abi import Caller, DLManagedTensor, Settings
from paddle_mlir.native.language import Address, Pointer, Struct
from paddle_mlir.native.support.pool import Pool

LIST = 0
"""The dtype of a value that is a list."""
MAX_IDLE_RUNS = 64
FAULT_WORDS = 4
"""A kernel's record of faults: their number, and then the first one's site, index and size."""


class Value(DLManagedTensor):
    """A tensor or a list, of one run. A tensor's elements never change once they are computed.

    A tensor that has its own memory is one block from `malloc`, so `free` deletes it as an output.
    """

    references: int
    owner: "Value"
    """For a view, the tensor whose memory it has."""
    bytes: int
    filled: int
    """For a block that `append_rows` made, how many of its bytes tensors hold."""
    is_spare: bool
    """Whether it has its own memory, and is not yet an output."""
    mapping: Address
    mapped_bytes: int
    """These two are for a tensor between fences."""
    name: str
    """Of an input, in quotes."""
    next_to_free: "Value"
    items: Pointer["Value"]
    """Of a list. A place that nothing was written to is NULL."""
    length: int
    capacity: int
    sizes: Annotated[Pointer[int], MAX_RANK]


class Tensor(Value):
    """A host function's operand that must be a tensor."""


class List(Value):
    """A host function's operand that must be a list."""


class Operands(Value):
    """The list of all the operands, for a host function that takes any number."""


class Model(Settings):
    owns_pool: bool
    weights: Pointer[Address]
    """By slot."""
    weight_memory: Address
    weight_bytes: int
    fenced_weights: Value
    run_count: int
    idle_runs: Annotated[Pointer[int], MAX_IDLE_RUNS]


class Run(Struct):
    """All that a run writes to. It is kept for later runs, and runs that overlap have one each."""

    model: Model
    caller: Caller
    has_failed: bool
    pool: Pool
    """NULL if another run has it."""
    callers_float_mode: int
    cycles: int
    """Since the last poll."""
    fault: Annotated[Pointer[int], FAULT_WORDS]
    slots: Pointer[Value]
    rooms: Pointer[int]
    """The size of each buffer of a segment, and then its address."""
    memo: Pointer[int]
    """The sizes for which the slow checks last held."""
    arena: Address
    arena_bytes: int
    peak: int
    """The most that a run has needed of the arena since the last review."""
    fenced_buffers: Value
    place: str
    """Where the host function that is being called stands in the program."""
    step: int
    start_time: int
    operands: Value
    results: Value
    scratch: Value
