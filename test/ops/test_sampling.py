import paddle
import paddle.nn.functional as F
import pytest

from oracle import check, f32, given, sampled_table, table, typed


@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [True, False])
def test_grid_sample(padding_mode, align_corners):
    def sample(x, grid):
        modes = ("bilinear", "nearest")
        return [F.grid_sample(x, grid, mode, padding_mode, align_corners) for mode in modes]

    check(sample, f32((2, 1), 3, (5, 1), (9, 4)), f32((2, 1), (6, 2), 7, 2, low=-3, high=3))


def test_a_volume():
    check(F.grid_sample, f32(2, 2, 3, 4, 5), f32(2, 3, 2, 4, 3))


def test_halves():
    grid = given([[[[x / 4 - 1, 0] for x in range(9)]]])
    check(lambda x, grid: F.grid_sample(x, grid, "nearest"), f32(1, 1, 1, 5), grid)


def test_nothing_is_read_outside_the_image():
    check(F.grid_sample, given([[[[float("inf"), 1], [2, 3]]]]), given([[[[5, 5], [1e30, 0]]]]))


def grids(theta):
    shape = [paddle.shape(theta)[0], 1, *[3, 5, 4][: theta.shape[1]]]
    return [F.affine_grid(theta, shape, align_corners) for align_corners in (True, False)]


test_affine_grid = table(image=(grids, f32((2, 1), 2, 3)))

test_variant = sampled_table(
    affine_volume=(grids, typed("float64", 2, 3, 4)),
    volumes=(
        lambda x, grid: [
            F.grid_sample(x, grid, mode, padding_mode, align_corners)
            for mode in ("bilinear", "nearest")
            for padding_mode in ("zeros", "border", "reflection")
            for align_corners in (True, False)
        ],
        typed("float64", 2, 2, (3, 1), 4, 5),
        typed("float64", 2, 3, 2, 4, 3, low=-3, high=3),
    ),
)
