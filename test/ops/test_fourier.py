import paddle
import pytest
from paddle import fft

from oracle import check, f32, typed

NORMS = ("backward", "ortho", "forward")


def as_floats(results):
    return [paddle.as_real(x) if x.is_complex() else x for x in results]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_from_real(dtype):
    def transforms(x):
        along_one = [
            f(x, axis=1, norm=n) for f in (fft.rfft, fft.ihfft, fft.fft, fft.ifft) for n in NORMS
        ]
        return as_floats([*along_one, fft.rfftn(x, axes=(2, 0)), fft.ihfft2(x), fft.fftn(x)])

    check(transforms, typed(dtype, 3, (8, 7, 1), 5))


def test_from_complex():
    def transforms(x):
        z = paddle.as_complex(x)
        along_one = [f(z, norm=n) for f in (fft.fft, fft.ifft, fft.irfft, fft.hfft) for n in NORMS]
        return as_floats(
            [*along_one, fft.ifft2(z), fft.irfft(z, 9), fft.hfft2(z), fft.irfft2(z, axes=(1, 0))]
        )

    check(transforms, f32(4, 5, 2))


def test_the_strongest_frequencies():
    check(lambda x: fft.rfft(x, axis=1).abs().mean([0, 2]).topk(3), f32((2, 1), (24, 9), 4))
