"""Time reading, lowering and printing on programs of several lengths, and print a table.

Each program is a chain of residual blocks with weights, layer names, vectors and an `if`.
"""

import argparse
import time
from collections.abc import Callable, Iterator

from mlir import ir

import paddle_mlir
from paddle_mlir import Program, pd_op

BLOCK = 20
"""How many ops Paddle sees in one block."""


def block(x: ir.Value, number: int) -> ir.Value:
    weight = pd_op.get_parameter(f"w_{number}", "float32", [8, 8])
    y = pd_op.relu(pd_op.scale(pd_op.matmul(x, weight), 0.5, bias=number))
    left, right = pd_op.split_with_num(y, axis=1, num=2)
    y = pd_op.concat([right, left], axis=1)
    test = pd_op.equal(total := pd_op.sum(y), total)
    (y,) = pd_op.if_(test, lambda: [pd_op.tanh(y)], lambda: [y])
    return pd_op.softmax(pd_op.add(x, y))


def chain(ops: int) -> Program:
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [-1, 8])
        for number in range(ops // BLOCK):
            with ir.Location.name(f"/net/block_{number}/"):
                x = block(x, number)
        pd_op.fetch(x)
    return program


def timed(step: Callable[..., object], *arguments: object) -> tuple[float, object]:
    start = time.process_time()
    result = step(*arguments)
    return time.process_time() - start, result


def steps(ops: int) -> Iterator[tuple[str, float]]:
    seconds, program = timed(chain, ops)
    yield "Build", seconds
    for name, format in (("JSON", "json"), ("PIR text", "pir"), ("MLIR", "mlir")):
        seconds, text = timed(paddle_mlir.dumps, program, format)
        yield f"Print {name}", seconds
        yield f"Read {name}", timed(paddle_mlir.loads, text)[0]
    for name in ("pd-op-to-kernel", "pd-inplace"):
        yield f"`{name}`", timed(paddle_mlir.run_pipeline, program, name)[0]
    yield "Print kernels as PIR text", timed(paddle_mlir.dumps, program, "pir")[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", type=int, default=[10_000, 100_000])
    sizes = parser.parse_args().ops
    columns = [dict(steps(size)) for size in sizes]
    print(f"| Step | {' | '.join(f'{size:,} ops' for size in sizes)} | Ratio per op |")
    print("| --- |" + " ---: |" * (len(sizes) + 1))
    for name in columns[0]:
        growth = columns[-1][name] / sizes[-1] / (columns[0][name] / sizes[0])
        cells = " | ".join(f"{column[name]:.2f} s" for column in columns)
        print(f"| {name} | {cells} | {growth:.2f} |")


if __name__ == "__main__":
    main()
