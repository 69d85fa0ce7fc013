"""The statements of random programs. Each step returns the source of one expression."""

from fuzzing.drafts import require
from fuzzing.inputs import FLOATS, INTEGERS, NUMBERS, SMALL_SIZES

STEPS = []
"""Each step, and whether it rounds even where its operands are exact."""


def step(function, rounds=False):
    STEPS.append((function, rounds))
    return function


def rounding_step(function):
    return step(function, rounds=True)


def is_exact(x):
    return x.is_exact


def is_tame(x):
    return x.is_tame


def can_be_summed(x):
    return x.can_be_summed


def is_ordered(x):
    """Where Paddle's sorts and its reductions to a maximum put a NaN depends on their loops."""
    return not x.has_nan


def image(draft, where):
    return draft.pick(["float32"], where=lambda x: x.rank == 4 and where(x))


# Elementwise ops.

ACTIVATIONS = """
    paddle.tanh(X) F.sigmoid(X) F.gelu(X) F.gelu(X,True) F.silu(X) F.elu(X) F.softplus(X) F.mish(X)
    F.hardswish(X) F.hardsigmoid(X) paddle.erf(X) F.leaky_relu(X,0.1)
""".split()  # noqa: SIM905


@rounding_step
def activation(draft):
    return draft.choose(*ACTIVATIONS).replace("X", str(draft.pick(FLOATS)))


@rounding_step
def function(draft):
    """These magnify an error of their operand near 0, so they take only inputs and exact values."""
    x = draft.pick(FLOATS, where=lambda x: x.is_exact)
    name = draft.choose("exp", "log", "sqrt", "sin", "cos")
    require(name != "sqrt" or x.is_tame)  # Paddle's root of infinity is NaN in some lanes.
    # The sign of a zero that was computed may differ, as in max(-0, 0).
    divisor = x if x.name.startswith("x") else f"({x}.abs() + 1)"
    return draft.choose(
        f"paddle.{name}({x})",
        f"paddle.{name}({x})",
        f"{draft.partner(x, is_exact)} / {divisor}",
        f"paddle.rsqrt({divisor})",
        f"{x}.abs() ** {draft.choose(0.5, 1.5, -1.0)}",
    )


@step
def unary(draft):
    x = draft.pick(NUMBERS)
    forms = ["-X", "X.abs()", "X * 2 + 1", "X.clip(-1, 2)", "X * X", "3 - X", "X ** 2"]
    if x.dtype in INTEGERS:
        forms += ["X // 3", "X % 3", "X // -2", "X % -5", "~X", "X & 5", "X / 2"]
    else:
        forms += ["F.relu(X)", "F.relu6(X)", "paddle.scale(X, 0.5, 1, False)"]
        forms += ["paddle.isnan(X)", "paddle.isfinite(X)"] if not len(x.huge_values) else []
        forms += ["X.floor()", "X.ceil()", "X.sign()", "X % 0.75"] if x.is_exact else []
    return draft.choose(*forms).replace("X", str(x))


@step
def binary(draft):
    x = draft.pick(NUMBERS)
    pair = [str(x), draft.partner(x)]
    draft.random.shuffle(pair)
    forms = ["{} + {}", "{} - {}", "{} * {}", "paddle.maximum({}, {})", "paddle.minimum({}, {})"]
    if x.dtype in INTEGERS:
        forms += ["{} // ({} % 7 + 1)", "{} % ({} % 7 + 1)"]
    return draft.choose(*forms).format(*pair)


@step
def compare(draft):
    x = draft.pick(NUMBERS, where=is_exact)
    other = draft.choose(draft.partner(x, is_exact), "0", "1")
    return f"{x} {draft.choose('<', '<=', '==', '!=', '>', '>=')} {other}"


@step
def logical(draft):
    x = draft.pick(["bool"])
    return draft.choose(f"~{x}", f"{x} {draft.choose('&', '|', '^')} {draft.partner(x)}")


@step
def select(draft):
    x = draft.pick(NUMBERS)
    mask = f"({draft.partner(x, is_exact)} > 0)"
    filler = draft.choose("2", "-np.inf") if x.dtype in FLOATS else "2"
    return draft.choose(
        f"paddle.where({mask}, {x}, {draft.partner(x)})",
        f"paddle.masked_fill({x}, {mask}, {filler})",
    )


