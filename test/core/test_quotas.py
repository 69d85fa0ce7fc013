import os

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import pd_op
from paddle_mlir.core.resources import usable_bytes, usable_cores
from paddle_mlir.runtime import cpu

V1 = "cpu,cpuacct/cpu.cfs_"


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "500000 100000"}, 3),
        ("2:cpu,cpuacct:/docker/1", {f"{V1}quota_us": "200000", f"{V1}period_us": "50000"}, 4),
        ("2:cpu,cpuacct:/", {f"{V1}quota_us": "-1", f"{V1}period_us": "100000"}, 8),
        ("3:cpuset:/\n0::/", {}, 8),
    ],
)
def test_quotas_limit_the_cores(tmp_path, monkeypatch, groups, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert usable_cores(tmp_path) == 8
    mount(tmp_path, groups, files)
    assert usable_cores(tmp_path) == cores


@pytest.mark.parametrize(
    ("groups", "file"), [("0::/a", "a/memory.max"), ("4:memory:/", "memory/memory.limit_in_bytes")]
)
def test_a_run_that_a_container_would_kill_is_refused(tmp_path, monkeypatch, groups, file):
    mount(tmp_path, groups, {file: str(3 << 20), "memory.max": "max"})
    monkeypatch.setattr(cpu, "usable_bytes", lambda: usable_bytes(tmp_path))
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.tile(pd_op.data("x", [-1]), [1 << 18]))
    model = paddle_mlir.compile(program)
    assert model.run({"x": np.ones(3, np.float32)})[0].all()
    with pytest.raises(paddle_mlir.Error, match="needs 4 MiB, and this process may use 3 MiB"):
        model.run({"x": np.ones(4, np.float32)})


def mount(root, groups, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
