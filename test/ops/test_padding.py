import paddle.nn.functional as F

from oracle import f32, table, typed

X = f32((1, 2), 3, (5, 9), (6, 20))


def modes(widths, **options):
    names = ("constant", "reflect", "replicate", "circular")
    return lambda x: [F.pad(x, widths, mode, 1.5, **options) for mode in names]


test_op = table(
    pad=(lambda x: F.pad(x, [0, 1, 2, 0, 0, 0, 3, 4], value=-2), X),
    pad_integers=(lambda x: F.pad(x, [1, 2], value=7), typed("int64", (3, 0))),
    images=(modes([1, 4, 0, 2]), X),
    channels_last=(modes([2, 0, 1, 1], data_format="NHWC"), X),
    crops=(modes([-1, 3, 2, -2]), X),
    wraps_more_than_once=(lambda x: F.pad(x, [13, 7, 0, 11], "circular"), X),
    volumes=(modes([1, 0, 0, 2, 1, 1]), f32(1, 2, 3, 4, 5)),
)
