"""Walk through text, token by token, and say where it is wrong."""

import bisect
import re
from collections.abc import Callable
from typing import NoReturn, TypeVar

from paddle_mlir.core.errors import Error

T = TypeVar("T")

# Comments are not PIR, but they let a lit test be written in it.
SPACE = re.compile(r"(?:\s+|//[^\n]*)*+")


class Scanner:
    """`offset` is always at the start of a token."""

    def __init__(self, text: str, source: str) -> None:
        self.text, self.source = text.replace("\r\n", "\n"), source
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", self.text))]
        self.offset = 0
        self.advance(0)

    def advance(self, offset: int) -> None:
        space = SPACE.match(self.text, offset)
        self.offset = space.end() if space else offset

    @property
    def at_end(self) -> bool:
        return self.offset == len(self.text)

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect.bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def fail(self, message: str, offset: int | None = None) -> NoReturn:
        line, column = self.position(self.offset if offset is None else offset)
        raise Error(f"{self.source}:{line}:{column}: {message}") from None

    def expected(self, what: str) -> NoReturn:
        found = self.text[self.offset : self.offset + 24].partition("\n")[0]
        self.fail(f"expected {what}, " + (f"not {found!r}" if found else "but the text ends"))

    def build(self, offset: int, make: Callable[..., T], *arguments: object) -> T:
        """Call a constructor, and blame this offset if it refuses."""
        try:
            return make(*arguments)
        except (Error, ValueError) as error:
            self.fail(str(error), offset)

    def sees(self, literal: str) -> bool:
        return self.text.startswith(literal, self.offset)

    def accept(self, literal: str) -> bool:
        if is_next := self.text.startswith(literal, self.offset):
            self.advance(self.offset + len(literal))
        return is_next

    def expect(self, literal: str) -> None:
        if not self.accept(literal):
            self.expected(f"'{literal}'")

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.offset):
            self.advance(found.end())
        return found

    def require(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        return self.match(pattern) or self.expected(what)

    def items(self, read: Callable[[], T], closing: str) -> list[T]:
        """Items between commas, up to and with the closing bracket."""
        found = []
        while not self.accept(closing):
            found.append(read())
            if not self.accept(",") and not self.sees(closing):
                self.expected(f"',' or '{closing}'")
        return found

    def balanced(self) -> str:
        """All up to a comma, bracket or line end that is outside any bracket."""
        start, depth = self.offset, 0
        for token in re.compile(r'"(?:\\"|[^"])*"|[][(){}<>,\n]|\Z').finditer(self.text, start):
            depth += (token[0] in ("(", "[", "{", "<")) - (token[0] in (")", "]", "}", ">"))
            if depth < 0 or (depth == 0 and token[0] in (",", "\n", "")):
                self.advance(token.start())
                return self.text[start : token.start()].rstrip()
        return self.fail("this bracket is not closed", start)
