"""Read and write the types of PIR text."""

import re
from functools import lru_cache

from paddle_mlir.core.dtypes import SPELLING_OF, SPELLINGS
from paddle_mlir.core.errors import Error, UnsupportedError
from paddle_mlir.core.places import Place
from paddle_mlir.formats.text.scanner import Scanner
from paddle_mlir.ir.paddle.types import (
    AllocatedType,
    DenseTensorArrayType,
    DenseTensorType,
    ElementType,
    NullType,
    OpaqueType,
    SelectedRowsType,
    ShapedType,
    SparseCooTensorType,
    SparseCsrTensorType,
    StackType,
    Type,
    VectorType,
)

_ELEMENTS = {spelling.text: spelling.name for spelling in SPELLINGS}

_NAMES: dict[type[ShapedType], str] = {
    DenseTensorType: "tensor",
    SelectedRowsType: "pd_op.selectedrows",
    DenseTensorArrayType: "pd_op.tensor_array",
    SparseCooTensorType: "pd_op.sparsecootensor",
    SparseCsrTensorType: "pd_op.sparsecsrtensor",
}
_KINDS = {name: kind for kind, name in _NAMES.items()} | {
    f"{dialect}.tensor": DenseTensorType for dialect in ("builtin", "pd_op")
}

# These follow a place. Selected rows print as a dense tensor, and so read back as one.
_ALLOCATED_KINDS: dict[str, type[ShapedType]] = {
    "tensor": DenseTensorType,
    "tensor_array": DenseTensorArrayType,
    "sparse_coo_tensor_type": SparseCooTensorType,
    "sparse_csr_tensor_type": SparseCsrTensorType,
}
_ALLOCATED_NAMES = {kind: name for name, kind in _ALLOCATED_KINDS.items()}

# Paddle prints every CSR type as this, which says nothing about it.
_BARE = "pd_op."
_ANY_CSR = SparseCsrTensorType("undefined", ())

_FIXED: dict[str, Type] = {
    "<<NULL TYPE>>": NullType(),
    _BARE: _ANY_CSR,
    **{f"cf.{part}": StackType(part) for part in StackType.PARTS},
    **{text: ElementType(name) for text, name in _ELEMENTS.items()},
}

_FOREIGN = re.compile(r"(?!(?:builtin|pd_op|cf)\.)[a-z]\w*\.\w+(?:<(?:[^<>\n]|<[^<>\n]*>)*>)?")
_TYPE = re.compile(r"<<NULL TYPE>>|[\w.]+(?:<[^<>\n]*>)?")
_SHAPED = re.compile(r"([\w.]+)<((?:-?\d{1,19}x)*)(\w+)>", re.ASCII)
_ALLOCATED = re.compile(rf"(\w+?)_({'|'.join(_ALLOCATED_KINDS)})")


def read_type(scanner: Scanner) -> Type:
    start = scanner.offset
    if scanner.accept("vec["):
        return VectorType(scanner.items(lambda: read_type(scanner), "]"))
    if foreign := scanner.match(_FOREIGN):
        return OpaqueType("pir", foreign[0])
    return scanner.build(start, _named_type, scanner.require(_TYPE, "a type")[0])


@lru_cache(maxsize=1 << 12)
def _named_type(text: str) -> Type:
    if text in _FIXED:
        return _FIXED[text]
    if shaped := _SHAPED.fullmatch(text):
        name, sizes, element = shaped.groups()
        if element not in _ELEMENTS:
            raise Error(f"unknown element type {element!r}")
        arguments = _ELEMENTS[element], [int(size) for size in sizes.split("x")[:-1]]
        if name in _KINDS:
            return _KINDS[name](*arguments)
        if allocated := _ALLOCATED.fullmatch(name):
            return _ALLOCATED_KINDS[allocated[2]](*arguments).placed(Place(allocated[1]))
    raise Error(f"unknown type {text!r:.80}")


@lru_cache(maxsize=1 << 12)
def write_type(type: Type, builtin_spelling: bool = False) -> str:
    match type:
        case ElementType(dtype):
            return SPELLING_OF[str(dtype)].text
        case NullType():
            return "<<NULL TYPE>>"
        case StackType(part):
            return f"cf.{part}"
        case VectorType(members):
            return f"vec[{','.join(write_type(each, builtin_spelling) for each in members)}]"
        case OpaqueType("pir", text):
            return text
        case _ if type == _ANY_CSR:
            return _BARE
        case DenseTensorType() if builtin_spelling:
            return f"builtin.{write_type(type)}"
        case ShapedType():
            has_dims = not isinstance(type, DenseTensorArrayType)
            return f"{_NAMES[type.__class__]}<{_shape(type, has_dims)}>"
        case AllocatedType(place, plain):
            name = _ALLOCATED_NAMES.get(plain.__class__, "tensor")
            return f"{place.kind}_{name}<{_shape(plain, has_dims=name == 'tensor')}>"
    raise UnsupportedError(f"PIR text cannot hold the type {type.mlir}")


def _shape(type: ShapedType, has_dims: bool) -> str:
    sizes = "".join(f"{size}x" for size in type.dims) if has_dims else ""
    return sizes + SPELLING_OF[str(type.dtype)].text
