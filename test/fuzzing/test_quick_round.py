"""A few programs of each flavour. `python test/fuzz.py` searches further."""

import numpy as np
import pytest

from fuzzing.cases import Case, difference
from fuzzing.inputs import FLAVOURS


@pytest.mark.parametrize("seed", range(3 * len(FLAVOURS)))
def test_a_random_program_matches_paddle(seed):
    case = Case.of(seed)
    assert not case.differences(), str(case)


@pytest.mark.parametrize(
    ("got", "want", "is_exact"),
    [
        ([1e30, 1.0], [1e30, 1.01], False),
        ([np.nan], [1.0], False),
        ([np.inf], [-np.inf], False),
        ([1e-7], [0.0], True),
    ],
)
def test_the_comparison_sees_a_difference(got, want, is_exact):
    assert difference(np.float32(got), np.float32(want), is_exact)
    assert not difference(np.float32(want), np.float32(want), is_exact)
