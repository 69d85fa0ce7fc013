"""Where a tensor lives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """A `kind` such as "cpu", "gpu" or "undefined", and the number of the `device`."""

    kind: str
    device: int = 0

    def __str__(self) -> str:
        numbered = self.device != 0 or self.kind not in ("undefined", "cpu", "gpu_pinned")
        return f"{self.kind}:{self.device}" if numbered else self.kind

    @staticmethod
    def parse(text: str) -> "Place":
        kind, _, device = text.rpartition(":")
        return Place(kind, int(device)) if device.isdecimal() else Place(text)


UNDEFINED = Place("undefined")
CPU = Place("cpu")
GPU = Place("gpu")
