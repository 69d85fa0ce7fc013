"""Write the message of a run that fails."""

from paddle_mlir.native import abi, language
from paddle_mlir.native.abi import Caller, DLTensor
from paddle_mlir.native.language import NULL, Address, Byte, Pointer, Text, exported, native, stack
from paddle_mlir.native.support.libc import snprintf
from paddle_mlir.native.support.sizes import OVERFLOW
from paddle_mlir.native.support.state import LIST, Run


@exported
def _write_string(caller: Caller, string: Address) -> None:
    """What does not fit is dropped."""
    characters: Pointer[Byte] = string
    while characters[0]:
        _write_byte(caller, characters[0])
        characters += 1


@native
def _write_byte(caller: Caller, byte: int) -> None:
    if byte == language.SOURCE:
        _write_string(caller, caller.source)
    elif caller.length < abi.MESSAGE_BYTES - 1:
        caller.message[caller.length] = byte
        caller.length += 1
        caller.message[caller.length] = 0


@exported
def _write_integer(caller: Caller, number: int, is_grouped: bool) -> None:
    digits: Pointer[Byte] = stack(32)
    count = snprintf(digits, 32, "%lld", number)
    for position in range(count):
        if is_grouped and position > 0 and (count - position) % 3 == 0:
            _write_string(caller, ",")
        _write_byte(caller, digits[position])


@native
def _write_shape(caller: Caller, tensor: DLTensor) -> None:
    _write_string(caller, "[")
    for axis in range(tensor.rank):
        _write_string(caller, ", " if axis else "")
        _write_integer(caller, tensor.shape[axis], False)
    _write_string(caller, "]")


@native
def _write_dtype(caller: Caller, dtype: int) -> None:
    kind, bits, lanes = dtype & 0xFF, dtype >> 8 & 0xFF, dtype >> 16 & 0xFFFF
    if dtype == LIST:
        write(caller, "a list")
    elif kind == abi.BOOL and bits == 8:
        write(caller, "bool")
    elif kind == abi.FLOAT8_E4M3FN:
        write(caller, "float8_e4m3fn")
    elif kind == abi.FLOAT8_E5M2:
        write(caller, "float8_e5m2")
    elif kind <= abi.UINT:
        write(caller, f"{'u' if kind == abi.UINT else ''}int{bits}")
    elif kind == abi.FLOAT or kind == abi.BFLOAT:
        write(caller, f"{'b' if kind == abi.BFLOAT else ''}float{bits}")
    elif kind == abi.COMPLEX:
        write(caller, f"complex{bits}")
    else:
        write(caller, f"(code {kind}, {bits} bits)")
    if dtype != LIST and lanes != 1:
        write(caller, f" with {lanes} lanes")


@exported
def write(caller: Caller, text: Text) -> None:
    """Add to a message. NULL stands for one that nobody will read."""
    if not caller:
        return
    memory: Address = text
    words: Pointer[Address] = memory
    template: Pointer[Byte] = words[0]
    while template[0]:
        code = template[0]
        template += 1
        if code >= language.SOURCE:
            _write_byte(caller, code)
            continue
        words += 1
        if code == language.STRING:
            _write_string(caller, words[0])
        elif code == language.SHAPE:
            _write_shape(caller, words[0])
        elif code == language.DTYPE:
            _write_dtype(caller, int(words[0]))
        elif int(words[0]) == OVERFLOW:
            _write_string(caller, "(past 2^63)")
        else:
            _write_integer(caller, int(words[0]), code == language.GROUPED)


@exported
def fail_with(run: Run, status: int, text: Text) -> Caller:
    """Stop the run, and return its message to add to. Only the first failure is reported."""
    if run.has_failed:
        return NULL
    run.has_failed, run.caller.status = True, status
    if run.place:
        write(run.caller, f"{run.place}: ")
    write(run.caller, text)
    return run.caller


@native
def fail(run: Run, text: Text) -> Caller:
    return fail_with(run, abi.BAD_INPUT, text)


@exported
def lack_memory(run: Run, size: int) -> None:
    if size < 0:
        fail_with(run, abi.OUT_OF_MEMORY, "there is not enough memory for a size past 2^63")
        return
    caller = fail_with(
        run, abi.OUT_OF_MEMORY, f"there is not enough memory: the run needs {size >> 20:,} MiB"
    )
    if size > run.model.memory_limit:
        write(caller, f", and this process may use {run.model.memory_limit >> 20:,} MiB")