@step
def cast(draft):
    x = draft.pick(where=is_exact)
    if x.dtype in INTEGERS and draft.choose(True, False):
        return f"{x}.astype('{draft.choose('int8', 'uint8', 'int16')}').astype('{x.dtype}')"
    if x.dtype == "float32" and draft.choose(True, False):
        return f"{x}.astype('float16').astype('float32')"
    # C++ leaves it open what a float becomes that is out of an integer's range.
    dtypes = NUMBERS if x.is_tame or x.dtype in INTEGERS else FLOATS
    return f"{x}.astype('{draft.choose(*dtypes, 'float32', 'bool')}')"


# Ops that move elements.


@step
def transpose(draft):
    x = draft.pick(rank=2)
    return f"{x}.transpose({draft.random.sample(range(x.rank), x.rank)})"


@step
def reshape(draft):
    x = draft.pick(rank=1)
    first = draft.random.randrange(x.rank)
    sizes = [x.size(axis) for axis in range(x.rank)]
    sizes[first : first + 1] = draft.random.sample(["-1", draft.choose("1", "2", "3")], 2)
    return draft.choose(
        f"{x}.flatten({first}, {draft.random.randrange(first, x.rank)})",
        f"{x}.reshape([{', '.join(sizes)}])",
        f"{x}.reshape([0, -1])",
        f"{x}.unsqueeze({draft.axis(x)})",
    )


def subscript(draft, x, strides):
    parts = []
    for _ in range(draft.random.randint(1, x.rank)):
        start = draft.choose("", "", 0, 1, 2, -1, -3, -50)
        stop = draft.choose("", "", 1, 3, -1, -2, 50)
        parts.append(draft.choose(":", ":", "-1", *[f"{start}:{stop}:{n}" for n in strides]))
    return ", ".join(parts)


@step
def slice_(draft):
    x = draft.pick(rank=1)
    axis = draft.random.randrange(x.rank)
    size, before = x.size(axis), ":, " * axis
    computed = draft.choose(f"{size} // 2:", f":({size} + 1) // 2", f"{size} // 3::2")
    return draft.choose(f"{x}[{subscript(draft, x, [1, 2, -1])}]", f"{x}[{before}{computed}]")


@step
def set_value(draft):
    x = draft.pick(NUMBERS, rank=1)
    at = subscript(draft, x, [1, 1, 2])
    value = draft.choose("3", f"{draft.partner(x, same_shape=True)}[{at}]")
    return f"replaced({x}, np.s_[{at}], {value})"


@step
def join_or_split(draft):
    x = draft.pick(rank=1)
    others = [draft.partner(x, same_shape=True) for _ in range(draft.random.randint(1, 3))]
    parts, axis = ", ".join([str(x), *others]), draft.axis(x)
    return draft.choose(
        f"paddle.concat([{parts}], {axis})",
        f"paddle.stack([{parts}], {axis})",
        f"paddle.split({x}, {draft.choose(2, [1, -1], [1, -1, 1])}, {axis})[1]",
    )


@step
def rearrange(draft):
    x = draft.pick(NUMBERS, rank=1)
    axis = draft.axis(x)
    return draft.choose(
        f"{x}.flip({axis})",
        f"{x}.roll({draft.choose(1, -2, 40)}, {axis})",
        f"{x}.tile({[draft.choose(1, 1, 2, 3) for _ in range(x.rank)]})",
        f"{x}.repeat_interleave(2, {axis})",
        f"paddle.{draft.choose('tril', 'triu')}({x}, {draft.choose(0, 1, -2)})",
    )


@step
def pad(draft):
    x = draft.pick(FLOATS, rank=1)
    if x.rank >= 3 and min(map(x.least_size, range(2, x.rank))) > 2:
        widths = [draft.random.randint(0, 2) for _ in range(2 * x.rank - 4)]
        return f"F.pad({x}, {widths}, '{draft.choose('reflect', 'replicate', 'circular')}')"
    widths = [draft.choose(0, 0, 1, 3) for _ in range(2 * x.rank)]
    return f"F.pad({x}, {widths}, value={draft.choose(0.0, 1.5)})"


