"""What quantising a program did."""

import sys
from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    error: float
    """On the calibration inputs: the mean distance from float32's results, over their mean size."""
    quantized: tuple[str, ...]
    """The layers, each named by its weight."""
    left: tuple[tuple[str, str], ...]
    """The layers that stay in float32, each with the reason."""

    def __str__(self) -> str:
        total = len(self.quantized) + len(self.left)
        lines = [f"{len(self.quantized)} of {total} layers are int8; the error is {self.error:.2%}"]
        for reason, count in Counter(reason for _, reason in self.left).items():
            lines.append(f"  {count} left in float32: {reason}")
        return "\n".join(lines)


def print_report(report: Report) -> None:
    print(report, file=sys.stderr)
