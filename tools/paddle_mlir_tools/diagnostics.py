"""Show errors as a compiler does, and compare them with `expected-error` comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_POSITION = re.compile(r"(.*?):(\d+):(\d+): (.*)")
_EXPECTATION = re.compile(
    r"expected-(error|warning|remark|note)(-re)?\s*(?:@([+-]\d+|above|below|unknown))?\s*\{\{(.*)\}\}"
)


@dataclass(frozen=True)
class Diagnostic:
    message: str
    severity: str = "error"
    file: str | None = None
    line: int = 0
    column: int = 0

    @staticmethod
    def parse(text: str, severity: str = "error") -> list["Diagnostic"]:
        """An Error has a line for each fault, which starts with its position if it has one."""
        found: list[Diagnostic] = []
        for line in text.splitlines():
            if match := _POSITION.fullmatch(line):
                found.append(Diagnostic(match[4], severity, match[1], int(match[2]), int(match[3])))
            else:
                found.append(Diagnostic(line, severity))
        return found

    def render(self, tool: str, name: str = "", text: str = "") -> str:
        """With the line at fault, if that is in the text of this name."""
        if self.file is None:
            return f"{tool}: {self.severity}: {self.message}\n"
        title = f"{self.file}:{self.line}:{self.column}: {self.severity}: {self.message}\n"
        lines = text.split("\n") if self.file == name else []
        if not 0 < self.line <= len(lines):
            return title
        # A saved model is one long line.
        start = max(self.column - 100, 0)
        shown = lines[self.line - 1][start : start + 160].rstrip().replace("\t", " ")
        return f"{title}{shown}\n{'^':>{max(self.column - start, 1)}}\n"


def _expectations(text: str) -> Iterator[tuple[int, int, re.Match[str]]]:
    """The line of each comment, and the line that it is about."""
    matches = [_EXPECTATION.search(line) for line in text.split("\n")]
    for number, match in enumerate(matches, 1):
        if match is None:
            continue
        step, target = {"above": -1, "below": 1}.get(match[3], 0), number
        while step and 0 < target <= len(matches) and matches[target - 1]:
            target += step
        offset = int(match[3]) if match[3] and match[3][0] in "+-" else 0
        yield number, 0 if match[3] == "unknown" else target + offset, match


def _matches(expectation: re.Match[str], message: str) -> bool:
    if not expectation[2]:
        return expectation[4] in message
    parts = re.split(r"\{\{(.*?)\}\}", expectation[4])
    pattern = "".join(part if n % 2 else re.escape(part) for n, part in enumerate(parts))
    try:
        return bool(re.search(pattern, message))
    except re.error:
        return False


def unmet(name: str, text: str, produced: list[Diagnostic]) -> list[Diagnostic]:
    """A complaint for each diagnostic that no comment expects, and for each comment in vain."""
    left, unmet = list(produced), []
    for number, line, expectation in _expectations(text):
        severity = expectation[1]
        here = [each for each in produced if (each.line, each.severity) == (line, severity)]
        if not (met := [each for each in here if _matches(expectation, each.message)]):
            message = f'expected {severity} "{expectation[4]}" was not produced'
            unmet.append(Diagnostic(message, "error", name, number, expectation.start() + 1))
        left = [each for each in left if each not in met]
    unexpected = [
        Diagnostic(f"unexpected {x.severity}: {x.message}", "error", x.file, x.line, x.column)
        for x in left
    ]
    return unexpected + unmet
