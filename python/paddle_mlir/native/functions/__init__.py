"""The host functions that are native code. Each has the name that lowered IR calls it by.

One takes the run, its operands, and then its options by keyword. It passes each result to `give`.
An option that is a list of integers comes as a `Pointer[int]`, to its length and then its items.
The function of the same name in `ops` says in NumPy what it computes.
"""

from typing import Any

from paddle_mlir.native.functions import (
    assertions,
    complex_views,
    fourier,
    growth,
    lists,
    proposals,
    random_keys,
    suppression,
    unique,
)
from paddle_mlir.native.language import Function

_FUNCTIONS: tuple[Any, ...] = (
    assertions.assert_true,
    complex_views.join_complex,
    complex_views.split_complex,
    fourier.fft,
    fourier.fft_of_real,
    fourier.fft_to_real,
    growth.append_rows,
    lists.copy_list,
    lists.cut_items,
    lists.filled_items,
    lists.has_items,
    lists.join_items,
    lists.list_length,
    lists.new_list,
    lists.pop,
    lists.pop_item,
    lists.push,
    lists.read_item,
    lists.slice_list,
    lists.write_item,
    proposals.distribute,
    proposals.propose,
    random_keys.random_key,
    suppression.decay_per_class,
    suppression.suppress_in_order,
    suppression.suppress_per_class,
    unique.find_unique,
)

NATIVE_FUNCTIONS: dict[str, Function] = {each.definition.__name__: each for each in _FUNCTIONS}
