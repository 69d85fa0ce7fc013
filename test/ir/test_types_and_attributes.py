"""Each type and attribute is uniqued in MLIR, and comes back whole from it and from JSON."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_mlir
from paddle_mlir import Error, pir
from paddle_mlir.core.dtypes import SPELLINGS
from paddle_mlir.formats.json import values as json_values
from paddle_mlir.ir.paddle.attributes import LAYOUTS

CONTEXT = paddle_mlir.Program.empty().context

dtypes = st.sampled_from([each.name for each in SPELLINGS if each.json])
sizes = st.lists(st.integers(-1, 9), max_size=3)
layouts = st.sampled_from(LAYOUTS)
places = st.builds(pir.Place, st.sampled_from(["cpu", "gpu", "npu"]), st.integers(0, 2))
offsets = st.integers(0, 9)
dense_fields = dtypes, sizes, layouts, st.lists(st.lists(offsets, max_size=2), max_size=2), offsets
dense = st.builds(pir.DenseTensorType, *dense_fields)
shaped = st.one_of(
    dense,
    st.builds(pir.SelectedRowsType, *dense_fields),
    st.builds(pir.DenseTensorArrayType, dtypes, sizes, layouts),
    st.builds(pir.SparseCooTensorType, dtypes, sizes, sizes, layouts, dense, dense),
    st.builds(pir.SparseCsrTensorType, dtypes, sizes, layouts, dense, dense, dense),
)
types = st.one_of(
    shaped,
    st.builds(pir.ElementType, dtypes),
    st.builds(pir.VectorType, st.lists(shaped, max_size=3)),
    st.sampled_from([pir.NullType(), pir.StackType("outlet")]),
)
integers = st.integers(-(2**63), 2**63 - 1)
finite = st.floats(allow_nan=False, allow_infinity=False, width=32)
leaves = st.one_of(
    *(st.booleans(), st.text(), integers, st.floats(allow_nan=False), places, types),
    st.builds(pir.Int32, st.integers(-(2**31), 2**31 - 1)),
    st.builds(pir.Index, integers),
    st.builds(pir.Float32, st.floats(allow_nan=False, width=32)),
    st.builds(pir.Complex64, finite, finite),
    st.builds(complex, finite, finite),
    st.builds(pir.IntArray, st.lists(integers, max_size=3)),
    st.builds(pir.DataType, dtypes),
    st.builds(pir.DataLayout, layouts),
    st.builds(pir.Scalar, finite | integers, dtypes),
)
attributes = leaves | st.lists(leaves, max_size=3).map(tuple)

more = settings(max_examples=settings().max_examples * 15)


def exactly(value):
    return tuple(map(exactly, value)) if isinstance(value, tuple) else (type(value), value)


@more
@given(types, places)
def test_a_type(type, place):
    for each in (type, type.placed(place)):
        assert pir.Type.from_mlir(each.to_mlir(CONTEXT)) == each
    assert json_values.read_type(json.loads(json.dumps(json_values.write_type(type)))) == type


@more
@given(types, types)
def test_types_are_uniqued(a, b):
    assert (a.to_mlir(CONTEXT) == b.to_mlir(CONTEXT)) == (a == b)


@more
@given(attributes)
def test_an_attribute(value):
    with CONTEXT:
        attribute = pir.to_attribute(value)
        assert attribute == pir.to_attribute(value)
    assert exactly(pir.from_attribute(attribute)) == exactly(value)
    text = json.dumps(json_values.write_attribute(value), allow_nan=False)
    assert exactly(json_values.read_attribute(json.loads(text))) == exactly(value)


def test_accessors():
    indices, elements = pir.DenseTensorType(np.int64, [2, None]), pir.DenseTensorType("f4", [-1])
    coo = pir.SparseCooTensorType(np.float32, [4, 4], [4, 1], "NHWC", indices, elements)
    assert coo.coalesced is False
    placed = pir.AllocatedSparseCooTensorType("gpu:1", coo)
    read = pir.AllocatedSparseCooTensorType.from_mlir(placed.to_mlir(CONTEXT))
    assert (read.place.kind, read.place.device, read.type) == ("gpu", 1, coo)
    assert (read.dtype, read.dims, read.non_zero_dims) == ("float32", (4, 4), (4, 1))
    assert (read.layout, read.non_zero_indices.dims) == ("NHWC", (2, -1))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pir.DenseTensorType("float33", []), "unknown dtype 'float33'"),
        (lambda: pir.DenseTensorType("bool", [2**63]), "integers of at most 64 bits"),
        (lambda: pir.IntArray([1.5]), "must be integers"),
        (lambda: pir.KernelKey("CPU", "NCWH", "bool"), "unknown layout 'NCWH'"),
        (lambda: pir.AllocatedSelectedRowsType("cpu", pir.NullType()), "cannot hold none"),
        (lambda: pir.VectorType.from_mlir(pir.NullType().to_mlir(CONTEXT)), "not a VectorType"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises(Error, match=message):
        make()
