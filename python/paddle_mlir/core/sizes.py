"""The values that symbolic sizes take in one run."""

from collections.abc import Mapping

from paddle_mlir.core import dims
from paddle_mlir.core.dims import Atom, Dim, Symbol


class Sizes(dict[Dim | Atom, int]):
    """Index it by any expression. Each is computed once, as a model's sizes share most parts."""

    def __init__(self, symbols: Mapping[str, int]) -> None:
        self.symbols = symbols

    def __missing__(self, key: Dim | Atom) -> int:
        if isinstance(key, int):
            value = key
        elif isinstance(key, Symbol):
            value = self.symbols[key.name]
        elif isinstance(key, dims.Call):
            result = dims.FUNCTIONS[key.function](*(self[each] for each in key.arguments))
            assert isinstance(result, int)
            value = result
        else:
            value = 0
            for monomial, term in key.terms.items():
                for atom in monomial:
                    term *= self[atom]
                value += term
        self[key] = value
        return value

    def shape(self, shape: dims.Shape) -> tuple[int, ...]:
        return tuple(self[size] for size in shape)
