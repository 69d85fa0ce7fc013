import paddle

from oracle import f32, given, table, typed

X = f32((2, 1), (9, 70), 43)
ops = paddle._C_ops

test_op = table(
    sum_rows=(lambda x: [x.sum(-1), x.sum([1, 2], keepdim=True)], X),
    sum_columns=(lambda x: [x.sum(0), x.sum(1), x.sum([0, 1])], X),
    sum_apart=(lambda x: [x.sum([0, 2]), x.sum()], X),
    sum_dynamic_rows=(lambda x: [x.sum(0), x.sum(1)], f32(5, (1, 7, 32, 101))),
    sum_of_nothing=(lambda x: x.sum(1), f32(3, (0, 2))),
    logsumexp=(lambda x: [(x * 99).logsumexp(1), x.logsumexp(keepdim=True)], X),
    l2=(lambda x: [ops.squared_l2_norm(x), *(ops.clip_by_norm(x, n) for n in (1.5, 999.0))], X),
    sum_of_a_scalar=(paddle.sum, f32()),
    sum_widens=(
        lambda x: [x.sum(1), (x > 0).sum(0), x.sum(dtype="float64")],
        typed("int32", 3, 50),
    ),
    mean=(lambda x: [x.mean(1), x.mean([-1, 0], keepdim=True), x.mean()], X),
    mean_of_integers=(
        lambda x: [x.mean(1), x.cast("int32").mean(), (x > 5).mean(0)],
        typed("int64", (3, 8), 4, low=-9, high=9),
    ),
    mean_float64=(lambda x: x.mean(-1), typed("float64", 3, 29)),
    extremes=(lambda x: [x.max(2), x.min(1), x.max([0, 1], keepdim=True), x.min()], X),
    integer_extremes=(lambda x: [x.max(1), x.min(0)], typed("int64", 7, 13, low=-99)),
    variance=(lambda x: (x - x.mean(1, keepdim=True)).square().mean(1), X),
    cumsum=(lambda x: [x.cumsum(0), x.cumsum(1) * 2, x.cumsum(-1)], X),
    cumsum_flat=(paddle.cumsum, typed("int64", (3, 1), 5)),
    exclusive_cumsum_of_one_element=(
        lambda x: paddle._C_ops.cumsum(x, 0, False, True, True),
        f32((1, 3), 1),
    ),
    cumsum_variants=(
        lambda x: [
            ops.cumsum(x, 1, False, e, r) for e, r in [(True, False), (False, True), (True, True)]
        ],
        X,
    ),
    prod=(lambda x: [x.prod(1), x.prod([0, 2], keepdim=True), x.prod()], f32(2, (3, 5), 4)),
    amax_and_amin=(lambda x: [x.amax(1), x.amin([0, 2], keepdim=True)], f32(2, (3, 5), 11)),
    all_and_any=(lambda x: [(x > -1.8).all(2), (x > 1.8).any([0, 1]), x.any()], f32(2, (3, 5), 11)),
    mean_all=(paddle._C_ops.mean_all, f32((3, 5), 11)),
    reduce_as=(paddle.reduce_as, f32(2, (3, 5), 11), f32((3, 5), 1)),
    reduce_as_a_dynamic_1=(
        paddle.reduce_as,
        typed("int32", 2, (3, 5), (4, 4)),
        typed("int32", (3, 1), (1, 4)),
    ),
    sum_to_another_dtype=(
        lambda x: [x.sum(1, "bool"), x.sum(1, "int32"), x.cast("float16").sum(1, "int32")],
        f32(5, 7),
    ),
    p_norm_float64=(lambda x: paddle.linalg.vector_norm(x, 3.0, 1), typed("float64", 3, 5)),
    p_norm=(
        lambda x: [
            paddle.linalg.vector_norm(x, p, 1) for p in (0, 1, 2, 3.5, float("inf"), -float("inf"))
        ],
        f32(2, (3, 20), 5),
    ),
    p_norm_of_all=(paddle.linalg.vector_norm, f32((3, 20), 5)),
    argmax=(
        lambda x: [x.argmax(1), x.argmin(-1, True, "int32"), x.argmax(), x.argmin(keepdim=True)],
        typed("int64", 2, (3, 20), 19),
    ),
    argmax_of_a_scalar=(lambda x: [x.argmax(axis, True) for axis in (None, 0)], f32()),
    argmax_skips_nan=(
        lambda x: x.argmax(1),
        given([[1, float("nan"), 3, 3], [float("nan"), -1, 2, 0]]),
    ),
)
