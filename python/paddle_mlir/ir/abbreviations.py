"""Give aliases to the long types and attributes that fill the text of a lowered program."""

import re
from collections import Counter

# A short program reads better with everything in place, and a lit test can then match that.
MIN_KERNELS = 100

_TOKEN = re.compile(
    r"""
      !pd_kernel\.dense<"(?P<place>[\w:]+)",\ tensor<(?P<tensor>[\w?]+)[^<>]*>>
    | \#pd_kernel\.key<(?P<key>[^<>]*)>
    | (?<=SegmentSizes\ =\ )array<i32:(?P<segments>[\d,\ ]+)>
    | "(?:[^"\\]|\\.)*"
    """,
    re.VERBOSE,
)


def abbreviate(text: str) -> str:
    """The same module, after the definitions of its aliases."""
    if text.count('"pd_kernel.') < MIN_KERNELS:
        return text
    aliases: dict[str, str] = {}
    taken: Counter[str] = Counter()

    def replace(match: re.Match[str]) -> str:
        if match.lastgroup is None:
            return match[0]  # What a string holds stays as it is.
        if match[0] not in aliases:
            name = _name(match)
            aliases[match[0]] = f"{name}${taken[name]}" if taken[name] else name
            taken[name] += 1
        return aliases[match[0]]

    body = _TOKEN.sub(replace, text)
    definitions = sorted(f"{alias} = {spelling}\n" for spelling, alias in aliases.items())
    return "".join(definitions) + body


def _name(match: re.Match[str]) -> str:
    """Such as `!cpu_Nx3xf32`, `#CPU_NCHW_f32` and `#n2`."""
    if match["tensor"]:
        return "!" + _identifier(f"{match['place']} {match['tensor'].replace('?', 'N')}")
    if match["segments"]:
        return f"#n{sum(map(int, match['segments'].split(',')))}"
    return "#" + _identifier(match["key"].replace("Undefined(AnyLayout)", "any"))


def _identifier(text: str) -> str:
    name = "_".join(re.findall(r"[A-Za-z0-9]+", text))
    return name if name[:1].isalpha() else f"_{name}"
