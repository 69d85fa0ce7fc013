"""What the processor says it can do."""

import shutil
import subprocess
import sys

import pytest

from paddle_mlir.core.libllvm import call_for_text
from paddle_mlir.target import cpuid
from paddle_mlir.target.features import arm_flags, host_architecture, host_flags

QEMU = shutil.which("qemu-x86_64-static") or shutil.which("qemu-x86_64")


@pytest.mark.skipif(not QEMU or "f16c" not in host_flags(), reason="it needs qemu-user and F16C")
def test_an_emulated_cpu_is_asked_and_not_the_host():
    script = "from paddle_mlir.target.features import host_flags; print(*host_flags())"
    command = [QEMU, "-cpu", "Haswell,-f16c", sys.executable, "-c", script]
    flags = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).split()
    assert {"avx2", "fma"} <= set(flags)
    assert not {"f16c", "avx512f"} & set(flags)


def test_only_instructions_count_on_arm():
    # A Neoverse N1: among the bits are evtstrm (2), cpuid (11) and ssbs (28).
    words = {16: 0x10119FFF, 26: 0}
    assert arm_flags(words.get) == ("dotprod", "fullfp16", "lse", "rdm")
    words[16] &= ~(1 << 2 | 1 << 28)
    assert arm_flags(words.get) == ("dotprod", "fullfp16", "lse", "rdm")
    assert arm_flags({16: 1 << 22, 26: 1 << 13 | 1 << 14}.get) == ("bf16", "i8mm", "sve")


@pytest.mark.skipif(host_architecture() != "x86_64", reason="it needs CPUID")
def test_llvm_finds_the_same_extensions():
    listed = call_for_text("GetHostCPUFeatures").split(",")
    assert {each[1:] for each in listed} >= cpuid.PLACES.keys()
    assert (
        set(host_flags()) == {each[1:] for each in listed if each[0] == "+"} & cpuid.PLACES.keys()
    )


def test_an_extension_needs_its_leaf_and_its_registers():
    def flags(last_leaf, saved):
        def all_set(leaf, _):
            return (leaf + last_leaf if leaf in (0, 1 << 31) else -1) % 2**32, -1, -1, -1

        return set(cpuid.x86_flags(all_set, lambda: saved))

    assert flags(7, 0xE7) == cpuid.PLACES.keys()
    assert flags(7, 0x07) == {each for each in cpuid.PLACES if not each.startswith("avx512")}
    assert not {"avx", "avx2", "fma"} & flags(7, 0x03)
    assert flags(6, 0xE7) & {"avx", "avx2", "bmi"} == {"avx"}
