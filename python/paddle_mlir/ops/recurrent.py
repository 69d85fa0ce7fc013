"""LSTM, GRU and plain recurrent networks: a product over all steps, and then a loop."""

from collections.abc import Callable, Sequence

from paddle_mlir import prims
from paddle_mlir.core.dtypes import INT64
from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.ops.activation import relu, sigmoid
from paddle_mlir.ops.arguments import one_of
from paddle_mlir.ops.manipulation import drop_axes, split_with_num, stack, unsqueeze
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require

Cell = Callable[..., Sequence[Tensor]]
"""From the projections of the input and of the hidden state, and the states, to the next states."""


def _lstm(given: Tensor, recalled: Tensor, _: Tensor, memory: Tensor) -> list[Tensor]:
    admit, keep, new, show = split_with_num(given + recalled, 1, num=4)
    memory = sigmoid(keep) * memory + sigmoid(admit) * prims.tanh(new)
    return [sigmoid(show) * prims.tanh(memory), memory]


def _gru(given: Tensor, recalled: Tensor, hidden: Tensor) -> list[Tensor]:
    x, h = split_with_num(given, 1, num=3), split_with_num(recalled, 1, num=3)
    new = prims.tanh(x[2] + sigmoid(x[0] + h[0]) * h[2])
    return [new + sigmoid(x[1] + h[1]) * (hidden - new)]


_CELLS: dict[str, Cell] = {
    "LSTM": _lstm,
    "GRU": _gru,
    "RNN_TANH": lambda given, recalled, _: [prims.tanh(given + recalled)],
    "RNN_RELU": lambda given, recalled, _: [relu(given + recalled)],
}


def _linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    require(weight.rank == 2, f"the weight {weight.type} is not a matrix")
    return prims.contract(x, prims.transpose(weight, (1, 0))) + bias


def _sweep(
    cell: Cell,
    x: Tensor,
    states: Sequence[Tensor],
    weights: Sequence[Tensor],
    lengths: Tensor | None,
    is_reversed: bool,
) -> list[Tensor]:
    """The outputs of one layer in one direction, and then its last states."""
    input_weight, hidden_weight, input_bias, hidden_bias = weights
    given, steps = _linear(x, input_weight, input_bias), x.shape[0]

    def turn(count: Tensor, out: Tensor, *old: Tensor) -> list[Tensor]:
        time = -count + (steps - 1) if is_reversed else count
        recalled = _linear(old[0], hidden_weight, hidden_bias)
        new = cell(prims.gather(given, time, 0), recalled, *old)
        shown = new[0]
        if lengths is not None:
            is_live = unsqueeze(prims.convert(lengths, INT64) > time, (1,))
            new = [prims.select(is_live, *pair) for pair in zip(new, old, strict=True)]
            shown = prims.select(is_live, new[0], 0)
        return [count + 1 < steps, count + 1, prims.scatter("replace", out, time, shown, 0), *new]

    first = prims.known(0, INT64)
    out = prims.broadcast_to(prims.known(0, x.dtype), (steps, *states[0].shape))
    return prims.while_loop(first < steps, [first, out, *states], turn)[1:]


@op
def rnn(
    x: Tensor,
    pre_state: list[Tensor],
    weight_list: list[Tensor],
    sequence_length: Tensor | None,
    dropout_state_in: Tensor | None,
    *,
    dropout_prob: float,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
    mode: str,
    is_test: bool,
) -> tuple[Tensor, Tensor | None, list[Tensor]]:
    cell, directions = _CELLS[one_of("mode", mode, *_CELLS)], 1 + is_bidirec
    if dropout_prob and not is_test and num_layers > 1:
        raise UnsupportedError("dropout between layers in training mode is not supported")
    sweeps = num_layers * directions
    require(x.rank == 3, f"{x.type} is not [steps, batch, features]")
    require(len(weight_list) == 4 * sweeps > 0, f"it takes {4 * sweeps} weights and biases")
    require(len(pre_state) == 1 + (mode == "LSTM"), f"{mode} has another number of states")
    shape = (sweeps, x.shape[1], hidden_size)
    for state in pre_state:
        prims.unify(state.shape, shape, f"a state is {state.type}, not {list(shape)}")
    if sequence_length is not None:
        prims.unify(sequence_length.shape, shape[1:2], "there must be a length for each sequence")
        sequence_length = prims.reshape(sequence_length, shape[1:2])
    pre_state, last_states = [prims.reshape(state, shape) for state in pre_state], []
    for layer in range(num_layers):
        outputs = []
        for n in range(layer * directions, (layer + 1) * directions):
            states = [drop_axes(prims.take_range(each, 0, n, 1), (0,)) for each in pre_state]
            # All the matrices come first, and then all the biases.
            weights = [weight_list[2 * (n + kind) + k] for kind in (0, sweeps) for k in (0, 1)]
            out, *last = _sweep(cell, x, states, weights, sequence_length, n % directions == 1)
            outputs.append(out)
            last_states.append(last)
        x = prims.concatenate(outputs, 2)
    return (
        x,
        dropout_state_in,
        [stack(list(each), axis=0) for each in zip(*last_states, strict=True)],
    )
