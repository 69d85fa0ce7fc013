"""LSTM, GRU and plain recurrent networks: a product over all steps, and then a loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from paddle_mlir import prims
from paddle_mlir.core.dtypes import INT64, UINT8
from paddle_mlir.core.effects import Effect
from paddle_mlir.core.guards import Condition
from paddle_mlir.ops.activation import relu, sigmoid
from paddle_mlir.ops.arguments import one_of
from paddle_mlir.ops.manipulation import drop_axes, split_with_num, stack, unsqueeze
from paddle_mlir.ops.random import dropout_mask
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.stepping import for_each_step
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import gradient_of, vjp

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


@dataclass(frozen=True)
class _Sweep:
    """One layer in one direction."""

    cell: Cell
    states: Sequence[Tensor]
    weights: Sequence[Tensor]
    """For the input and for the hidden state; then their biases."""
    lengths: Tensor | None
    is_reversed: bool

    def _step(
        self, time: Tensor, given: Tensor, weight: Tensor, bias: Tensor, *old: Tensor
    ) -> list[Tensor]:
        """The output, and then the next states."""
        new = self.cell(given, _linear(old[0], weight, bias), *old)
        if self.lengths is None:
            return [new[0], *new]
        is_live = unsqueeze(prims.convert(self.lengths, INT64) > time, (1,))
        new = [prims.select(is_live, *pair) for pair in zip(new, old, strict=True)]
        return [prims.select(is_live, new[0], 0), *new]

    def forward(self, x: Tensor, remembers: bool = False) -> tuple[list[Tensor], list[Tensor]]:
        """The outputs, and if it remembers, the states before each step. Then the last states."""
        given, count = _linear(x, *self.weights[::2]), 1 + remembers * len(self.states)

        def step(time: Tensor, *values: Tensor) -> list[Tensor]:
            old = values[count:]
            shown, *new = self._step(time, prims.gather(given, time, 0), *self.weights[1::2], *old)
            rows = zip(values[:count], (shown, *old), strict=False)
            return [*(prims.scatter("replace", each, time, row, 0) for each, row in rows), *new]

        blank = prims.zeros((x.shape[0], *self.states[0].shape), x.dtype)
        start = [*[blank] * count, *self.states]
        results = for_each_step(x.shape[0], start, step, self.is_reversed)
        return results[:count], results[count:]

    def backward(
        self, x: Tensor, history: Sequence[Tensor], out_grad: Tensor, last_grads: Sequence[Tensor]
    ) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The gradients of the input, the first states and the weights."""
        given, recurrent = _linear(x, *self.weights[::2]), self.weights[1::2]

        def step(time: Tensor, given_grad: Tensor, *grads: Tensor) -> list[Tensor]:
            row, seed, *old = (prims.gather(each, time, 0) for each in (given, out_grad, *history))
            row, weight, bias, *earlier = vjp(
                partial(self._step, time), [row, *recurrent, *old], [seed, *grads[2:]]
            )
            given_grad = prims.scatter("replace", given_grad, time, row, 0)
            return [given_grad, grads[0] + weight, grads[1] + bias, *earlier]

        start = [*(prims.zeros(each.shape, x.dtype) for each in (given, *recurrent)), *last_grads]
        results = for_each_step(x.shape[0], start, step, not self.is_reversed)
        given_grad, weight, bias, *first = results
        x_grad, *own = vjp(lambda *each: [_linear(*each)], [x, *self.weights[::2]], [given_grad])
        return x_grad, first, [own[0], weight, own[1], bias]


def _row(states: Sequence[Tensor], n: int) -> list[Tensor]:
    return [drop_axes(prims.take_range(each, 0, n, 1), (0,)) for each in states]


def _stacked(rows: Sequence[Sequence[Tensor]]) -> list[Tensor]:
    return [stack(list(each), axis=0) for each in zip(*rows, strict=True)]


def _layers(
    x: Tensor,
    pre_state: list[Tensor],
    weight_list: list[Tensor],
    sequence_length: Tensor | None,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
    mode: str,
) -> list[list[_Sweep]]:
    cell, directions = _CELLS[one_of("mode", mode, *_CELLS)], 1 + is_bidirec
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
    pre_state = [prims.reshape(state, shape) for state in pre_state]

    def sweep(n: int) -> _Sweep:
        # All the matrices come first, and then all the biases.
        weights = [weight_list[2 * (n + kind) + k] for kind in (0, sweeps) for k in (0, 1)]
        return _Sweep(cell, _row(pre_state, n), weights, sequence_length, n % directions == 1)

    return [list(map(sweep, range(n, n + directions))) for n in range(0, sweeps, directions)]


def _dropped(x: Tensor, masks: Tensor, layer: int, share: float) -> Tensor:
    """A layer's input after dropout, which the first layer has none of."""
    if not (layer and share):
        return x
    require(masks.rank == 2, message := f"the reserve {masks.type} has no mask for each layer")
    require(Condition(masks.shape[0], ">=", layer), message)
    mask = prims.reshape(prims.take_range(masks, 0, layer - 1, 1), x.shape)
    return prims.select(prims.equal(mask, 0), 0, x / (1 - share))


