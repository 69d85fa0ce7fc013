"""The type rules of the ops in `pir`, which Paddle builds in."""

from mlir import ir

from paddle_mlir.core.errors import Error
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.paddle.declared_types import declared_type, is_compatible
from paddle_mlir.ir.paddle.types import (
    AllocatedType,
    DenseTensorType,
    ElementType,
    NullType,
    Type,
    VectorType,
)
from paddle_mlir.ir.program import producer


def _types(values: list[ir.Value]) -> list[Type]:
    return [Type.from_mlir(value.type) for value in values]


def check_built_in_structure(op: ir.Operation) -> None:
    """What every pass relies on, so that even an op that never runs must meet it."""
    operands, results = _types(variadic.operands(op)), _types(variadic.results(op))
    match op.name, operands, results:
        case "pir.split", [VectorType(members)], _ if len(members) != len(results):
            raise Error("it must have a result for each tensor of its operand")
        case "pir.combine", _, [VectorType(members)] if len(members) != len(operands):
            raise Error("its result must have a type for each operand")
        case "pir.cast", [given], [wanted] if _nesting(given) != _nesting(wanted):
            raise Error(f"it cannot make {wanted.mlir} of {given.mlir}")
        case "pir.slice", [VectorType(members)], _:
            if not 0 <= from_attribute(op.attributes["index"]) < len(members):
                raise Error("the index is out of range")
        case "pir.tuple_push", _, _ if [each.mlir for each in operands[:1]] != ["!pir.inlet"]:
            raise Error("its first operand must be an inlet")
        case "pir.select_input", _, _ if len(operands) < 2:
            raise Error("it takes a mask and at least one value")
        case "pir.condition", [tensor], _ if not hasattr(tensor, "dims"):
            raise Error("the condition must be a tensor")


def _nesting(type: Type) -> object:
    return list(map(_nesting, type.types)) if isinstance(type, VectorType) else None


def passed_types(op: ir.Operation) -> list[Type] | None:
    """For an op that only passes values on, its result types, with their places."""
    match op.name, _types(variadic.operands(op)):
        case "pir.combine", members:
            return [VectorType(members)]
        case "pir.split", [VectorType(members)]:
            return list(members)
        case "pir.slice", [VectorType(members)]:
            return [members[from_attribute(op.attributes["index"])]]
    return None


def built_in_types(op: ir.Operation) -> list[Type | None]:
    """For each result, the type that it must have, without a place; or None if any will do."""
    results = variadic.results(op)
    if (passed := passed_types(op)) is not None:
        return [each.unplaced() for each in passed]
    if op.name == "pir.select_output":
        return [declared_type(op.operands[1])] * len(results)
    if op.name == "pir.tuple_pop" and len(pushed := _pushed(op.operands[0])) == len(results):
        return [declared_type(each) for each in pushed]
    return [None] * len(results)


def _pushed(outlet: ir.Value) -> list[ir.Value]:
    """The values on a stack, if just one op pushes onto it."""
    stack = producer(outlet)
    if stack is None or stack.name != "pir.stack_create":
        return []
    pushes = variadic.users(stack.results[1])
    is_only = len(pushes) == 1 and pushes[0].name == "pir.tuple_push"
    return variadic.operands(pushes[0])[1:] if is_only else []


def check_built_in(op: ir.Operation) -> None:
    operands, results = variadic.operands(op), variadic.results(op)
    for position, (result, wanted) in enumerate(zip(results, built_in_types(op), strict=True)):
        declared = declared_type(result)
        if wanted is not None and not is_compatible(declared, wanted):
            raise Error(f"result {position} is {declared.mlir}, but must be {wanted.mlir}")
    for declared, passed in zip(_types(results), passed_types(op) or (), strict=False):
        if any(len(pair) == 2 for pair in _place_pairs(declared, passed)):
            raise Error(f"it cannot move {passed.mlir} to make {declared.mlir}")
    match op.name:
        case "pir.cast":
            given, wanted = declared_type(operands[0]), declared_type(results[0])
            if not is_compatible(given, wanted):
                raise Error(f"it cannot make {wanted.mlir} of {given.mlir}")
        case "pir.condition":
            _check_one_element("the condition", operands[0], ("bool",))
        case "pir.assert":
            _check_dtype("the condition", operands[0], ("bool",))
        case "pir.has_elements":
            _check_one_element("its result", results[0], ("bool",))
        case "pir.select_input" | "pir.select_output":
            _check_one_element("the mask", operands[0], ("int32", "int64", "bool"))
        case "pir.parameter" | "pir.constant" | "pir.set_parameter" | "pir.shadow_output":
            type = declared_type((operands or results)[0])
            if isinstance(type, ElementType | NullType):
                raise Error(f"its value must be a tensor, not {type.mlir}")
    if op.name == "pir.select_input":
        declared, choices = declared_type(results[0]), map(declared_type, operands[1:])
        if not any(is_compatible(declared, each) for each in choices):
            raise Error(f"its result is {declared.mlir}, but must be like a value that it selects")


def _place_pairs(a: Type, b: Type) -> list[set[str]]:
    return [
        {x.place.kind, y.place.kind} & {"cpu", "gpu"}
        for x, y in zip(a.tensors(), b.tensors(), strict=False)
        if isinstance(x, AllocatedType) and isinstance(y, AllocatedType)
    ]


def _check_dtype(role: str, value: ir.Value, dtypes: tuple[str, ...]) -> DenseTensorType:
    type = declared_type(value)
    if not isinstance(type, DenseTensorType) or type.dtype not in dtypes:
        raise Error(f"{role} must be a tensor of {' or '.join(dtypes)}, not {type.mlir}")
    return type


def _check_one_element(role: str, value: ir.Value, dtypes: tuple[str, ...]) -> None:
    type = _check_dtype(role, value, dtypes)
    if any(size not in (1, -1) for size in type.dims):
        raise Error(f"{role} must have one element, but is {type.mlir}")
