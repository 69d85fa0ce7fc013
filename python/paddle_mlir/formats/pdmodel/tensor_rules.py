"""The old forms of the ops that make, move and combine tensors."""

from typing import Any

from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.formats.pdmodel.emitter import number
from paddle_mlir.formats.pdmodel.name_table import renamings
from paddle_mlir.formats.pdmodel.site import Site, rule
from paddle_mlir.formats.pdmodel.values import Inferred
from paddle_mlir.ir.paddle.attributes import conform

# Until Paddle 2.5, a list of numbers had one attribute for each dtype.
_VALUE_LISTS = ("bool", "int32", "int64", "fp16", "fp32", "fp64")
_BEFORE_ALL = -(2**62)


def _fill_value(site: Site) -> complex:
    """`value` is a float32, so the text beside it counts if there is any."""
    attributes = site.op.attributes
    return number(attributes.get("str_value") or attributes.get("value", 0))


def _values(site: Site) -> Any:
    names = ["values", *(f"{each}_values" for each in _VALUE_LISTS)]
    return next(filter(None, map(site.op.attributes.get, names)), ())


@rule()
def fill_constant(site: Site) -> None:
    shape = site.inputs("ShapeTensor", "ShapeTensorList", "shape")
    value = site.inputs("ValueTensor", "value")
    if not shape and not value:
        site.rename(value=_fill_value(site))
        return
    dtype = site.attribute("dtype", int, 5)
    value = value or [site.emit("full", shape=[1], value=_fill_value(site), dtype=dtype)]
    site.become("full_with_tensor", value, shape or site.integers("shape", ()), dtype=dtype)


@rule()
def fill_constant_batch_size_like(site: Site) -> None:
    site.rename(value=_fill_value(site))


@rule("fill_zeros_like", "fill_zeros_like2")
def fill_zeros_like(site: Site) -> None:
    site.become("full_like", site.input("X"), 0)


@rule()
def assign_value(site: Site) -> None:
    site.rename(values=_values(site))


@rule("range")
def arange(site: Site) -> None:
    site.rename(dtype=site.input("Start").dtype)


@rule()
def linspace(site: Site) -> None:
    site.rename(dtype=site.op.attributes.get("dtype", site.input("Start").dtype))


@rule()
def cast(site: Site) -> None:
    site.rename(dtype=site.attribute("out_dtype", int))


@rule()
def increment(site: Site) -> None:
    site.rename(value=site.attribute("step", float, 1.0))


@rule("reshape", "transpose", "squeeze", "unsqueeze")
def first_version(site: Site) -> None:
    site.rename(f"{site.op.type}2")


@rule("flatten", "flatten2")
def flatten(site: Site) -> None:
    """The result is a matrix, whose rows are the axes before `axis`."""
    x, axis = site.input("X"), site.attribute("axis", int, 1)
    if axis in (0, x.rank):
        x = site.emit("flatten", x, start_axis=0, stop_axis=-1)
        site.become("unsqueeze", x, [min(axis, 1)])
        return
    if axis > 1:
        x = site.emit("flatten", x, start_axis=0, stop_axis=axis - 1)
    site.become("flatten", x, start_axis=1, stop_axis=-1)


@rule()
def expand(site: Site) -> None:
    times = site.inputs("ExpandTimes", "expand_times_tensor")
    site.become("tile", site.input("X"), times or site.integers("expand_times"))


@rule()
def expand_as(site: Site) -> None:
    """It repeats, so the target's sizes may be any multiples of the operand's."""
    x, target, emit = site.input("X"), site.input("target_tensor"), site.emit
    site.become("tile", x, emit("floor_divide", emit("shape", target), emit("shape", x)))


@rule()
def expand_as_v2(site: Site) -> None:
    site.rename(y=site.inputs("Y", "target_tensor") or None)


@rule()
def split(site: Site) -> None:
    stated = site.attribute("axis", int, 0)
    axis = site.inputs("AxisTensor", "axis") or stated
    if site.attribute("num", int, 0) > 0:
        site.rename("split", "split_with_num", axis=axis)
    else:
        sections = site.inputs("SectionsTensorList", "sections") or site.integers("sections")
        site.rename(axis=axis, sections=sections)


@rule()
def strided_slice(site: Site) -> None:
    if site.input("Input").is_array:
        raise UnsupportedError("a tensor array cannot be sliced with a stride")
    ends, strides = site.integers("ends", ()), site.integers("strides", ())
    has_tensors = not site.op.inputs.keys().isdisjoint(["EndsTensor", "EndsTensorList", "ends"])
    if has_tensors or len(ends) != len(strides):
        site.rename()
    else:
        # Going backwards, an end of -1 was the place before the first element, as in `x[::-1]`.
        pairs = zip(ends, strides, strict=True)
        site.rename(ends=[_BEFORE_ALL if end == -1 and step < 0 else end for end, step in pairs])
    if dropped := site.integers("decrease_axis", ()):
        site.become("squeeze", site.variables.read(site.output()), dropped)


@rule()
def set_value(site: Site) -> None:
    # Paddle 2.0 had no steps.
    steps = site.inputs("StepsTensorList") or site.integers("steps", ())
    steps = steps or (1,) * len(site.integers("axes"))
    if "ValueTensor" in site.op.inputs:
        values = site.input("ValueTensor")
        site.rename("set_value", "set_value_with_tensor", values=values, steps=steps)
    else:
        site.rename(values=_values(site), steps=steps)


