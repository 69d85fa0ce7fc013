"""Export a whole training step with Paddle, then take steps there and here."""

import tempfile
from pathlib import Path

import numpy as np
import paddle

import oracle  # noqa: F401 (it puts Paddle in static mode)
import paddle_mlir
from samples import assert_close


def export_step(network, optimizer, inputs, folder):
    """Save the step and its state. Return a function that takes it in Paddle, and its scope."""
    main, startup, scope = paddle.static.Program(), paddle.static.Program(), paddle.static.Scope()
    executor = paddle.static.Executor(paddle.CPUPlace())
    paddle.seed(0)
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(scope):
        feeds = [paddle.static.data(f"x{n}", x.declared, x.dtype) for n, x in enumerate(inputs)]
        optimizer().minimize(loss := network(*feeds))
        executor.run(startup)
        saved = main.clone(mapping := paddle.pir.IrMapping())
        with paddle.static.program_guard(saved):
            paddle._pir_ops.fetch(mapping.look_up(loss), "loss", 0)
        paddle.core.serialize_pir_program(saved, f"{folder}/inference.json")
        paddle.static.pir_io.save_vars_pir(folder, saved, filename="inference.pdiparams")
    assert Path(folder, "inference.pdiparams").exists()
    return lambda feed: executor.run(main, feed, [loss], scope=scope), scope


def check_steps(network, optimizer, *inputs, tolerance=None):
    """The loss of five steps in a row, and then all weights and state, agree with Paddle's."""
    with tempfile.TemporaryDirectory() as folder:
        step_in_paddle, scope = export_step(network, optimizer, inputs, folder)
        model = paddle_mlir.compile(folder, threads=2)
    rng, start = np.random.default_rng(0), model.parameters()
    for turn in range(5):
        feed = {f"x{n}": x.sample(turn, rng) for n, x in enumerate(inputs)}
        assert_close(model.run(feed), step_in_paddle(feed), tolerance)
    for name, got in model.parameters().items():
        assert_close([got], [np.array(scope.find_var(name).get_tensor())], tolerance)
    assert any((start[name] != got).any() for name, got in model.parameters().items())
