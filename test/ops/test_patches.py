import paddle
import paddle.nn.functional as F
from paddle import _C_ops
from paddle.signal import frame, overlap_add

from oracle import check_built, f32, given, sampled_table, table, typed
from paddle_mlir import pd_op as op

X = f32((1, 2), 3, (9, 6), (7, 12))


def framed(x):
    frames = [frame(x, 4, 3, axis) for axis in (0, -1)]
    return [*frames, overlap_add(frames[0], 2, 0), overlap_add(frames[1], 4, -1)]


def refolded(x):
    options = [3, 2], [2, 1], [1, 0, 1, 0], [1, 2]
    return F.fold(F.unfold(x, *options), [7, 6], *options)


def transforms(x, window):
    flags = (False, True), (True, True)
    return [_C_ops.stft(x, window, 12, 5, *each) for each in flags]


test_op = table(
    refolded=(refolded, f32(2, 3, 7, 6)),
    framed=(framed, f32((5, 9), 2, (13, 4))),
    stft=(transforms, f32((2, 1), 40), f32(12)),
)

test_variant = sampled_table(
    unfold=(lambda x: [F.unfold(x, 3, 2, [0, 1, 2, 3]), F.unfold(x, [7, 1], 4)], X),
    fold_complex=(
        lambda x, y: F.fold(paddle.complex(x, y), [4, 5], 2),
        *[typed("float64", 2, 8, 12)] * 2,
    ),
    framed_line=(framed, typed("int64", (9, 4), high=99)),
    framed_complex=(lambda x, y: framed(paddle.complex(x, y)), f32(5, 9), f32(5, 9)),
    stft_float64=(transforms, typed("float64", 2, 30), typed("float64", 12)),
)


def test_im2sequence():
    def rows(x, y):
        geometry = {"kernels": [3, 2], "strides": [2, 1], "paddings": [1, 0, 0, 1]}
        # Paddle cannot fetch a tensor that has a LoD, and transposing drops it.
        return [
            op.transpose(op.im2sequence(x, each, **geometry, out_stride=[2, 3]), [1, 0])
            for each in (None, y)
        ]

    check_built(rows, f32(2, 3, (9, 6), 7), given([[11, 20], [7, 5]]))


def test_row_conv():
    check_built(lambda x, w: [op.row_conv(x, w)], f32((2, 1), (7, 2), 5), f32(3, 5))
