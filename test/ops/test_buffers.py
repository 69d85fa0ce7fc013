import paddle
import pytest
from paddle import _C_ops

from oracle import compiled, f32, table, typed
from paddle_mlir import UnsupportedError


def coalesced(*inputs, dtype=paddle.float32, constant=None, align=None, op=_C_ops.coalesce_tensor):
    fills = constant is not None
    flags = (not fills, fills, False, constant or 0.0, align is not None)
    outputs, fused = op([x + x for x in inputs], dtype, *flags, align or -1, -1, [], [])
    return [*outputs, fused]


def aligned(x, y):
    # Paddle leaves the gaps uninitialised.
    *outputs, fused = coalesced(x, y, align=32)
    return [*outputs, paddle.shape(fused), fused[:6], fused[8:13]]


test_op = table(
    copies=(coalesced, f32(2, 3), f32(5), f32(1)),
    integers=(
        lambda *x: coalesced(*x, dtype=paddle.int32),
        typed("int32", 4),
        typed("int32", 2, 2),
    ),
    aligned=(aligned, f32(2, 3), f32(5)),
    filled=(lambda *x: coalesced(*x, constant=1.5, align=-1), f32(2, 3), f32(1025)),
    in_place=(lambda *x: coalesced(*x, op=_C_ops.coalesce_tensor_), f32(2, 3), f32(5)),
)


@pytest.mark.parametrize("changed", [0, 2], ids=["a_part", "the_whole"])
def test_a_change_that_paddle_would_share_is_refused(changed):
    def change(x, y):
        results = coalesced(x, y)
        results[changed] = _C_ops.relu_(results[changed])
        return results

    with pytest.raises(UnsupportedError, match="coalesce_tensor: changing its tensors in place"):
        compiled(change, f32(2), f32(3))
