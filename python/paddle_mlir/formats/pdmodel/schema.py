"""The protobuf messages in a `.pdmodel`, as far as they are read.

A message inside another is declared as bytes and parsed when its turn comes. So a file of millions
of empty messages is refused at the first, before any memory is taken for the rest. Enums are read
as integers and names as bytes, which is the same on the wire.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from paddle_mlir.core.errors import Error

# Each field is its number, its name and its type. A type that ends in [] is repeated.
_MESSAGES = {
    "program": ["1 blocks bytes[]"],
    "block": ["3 variables bytes[]", "4 ops bytes[]"],
    "variable": ["1 name bytes", "2 type bytes", "3 persistable bool"],
    "variable_type": ["1 kind int32", "3 dense bytes", "4 array bytes"],
    "tensor_with_lod": ["1 tensor bytes"],
    "tensor": ["1 dtype int32", "2 dims int64[]"],
    "op": ["1 inputs bytes[]", "2 outputs bytes[]", "3 type bytes", "4 attributes bytes[]"],
    "slot": ["1 name bytes", "2 variables bytes[]"],
    "attribute": [
        *("1 name bytes", "2 kind int32", "3 int int32", "4 float float", "5 string bytes"),
        *("6 ints int32[]", "7 floats float[]", "8 strings bytes[]", "10 bool bool"),
        *("11 bools bool[]", "12 block int32", "13 long int64", "14 blocks int32[]"),
        *("15 longs int64[]", "16 doubles double[]", "17 variable bytes", "18 variables bytes[]"),
        *("19 double double", "20 scalar bytes", "21 scalars bytes[]"),
    ],
    "scalar": ["1 kind int32", "2 bool bool", "3 long int64", "4 double double", "5 complex bytes"],
    "complex": ["1 real double", "2 imag double"],
}

ATTRIBUTE_FIELDS = dict(
    enumerate(
        (
            *("int", "float", "string", "ints", "floats", "strings", "bool", "bools", "block"),
            *("long", "blocks", "longs", "doubles", "variable", "variables", "double"),
            *("scalar", "scalars"),
        )
    )
)
"""For each kind of attribute, the field that holds its value."""

SCALAR_FIELDS = {1: "bool", 2: "long", 3: "double", 4: "complex"}

# The kinds of variable that hold data.
DENSE_TENSOR, TENSOR_ARRAY = 7, 13


def parse(name: str, data: bytes) -> Any:
    try:
        return _classes()[name].FromString(data)
    except message.DecodeError:
        raise Error(
            "this is not a sound Paddle 2 program: it is damaged, cut off or encrypted; "
            "download or copy it again"
        ) from None


@cache
def _classes() -> dict[str, Any]:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="pdmodel.proto", syntax="proto2")
    for name, fields in _MESSAGES.items():
        described = file.message_type.add(name=name)
        for number, field_name, type in map(str.split, fields):
            described.field.add(
                name=field_name,
                number=int(number),
                type=field.Type.Value(f"TYPE_{type.removesuffix('[]').upper()}"),
                label=field.LABEL_REPEATED if type.endswith("[]") else field.LABEL_OPTIONAL,
            )
    # A pool of our own cannot clash with Paddle's, if that is in the same process.
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    found = {name: pool.FindMessageTypeByName(name) for name in _MESSAGES}
    return {name: message_factory.GetMessageClass(each) for name, each in found.items()}
