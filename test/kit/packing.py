"""Pack the compiler and the other dependencies for x86-64 Linux with Python 3.12."""

import lzma
import re
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
import zlib
from pathlib import Path

PLATFORMS = ("manylinux_2_28", "manylinux_2_27", "manylinux_2_17", "manylinux2014")

# What helps xz with the calls in machine code would hide the repeats in arrays from it.
FOR_CODE = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 9}]
FOR_ARRAYS = [{"id": lzma.FILTER_LZMA2, "preset": 9, "lc": 2, "lp": 2}]


def archive(source: Path, target: Path, filters: list[dict[str, int]]) -> None:
    """An interrupted build leaves no file that a later one would take as finished."""
    draft = target.with_suffix(".draft")
    with lzma.open(draft, "w", filters=filters) as file, tarfile.open(None, "w|", file) as tar:
        for each in sorted(source.iterdir()):
            tar.add(each, each.name, filter=lambda member: member.replace(mtime=0, deep=False))
    draft.replace(target)


def pack_dependencies(project: Path, kit: Path) -> None:
    """The compiler takes minutes to pack, so an archive stays until its requirements change."""
    declared = tomllib.loads(project.read_text())["project"]["dependencies"]
    requirements = [each.partition(";")[0] for each in declared]
    compiler = [each for each in requirements if each.startswith("xtc-")]
    others = [each for each in requirements if not each.startswith(("xtc-", "numpy"))]
    for name, wanted, options in [
        ("packages", [*others, "pytest"], []),
        ("compiler", compiler, ["--no-deps"]),
    ]:
        target = kit / f"{name}-{zlib.crc32(' '.join(wanted).encode()):08x}.tar.xz"
        if not target.exists():
            print(f"Packing {', '.join(wanted)}", flush=True)
            for stale in kit.glob(f"{name}-*"):
                stale.unlink()
            _pack_wheels([*options, *wanted], target)


def _pack_wheels(arguments: list[str], target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        wheels, site = Path(folder, "wheels"), Path(folder, "site")
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
        pip += ["--only-binary=:all:", "--python-version=3.12", "--implementation=cp"]
        pip += [f"--platform={each}_x86_64" for each in PLATFORMS]
        subprocess.run([*pip, f"--dest={wheels}", *arguments], check=True)
        for path in wheels.glob("*.whl"):
            if not path.name.startswith("numpy-"):  # The GPU's machine has its own.
                with zipfile.ZipFile(path) as wheel:
                    wheel.extractall(site, filter(_is_needed, wheel.namelist()))
        for pattern in ("libLLVM.so", "libMLIRPythonCAPI.so", "_ml_dtypes_ext*.so"):
            for library in site.rglob(pattern):
                subprocess.run(["strip", "--strip-unneeded", library], check=True)
        archive(site, target, FOR_CODE)


def _is_needed(name: str) -> bool:
    if name.startswith("llvm/"):
        return name == "llvm/lib/libLLVM.so"
    if name.startswith("pygments/lexers/"):  # pytest uses two of some hundreds.
        return Path(name).stem in ("__init__", "_mapping", "python", "diff")
    return not re.search(r"/include/|\.pyi$|\.dist-info/RECORD$", name)