@rule()
def crop(site: Site) -> None:
    shape: Any = site.integers("shape", ())
    if "Y" in site.op.inputs:
        shape = site.emit("shape", site.input("Y"))
    site.rename("crop_tensor", shape=shape)


@rule("flip", "roll")
def with_dims(site: Site) -> None:
    """Paddle 1.8 calls their axes `dims`."""
    site.rename(axis=site.integers("axis", site.integers("dims", ())))


@rule()
def tril_triu(site: Site) -> None:
    name = "tril" if site.attribute("lower", bool, False) else "triu"
    site.become(name, site.input("X"), diagonal=site.attribute("diagonal", int, 0))


@rule()
def diag(site: Site) -> None:
    site.become("diag", site.input("Diagonal"))


@rule()
def repeat_interleave(site: Site) -> None:
    if "RepeatsTensor" in site.op.inputs:
        repeats = site.input("RepeatsTensor")
        site.rename("repeat_interleave", "repeat_interleave_with_tensor_index", repeats=repeats)
    else:
        site.rename()


@rule()
def top_k(site: Site) -> None:
    site.rename("top_k_v2")


@rule("unique", "unique_with_counts")
def unique(site: Site) -> None:
    """The first version keeps the values in the order in which they first occur."""
    if site.attribute("is_sorted", bool, False):
        site.rename("unique")
        return
    emit, dtype = site.emit, site.attribute("dtype", int)
    flags = ("return_index", "return_inverse", "return_counts", "is_sorted")
    options = {"dtype": dtype, **dict.fromkeys(flags, True)}
    values, firsts, inverse, counts = emit.emit("unique", [site.input("X")], options)
    order = emit.emit("argsort", [firsts], {})[1]
    places = emit("cast", emit.emit("argsort", [order], {})[1], dtype=dtype)
    site.give(emit("gather", values, order, 0))
    site.give(emit("gather", places, inverse, 0), "Index")
    if "Count" in site.op.outputs:
        site.give(emit("gather", counts, order, 0), "Count")


@rule("arg_max", "arg_min")
def arg_extreme(site: Site) -> None:
    dtype = site.attribute("dtype", int, -1)
    site.rename(dtype="int64" if dtype < 0 else dtype)


@rule(*(f"reduce_{name}" for name in ("sum", "mean", "prod", "max", "min", "amax", "amin")))
@rule("reduce_all", "reduce_any")
def reduce(site: Site) -> None:
    if site.attribute("reduce_all", bool, False):
        site.ignore("dim")
        site.rename(axis=())
    else:
        site.rename()


def _with_trailing_axes(site: Site, x: Inferred, before: int, after: int) -> Inferred:
    if x.producer is not None and x.producer.name == "builtin.parameter" and 0 not in x.tensor.dims:
        return site.emit("reshape", x, [*[1] * before, *x.tensor.dims, *[1] * after])
    return site.emit("unsqueeze", x, list(range(x.rank, x.rank + after)))


@rule(*(f"elementwise_{name}" for name in ("add", "sub", "mul", "div", "floordiv", "mod", "pow")))
@rule(*(f"elementwise_{name}" for name in ("max", "min", "fmax", "fmin", "heaviside")))
def broadcast(site: Site) -> None:
    """`axis` is where the operand of lower rank starts in the other. Today both end together."""
    operands = {"x": site.input("X"), "y": site.input("Y")}
    short, long = sorted(operands, key=lambda name: operands[name].rank)
    spare = operands[long].rank - operands[short].rank
    axis = site.attribute("axis", int, -1)
    before = axis + spare + 1 if axis < 0 else axis
    if 0 <= before < spare and operands[short].rank > 0:
        operands[short] = _with_trailing_axes(site, operands[short], before, spare - before)
    elif before != spare and spare > 0 and operands[short].rank > 0:
        # Paddle 1 let an operand overhang the other, with axes of size 1.
        sizes = operands[short].tensor.dims
        kept = len(sizes) - (before - spare)
        if before < 0 or kept < 0 or set(sizes[kept:]) != {1}:
            raise Error(f"axis {axis} is out of range")
        operands[short] = site.emit("squeeze", operands[short], list(range(kept, len(sizes))))
    site.become(renamings()[site.op.type].new_op, operands["x"], operands["y"])


@rule()
def minus(site: Site) -> None:
    site.become("subtract", site.input("X"), site.input("Y"))


@rule("pow")
def power(site: Site) -> None:
    factor = site.inputs("FactorTensor", "factor")
    if not factor:
        site.rename()
        return
    x = site.input("X")
    exponent = site.emit("cast", site.emit("reshape", factor, []), dtype=x.dtype)
    site.become("elementwise_pow", x, exponent)


@rule("isfinite", "isinf", "isnan")
def whole_predicate(site: Site) -> None:
    """The first versions give one answer for the whole tensor."""
    reduction = "all" if site.op.type == "isfinite" else "any"
    answer = site.emit(reduction, site.emit(site.op.type, site.input("X")))
    site.become("reshape", answer, [1])


@rule()
def matrix_rank(site: Site) -> None:
    if "TolTensor" in site.op.inputs:
        site.rename("matrix_rank", "matrix_rank_tol", atol_tensor=site.input("TolTensor"))
    else:
        site.rename()


@rule("assert")
def check(site: Site) -> None:
    operands = [site.input("Cond"), site.emit.combine(site.inputs("Data"))]
    summarize = conform(site.attribute("summarize", int, -1), "i64")
    site.emit.append("pd_op.assert", operands, [], {"summarize": summarize})
