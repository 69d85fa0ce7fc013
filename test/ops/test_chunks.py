import pytest

from oracle import check_built, typed
from paddle_mlir import pd_op

ROWS = (40, 1)


@pytest.mark.parametrize(
    ("scheme", "tags", "excluded"),
    [
        ("IOBES", 4, [1]),
        pytest.param("IOB", 2, [], marks=pytest.mark.sampled),
        pytest.param("IOE", 2, [0], marks=pytest.mark.sampled),
        pytest.param("plain", 1, [], marks=pytest.mark.sampled),
    ],
)
def test_chunk_eval(scheme, tags, excluded):
    def scores(*inputs):
        options = {"chunk_scheme": scheme, "excluded_chunk_types": excluded}
        return pd_op.chunk_eval(*inputs, num_chunk_types=2, **options)

    labels = typed("int64", ROWS, (30, 9), low=0, high=2 * tags + 1)
    check_built(scores, labels, labels, typed("int64", ROWS, low=0, high=10))
