"""The cases of `ops/test_finite_differences.py`.

Each module has `CASES`, a dict of families. A family is a dict of `(function, *input shapes)`.
"""

import numpy as np

from paddle_mlir import pd_op as op

V, M, IMAGE = (5,), (3, 4), (2, 4, 5, 6)


class Positive(tuple):
    """The shape of an input whose elements lie between 0.1 and 0.9."""


def constant(values, dtype="int64"):
    array = np.array(values)
    return op.assign_value(list(array.shape), dtype, array.ravel().tolist())


def each(names, *shapes, **options):
    def case(name):
        return lambda *x: getattr(op, name)(*x, **options), *shapes

    return {name: case(name) for name in names.split()}
