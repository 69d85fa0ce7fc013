"""A plugin that fails a run of the whole suite if some op was never compared with Paddle.

An op counts once Paddle's executor has run it in a test, or if a fixture holds it: those come with
Paddle's results. Gradient ops have their own demand, in `ops/test_finite_differences.py`.
"""

import re
import sys
from pathlib import Path

import pytest

from paddle_mlir import ops
from paddle_mlir.core.effects import Effect

# Their results are not Paddle's, or need several processes. Their own tests check them otherwise.
_NOT_COMPARABLE = Effect.RANDOM | Effect.COLLECTIVE

# No test can count on Paddle to run these from a PIR program.
_CHECKED_OTHERWISE = {
    # They have no CPU kernel, or one that only throws. NumPy stands in.
    *("sync_batch_norm", "addmm_coo_dense_sp", "addmm_csr_dense_sp", "masked_matmul_sp"),
    *("matmul_coo_dense_sp", "matmul_csr_dense_sp", "mv_coo_sp", "mv_csr_sp"),
    *("acos_coo_sp", "acos_csr_sp", "acosh_coo_sp", "acosh_csr_sp", "flash_attn"),
    # Paddle's executor fails on these or gets them wrong, so formulas or the old executor stand in.
    *("depend", "dequantize_linear", "fused_softmax_mask_upper_triangle", "margin_cross_entropy"),
    *("get_tensor_from_selected_rows", "load_combine", "lod_array_length"),
    # Paddle's kernels need AVX-512, so their rows run only where there is that.
    *("fused_bias_residual_layernorm", "fused_rms_norm_quant", "self_dp_attention"),
    # Only lowering adds these copies.
    *("memcpy", "memcpy_h2d", "onednn_to_paddle_layout"),
    # Paddle leaves its result uninitialised.
    "empty_like",
}

_seen = set()


def _op_names(text):
    return {name.removesuffix("_") for name in re.findall(r'"(pd_op\.\w+)"', text)}


def record(text):
    """The ops of this program were compared with Paddle."""
    _seen.update(_op_names(text))


@pytest.fixture(autouse=True)
def record_what_paddle_runs(monkeypatch):
    if (paddle := sys.modules.get("paddle")) is None:
        return
    run = paddle.static.Executor.run

    def recording(executor, program=None, *arguments, **named):
        if isinstance(program, paddle.pir.Program):
            record(str(program))
        return run(executor, program, *arguments, **named)

    monkeypatch.setattr(paddle.static.Executor, "run", recording)


def uncompared_ops():
    fixtures = (Path(__file__).parent / "fixtures").glob("*/program.pir")
    compared = _seen.union(*(_op_names(each.read_text()) for each in fixtures))
    compared |= {f"pd_op.{name}" for name in _CHECKED_OTHERWISE}
    return [
        name
        for name in ops.signatures()
        if name.startswith("pd_op.")
        and ops.definition(name)
        and "_grad" not in name
        and name.removesuffix("_") not in compared
        and not ops.facts(name).effects & _NOT_COMPARABLE
    ]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    _seen.update(getattr(node, "workeroutput", {}).get("ops", ()))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["ops"] = sorted(_seen)
        return
    narrowing = ("keyword", "markexpr", "device", "collectonly", "lf", "deselect", "ignore")
    is_whole = config.args == ["test"] and not any(config.getoption(x, None) for x in narrowing)
    if is_whole and not session.shouldstop and (missing := uncompared_ops()):
        print(f"\nThese ops need a row against Paddle in test/ops: {', '.join(missing)}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
