"""Write each result to results.jsonl as it comes, and keep summary.md up to date."""

import json
import threading
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path

from isolation import Result

FAULTS = ("failed", "crashed", "hung")
FIGURES = {
    "gpu_ms": "Milliseconds on the GPU",
    "call_ms": "Milliseconds for a call, from NumPy to NumPy",
    "difference": "Largest difference from the first engine, as a share of its largest output",
}


class Report:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._lock = folder, threading.Lock()
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.notes: list[str] = []
        self.faults: list[str] = []
        self.times: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
        (folder / "results.jsonl").write_text("")

    def add(self, stage: str, result: Result) -> None:
        with self._lock:
            with (self.folder / "results.jsonl").open("a") as file:
                print(json.dumps({"stage": stage, **asdict(result)}), file=file)
            self.counts[stage][result.status] += 1
            if result.status in FAULTS:
                self.faults.append(f"{stage}: {result.name} {result.status}")
                print(self.faults[-1], *result.output.splitlines()[-1:], sep="\n    ", flush=True)
            self.save()

    def note(self, text: str) -> None:
        self.notes.append(text)
        print(text, flush=True)

    def save(self) -> None:
        (self.folder / "summary.md").write_text(self.summary())

    def summary(self) -> str:
        """The counts come last, so that the end of a log shows them."""
        parts = ["\n".join(f"- {each}" for each in [*self.faults, *self.notes])]
        for key, title in FIGURES.items():
            cells = {
                row: {engine: f"{x[key]:.3g}" for engine, x in engines.items() if key in x}
                for row, engines in self.times.items()
            }
            if any(cells.values()):
                parts.append(_table(title, {row: x for row, x in cells.items() if x}))
        return "\n\n".join([*parts, _table("Stage", self.counts)]) + "\n"


def _table(title: str, rows: dict[str, dict]) -> str:
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    lines = [[title, *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(str(cells.get(x, "")) for x in columns)] for name, cells in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
