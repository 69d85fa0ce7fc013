"""What native code and its callers share. A change here needs a new version of saved code."""

from collections.abc import Callable
from typing import Annotated

from paddle_mlir.core.dtypes import DType
from paddle_mlir.native.language import Address, Byte, Int32, Pointer, Struct

# The statuses. A library's header gives them these names, after its prefix.
OK, BAD_INPUT, OUT_OF_MEMORY, UNSUPPORTED_CPU, SYSTEM_ERROR = range(5)

MESSAGE_BYTES = 4096
MAX_THREADS = 1024
ALIGNMENT = 64
"""Of the memory that kernels get, but for inputs."""

CPU_DEVICE = 1
# DLPack's codes for kinds of elements.
INT, UINT, FLOAT, BFLOAT, COMPLEX, BOOL, FLOAT8_E4M3FN, FLOAT8_E5M2 = 0, 1, 2, 4, 5, 6, 10, 12
_KINDS = {"i": INT, "u": UINT, "f": FLOAT, "c": COMPLEX, "b": BOOL}
_OTHER_KINDS = {"bfloat16": BFLOAT, "float8_e4m3fn": FLOAT8_E4M3FN, "float8_e5m2": FLOAT8_E5M2}

NO_FENCE, FENCE_AT_START, FENCE_AT_END = range(3)

POLL = -1
"""The step of a callback that only lets the caller see signals."""
PERFORM, GROW, NEW_OUTPUT = -2, -3, -4
"""The steps of the callbacks that a GPU serves. `GpuCaller` says what each is to do."""
INTERRUPTED = "the run was interrupted"
"""The message, after its place, of a run whose callback failed."""

# The regions of a GPU's memory. Those of the slots come after these, in their order.
WEIGHT_REGION, STATUS_REGION, ARENA_REGION, SLOT_REGIONS = range(4)
GPU_ALIGNMENT = 256

# A GPU's queue holds records of words. A copy is its kind, a target, a source and a size. A stretch
# is its kind, its length, and then copies within the GPU and launches. A launch is the number of a
# kernel, a step and its operations, the blocks, threads and shared bytes, a count and arguments.
UPLOAD, DOWNLOAD, COPY, STRETCH = -1, -2, -3, -4


def dtype_code(dtype: DType) -> int:
    """A DLDataType as one number: its kind, its bits, and one lane."""
    kind = _OTHER_KINDS[dtype.name] if dtype.name in _OTHER_KINDS else _KINDS[dtype.kind]
    return kind | 8 * dtype.itemsize << 8 | 1 << 16


class DLTensor(Struct):
    data: Address
    device_type: Int32
    device_id: Int32
    rank: Int32
    dtype: Int32
    shape: Pointer[int]
    strides: Pointer[int]
    byte_offset: int


class DLManagedTensor(DLTensor):
    context: Address
    deleter: Address


class Program(Struct):
    """What a model's host code says of itself."""

    initialize: Callable[[Address, Pointer[Address]], None]
    """It takes a run, and the addresses of the parameters."""
    main: Callable[[Address, DLTensor, Pointer[DLManagedTensor]], None]
    inputs: int
    outputs: int
    slots: int
    buffers: int
    memo_words: int


class Settings(Program):
    """All that a model is made from."""

    pool: Address
    source: str
    """The name of the program's file, for messages."""
    memory_limit: int
    fence: int


class Event(Struct):
    step: int
    operations: int
    start: int
    end: int


class Caller(Struct):
    """One call of a model: what its caller asks for, and what it is told. It starts as zeros."""

    callback: Callable[[Address], None]
    """It takes the run. Without one, nothing interrupts a loop."""
    step: int
    operands: Pointer[DLTensor]
    operand_count: int
    is_answered: bool
    """The callback sets this unless it fails."""
    is_timed: bool
    events: Address
    """The caller frees them."""
    event_count: int
    source: str
    status: int
    length: int
    message: Annotated[Pointer[Byte], MESSAGE_BYTES]


class GpuCaller(Caller):
    """One call of a model on a GPU."""

    regions: Pointer[int]
    """The address and the size of each."""
    stays: Pointer[Byte]
    """For each output, whether it is to stay on the GPU."""
    queue: Pointer[int]
    """PERFORM does all the work that it lists, and waits for that. The caller frees it."""
    queued: int
    capacity: int
    stretch: int
    """Where the commands of the queue's last stretch start, if more can join it."""
    launch_step: int
    launch_operations: int
    number: int
    size: int
    """GROW makes room for so many bytes in the region `number`, and NEW_OUTPUT for that output."""
    address: Address
    """The answer to NEW_OUTPUT."""
