"""What the kit runs. This process only hands out jobs, and never imports the compiler."""

import math
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from isolation import Job, Result, Worker, run_all
from layout import ROOT, environment
from report import Report

PRECISIONS = {"float32": False, "TF32": True}
# Two engines that round to TF32 may each be off by 1e-2 in a deep model.
MAX_DIFFERENCE = 2e-2
SANITIZER = "compute-sanitizer"
SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck", "initcheck")
SANITIZED = ("test_schedules", "test_stages", "test_long_inputs")

Row = tuple[str, bool]
"""A model to time, and whether it may use TF32."""


@dataclass
class Stages:
    device: str
    site: Path
    """The unpacked kit."""
    report: Report
    cores: int
    only: str
    """A pattern for the names of the checks and the timed models."""

    # The stage in progress.
    stage: str = ""
    deadline: float = math.inf

    # What the first stage finds out.
    machine: dict[str, str] = field(default_factory=dict)
    tiles: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    timed_models: list[str] = field(default_factory=list)
    swept_models: list[str] = field(default_factory=list)

    _workers: dict[object, Worker] = field(default_factory=dict)

    @property
    def is_rehearsal(self) -> bool:
        return self.device != "gpu"

    def _limit(self, seconds: float) -> float:
        """A rehearsal computes on the CPU, which is slow, and it cannot hang a GPU."""
        return 10 * seconds if self.is_rehearsal else seconds

    def stop_workers(self) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(Worker.stop, self._workers.values()))

    def _worker(self, key: object) -> Worker:
        return self._workers.setdefault(key, Worker(environment(self.site)))

    def _run(self, jobs: list[Job]) -> dict[str, Any]:
        """Return the values of those that passed, by name."""
        values = {}

        def keep(result: Result) -> None:
            self.report.add(self.stage, result)
            if result.status == "passed":
                values[result.name] = result.value

        run_all(jobs, [self._worker(n) for n in range(self.cores)], self.deadline, keep)
        return values

    def _check(self, jobs: list[Job]) -> dict[str, Any]:
        return self._run([each for each in jobs if re.search(self.only, each.name)])

    def _job(self, name: str, function: str, *arguments: object, limit: float = 45) -> Job:
        return Job(name, f"kit.checks:{function}", [self.device, *arguments], self._limit(limit))

    def survey(self) -> bool:
        """Return whether the device can be used at all."""
        files = sorted((ROOT / "test" / "gpu").glob("test_*.py"))
        found = self._run(
            [
                Job("device", "kit.checks:open_device", [self.device]),
                Job("machine", "kit.checks:describe_machine"),
                Job("tiles", "kit.tiles:names", [self.device]),
                Job("timed models", "kit.timing:timed_models"),
                Job("swept models", "kit.timing:swept_models"),
                *(Job(each.name, "kit.checks:list_tests", [str(each)]) for each in files),
            ]
        )
        self.machine, self.tiles = found.get("machine", {}), found.get("tiles", [])
        self.timed_models = found.get("timed models", [])
        self.swept_models = found.get("swept models", [])
        self.tests = [test for each in files for test in found.get(each.name, [])]
        self.tests.sort(key=lambda test: "test_schedules" not in test)
        self.report.note(f"The device is {self.device}, with {self.machine}.")
        return "device" in found

    def schedules(self) -> None:
        jobs = [
            self._job(f"tile {tile} {precision}", "check_tile", number, tf32)
            for precision, tf32 in PRECISIONS.items()
            for number, tile in enumerate(self.tiles)
        ]
        self._check(jobs + [self._job(test, "run_test", test) for test in self.tests])

    def ops(self) -> None:
        """The tables take turns, so that a run that is short of time has rows of them all."""
        rows = [
            (number, row)
            for table in (self.site / "ops").glob("*")
            for number, row in enumerate(sorted(table.iterdir()))
        ]
        folders = {f"{row.parent.name}/{row.name}": str(row) for _, row in sorted(rows)}
        self._check([self._job(name, "check_record", row) for name, row in folders.items()])

    def models(self) -> None:
        jobs = [
            self._job(f"{each.name} {precision}", "check_model", str(each), tf32, limit=90)
            for precision, tf32 in PRECISIONS.items()
            for each in sorted((self.site / "models").iterdir())
        ]
        for name, error in self._check(jobs).items():
            self.report.note(f"{name} differs from Paddle by {error:.0e} of its largest result.")

    def sanitizer(self) -> None:
        sanitizers = self._sanitizers()
        jobs = [
            self._job(f"{tool} {test}", "sanitize", command, test, limit=120)
            for file in SANITIZED
            for tool, command in sanitizers.items()
            for test in self.tests
            if file in test
        ]
        self._check(jobs)

    def _sanitizers(self) -> dict[str, list[str]]:
        """For each tool, what goes before the command that it checks."""
        if self.is_rehearsal:
            self.report.note(f"{SANITIZER} needs a driver, so its tests run without it.")
            return {"no tool": []}
        # CUDA's installers leave its programs off the PATH.
        toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
        program = shutil.which(SANITIZER) or shutil.which(SANITIZER, path=toolkit)
        if not program:
            self.report.note(f"{SANITIZER} is not on the PATH or in {toolkit}, so it did not run.")
            return {}
        options = ["--error-exitcode=9", "--print-limit=3"]
        return {tool: [program, f"--tool={tool}", *options] for tool in SANITIZER_TOOLS}

    def timing(self) -> None:
        self.stop_workers()
        rows = self._rows(self.timed_models)
        self._time(rows, "paddle-mlir")
        if self.machine.get("torch", "missing") == "missing":
            self.report.note("PyTorch is missing, so it was not timed.")
            return
        job = Job("start PyTorch", "kit.timing:start_torch", [self.is_rehearsal])
        start = dict.fromkeys(rows, job)
        rows = {row: rows[row] for row in self._on_own_workers(start, self.cores)}
        # cuDNN searches by timing, so these prepare alone. The compiled code reuses what it finds.
        for row, model in rows.items():
            self._time({row: model}, "eager")
        self._time(rows, "torch.compile")

    def sweep(self) -> None:
        """Time each tile beside the one that the compiler chooses."""
        self.stop_workers()
        rows = self._rows(self.swept_models)
        self._time({row: rows[row] for row in rows if row not in self.report.times}, "paddle-mlir")
        for number, tile in enumerate(self.tiles):
            self._time(rows, "paddle-mlir", number, f"tile {tile}")

    def _rows(self, names: list[str]) -> dict[str, Row]:
        rows = {f"{x} {each}": (x, tf32) for x in names for each, tf32 in PRECISIONS.items()}
        return {row: model for row, model in rows.items() if re.search(self.only, row)}

    def _time(
        self, rows: dict[str, Row], engine: str, tile: int | None = None, title: str = ""
    ) -> None:
        title, limit = title or engine, self._limit(150)
        # A compilation that does not end must leave time to measure the others.
        left = self.deadline - time.monotonic()
        reserve = min(1.5 * len(rows), left / 3)
        options = tile, self.is_rehearsal
        preparations = {
            row: Job(f"prepare {title}", "kit.timing:prepare", [engine, *model, *options], limit)
            for row, model in rows.items()
        }
        for row in self._on_own_workers(preparations, self.cores, reserve):
            first_output = f"{self.site / row}.npy"
            job = Job(f"measure {title}", "kit.timing:measure", [first_output], self._limit(20))
            if figures := self._on_own_workers({row: job}, 1):
                self.report.times[row][title] = figures[row]
                self.report.save()
                self._require_agreement(f"{row}: {title}", figures[row].get("difference", 0))

    def _require_agreement(self, name: str, difference: float) -> None:
        """A time is worth nothing if the output is wrong. The mock driver gives no output."""
        if not self.is_rehearsal and not difference <= MAX_DIFFERENCE:
            cause = f"its output differs from the first engine's by {difference:.0e} of the largest"
            self.report.add(self.stage, Result(name, "failed", output=cause))

    def _on_own_workers(
        self, jobs: dict[str, Job], at_once: int, reserve: float = 0
    ) -> dict[str, Any]:
        """A row keeps its worker from step to step. Return the values of the rows that passed."""

        def run(row: str) -> Result:
            job = replace(jobs[row], name=f"{row}: {jobs[row].name}")
            result = self._worker(row).run(job, self.deadline - reserve)
            self.report.add(self.stage, result)
            return result

        with ThreadPoolExecutor(at_once) as pool:
            results = dict(zip(jobs, pool.map(run, jobs), strict=True))
        return {row: each.value for row, each in results.items() if each.status == "passed"}
