"""Record Paddle's results. The op tests run with checks that write records and compile nothing."""

import itertools
import re
import tempfile
from pathlib import Path

import pytest

import oracle
import paddle_mlir
from kit import records, seeded_models
from samples import ROOT, feed_of


class Recorder:
    """A plugin for pytest. Each table has a folder, with a record for each call of a check."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def pytest_configure(self) -> None:
        oracle.check, oracle.check_built = self.check, self.check_built

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        """Only the tests that call a check themselves. The others have oracles of their own."""
        items[:] = [x for x in items if {"check", "check_built"} & {*x.function.__code__.co_names}]

    def pytest_runtest_setup(self, item: pytest.Function) -> None:
        name = re.sub(r"[^\w.-]+", "-", item.name.removeprefix("test_")).strip("-")
        self.prefix = self.folder / item.path.stem.removeprefix("test_") / name

    def _next_folder(self) -> Path:
        folders = (Path(f"{self.prefix}.{number}") for number in itertools.count())
        folder = next(each for each in folders if not each.exists())
        folder.mkdir(parents=True)
        return folder

    def check(self, function, *inputs, tolerance=None, emulates=False) -> None:
        run_in_paddle = oracle.export(function, inputs, folder := self._next_folder())
        runs = [
            (feed, run_in_paddle({name: array.copy() for name, array in feed.items()}))
            for feed in oracle.feeds_of(inputs)
        ]
        records.write(folder, runs, tolerance=tolerance)

    def check_built(self, function, *inputs, tolerance=None, for_paddle=lambda feed: feed) -> None:
        program, feeds = oracle.built_for(function, inputs)
        paddle_mlir.save(program, folder := self._next_folder())
        runs = []
        for arrays in feeds:
            want = oracle.run_saved(folder, for_paddle(feed_of([x.copy() for x in arrays])))
            runs.append((feed_of(arrays), want))
        records.write(folder, runs, tolerance=tolerance)


def record_ops(folder: str) -> None:
    tests = ROOT / "test" / "ops"
    options = ["-q", "--tb=short", f"--confcutdir={tests}", "--disable-warnings"]
    if pytest.main([*options, str(tests)], [Recorder(Path(folder))]):
        raise RuntimeError("some of the op tests could not be recorded")


def record_models(folder: str) -> None:
    for name in seeded_models.NAMES:
        program, feed, checksum = seeded_models.model_named(name)
        with tempfile.TemporaryDirectory() as saved:
            paddle_mlir.save(program, saved)
            want = oracle.run_saved(saved, feed)
        records.write(Path(folder, name), [({}, want)], checksum=checksum)
