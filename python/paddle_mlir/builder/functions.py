"""A Python function for each row of the signature table."""

import inspect
import keyword
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from mlir import ir
from numpy.typing import DTypeLike

from paddle_mlir.builder.arguments import attribute_value, checked, operand_value
from paddle_mlir.core.errors import Error, located
from paddle_mlir.core.places import Place
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import plain
from paddle_mlir.ir.paddle.ops import create_paddle_op
from paddle_mlir.ir.paddle.result_types import Inference
from paddle_mlir.ir.paddle.stale_types import is_stale_edge, repair_types
from paddle_mlir.ir.paddle.types import SelectedRowsType, Type, VectorType
from paddle_mlir.ir.program import Program, entry_block, walk
from paddle_mlir.ops.registry import facts
from paddle_mlir.ops.signatures import Signature, Slot, signatures

_ANNOTATIONS = {
    "bool": "bool",
    "str": "str",
    "dtype": "DTypeLike | None",
    "place": "Place | str | None",
    "i32": "int",
    "i64": "int",
    "f32": "float",
    "f64": "float",
    "scalar": "complex",
    "intarray": "Sequence[int]",
}

# What the annotations are written in.
NAMESPACE = {
    "Value": ir.Value,
    "Sequence": Sequence,
    "DTypeLike": DTypeLike,
    "Place": Place,
    "Type": Type,
}


@contextmanager
def build(program: Program | None = None) -> Iterator[Program]:
    """Inside this, the functions of `pd_op` add to the end of a new program, or of this one."""
    program = program or Program.empty()
    main = program.main()
    with program.context, main.location, ir.InsertionPoint.at_block_terminator(entry_block(main)):
        yield program
    # A loop's body is built for the types that enter it, and what it gives back may have grown.
    if any(map(is_stale_edge, walk(entry_block(main)))):
        repair_types(main)


@contextmanager
def building(name: str) -> Iterator[None]:
    with located(name):
        try:
            _ = ir.InsertionPoint.current
        except ValueError:
            raise Error("build ops inside `with paddle_mlir.build()`, or in a pattern") from None
        yield


def create_op(
    name: str,
    operands: Sequence[ir.Value] = (),
    result_types: Sequence[Type | ir.Type] = (),
    attributes: Mapping[str, Any] | None = None,
) -> list[ir.Value]:
    """Create any op by Paddle's name for it, such as "custom_op.shift". Nothing is inferred."""
    with building(name):
        types = [each.to_mlir() if isinstance(each, Type) else each for each in result_types]
        if "" in (attributes or {}) or any(each.context != ir.Context.current for each in types):
            raise Error("an attribute has no name, or a type belongs to another program")
        return create_paddle_op(name, list(map(checked, operands)), types, attributes or {})


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def _operand_annotation(slot: Slot) -> str:
    if slot.is_mutable_attribute:
        plain = "Sequence[int | Value] | int | Value" if slot.is_list else "float | Value"
    else:
        plain = "Sequence[Value] | Value" if slot.is_list else "Value"
    return f"{plain} | None" if slot.is_optional else plain


def _attribute_annotation(kind: str) -> str:
    return f"Sequence[{_ANNOTATIONS[kind[:-2]]}]" if kind.endswith("[]") else _ANNOTATIONS[kind]


def _return_annotation(signature: Signature) -> str:
    shown = [slot for slot in signature.results if not slot.is_intermediate]
    names = ["list[Value]" if slot.is_list else "Value" for slot in shown]
    return f"tuple[{', '.join(names)}]" if len(names) > 1 else "".join(names) or "None"


def python_signature(signature: Signature) -> inspect.Signature:
    """Operands, then attributes. From the first that must be given after a default, by keyword."""
    annotations = {slot.name: _operand_annotation(slot) for slot in signature.operands}
    annotations |= {name: _attribute_annotation(k) for name, k in signature.attributes.items()}
    defaults = {slot.name: None for slot in signature.operands if slot.is_optional}
    defaults |= {"place": None} | signature.defaults
    defaults |= facts(signature.name).defaults
    kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters: list[inspect.Parameter] = []
    for name, annotation in annotations.items():
        default = defaults.get(name, inspect.Parameter.empty)
        if name not in defaults and parameters and parameters[-1].default is not default:
            kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(
            inspect.Parameter(python_name(name), kind, default=default, annotation=annotation)
        )
    given = inspect.Parameter(
        "result_types",
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation="Sequence[Type] | None",
    )
    return inspect.Signature([*parameters, given], return_annotation=_return_annotation(signature))


def op_function(signature: Signature) -> Callable[..., Any]:
    declared = python_signature(signature)

    def function(*positional: Any, **named: Any) -> Any:
        with building(signature.name):
            try:
                arguments = declared.bind(*positional, **named)
            except TypeError as error:
                raise Error(str(error)) from None
            arguments.apply_defaults()
            return _create(signature, arguments.arguments)

    function.__name__ = function.__qualname__ = signature.name.partition(".")[2]
    function.__doc__ = f"Create a `{signature.name}` at the current insertion point."
    function.__signature__ = declared  # type: ignore[attr-defined]
    function.__annotations__ = {
        name: eval(text, NAMESPACE)
        for name, text in [
            *((each.name, each.annotation) for each in declared.parameters.values()),
            ("return", declared.return_annotation),
        ]
    }
    return function


def _is_selected_rows(value: ir.Value) -> bool:
    return isinstance(Type.from_mlir(value.type), SelectedRowsType)


def _create(signature: Signature, arguments: Mapping[str, Any]) -> Any:
    attributes, operands = {}, []
    for name, kind in signature.attributes.items():
        with located(f"attribute '{name}'"):
            attributes[name] = attribute_value(arguments[python_name(name)], kind)
        signature.check_attribute(name, plain(attributes[name]))
    for slot in signature.operands:
        with located(f"operand '{slot.name}'"):
            operands.append(operand_value(arguments[python_name(slot.name)], slot))
    if (other := facts(signature.name).for_selected_rows) and any(map(_is_selected_rows, operands)):
        suffix = "_" if signature.name.endswith("_") else ""
        signature = signatures()[f"pd_op.{other}{suffix}"]
    types = arguments["result_types"]
    if types is None:
        values = {name: plain(each) for name, each in attributes.items()}
        types = Inference().result_types(signature, operands, values)
    elif len(types) != len(signature.results) or not all(isinstance(x, Type) for x in types):
        raise Error(f"result_types must be a list of {len(signature.results)} types from `pir`")
    results = create_paddle_op(signature.name, operands, [x.to_mlir() for x in types], attributes)
    shown = [
        variadic.split(value) if isinstance(type, VectorType) else value
        for slot, value, type in zip(signature.results, results, types, strict=True)
        if not slot.is_intermediate
    ]
    return tuple(shown) if len(shown) > 1 else next(iter(shown), None)
