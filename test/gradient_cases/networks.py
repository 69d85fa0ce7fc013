"""The ops that networks are commonly trained with."""

from gradient_cases import IMAGE, M, Positive, V, constant, each
from paddle_mlir import pd_op as op


def pool(kind, window, strides, **options):
    return lambda x: op.pool2d(x, window, strides, pooling_type=kind, **options), IMAGE


def conv(filter, function=op.conv2d, image=IMAGE, **options):
    return lambda x, w: function(x, w, **options), image, filter


def resize(method, shape=IMAGE):
    options = {"out_h": 7, "out_w": 4, "interp_method": method, "align_corners": False}
    return lambda x: getattr(op, f"{method}_interp")(x, **options), shape


def put(reduce):
    ids = [[0, 2, 0, 1], [0, 1, 1, 1]]
    return lambda x, y: op.put_along_axis(x, constant(ids), y, 0, reduce), M, (2, 4)


def batch_norm(shape, function=op.batch_norm_, *settings, **options):
    def run(x, scale, bias):
        mean, variance = (constant([0.5, 1, 2, 3], "float64") for _ in range(2))
        return function(x, mean, variance, scale, bias, *settings, **options)[0]

    return run, shape, (4,), (4,)


def cross_entropy(label, dtype, shape, **options):
    return lambda x: op.cross_entropy_with_softmax(x, constant(label, dtype), **options)[1], shape


def rnn(mode, gates, layers, directions, lengths=None, **options):
    sweeps, count = layers * directions, 1 + (mode == "LSTM")

    def run(x, *rest):
        out, _, states = op.rnn(
            *(x, rest[:count], rest[count:], lengths and constant(lengths)),
            dropout_state_in=constant([0], "uint8"),
            is_bidirec=directions == 2,
            hidden_size=2,
            num_layers=layers,
            mode=mode,
            **options,
        )
        return [out, *states]

    depths = [3] * directions + [2 * directions] * (sweeps - directions)
    matrices = [shape for depth in depths for shape in ((2 * gates, depth), (2 * gates, 2))]
    return run, (4, 2, 3), *[(sweeps, 2, 2)] * count, *matrices, *[(2 * gates,)] * (2 * sweeps)


def overwritten(x, y):
    z = op.exp(x)
    before = op.multiply(z, y)
    op.tanh_(op.add_(z, y))
    return [before, op.sin(z)]


def repeated(count, body, *values):
    def turn(left, *values):
        left = op.increment(left, -1)
        return op.greater_than(left, zero), left, *body(*values)

    zero, start = constant([0]), constant([count])
    return op.while_(op.greater_than(start, zero), [start, *values], turn)[1:]


def branch(x, y, bound):
    is_over = op.greater_than(op.sum(op.abs(x)), constant(bound, "float64"))
    return op.if_(is_over, lambda: [op.multiply(op.sin(x), y)], lambda: [op.exp(y)])


