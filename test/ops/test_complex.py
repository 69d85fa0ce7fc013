import numpy as np
import paddle
import pytest

from oracle import check, compiled, f32, given, typed
from paddle_mlir import Error


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_parts(dtype):
    def parts(pairs, x, y):
        z, w = paddle.as_complex(pairs), paddle.complex(x, y)
        return [z, z.real(), z.imag(), z.abs(), z.conj(), x.conj(), paddle.as_real(w)]

    check(parts, typed(dtype, (3, 1, 0), 5, 2), typed(dtype, (4, 1, 2), 1), typed(dtype, 3))


def test_a_complex_input_and_a_scalar():
    check(
        lambda z, w: [z.imag(), w.real()],
        given([1 + 2j, -3j], "complex64"),
        given(2 - 1j, "complex128"),
    )


def test_magnitudes_stay_in_range():
    pairs = [
        [3e30, 4e30],
        [3e-30, -4e-30],
        [0, 0],
        [np.inf, np.nan],
        [1, np.nan],
        [-np.inf, np.inf],
    ]
    model = compiled(lambda x: paddle.as_complex(x).abs(), f32(6, 2))
    want = np.hypot(*np.float32(pairs).T)
    np.testing.assert_allclose(model.run({"x0": np.float32(pairs)})[0], want, rtol=1e-6)


def test_complex_arithmetic_is_refused():
    with pytest.raises(Error, match=r"pd_op.multiply: multiply does not take complex64"):
        compiled(lambda x: paddle.fft.rfft(x) * paddle.fft.rfft(x), f32(8))
