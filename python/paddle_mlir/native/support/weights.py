"""Compute a model's weights from its parameters, as it is created.

A model has thousands of such steps, and each runs once. So they are rows of a table, which costs
nothing to compile. A row is the number of a kernel, its items and cycles, how many addresses and
sizes it takes, each address as a base and an offset, and the sizes.
"""

from paddle_mlir.native import abi
from paddle_mlir.native.language import Address, Pointer, exported
from paddle_mlir.native.support import arena, steps, system, values
from paddle_mlir.native.support.libc import free, malloc, memmove
from paddle_mlir.native.support.messages import lack_memory
from paddle_mlir.native.support.pool import MAX_PARTS
from paddle_mlir.native.support.state import Run

WEIGHTS, SCRATCH, CONSTANTS = -1, -2, -3
"""The bases that are not the numbers of parameters."""


@exported
def weight_memory(run: Run) -> Address:
    memory = run.model.weight_memory
    return memory + -int(memory) % abi.ALIGNMENT


@exported
def allocate(run: Run, weight_bytes: int, scratch_bytes: int) -> None:
    model = run.model
    if weight_bytes + scratch_bytes <= model.memory_limit:
        model.weight_bytes = weight_bytes + abi.ALIGNMENT
        model.weight_memory = system.map_pages(model.weight_bytes)
    if model.weight_memory:
        arena.grow(run, scratch_bytes)
    else:
        lack_memory(run, weight_bytes + scratch_bytes)


@exported
def compute(
    run: Run,
    row: Pointer[int],
    count: int,
    kernels: Pointer[Address],
    constants: Address,
    parameters: Pointer[Address],
) -> None:
    for _ in range(count):
        addresses, sizes = row[3], row[4]
        arguments: Pointer[Address] = malloc(8 * (1 + addresses + sizes))
        if run.has_failed or not arguments:
            free(arguments)
            lack_memory(run, 8 * (1 + addresses + sizes))
            return
        for position in range(addresses):
            base, offset = row[5 + 2 * position], row[6 + 2 * position]
            if base == WEIGHTS:
                start = weight_memory(run)
            elif base == SCRATCH:
                start = arena.grow(run, 0)
            else:
                start = constants if base == CONSTANTS else parameters[base]
            arguments[1 + position] = start + offset
        words: Address = arguments
        memmove(arguments + 1 + addresses, row + 5 + 2 * addresses, 8 * sizes)
        steps.launch(
            run, 0, kernels[row[0]], words, 1 + addresses + sizes, row[1], row[2], 0, MAX_PARTS
        )
        free(arguments)
        row += 5 + 2 * addresses + sizes


@exported
def publish(run: Run, table: Pointer[int], count: int) -> None:
    """Give the weights their slots. Each has three words of the table: a slot, offset and size."""
    model = run.model
    if model.fence != abi.NO_FENCE:
        model.fenced_weights = values.new_list(run)
    for number in range(count):
        if run.has_failed:
            return
        slot, offset, size = table[3 * number], table[3 * number + 1], table[3 * number + 2]
        model.weights[slot] = weight_memory(run) + offset
        if model.fenced_weights:
            copy = values.append(run, model.fenced_weights, values.new_memory(run, size))
            if copy:
                model.weights[slot] = memmove(copy.data, model.weights[slot], size)
