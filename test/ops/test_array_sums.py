from oracle import check_built, f32
from paddle_mlir import pd_op, pir

ARRAY = [pir.DenseTensorArrayType("float32", [3])]


def index(at):
    return pd_op.full([1], at, "int64")


def array_of(*items):
    array = pd_op.create_array("float32", result_types=ARRAY)
    for at, item in enumerate(items):
        pd_op.array_write_(array, item, index(at), result_types=ARRAY)
    return array


def test_arrays_of_different_lengths_add_up_and_are_copied():
    def sums(x, y):
        arrays = [array_of(x), array_of(y, x, y), array_of(y, y)]
        total = pd_op.add_n_array(arrays, result_types=ARRAY)
        copy = pd_op.memcpy_d2h_multi_io(total, 0, result_types=ARRAY)
        return [
            pd_op.array_read(copy, index(at), result_types=[pir.DenseTensorType("float32", [3])])
            for at in range(3)
        ]

    check_built(sums, f32(3), f32(3))
