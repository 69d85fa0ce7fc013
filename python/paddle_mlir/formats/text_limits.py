"""Refuse text that is nested too deeply, or whose aliases grow without bounds."""

import re
from dataclasses import dataclass

import numpy as np

from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.limits import MAX_BRACKET_DEPTH, MAX_PROGRAM_BYTES, check_depth

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?+'
_SPACE = r"(?:[\s\0]|//[^\n\r]*+)*+"
_MLIR_TOKEN = re.compile(
    rf"""
      (?P<body>"(?:builtin\.module|func\.func)"(?={_SPACE}\()|\b(?:module|func\.func)\b)
    | {_STRING} | //[^\n\r]* | ->
    | (?P<open>[(\[{{<]) | (?P<close>[)\]}}>])
    | (?P<alias>[\#!][\w$.-]++) (?P<defines>{_SPACE}=)?
    """,
    re.VERBOSE,
)
_OPENERS = {")": "(", "]": "[", "}": "{", ">": "<"}

_MAX_ALIAS_GROWTH = 1 << 20


def check_brackets(text: str) -> None:
    """For JSON, and for a line of PIR text."""
    if sum(map(text.count, "([{")) > MAX_BRACKET_DEPTH:
        marks = np.frombuffer(re.sub(_STRING, "", text).encode(), np.uint8)
        steps = np.zeros(256, np.int8)
        steps[list(b"([{")], steps[list(b")]}")] = 1, -1
        check_depth(steps[marks].cumsum(dtype=np.int32).max(initial=0), MAX_BRACKET_DEPTH)


@dataclass
class _Alias:
    start: int
    depth: int = 0
    growth: int = 0
    """How many characters the aliases in it stand for."""
    length: int = 0


def check_mlir(text: str, source: str) -> None:
    """An alias counts as the text that it stands for."""
    aliases: dict[str, _Alias] = {}
    brackets: list[str] = []
    defining, growth = None, 0
    for token in _MLIR_TOKEN.finditer(text):
        kind, used = token.lastgroup, aliases.get(token["alias"])
        if kind in ("body", "defines") and not brackets:
            if defining:
                defining.length = token.start() - defining.start + defining.growth
            defining = used = None
            if kind == "defines":
                defining = aliases[token["alias"]] = _Alias(token.end())
        if kind == "open":
            brackets.append(token[0])
        elif kind == "close":
            _close(brackets, token[0])
        depth, added = len(brackets) + (used.depth if used else 0), used.length if used else 0
        growth += added
        if defining:
            defining.depth, defining.growth = max(defining.depth, depth), defining.growth + added
        is_long = growth > MAX_PROGRAM_BYTES or (defining and defining.growth > _MAX_ALIAS_GROWTH)
        if is_long or depth > MAX_BRACKET_DEPTH:
            line = text.count("\n", 0, token.start()) + 1
            with located(f"{source}:{line}"):
                check_depth(depth, MAX_BRACKET_DEPTH)
                raise Error("its aliases stand for too much text")


def _close(brackets: list[str], closer: str) -> None:
    """`<` and `>` also compare, so they need not match."""
    while closer != ">" and brackets[-1:] == ["<"]:
        brackets.pop()
    if brackets[-1:] == [_OPENERS[closer]]:
        brackets.pop()