@op(effects=Effect.RANDOM)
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
    seed: int,
    is_test: bool,
) -> tuple[Tensor, Tensor | None, list[Tensor], Tensor]:
    options = (is_bidirec, hidden_size, num_layers, mode)
    last_states: list[list[Tensor]] = []
    layers = _layers(x, pre_state, weight_list, sequence_length, *options)
    # The reserve is private to this op and its gradient. Here it holds the masks of the dropouts.
    reserve = prims.zeros((0, 0), UINT8)
    if dropout_prob and not is_test:
        shape = (num_layers - 1, x.shape[0] * x.shape[1] * hidden_size * (1 + is_bidirec))
        reserve = prims.convert(dropout_mask(shape, dropout_prob, seed), UINT8)
    for number, layer in enumerate(layers):
        x = _dropped(x, reserve, number, 0 if is_test else dropout_prob)
        outputs, states = zip(*(sweep.forward(x) for sweep in layer), strict=True)
        x = prims.concatenate([out for (out,) in outputs], 2)
        last_states += states
    return x, dropout_state_in, _stacked(last_states), reserve


@op
def rnn_grad(
    x: Tensor,
    pre_state: list[Tensor],
    weight_list: list[Tensor],
    sequence_length: Tensor | None,
    out: Tensor,
    dropout_state_out: Tensor | None,
    reserve: Tensor,
    out_grad: Tensor,
    state_grad: list[Tensor],
    *,
    dropout_prob: float,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
    mode: str,
    is_test: bool,
) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    options = (is_bidirec, hidden_size, num_layers, mode)
    layers, runs = _layers(x, pre_state, weight_list, sequence_length, *options), []
    require(len(state_grad) == len(pre_state), "each state must have a gradient")
    state_grad = list(map(gradient_of, pre_state, state_grad))
    # The network runs again, and this time keeps its states.
    share = 0 if is_test else dropout_prob
    for number, layer in enumerate(layers):
        x = _dropped(x, reserve, number, share)
        runs.append((x, kept := [sweep.forward(x, remembers=True)[0] for sweep in layer]))
        x = prims.concatenate([each[0] for each in kept], 2)
    grad = gradient_of(x, out_grad)
    firsts: list[list[Tensor]] = []
    weights: list[list[Tensor]] = []
    for number, (x, kept) in reversed(list(enumerate(runs))):
        parts = []
        for side, sweep in reversed(list(enumerate(layers[number]))):
            seed = prims.take_range(grad, 2, side * hidden_size, hidden_size)
            last = _row(state_grad, number * len(kept) + side)
            part, first, own = sweep.backward(x, kept[side][1:], seed, last)
            parts.append(part)
            firsts.insert(0, first)
            weights.insert(0, own)
        grad = _dropped(sum(parts[1:], parts[0]), reserve, number, share)
    return grad, _stacked(firsts), [x for at in (0, 2) for own in weights for x in own[at : at + 2]]


_UNIT_ACTIVATIONS: list[Callable[[Tensor], Tensor]] = [lambda x: x, sigmoid, prims.tanh, relu]


def _unit_activation(number: int) -> Callable[[Tensor], Tensor]:
    require(0 <= number < len(_UNIT_ACTIVATIONS), f"there is no activation numbered {number}")
    return _UNIT_ACTIVATIONS[number]


@op
def gru_unit(
    input: Tensor,
    hidden_prev: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    *,
    activation: int,
    gate_activation: int,
    origin_mode: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """One step, on an input that is projected already: the gates, the reset state and the next."""
    require(hidden_prev.rank == weight.rank == 2, "the state and the weight must be matrices")
    batch, size = hidden_prev.shape[0], weight.shape[0]
    for x, shape in ((input, (batch, 3 * size)), (weight, (size, 3 * size))):
        prims.unify(x.shape, shape, f"{x.type} does not suit the state {hidden_prev.type}")
    given = prims.reshape(input, (batch, 3 * size))
    if bias is not None:
        given = given + prims.reshape(bias, (3 * size,))
    hidden_prev = prims.reshape(hidden_prev, (batch, size))

    # The weight's memory holds the matrix of the two gates, and then that of the candidate.
    blocks = prims.reshape(weight, (3, size, size))
    for_gates = prims.reshape(prims.take_range(blocks, 0, 0, 2), (size, 2 * size))
    for_candidate = prims.reshape(prims.take_range(blocks, 0, 2, 1), (size, size))
    gates = prims.take_range(given, 1, 0, 2 * size) + prims.contract(hidden_prev, for_gates)
    gates = _unit_activation(gate_activation)(gates)
    update = prims.take_range(gates, 1, 0, size)
    recalled = prims.take_range(gates, 1, size, size) * hidden_prev
    new = prims.take_range(given, 1, 2 * size, size) + prims.contract(recalled, for_candidate)
    new = _unit_activation(activation)(new)
    start, end = (new, hidden_prev) if origin_mode else (hidden_prev, new)
    return prims.concatenate([gates, new], 1), recalled, start + update * (end - start)


@op
def gru_unit_grad(
    input: Tensor,
    hidden_prev: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    gate: Tensor,
    reset_hidden_prev: Tensor,
    hidden_grad: Tensor,
    *,
    activation: int,
    gate_activation: int,
    origin_mode: bool,
) -> tuple[Tensor | None, ...]:
    unit = partial(
        gru_unit, activation=activation, gate_activation=gate_activation, origin_mode=origin_mode
    )
    inputs = [input, hidden_prev, weight]
    if bias is None:
        return *vjp(lambda x, h, w: unit(x, h, w, None)[2:], inputs, [hidden_grad]), None
    return tuple(vjp(lambda *each: unit(*each)[2:], [*inputs, bias], [hidden_grad]))
