"""Profiles, traces, benchmarks and the progress bar."""

import json
import os
import re
import sys
import termios
from collections import Counter
from itertools import pairwise

import numpy as np
import paddle
from paddle.nn.functional import conv2d

import paddle_mlir
from oracle import compiled, f32, typed, weight
from paddle_mlir.core import progress
from paddle_mlir_tools import run
from samples import FIXTURES

LAYER = '/a "b"\n\x1b/'

PRODUCT = r"""{
(%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(cpu),shape:[-1,-1]} : () -> tensor<-1x-1xf32>
(%1) = "pd_op.matmul" (%0, %0) {struct_name:"/layer/",transpose_x:false,transpose_y:true} : (tensor<-1x-1xf32>, tensor<-1x-1xf32>) -> tensor<-1x-1xf32>
(%2) = "pd_op.fetch" (%1) {col:0,name:"y"} : (tensor<-1x-1xf32>) -> tensor<-1x-1xf32>
}"""  # noqa: E501


def test_pd_run_reports_times(tmp_path, monkeypatch, capsys):
    text = paddle_mlir.dumps(paddle_mlir.loads(PRODUCT), "json")
    (tmp_path / "m.json").write_text(text.replace('"/layer/"', json.dumps(LAYER)))
    np.savez(tmp_path / "in.npz", x=np.ones((30, 20), np.float32))
    flags = ["--inputs", "in.npz", "--profile", "--benchmark", "--trace", "trace.json"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["pd-run", "m.json", *flags])
    run.main()
    summary, heading, *rows, total = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r"\d+ runs: median [\d.]+ ms, least .*", summary)
    assert heading.split()[:4] == ["ms", "share", "GFLOP/s", "calls"]
    assert all(row.endswith(r'pd_op.matmul /a "b"\n\x1b/') for row in rows)
    assert total.split()[1::2] == ["100.0%", str(len(rows))]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [each["args"]["layers"] for each in events] == [[LAYER]] * len(rows)
    assert sum(each["args"]["operations"] for each in events) == 2 * 30 * 30 * 20
    assert all(each["dur"] > 0 for each in events)


def test_each_iteration_of_a_loop_is_timed():
    def count(n):
        start = [paddle.zeros([1], "int64")]
        return paddle.static.nn.while_loop(lambda i: i < n, lambda i: [i + 1], start)

    model = compiled(count, typed("int64", 1))
    for turns in (7, 3):
        events = model.profile({"x0": np.array([turns])})
        assert set(Counter(each.step for each in events).values()) == {1, turns}
        assert all(a.start + a.duration <= b.start for a, b in pairwise(events))


def test_winograd_counts_as_the_convolution_that_it_replaces():
    model = compiled(lambda x: conv2d(x, weight(48, 64, 3, 3)), f32(1, 64, 34, 34))
    events = model.profile({"x0": np.ones((1, 64, 34, 34), np.float32)})
    counts = [each.operations for each in events if each.name.startswith("winograd")]
    assert counts == [2 * 32 * 32 * 48 * 64 * 9]


def test_host_calls_are_timed():
    model = compiled(paddle.linalg.det, f32(3, 3))
    events = model.profile({"x0": np.eye(3, dtype=np.float32)})
    assert ("determinants", ("pd_op.det",)) in [(each.name, each.ops) for each in events]


def test_only_a_terminal_gets_a_progress_bar(monkeypatch, capfd):
    monkeypatch.setenv("PADDLE_MLIR_CACHE", "off")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    paddle_mlir.compile(FIXTURES / "matmul_add_tanh")
    assert capfd.readouterr() == ("", "")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        paddle_mlir.compile(FIXTURES / "matmul_add_tanh")
        print("end", end="", file=stream, flush=True)
        text = b""
        while not text.endswith(b"end"):
            text += shown.read(4096)
        monkeypatch.undo()
    assert re.search(rb"compiling kernels: +\d+%.*\r +\rend$", text)
