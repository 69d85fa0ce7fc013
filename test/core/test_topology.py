"""Cores and caches, on mock trees in the layout of Linux's sysfs."""

import os

import pytest

from paddle_mlir.core.resources import usable_cores
from paddle_mlir.core.topology import cache_sizes


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"{text}\n")


def add_core(root, cpus, l1, l2, sharing_l2=None, capacity=None):
    siblings = ",".join(map(str, cpus))
    caches = [(1, "Data", l1, siblings), (1, "Instruction", 16, siblings)]
    caches += [(2, "Unified", l2, sharing_l2 or siblings), (3, "Unified", 8192, "0-7")]
    for cpu in cpus:
        folder = root / f"sys/devices/system/cpu/cpu{cpu}"
        write(folder / "topology/thread_siblings_list", siblings)
        if capacity:
            write(folder / "cpu_capacity", capacity)
        for index, (level, kind, size, sharing) in enumerate(caches):
            facts = {"level": level, "type": kind, "size": f"{size}K", "shared_cpu_list": sharing}
            for name, text in facts.items():
                write(folder / f"cache/index{index}" / name, text)


def server(root):
    for core in range(4):
        add_core(root, [core, core + 4], 32, 1024)


def intel_hybrid(root):
    for first in (0, 2):
        add_core(root, [first, first + 1], 48, 1280)
    for cpu in range(4, 8):
        add_core(root, [cpu], 32, 2048, sharing_l2="4-7")
    write(root / "sys/devices/cpu_atom/cpus", "4-7")


def arm_with_three_kinds(root):
    for cpu in range(4):
        add_core(root, [cpu], 32, 128, capacity=380)
    for cpu in range(4, 7):
        add_core(root, [cpu], 64, 512, capacity=870)
    add_core(root, [7], 64, 1024, capacity=1024)


def sandbox(root):
    """It shows no sysfs."""


@pytest.mark.parametrize(
    ("machine", "allowed", "cores", "kilobytes"),
    [
        (server, range(8), 4, {1: 32, 2: 1024}),
        (server, [1, 5], 1, {1: 32, 2: 1024}),
        (server, [4, 5, 6], 3, {1: 32, 2: 1024}),
        (intel_hybrid, range(8), 2, {1: 48, 2: 1280}),
        (intel_hybrid, [4, 5, 6], 3, {1: 32, 2: 512}),
        (arm_with_three_kinds, range(8), 4, {1: 64, 2: 512}),
        (arm_with_three_kinds, [0, 1], 2, {1: 32, 2: 128}),
        (sandbox, range(8), 8, {}),
    ],
)
def test_threads_and_caches_follow_the_fast_physical_cores(
    tmp_path, monkeypatch, machine, allowed, cores, kilobytes
):
    machine(tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(allowed), raising=False)
    assert usable_cores(tmp_path) == cores
    assert cache_sizes(tmp_path) == {level: size << 10 for level, size in kilobytes.items()}
