"""Write the IRDL definitions of all dialects, from the signature table and the primitives.

`python -m paddle_mlir.ir.irdl > dialects/paddle.irdl.mlir` renews the checked-in file.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence

from paddle_mlir.ir.paddle_ops import mlir_name
from paddle_mlir.ir.prim_ops import PRIMITIVES, attribute_fields
from paddle_mlir.ir.variadic import GROUPS
from paddle_mlir.ops import signatures
from paddle_mlir.prims import Concatenate, Constant, Contract, Conv, Gather, Iota
from paddle_mlir.prims.elementwise import FUNCTIONS

ANY = "irdl.any"
STRING = 'irdl.base "#builtin.string"'
INTEGER = 'irdl.base "#builtin.integer"'
ARRAY = 'irdl.base "#builtin.array"'
SYMBOL = 'irdl.base "#builtin.symbol_ref"'
TENSOR = 'irdl.base "!builtin.tensor"'
TUPLE = 'irdl.base "!builtin.tuple"'

Slots = Mapping[str, str]
"""Constraints by name. A name that ends in `...` is variadic."""

MIXED_OPERANDS = {f"operands{group}...": ANY for group in range(GROUPS)}
MIXED_RESULTS = {f"results{group}...": ANY for group in range(GROUPS)}


def _define(kind: str, name: str, **sections: Slots) -> str:
    # IRDL binds each constraint value to one type, so every slot gets a value of its own.
    constraints: list[str] = []
    clauses = []
    for section, slots in sections.items():
        items = []
        for slot, constraint in slots.items():
            value = f"%{len(constraints)}"
            constraints.append(f"{value} = {constraint}")
            if section == "attributes":
                items.append(f'"{slot}" = {value}')
            else:
                items.append(f"{slot.rstrip('.')}: {'variadic ' * slot.endswith('...')}{value}")
        if items:
            opening, closing = (" {", "}") if section == "attributes" else ("(", ")")
            clauses.append(f"irdl.{section}{opening}{', '.join(items)}{closing}")
    lines = [" ".join(constraints), *clauses]
    return f"  irdl.{kind} @{name} {{\n" + "".join(f"    {line}\n" for line in lines) + "  }\n"


def _any(names: Sequence[str]) -> Slots:
    return dict.fromkeys(names, ANY)


def _pir() -> Iterator[str]:
    yield _define(
        "attribute", "meta", parameters={"layout": STRING, "lod": ARRAY, "offset": INTEGER}
    )
    yield _define("operation", "null", results={"out": "irdl.is none"})
    yield _define(
        "operation", "parameter", results={"out": ANY}, attributes={"parameter_name": STRING}
    )
    yield _define("operation", "combine", operands=MIXED_OPERANDS, results={"out": TUPLE})
    yield _define("operation", "split", operands={"x": TUPLE}, results=MIXED_RESULTS)
    yield _define(
        "operation",
        "slice",
        operands={"x": TUPLE},
        results={"out": ANY},
        attributes={"index": INTEGER},
    )


def _pd_op() -> Iterator[str]:
    yield _define("attribute", "dtype", parameters={"name": STRING})
    yield _define("attribute", "place", parameters={"name": STRING})
    yield _define("attribute", "int_array", parameters={"values": ARRAY})
    for name, signature in sorted(signatures().items()):
        # IRDL names are lower case, and an operand and a result cannot share one.
        operands = [slot.name.lower() for slot in signature.operands]
        results = [slot.name.lower() for slot in signature.results]
        results = [f"{result}_out" if result in operands else result for result in results]
        yield _define(
            "operation",
            mlir_name(name).removeprefix("pd_op."),
            operands=_any(operands),
            results=_any(results),
            attributes=_any(list(signature.attributes)),
        )


def _pd_kernel() -> Iterator[str]:
    yield _define("type", "dense", parameters={"place": STRING, "tensor": ANY})
    yield _define(
        "attribute", "key", parameters={"backend": STRING, "layout": STRING, "dtype": ANY}
    )
    selection = {
        "op_name": STRING,
        "kernel_name": STRING,
        "kernel_key": "irdl.base @pd_kernel::@key",
    }
    for name in ("phi_kernel", "legacy_kernel"):
        yield _define(
            "operation", name, operands=MIXED_OPERANDS, results=MIXED_RESULTS, attributes=selection
        )
    dense = {"out": "irdl.base @pd_kernel::@dense"}
    for name in ("fused_kernel", "initializer"):
        yield _define(
            "operation", name, operands=MIXED_OPERANDS, results=dense, attributes={"body": SYMBOL}
        )
    yield _define("operation", "view", operands={"x": ANY}, results=dense)


def _prim() -> Iterator[str]:
    yield _define("operation", "require", attributes={"condition": STRING, "message": STRING})
    for name, function in FUNCTIONS.items():
        yield _define(
            "operation", name, operands=_any("xyz"[: function.arity]), results={"out": TENSOR}
        )
    arities = {Constant: 0, Iota: 0, Contract: 2, Conv: 2, Gather: 2}
    for name, primitive in PRIMITIVES.items():
        fixed = _any("xy"[: arities.get(primitive, 1)])
        yield _define(
            "operation",
            name,
            operands=MIXED_OPERANDS if primitive is Concatenate else fixed,
            results={"out": TENSOR},
            attributes=_any([field.name for field in attribute_fields(primitive)]),
        )


def irdl_text() -> str:
    dialects = {"pir": _pir(), "pd_op": _pd_op(), "pd_kernel": _pd_kernel(), "prim": _prim()}
    bodies = (f"irdl.dialect @{name} {{\n{''.join(body)}}}\n" for name, body in dialects.items())
    return f"// Generated by `python -m {__spec__.name}`. Do not edit.\n" + "".join(bodies)


if __name__ == "__main__":
    sys.stdout.write(irdl_text())
