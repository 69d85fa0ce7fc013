import paddle
import paddle.nn.functional as F

from oracle import f32, given, sampled_table, table, typed

N = (3, 9, 1)
LENGTHS = typed("int64", N, 2, low=0, high=7)


def triangles(*sizes):
    functions = paddle.tril_indices, paddle.triu_indices
    return lambda x: [x, *(function(*each) for function in functions for each in sizes)]


test_op = table(
    triangles=(triangles((4, 4, 0), (30, 9, -3)), f32(1)),
    sequence_mask=(lambda x: [F.sequence_mask(x), F.sequence_mask(x, 5, "float32")], LENGTHS),
    shard_index=(lambda x: paddle.shard_index(x, 20, 3, 1), typed("int64", N, 1, low=0, high=20)),
)

test_variant = sampled_table(
    far_diagonals=(triangles((3, 5, 9), (3, 5, -9), (5, 3, 1), (2, 70, 60), (0, 3, 0)), f32(1)),
    int32=(triangles((5, 2, -1, "int32"), (3, 0, 0, "int32")), f32(1)),
    width_from_data=(F.sequence_mask, LENGTHS, typed("int32", 1, low=1, high=9)),
    width_from_a_size=(lambda x: F.sequence_mask(x, paddle.shape(x)[0], "bool"), LENGTHS),
    lengths_that_are_floats=(F.sequence_mask, given([0.5, 2.5, 3.75])),
    no_lengths=(F.sequence_mask, typed("int32", (0, 2), low=1)),
)
