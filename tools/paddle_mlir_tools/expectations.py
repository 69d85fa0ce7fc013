"""Compare a run's outputs with a file of results."""

from collections.abc import Sequence

from paddle_mlir import Error
from paddle_mlir.core.comparison import compare
from paddle_mlir.core.dtypes import Array, is_float
from paddle_mlir_tools.arrays import Named, member_name


def check_outputs(
    outputs: Sequence[tuple[str, Array]],
    expected: Sequence[Named],
    file: str,
    tolerance: float | None,
) -> list[str]:
    """A line for each output that the file has. Those that differ are raised as an Error."""
    lines, faults = [], []
    for (name, got), wanted in _paired(outputs, expected, file):
        comparison = compare(got, _in_the_dtype_of(got, wanted), tolerance)
        if comparison.agrees:
            lines.append(f"{name} agrees: {comparison.summary}")
        else:
            faults.append(f"the output {name!r} differs from {file}: {comparison.summary}")
    if faults:
        raise Error("\n".join(faults))
    return lines


def _paired(
    outputs: Sequence[tuple[str, Array]], expected: Sequence[Named], file: str
) -> list[tuple[tuple[str, Array], Array]]:
    """By name if the file uses the outputs' names, and else by order."""
    by_name = {member_name(name): (name, array) for name, array in outputs}
    known = [name for name, _ in expected if name in by_name]
    if known and len(known) == len(expected) and len(by_name) == len(outputs):
        return [(by_name[name], array) for name, array in expected if name is not None]
    names = [name for name, _ in expected]
    places = zip(names, outputs, strict=False)
    is_in_order = all(name not in by_name or name == member_name(own) for name, (own, _) in places)
    if len(expected) != len(outputs) or not is_in_order:
        held = ", ".join(repr(name) if name else "one array" for name in names) or "nothing"
        raise Error(f"{file}: it holds {held}, but the outputs are {', '.join(map(repr, by_name))}")
    return [(output, array) for output, (_, array) in zip(outputs, expected, strict=True)]


def _in_the_dtype_of(got: Array, wanted: Array) -> Array:
    """NumPy saves bfloat16 as raw bytes, and Paddle gives it as uint16."""
    is_foreign = is_float(got.dtype) and got.dtype.kind != "f"
    if is_foreign and wanted.dtype.kind in "Vu" and wanted.itemsize == got.itemsize:
        return wanted.view(got.dtype)
    return wanted.astype(wanted.dtype.newbyteorder("="), copy=False)
