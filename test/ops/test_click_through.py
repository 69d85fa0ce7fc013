import paddle

from oracle import f32, given, table, typed

ops = paddle._C_ops

N = (40, 1)


def areas(x, label, totals, window, tag):
    return [
        *ops.auc(x, label, totals, totals * 2, None, "ROC", 7, 0),
        *ops.auc(x, label, window, window * 1, tag, "ROC", 3, 2),
    ]


test_op = table(
    cvm=(lambda x, y: [ops.cvm(x, y, True), ops.cvm(x, y, False)], f32(N, 5, low=0), f32(N, 2)),
    auc=(
        areas,
        f32(N, 2, low=0, high=1),
        typed("int64", N, 1, low=0),
        typed("int64", 1, 8, low=0, high=9),
        given([[1, 0, 2, 0, 0, 3, 1, 1, 1, 3, 3, 1, 5]], "int64"),
        f32(1, 1, low=1),
    ),
)