@step
def gather_or_scatter(draft):
    x = draft.pick(NUMBERS, rank=1)
    axis = draft.random.randrange(x.rank)

    def indices(axis):
        return f"(paddle.arange({draft.choose(1, 9, x.size(axis))}) * 5 + 1) % {x.size(axis)}"

    source = draft.partner(x, lambda y: y.is_exact and y.is_tame, same_shape=True)
    along, rows = f"{source}.astype('int64') % {x.size(axis)}", indices(0)
    forms = [
        f"paddle.gather({x}, {indices(axis)}, {axis})",
        f"paddle.index_select({x}, {indices(axis)}, {axis})",
        f"paddle.take_along_axis({x}, {along}, {axis}, broadcast=False)",
        f"paddle.scatter({x}, {rows}, paddle.gather({x}, {rows}) * 2, {draft.choose(True, False)})",
    ]
    if x.is_tame:
        forms.append(
            f"paddle.put_along_axis({x}, {along}, {x} * 2, {axis}, 'add', broadcast=False)"
        )
    return draft.choose(*forms)


@step
def size_from_data(draft):
    x = draft.pick(NUMBERS, rank=1, where=lambda x: x.is_exact and is_ordered(x))
    mask = f"{x} >= {x}.flatten()[0]"
    return draft.choose(
        f"paddle.masked_select({x}, {mask})", f"paddle.nonzero({mask})", f"paddle.unique({x})"
    )


# Ops with loops of their own.


def reduced_axes(draft, x):
    axes = draft.choose(None, draft.axis(x), draft.random.sample(range(x.rank), min(2, x.rank)))
    return f"axis={axes}, keepdim={draft.choose(True, True, False)}"


@step
def total(draft):
    x = draft.pick(rank=1, where=can_be_summed)
    if x.dtype == "bool":
        return f"paddle.{draft.choose('all', 'any', 'sum')}({x}, {reduced_axes(draft, x)})"
    # Paddle's running sum drifts where it rounds.
    if x.is_exact and draft.choose(True, False):
        return f"paddle.cumsum({x}, {draft.axis(x)})"
    return f"paddle.sum({x}, {reduced_axes(draft, x)})"


@rounding_step
def mean(draft):
    x = draft.pick(FLOATS, rank=1, where=can_be_summed)
    return draft.choose(
        f"paddle.mean({x}, {reduced_axes(draft, x)})",
        f"paddle.linalg.norm({x}, {draft.choose(1, 2)}, {draft.axis(x)}, True)",
    )


@step
def extreme(draft):
    x = draft.pick(NUMBERS, rank=1, where=is_ordered)
    return f"paddle.{draft.choose('max', 'min', 'amax')}({x}, {reduced_axes(draft, x)})"


@step
def order(draft):
    x = draft.pick(NUMBERS, rank=1, where=lambda x: x.is_exact and is_ordered(x))
    axis, flag = draft.axis(x), draft.choose(True, False)
    count = draft.random.randint(1, x.least_size(axis))
    return draft.choose(
        f"paddle.{draft.choose('argmax', 'argmin')}({x}, {axis}, keepdim={flag})",
        f"paddle.argsort({x}, {axis}, descending={flag}, stable=True)",
        f"paddle.sort({x}, {axis}, descending={flag})",
        f"paddle.topk({x}, {count}, {axis}, largest={flag})[0]",
    )


@rounding_step
def softmax(draft):
    x = draft.pick(FLOATS, rank=1, where=is_ordered)
    axis = draft.axis(x)
    # Paddle's answer for a row whose maximum is infinite depends on the row's width.
    require(all((abs(array.max(axis)) < float("inf")).all() for array in x.arrays))
    return f"{draft.choose('F.softmax', 'F.log_softmax', 'paddle.logsumexp')}({x}, axis={axis})"


@rounding_step
def normalise(draft):
    x = draft.pick(["float32"], rank=2, where=lambda x: not len(x.huge_values))
    if x.rank != 4:
        width = require(x.static_size(-1))
        return f"F.layer_norm({x}, [{width}], {draft.weight(width)}, {draft.weight(width)}, 0.1)"
    channels = require(x.static_size(1))
    mean, variance, scale, bias = (draft.weight(channels) for _ in range(4))
    return draft.choose(
        f"F.batch_norm({x}, {mean}, {variance}, {scale}, {bias}, epsilon=2.5)",
        f"F.group_norm({x}, {draft.choose(1, channels)}, 0.1, {scale}, {bias})",
        f"F.instance_norm({x}, weight={scale}, bias={bias}, eps=0.1)",
    )


@step
def matmul(draft):
    x = draft.pick(FLOATS, rank=1, where=can_be_summed)
    if (depth := x.static_size(-1)) and draft.choose(True, False):
        return f"{x} @ {draft.weight(depth, draft.choose(*SMALL_SIZES, 65), dtype=x.dtype)}"
    # The result has the square of one size, which must not be a large one.
    is_transposed = x.rank > 1 and draft.choose(True, False)
    require(x.rank == 1 or max(shape[-1 if is_transposed else -2] for shape in x.shapes) < 100)
    y = draft.partner(x, is_tame, same_shape=True)
    return f"paddle.matmul({x}, {y}, {is_transposed}, {not is_transposed})"