BOX = {"axes": [1], "decrease_axes": [], "none_axes": []}
CASES = {
    "elementwise": {
        **each("abs assign ceil cos elu erf exp floor gelu hardsigmoid hardswish leaky_relu", V),
        **each("relu relu6 sigmoid sign silu sin softplus square swish tanh", V),
        **each("log reciprocal rsqrt sqrt", Positive(V)),
        **each("add subtract multiply divide maximum minimum remainder", (2, 1, 4), (3, 1)),
        **each("elementwise_pow", Positive(M), (4,)),
        **each("swiglu", M, M),
        **each("prelu", M, (4,), mode="channel"),
        **each("pow", Positive(V), y=2.5),
        **each("mish", V, lambda_=1.0),
        **each("scale", V, scale=3.0, bias=1.0),
        **each("clip", V, min=-0.5, max=0.5),
        **each("cast", V, dtype="float64"),
        **each("dropout", (40,), p=0.25, mode="upscale_in_train", seed=3, fix_seed=True),
        **each("uniform_inplace gaussian_inplace", V, seed=1),
        "dropout_in_test": (lambda x: op.dropout(x, p=0.25, is_test=True), V),
        "twice": (lambda x: op.add_n([x, op.multiply(x, x), x]), V),
        "where": (lambda x, y: op.where(op.less_than(x, y), x, y), M, M),
        "masked_fill": (lambda x, y: op.masked_fill(x, constant([1, 0, 1, 0], "bool"), y), M, (1,)),
    },
    "reductions": {
        **each("amax amin max min mean sum", (2, 3, 4), axis=[0, 2]),
        **each("mean_all softmax log_softmax cumsum", M),
        **each("prod", M, axis=[1], keepdim=False, reduce_all=False),
        **each("p_norm", M, porder=2),
        **each("reduce_as", (2, 3, 4), (3, 1)),
        **each("layer_norm", (2, 3, 4), (12,), (12,)),
        **each("group_norm", (2, 4, 3), (4,), (4,), groups=2),
        **each("instance_norm", (2, 4, 3), (4,), (4,)),
        **each("logsumexp", M, axis=[1], keepdim=False, reduce_all=False),
        **each("squared_l2_norm label_smooth", M),
        "nll": (lambda x: op.nll_loss(x, constant([1, 3, 2]), ignore_index=2)[0], M),
        "kl": (lambda x: op.kldiv_loss(x, constant([0, 0.25, 0.75], "float64")), (3,)),
        **each("huber_loss", V, V, delta=1.0),
        "cumsum_reversed": (lambda x: op.cumsum(x, 0, exclusive=True, reverse=True), M),
        "batch_norm": batch_norm((3, 4, 2, 2), is_test=False),
        "batch_norm_stored": batch_norm((3, 2, 4), is_test=True, data_format="NHWC"),
        "sync": batch_norm(M, op.sync_batch_norm_, False, 0.9, 1e-3, "NCHW", False, False),
        "bce": (lambda x: op.bce_loss(x, constant([0, 1, 0.5], "float64")), Positive((3,))),
        "logits": (
            lambda x: op.sigmoid_cross_entropy_with_logits(x, constant([0, 1, 0.5], "float64")),
            (3,),
        ),
        "hard_labels": cross_entropy([[1], [3], [2]], "int64", M, ignore_index=2),
        "soft_labels": cross_entropy([[0.25], [0.75]], "float64", (2, 1), soft_label=True, axis=0),
        "no_softmax": cross_entropy([[1], [3], [2]], "int64", Positive(M), use_softmax=False),
    },
    "movement": {
        **each("tril triu diag unbind", M),
        "c_concat": (lambda x: op.c_concat(x, 0, 1, 0, True, True), M),
        **each("unstack", M, axis=1, num=4),
        **each("pixel_shuffle", IMAGE, upscale_factor=2),
        **each("flatten", (2, 3, 4), start_axis=0, stop_axis=1),
        **each("reshape", M, shape=[2, -1]),
        **each("squeeze unsqueeze flip", (3, 1, 4), axis=[1, 2]),
        **each("transpose", (2, 3, 4), perm=[2, 0, 1]),
        **each("expand", (3, 1), shape=[2, 3, 4]),
        **each("expand_as", (3, 1), target_shape=[3, 4]),
        **each("tile", M, repeat_times=[2, 1, 3]),
        **each("repeat_interleave", M, repeats=2, axis=0),
        **each("roll", M, shifts=[1], axis=[1]),
        **each("split", M, sections=[1, 3], axis=1),
        **each("slice", M, starts=[1, 1], ends=[2, 3], axes=[0, 1], decrease_axis=[0]),
        **each("strided_slice", (5, 6), starts=[4, 1], ends=[1, 6], strides=[-1, 2], axes=[0, 1]),
        **each("pad", M, pad_value=1.0, paddings=[1, 0, 2, -1]),
        **each("pad3d", (1, 1, 2, 3, 4), paddings=[1, 2, 1, 0, 0, 0], mode="reflect"),
        **each("set_value", M, starts=[1], ends=[4], steps=[2], **BOX, shape=[1], values=[2.0]),
        **each("set_value_with_tensor", M, (2,), starts=[1], ends=[4], steps=[2], **BOX),
        "diag_of_vector": (lambda x: op.diag(x, 1, 2.0), V),
        "one_part": (lambda x: op.split_with_num(x, 1, 2)[1], M),
        "concat": (lambda x, y: op.concat([x, y, x], 0), M, (2, 4)),
        "stack": (lambda x, y: op.stack([x, y], 1), M, M),
        "broadcast_tensors": (lambda *x: op.broadcast_tensors(x), (3, 1), (4,)),
        "meshgrid": (lambda *x: op.meshgrid(x), V, (2,)),
    },
    "indexing": {
        "argsort": (lambda x: op.argsort(x)[0], M),
        "topk": (lambda x: op.topk(x, 2)[0], M),
        "kthvalue": (lambda x: op.kthvalue(x, 2)[0], M),
        "gather": (lambda x: op.gather(x, constant([2, 0, 2]), 1), M),
        "index_select": (lambda x: op.index_select(x, constant([2, 0, 2])), M),
        "gather_nd": (lambda x: op.gather_nd(x, constant([[2, 0], [1, 3], [2, 0]])), M),
        "index_sample": (lambda x: op.index_sample(x, constant([[2, 2], [0, 1], [3, 0]])), M),
        "take_along_axis": (lambda x: op.take_along_axis(x, constant([[2, 0, 1, 1]]), 0), M),
        "embedding": (lambda x: op.embedding(constant([[2, 0], [2, 1]]), x), M),
        "scatter": (lambda x, y: op.scatter(x, constant([2, 0, 2]), y), M, M),
        "scatter_sums": (lambda x, y: op.scatter(x, constant([2, 0, 2]), y, False), M, M),
        "index_put": (lambda x, y: op.index_put(x, [constant([2, 0])], y), M, (4,)),
        "masked_select": (lambda x: op.masked_select(x, constant([1, 0, 1, 1], "bool")), M),
        **{f"put_{kind}": put(kind) for kind in ("assign", "mul", "amax", "mean")},
    },
    "products": {
        **each("matmul", (2, 1, 3, 4), (2, 5, 4), transpose_y=True),
        **each("bmm", (2, 3, 4), (2, 4, 2)),
        **each("cross", M, M),
        **each("det inverse", (2, 3, 3)),
        "einsum": (lambda *x: op.einsum(x, "bii,ij->jb")[0], (2, 3, 3), M),
        "conv": conv((3, 4, 3, 2), paddings=[1, 0, 2, 3], dilations=[1, 2]),
        "strided": conv((6, 2, 3, 2), strides=[2, 3], paddings=[1, 0], groups=2),
        "large": conv((2, 2, 3, 3), image=(2, 14, 14, 2), data_format="NHWC"),
        "depthwise": conv((4, 1, 3, 3), op.depthwise_conv2d, strides=[2, 2], groups=4),
        "transposed": conv((4, 2, 3, 2), op.conv2d_transpose, strides=[2, 1], paddings=[1, 0]),
        "both": conv((4, 1, 2, 2), op.depthwise_conv2d_transpose, groups=4),
    },
    "images": {
        "max": pool("max", [3, 2], [2, 1], paddings=[1, 1], ceil_mode=True),
        "average": pool("avg", [3, 2], [2, 3], paddings=[1, 0]),
        "indexed": (lambda x: op.max_pool2d_with_index(x, [3, 2], [2, 1], [1, 0])[0], IMAGE),
        "adaptive": pool("avg", [3, 2], [1, 1], adaptive=True),
        **{method: resize(method) for method in ("nearest", "bilinear", "bicubic")},
        "linear": resize("linear", (2, 3, 6)),
        **each("grid_sample", (1, 2, 4, 5), (1, 2, 3, 2)),
        "roi_align": (
            lambda x: op.roi_align(
                x, constant([[0.5, 1, 4, 3.5]], "float64"), constant([1], "int32"), 2, 2
            ),
            (1, 2, 5, 6),
        ),
        **each(
            *("deformable_conv", (1, 2, 3, 3), (1, 4, 3, 2), (2, 2, 1, 2), (1, 2, 3, 2)),
            strides=[1, 1],
            paddings=[0, 0],
            dilations=[1, 1],
            deformable_groups=1,
            groups=1,
            im2col_step=1,
        ),
    },
    "complex": {
        "parts": (lambda *x: [op.real(op.complex(*x)), op.imag(op.complex(*x))], M, (4,)),
        "conj": (lambda x: op.as_real(op.conj(op.as_complex(x))), (3, 2)),
        "c2c": (lambda x: op.as_real(op.fft_c2c(op.as_complex(x), [0], "backward", True)), (3, 2)),
        "r2c": (lambda x: op.as_real(op.fft_r2c(x, [0, 1], "forward", True, True)), M),
        "c2r": (lambda x: op.fft_c2r(op.as_complex(x), [0, 1], "backward", False), (3, 3, 2)),
        "odd": (lambda x: op.fft_c2r(op.as_complex(x), [0], "ortho", True, 5), (3, 2)),
    },
    "control": {
        "overwritten": (overwritten, V, V),
        "loop": (lambda x, w: repeated(3, lambda a, b: [op.multiply(b, w), op.sin(a)], x, x), V, V),
        "no_turn": (lambda x: repeated(0, lambda a: [op.sin(a)], x), V),
        "nested": (
            lambda x, w: repeated(2, lambda a: repeated(2, lambda b: branch(b, w, 1.0), a), x),
            *(V, V),
        ),
        "then": (lambda x, y: branch(x, y, 0.0), V, V),
        "otherwise": (lambda x, y: branch(x, y, 99.0), V, V),
        "lstm": rnn("LSTM", 4, 1, 2, lengths=[4, 2]),
        "gru": rnn("GRU", 3, 2, 1, dropout_prob=0.25, seed=1),
    },
}
