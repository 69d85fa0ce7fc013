"""Write the IRDL of all dialects, from the definitions, the signature tables and the primitives.

`python -m paddle_mlir.ir.irdl > dialects/paddle.irdl.mlir` renews the checked-in file.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

from paddle_mlir import prims
from paddle_mlir.ir.definitions import (
    ANY,
    ATTRIBUTE_KINDS,
    BOOL,
    BOOL_VALUES,
    DEFINITIONS,
    GROUPS,
    INTEGER,
    MIXED,
    OPTIONAL,
    STRING,
    TABLE_HEADING,
    TENSOR,
    TENSOR_ARRAY,
    TUPLE,
    Constraint,
    Declaration,
    Slots,
)
from paddle_mlir.ir.lowered.prim_ops import PRIMITIVES, attribute_fields
from paddle_mlir.ir.paddle.ops import mlir_name
from paddle_mlir.ir.paddle.slot_kinds import Kind, slot_kinds
from paddle_mlir.ops import all_signatures
from paddle_mlir.prims.elementwise import FUNCTIONS
from paddle_mlir.prims.integer_products import INTEGER_PRODUCTS

# A slot that takes several kinds stays open, as `irdl.any_of` cannot hold an `irdl.base`.
_VALUE_KINDS = {Kind.DENSE: TENSOR, Kind.VECTOR: TUPLE, Kind.ARRAY: TENSOR_ARRAY}
_FIELD_KINDS: dict[object, Constraint] = {bool: BOOL, int: INTEGER, str: STRING}


def _any(names: Iterable[str]) -> Slots:
    return dict.fromkeys(names, ANY)


def _values(names: Iterable[str], kinds: Iterable[Kind]) -> Slots:
    return {name: _VALUE_KINDS.get(kind, ANY) for name, kind in zip(names, kinds, strict=True)}


def _paddle_ops() -> Iterator[Declaration]:
    for name, signature in sorted(all_signatures().items()):
        # IRDL names are lower case, and an operand and a result cannot share one.
        operands = [slot.name.lower() for slot in signature.operands]
        results = [slot.name.lower() for slot in signature.results]
        results = [f"{each}_out" if each in operands else each for each in results]
        operand_kinds, result_kinds = slot_kinds(name)
        yield Declaration(
            "operation",
            mlir_name(name),
            operands=_values(operands, operand_kinds),
            results=_values(results, result_kinds),
            attributes={
                key: ATTRIBUTE_KINDS.get(kind, ANY) for key, kind in signature.attributes.items()
            },
        )


def primitive_definitions() -> Iterator[Declaration]:
    out = {"out": TENSOR}
    for name, function in FUNCTIONS.items():
        operands = _any("xyz"[: function.arity])
        yield Declaration("operation", f"prim.{name}", "Elementwise.", {}, operands, out)
    binary = (
        prims.Check,
        prims.Contract,
        prims.Conv,
        prims.Gather,
        prims.Winograd,
        *INTEGER_PRODUCTS,
    )
    arities = {prims.Constant: 0, prims.Iota: 0, prims.Scatter: 3} | dict.fromkeys(binary, 2)
    for name, primitive in PRIMITIVES.items():
        fixed = _any("xyz"[: arities.get(primitive, 1)])
        if primitive is prims.Winograd:
            fixed = {**fixed, "z": OPTIONAL}
        operands = MIXED if primitive is prims.Concatenate else fixed
        attributes = {x.name: _FIELD_KINDS.get(x.type, ANY) for x in attribute_fields(primitive)}
        summary = (primitive.__doc__ or "").partition("\n")[0]
        yield Declaration("operation", f"prim.{name}", summary, {}, operands, out, attributes)


def _count(constraint: Constraint) -> str:
    if constraint.is_variadic:
        return "variadic "
    return "optional " if constraint is OPTIONAL else ""


def _irdl(definition: Declaration) -> str:
    # IRDL binds each constraint value to one type, so every slot gets a value of its own.
    values: list[str] = []

    def value(constraint: str) -> str:
        values.append(f"%{len(values)} = {constraint}")
        return f"%{len(values) - 1}"

    clauses = []
    for section in ("parameters", "operands", "results"):
        if (slots := getattr(definition, section)) == MIXED:
            items = [f"{section}{group}: variadic {value(ANY.irdl)}" for group in range(GROUPS)]
        else:
            items = [f"{name}: {_count(each)}{value(each.irdl)}" for name, each in slots.items()]
        clauses += [f"irdl.{section}({', '.join(items)})"] if items else []
    if items := [f'"{name}" = {value(each.irdl)}' for name, each in definition.attributes.items()]:
        clauses.append(f"irdl.attributes {{{', '.join(items)}}}")
    if definition.has_region:
        clauses.append(f"irdl.regions(body: {value('irdl.region with size 1')})")
    shared = BOOL_VALUES if BOOL in definition.attributes.values() else ""
    lines = "".join(f"    {line}\n" for line in [shared + " ".join(values), *clauses] if line)
    return f"  irdl.{definition.kind} @{definition.name.partition('.')[2]} {{\n{lines}  }}\n"


def irdl_text() -> str:
    dialects = defaultdict(list)
    for definition in DEFINITIONS:
        dialects[definition.name.partition(".")[0]].append(_irdl(definition))
    for name in ("pd_op", "onednn_op", "prim"):
        dialects[name].append(f"  {TABLE_HEADING}\n")
    for definition in (*_paddle_ops(), *primitive_definitions()):
        dialects[definition.name.partition(".")[0]].append(_irdl(definition))
    bodies = (f"irdl.dialect @{name} {{\n{''.join(body)}}}\n" for name, body in dialects.items())
    return f"// Generated by `python -m {__spec__.name}`. Do not edit.\n" + "".join(bodies)


if __name__ == "__main__":
    sys.stdout.write(irdl_text())