@step
def convolve(draft):
    x, choose = image(draft, can_be_summed), draft.choose
    layout = choose("NCHW", "NCHW", "NHWC")
    channels = require(x.static_size(layout.index("C")))
    groups, outputs = choose(1, 1, channels), choose(1, 2, 3, 17, 32)
    window = choose([3, 3], [choose(1, 2, 3, 5, 7), choose(1, 3, 4, 5)])
    strides = choose([1, 1], [choose(1, 2, 3), choose(1, 2)])
    dilations = choose([1, 1], [1, 1], [choose(1, 2), choose(1, 3)])
    require(groups == 1 or outputs < 3)
    options = f"stride={strides}, dilation={dilations}, groups={groups}, data_format='{layout}'"
    bias = choose(None, draft.weight(outputs * groups))
    if draft.random.random() < 0.25:
        filter = draft.weight(channels, outputs, *window)
        return f"F.conv2d_transpose({x}, {filter}, {bias}, padding={choose(0, 1)}, {options})"
    down, across = ((size - 1) * by for size, by in zip(window, dilations, strict=True))
    padding = [down // 2, down - down // 2 + choose(0, 1), across, choose(0, 2)]
    filter = draft.weight(outputs * groups, channels // groups, *window)
    return f"F.conv2d({x}, {filter}, {bias}, padding={padding}, {options})"


@rounding_step
def pool(draft):
    x, choose = image(draft, can_be_summed), draft.choose
    window, padding = [choose(1, 2, 3, 5), choose(1, 2, 3)], [choose(0, 1), choose(0, 1)]
    for axis, size, margin in zip((2, 3), window, padding, strict=True):
        require(2 * margin <= size <= x.least_size(axis) + 2 * margin)
    geometry = f"{window}, {[choose(1, 2, 3), choose(1, 2)]}, {padding}"
    return choose(
        f"F.max_pool2d({x}, {geometry}, ceil_mode={choose(True, False)})",
        f"F.avg_pool2d({x}, {geometry}, exclusive={choose(True, False)})",
        f"F.adaptive_avg_pool2d({x}, {[choose(1, 2, 3, 7), choose(1, 4)]})",
        f"F.adaptive_max_pool2d({x}, {[choose(1, 2, 3), choose(1, 4)]})",
    )


@rounding_step
def resize(draft):
    """A neighbour's weight may round to 0 or not, which matters if the neighbour is huge."""
    mode = draft.choose("nearest", "bilinear", "bicubic")
    x = image(draft, lambda x: x.is_tame or mode == "nearest")
    factor, size = draft.choose(2, 3, 1.5), [draft.choose(1, 4, 9), draft.choose(2, 7)]
    target = draft.choose(f"scale_factor={factor}", f"size={size}")
    aligns = mode != "nearest" and draft.choose(True, False)
    return f"F.interpolate({x}, {target}, mode='{mode}', align_corners={aligns})"


# Control flow.


@step
def branch(draft):
    x, tested = draft.pick(NUMBERS, rank=1), draft.pick(NUMBERS, rank=1, where=is_exact)
    condition = draft.choose(f"{tested}.flatten()[0] > 0", f"paddle.shape({tested})[-1] > 3")
    arms = [f"{x} * 2", f"{x}.flip(0)", f"paddle.concat([{x}, {x}])", f"{x}[:1] + 1"]
    then, otherwise = draft.random.sample(arms, 2)
    return f"paddle.static.nn.cond({condition}, lambda: {then}, lambda: {otherwise})"


@step
def loop(draft):
    x = draft.pick(NUMBERS, rank=1, where=is_tame)
    count = draft.choose("0", "3", f"paddle.shape({x})[{draft.axis(x)}] % 5")
    body = draft.choose("a + b, b", "b, a + b", "a.roll(1, -1) - b, b.flip(0)")
    start = f"[paddle.zeros([], 'int64'), {x} + 1, {draft.partner(x, is_tame, True)} * 2]"
    test, advance = f"lambda i, a, b: i < {count}", f"lambda i, a, b: [i + 1, {body}]"
    return f"paddle.static.nn.while_loop({test}, {advance}, {start})[1]"
