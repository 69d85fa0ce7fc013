"""Paddle's assert."""

from paddle_mlir.native import abi
from paddle_mlir.native.abi import Caller
from paddle_mlir.native.functions.tensors import (
    BOOL,
    float_at,
    integer_at,
    is_index,
    is_integer,
    is_real,
    kind,
    size,
    suits,
)
from paddle_mlir.native.language import NULL, Byte, Pointer, native, stack
from paddle_mlir.native.support.libc import snprintf, strtod
from paddle_mlir.native.support.messages import fail, write
from paddle_mlir.native.support.state import Operands, Run, Tensor, Value


@native
def assert_true(run: Run, holds: Tensor, operands: Operands, *, shown: int) -> None:
    if not suits(run, is_index(holds), "assert_true") or integer_at(holds, 0):
        return
    caller = fail(run, "the condition does not hold")
    for number in range(1, operands.length):
        tensor = operands.items[number]
        if not is_integer(tensor) and not is_real(tensor):
            write(caller, f"; {tensor.dtype:dtype}{tensor:shape}")
            continue
        write(caller, "; [")
        for index in range(min(size(tensor), abi.MESSAGE_BYTES if shown < 0 else shown)):
            write(caller, f"{', ' if index else ''}")
            _write_element(caller, tensor, index)
        write(caller, "]")


@native
def _write_element(caller: Caller, tensor: Value, index: int) -> None:
    """As Python shows it."""
    digits: Pointer[Byte] = stack(32)
    if tensor.dtype == BOOL:
        snprintf(digits, 32, "True" if integer_at(tensor, index) else "False")
    elif is_integer(tensor):
        pattern = "%llu" if kind(tensor) == abi.UINT else "%lld"
        snprintf(digits, 32, pattern, integer_at(tensor, index))
    else:
        number = float_at(tensor, index)
        if abs(number) < 1e16 and number == int(number):
            snprintf(digits, 32, "%.1f", number)
        else:
            snprintf(digits, 32, "%.15g", number)
            if strtod(digits, NULL) != number:
                snprintf(digits, 32, "%.16g", number)
            if strtod(digits, NULL) != number:
                snprintf(digits, 32, "%.17g" if number == number else "nan", number)
    write(caller, f"{digits}")
