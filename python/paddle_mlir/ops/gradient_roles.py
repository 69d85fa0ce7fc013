"""Which op differentiates a gradient op, and what each of its operands and results stands for."""

import re
from dataclasses import dataclass
from functools import cache

from paddle_mlir.ops.signatures import Signature, signatures

_HIGHER = re.compile(r"(pd_op\.\w+?)_(double_grad|grad_grad|triple_grad)")

# The names that follow no pattern.
_RENAMED = {"out_mean": "mean_out", "out_variance": "variance_out"}

# Most third derivatives take all operands of the second, and give a gradient for each. These take
# the first of the two lists, and give the gradients of the other.
_PARTIAL = {
    "pd_op.abs_triple_grad": (("x",), ("grad_x_grad",)),
    "pd_op.add_triple_grad": (("grad_x_grad", "grad_y_grad"), ("grad_x_grad", "grad_y_grad")),
}


@dataclass(frozen=True)
class Roles:
    """The slots of a second or third derivative, by the names of the op that it differentiates."""

    signature: Signature
    lower: Signature
    values: dict[str, str]
    """For each operand that is an operand or a result of the lower op, its name there."""
    seeds: dict[str, str]
    """For each other operand, the result of the lower op whose gradient it is."""
    targets: tuple[str, ...]
    """For each result, the operand of the lower op whose gradient it is."""


def next_order(name: str) -> Roles | None:
    """Those of the op that differentiates this gradient op, if Paddle has one."""
    if name.endswith("_double_grad"):
        return roles(f"{name.removesuffix('_double_grad')}_triple_grad")
    return roles(f"{name.removesuffix('_grad')}_double_grad") or roles(f"{name}_grad")


@cache
def roles(name: str) -> Roles | None:
    """None for an op that is no second or third derivative."""
    match, signature = _HIGHER.fullmatch(name), signatures().get(name)
    if match is None or signature is None:
        return None
    if match[2] == "triple_grad":
        return _by_position(signature, signatures()[f"{match[1]}_double_grad"])
    return _by_name(signature, signatures()[f"{match[1]}_grad"])


def _by_name(signature: Signature, lower: Signature) -> Roles:
    """The first derivative's `out_grad` is `grad_out` here, and `grad_x_grad` seeds `x_grad`."""

    def lower_name(name: str) -> str:
        if name.startswith("grad_"):
            return f"{name.removeprefix('grad_')}_grad"
        return _RENAMED.get(name, name)

    values, seeds = {}, {}
    for slot in signature.operands:
        if slot.name.endswith("_grad"):
            seeds[slot.name] = lower_name(slot.name.removesuffix("_grad"))
        else:
            values[slot.name] = lower_name(slot.name)
    targets = tuple(lower_name(slot.name.removesuffix("_grad")) for slot in signature.results)
    return Roles(signature, lower, values, seeds, targets)


def _by_position(signature: Signature, lower: Signature) -> Roles:
    everything = tuple(slot.name for slot in lower.operands)
    taken, targets = _PARTIAL.get(signature.name, (everything, everything))
    names = [slot.name for slot in signature.operands]
    values = dict(zip(names[: len(taken)], taken, strict=True))
    seeds = dict(zip(names[len(taken) :], (slot.name for slot in lower.results), strict=True))
    return Roles(signature, lower, values, seeds, targets)
