"""Ranks are fixed when compiling. Where one depends on whether a size is 1, the compiler guesses.

A guard checks the guess, and its message ends in the right answer. So a model whose run has failed
knows which other version of its code to compile.
"""

import re

ANSWERS = "pir.sizes_are_one"
"""The attribute of a module that says, by a size's text, whether to take it to be 1."""


def message_for(cause: str, size: str, is_one: bool) -> str:
    answer = "1" if is_one else "not 1"
    return f"{cause}; that needs a version of the code in which {size} is {answer}"


def answer_in(message: str) -> tuple[str, bool] | None:
    """If an error is about a wrong guess: the size, and whether it is 1."""
    found = re.search(r"; that needs a version of the code in which ([^;]+) is (not )?1$", message)
    return (found[1], not found[2]) if found else None
