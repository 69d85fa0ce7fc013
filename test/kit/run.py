"""Check and time the GPU back end, with the kit that build.py made.

This needs Python 3.12, NumPy and cuda-bindings, and uses PyTorch and compute-sanitizer if they are
there. The results go to the folder in $OUT, or else to build/kit-results. The exit status is 1 if
anything failed, crashed or hung, and 3 if all that ran passed but the time ran out.
"""

import argparse
import os
import platform
import re
import signal
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from layout import KIT, ROOT
from report import Report
from stages import Stages

# In their order, each with its share of the time that is left. What one does not use passes on.
SHARES = {"schedules": 80, "ops": 130, "models": 45, "sanitizer": 45, "timing": 190, "sweep": 50}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seconds", type=float, default=510, help="the time for the whole run (default: 510)")
    add("--stages", nargs="+", choices=SHARES, default=list(SHARES))
    add("--only", type=re.compile, default="", help="a pattern for the names of checks and models")
    add("--cores", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    add("--rehearse", action="store_true", help="check on the emulator, and time on a mock driver")
    args = parser.parse_args()
    if args.cores < 1:
        parser.error("--cores must be at least 1")
    if sys.version_info[:2] != (3, 12) or platform.machine() != "x86_64":
        parser.error("the kit is for Python 3.12 on x86-64")
    if len(list(KIT.glob("*.tar.xz"))) != 3:
        parser.error(f"there is no whole kit in {KIT}; make it with test/kit/build.py")
    return args


def run_stages(stages: Stages, names: list[str], end: float) -> None:
    stages.stage, stages.deadline = "survey", end
    if not stages.survey():
        stages.report.note("Nothing can be compiled for the device, so nothing else ran.")
        return
    shares = {name: share for name, share in SHARES.items() if name in names}
    for name, share in list(shares.items()):
        start = time.monotonic()
        stages.stage, stages.deadline = name, start + (end - start) * share / sum(shares.values())
        getattr(stages, name)()
        stages.report.note(f"The stage '{name}' took {time.monotonic() - start:.0f} s.")
        del shares[name]


def main() -> int:
    args = parse_arguments()
    # Ctrl-C ends this at once. The results are on disk already, and the workers end by themselves.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    end = time.monotonic() + args.seconds
    report = Report(Path(os.environ.get("OUT") or ROOT / "build" / "kit-results"))
    if args.rehearse:
        report.note(
            "This is a rehearsal. The mock driver runs no kernel, so no time means anything."
        )
    with tempfile.TemporaryDirectory() as site:
        for each in KIT.glob("*.tar.xz"):
            with tarfile.open(each, "r|xz") as archive:
                archive.extractall(site, filter="data")
        report.note(Path(site, "contents.txt").read_text())
        device = "gpu-emulator" if args.rehearse else "gpu"
        stages = Stages(device, Path(site), report, args.cores, args.only)
        try:
            run_stages(stages, args.stages, end)
        finally:
            stages.stop_workers()
            report.save()
    print(f"\n{report.summary()}\nEach result is in {report.folder / 'results.jsonl'}.")
    if report.faults:
        return 1
    return 3 if any(each["out of time"] for each in report.counts.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
