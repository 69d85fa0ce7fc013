import paddle
from paddle import _C_ops as ops

from oracle import f32, given, sampled_table, table


def network(kind, lengths=False, **options):
    def run(x, *others):
        paddle.seed(0)
        layer = kind(5, 7, dropout=0.5 * (options.get("num_layers", 1) > 1), **options)
        layer.eval()
        states = None if lengths or not others else others if len(others) > 1 else others[0]
        return paddle.utils.flatten(layer(x, states, others[0] if lengths else None))

    return run


BATCH = (3, 1)
X, FIXED = f32(BATCH, (6, 1), 5), f32(3, 6, 5)
BOTH = {"direction": "bidirect", "num_layers": 2}
LENGTHS = given([6, 1, 4], "int32")

UNIT = f32((3, 1), 15), f32((3, 1), 5), f32(5, 15)

test_variant = sampled_table(
    gru_unit_without_bias=(
        lambda *x: [ops.gru_unit(*x, None, n, 3 - n, True) for n in range(4)],
        *UNIT,
    ),
)

test_recurrent = table(
    gru_unit=(lambda *x: ops.gru_unit(*x, 2, 1, False), *UNIT, f32(1, 15)),
    lstm=(network(paddle.nn.LSTM, **BOTH), X),
    lstm_with_states=(network(paddle.nn.LSTM), X, f32(1, BATCH, 7), f32(1, BATCH, 7)),
    lstm_with_lengths=(network(paddle.nn.LSTM, True, **BOTH), FIXED, LENGTHS),
    gru=(network(paddle.nn.GRU, direction="bidirect"), X, f32(2, BATCH, 7)),
    gru_with_lengths=(network(paddle.nn.GRU, True, direction="bidirect"), FIXED, LENGTHS),
    tanh=(network(paddle.nn.SimpleRNN, time_major=True, num_layers=2), X),
    relu=(network(paddle.nn.SimpleRNN, activation="relu"), X),
)
