"""Each gradient against central differences in float64. The cases of a family share a program."""

import importlib
import pkgutil
from functools import cache

import numpy as np
import pytest

import gradient_cases
import paddle_mlir
from gradient_cases import Positive
from paddle_mlir import ops, training
from paddle_mlir import pd_op as op

STEP = 1e-6
CASES = {
    family: cases
    for module in pkgutil.iter_modules(gradient_cases.__path__, "gradient_cases.")
    for family, cases in importlib.import_module(module.name).CASES.items()
}


@cache
def built(family):
    """The program fetches each case's results, and then the gradients of all its inputs."""
    rng, feed, layout = np.random.default_rng(0), {}, {}
    with paddle_mlir.build() as program:
        for name, (function, *shapes) in CASES[family].items():
            bounds = [(0.1, 0.9) if isinstance(x, Positive) else (-2, 2) for x in shapes]
            given = {f"{name}{n}": rng.uniform(*bounds[n], x) for n, x in enumerate(shapes)}
            inputs = [op.data(key, x.shape, "float64") for key, x in given.items()]
            outs = function(*inputs)
            outs = outs if isinstance(outs, list) else [outs]
            # A case whose size depends on data makes it 9.
            sizes = ([9 if n < 0 else n for n in x.type.shape] for x in outs)
            weights = {f"{name}_seed{n}": rng.normal(size=x) for n, x in enumerate(sizes)}
            seeds = [op.data(key, x.shape, "float64") for key, x in weights.items()]
            for value in outs + training.gradients(outs, inputs, seeds):
                op.fetch(value)
            feed |= given | weights
            layout[name] = list(weights.values()), list(given)
    return program, feed, layout


@pytest.mark.parametrize("family", CASES)
def test_gradients_agree_with_finite_differences(family):
    program, feed, layout = built(family)
    # This tests the definitions. Other tests compare the compiled gradients with Paddle's.
    model, rng = paddle_mlir.compile(program, "reference"), np.random.default_rng(1)

    def run(steps):
        results = iter(model.run(feed | {key: feed[key] + x for key, x in steps.items()}))
        return {
            name: (sum(np.vdot(next(results), x) for x in seeds), [next(results) for _ in keys])
            for name, (seeds, keys) in layout.items()
        }

    exact, wrong = run({}), set()
    # One input of each case moves at a time, in a few random directions.
    for n in [*range(max(len(keys) for _, keys in layout.values()))] * 3:
        moved = {name: keys[n] for name, (_, keys) in layout.items() if n < len(keys)}
        steps = {key: rng.normal(0, STEP, feed[key].shape) for key in moved.values()}
        high, low = run(steps), run({key: -x for key, x in steps.items()})
        for name, key in moved.items():
            grad, change = exact[name][1][n], (high[name][0] - low[name][0]) / 2
            assert grad.shape == feed[key].shape
            if not np.isclose(np.vdot(grad, steps[key]), change, rtol=1e-6, atol=1e-6 * STEP):
                wrong.add(key)
    assert not wrong


def test_each_op_that_paddle_differentiates_has_a_gradient_and_a_case():
    used = {each.name for family in CASES for each in built(family)[0].walk()}
    forward = (x for x in ops.signatures() if x.startswith("pd_op.") and ops.is_supported(x))
    grads = {f"{x}_grad" for x in forward if not x.endswith("_grad")} & set(ops.signatures())
    assert all(map(ops.is_supported, grads))
    # `exponential_` ignores its operand's elements, so differentiation stops there.
    grads.remove("pd_op.exponential__grad")
    # Paddle uses these two only as copies. `set_value` has a case, but a true gradient.
    assert grads - used == {"pd_op.assign_out__grad", "pd_op.set_value_grad"}
