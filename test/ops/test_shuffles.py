import paddle.nn.functional as F
from paddle import _C_ops

from oracle import f32, sampled_table, table, typed


def shuffled(x, layout):
    return [
        F.pixel_unshuffle(x, 2, layout),
        F.channel_shuffle(x, 2, layout),
        F.temporal_shift(x, 3, 0.35, data_format=layout),
        F.maxout(x, 2, layout.index("C")),
    ]


test_op = table(
    channels_first=(
        lambda x: [*shuffled(x, "NCHW"), _C_ops.shuffle_channel(x, 5)],
        f32((3, 6), 20, 4, 6),
    ),
    pixel_shuffle=(
        lambda x: [F.pixel_shuffle(x, 2), F.pixel_shuffle(x, 3, "NHWC")],
        f32((2, 1), 8, (3, 5), 18),
    ),
)

test_variant = sampled_table(
    channels_last=(lambda x: shuffled(x, "NHWC"), typed("float64", 6, 4, 6, 8)),
    maxout_of_nan=(lambda x: F.maxout(x.log(), 4), f32(2, 8, 3, 5, low=-0.5)),
)
