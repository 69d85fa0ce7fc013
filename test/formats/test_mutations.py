"""A randomly damaged file runs or raises an Error. Nothing else escapes, and nothing crashes."""

import contextlib
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_mlir
from mutations import READERS, attempt, damage_json, damage_text
from samples import FIXTURES


@pytest.mark.parametrize("reader", READERS)
def test_damage_is_refused_or_carried_through_to_a_run(reader):
    seeds = range(settings().max_examples * (2 if reader in ("pdmodel", "pdiparams", "tar") else 4))
    assert {attempt(seed, reader) for seed in seeds} >= {"read", "the end"}


@pytest.mark.parametrize(("suffix", "damage"), [("json", damage_json), ("pir", damage_text)])
@given(seed=st.integers(0, 2**32))
def test_what_reads_also_prints_and_reads_again(suffix, damage, seed):
    rng = random.Random(seed)
    text = damage(rng.choice(sorted(FIXTURES.glob(f"*/*.{suffix}"))).read_text(), rng)
    try:
        program = paddle_mlir.loads(text)
    except paddle_mlir.Error:
        return
    assert str(paddle_mlir.loads(str(program))) == str(program)
    for pipeline in ("pd-upgrade", "pd-op-to-kernel{place=gpu},pd-inplace,pd-dce"):
        with contextlib.suppress(paddle_mlir.Error):
            paddle_mlir.run_pipeline(program, pipeline)
            paddle_mlir.dumps(program, "pir")
