"""Build the kit in build/kit: what a GPU machine with no network, pip or Paddle needs for run.py.

It needs the test dependencies, pip and `strip`. Packing the compiler takes minutes, the first time.
"""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from isolation import Job, Worker
from layout import KIT, ROOT, environment
from packing import FOR_ARRAYS, archive, pack_dependencies

MIB = 1 << 20
LIMIT = 64 * MIB

# The compiler leaves about 4 MiB for the records, and the few above this size would take half.
LARGEST_RECORD = MIB // 2


def leave_out_large_records(ops: Path) -> list[str]:
    names = []
    for row in sorted(ops.glob("*/*")):
        if sum(each.stat().st_size for each in row.iterdir()) > LARGEST_RECORD:
            shutil.rmtree(row)
            names.append(str(row.relative_to(ops)))
    return names


def record(keeps_all: bool) -> None:
    """Paddle runs in a worker, as it sometimes hangs when its process exits."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = [
            Job("the op tables", "kit.recording:record_ops", [f"{folder}/ops"], 1800),
            Job("the models", "kit.recording:record_models", [f"{folder}/models"], 1800),
        ]
        for job in jobs:
            print(f"Recording Paddle's results for {job.name}", flush=True)
            # On several threads, Paddle's executor now and then fails on a tensor with no memory.
            worker = Worker(environment() | {"FLAGS_new_executor_serial_run": "1"})
            try:
                result = worker.run(job, math.inf)
            finally:
                worker.stop()
            if result.status != "passed":
                sys.exit(f"{result.output}\nRecording {job.name} {result.status}.")
        ops = Path(folder, "ops")
        left_out = [] if keeps_all else leave_out_large_records(ops)
        contents = f"The kit has {len(list(ops.glob('*/*')))} records of op tests."
        if left_out:
            contents += f" These are left out for their size: {', '.join(left_out)}."
        print(contents, flush=True)
        Path(folder, "contents.txt").write_text(contents)
        archive(Path(folder), KIT / "records.tar.xz", FOR_ARRAYS)


def tree_bytes() -> int:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    return sum((ROOT / name).stat().st_size for name in names if (ROOT / name).is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="keep all records, whatever their size")
    args = parser.parse_args()
    KIT.mkdir(parents=True, exist_ok=True)
    record(args.all)
    pack_dependencies(ROOT / "pyproject.toml", KIT)
    sizes = {each.name: each.stat().st_size for each in sorted(KIT.iterdir())}
    sizes["the working tree"] = tree_bytes()
    total = sum(sizes.values())
    for name, size in [*sizes.items(), ("in all", total)]:
        print(f"{size / MIB:6.2f} MiB  {name}")
    if total > LIMIT and not args.all:
        sys.exit(f"That is over {LIMIT // MIB} MiB. Lower LARGEST_RECORD in {__file__}.")


if __name__ == "__main__":
    main()
