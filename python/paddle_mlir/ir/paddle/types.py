"""Paddle's types, as Python values that need no context. Equal values give the same MLIR type."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

from mlir import ir
from numpy.typing import DTypeLike

from paddle_mlir.core.dtypes import SPELLING_OF, SPELLINGS, dtype_name
from paddle_mlir.core.errors import Error
from paddle_mlir.core.places import Place
from paddle_mlir.ir.irdl_parameters import parameters, quote, read_once, string

DEFAULT_LAYOUT = "NCHW"
ANY_LAYOUT = "Undefined(AnyLayout)"


class Type(ABC):
    """`to_mlir` and `from_mlir` convert to and from the uniqued `mlir.ir.Type`."""

    @property
    @abstractmethod
    def mlir(self) -> str:
        """Its MLIR spelling."""

    def to_mlir(self, context: ir.Context | None = None) -> ir.Type:
        return ir.Type.parse(self.mlir, context)

    @classmethod
    def from_mlir(cls, type: ir.Type) -> Self:
        if not isinstance(value := _from_mlir(type), cls):
            raise Error(f"{type} is not a {cls.__name__}")
        return value

    def tensors(self) -> Iterator["Type"]:
        """Itself, unless it is a vector or absent."""
        yield self

    def placed(self, place: Place) -> "Type":
        """The allocated type, for each tensor in it that has no place yet."""
        kind = _ALLOCATED.get(self.__class__)
        return self if kind is None else kind(place, self)

    def unplaced(self) -> "Type":
        """The inverse of `placed`."""
        return self


def check_integers(numbers: Sequence[int]) -> tuple[int, ...]:
    # MLIR would wrap them, or abort.
    if not all(hasattr(each, "__index__") and -(1 << 63) <= each < 1 << 63 for each in numbers):
        raise Error(f"{list(numbers)!r:.60} must be integers of at most 64 bits")
    return tuple(map(int, numbers))


def _sizes(dims: Sequence[int | None]) -> tuple[int, ...]:
    return tuple(max(n, -1) for n in check_integers([-1 if n is None else n for n in dims]))


def _array(dims: Sequence[int]) -> str:
    return f"array<i64: {', '.join(map(str, dims))}>" if dims else "array<i64>"


@dataclass(frozen=True)
class ElementType(Type):
    """The type of one element, by Paddle's name for it."""

    dtype: DTypeLike | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", dtype_name(self.dtype))

    @property
    def mlir(self) -> str:
        return SPELLING_OF[str(self.dtype)].mlir


@dataclass(frozen=True)
class ShapedType(Type):
    """`dtype` becomes a name such as "float32", and `dims` a tuple with -1 for an unknown size."""

    dtype: DTypeLike | None
    dims: Sequence[int]

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", dtype_name(self.dtype))
        object.__setattr__(self, "dims", _sizes(self.dims))

    @property
    def element(self) -> str:
        return SPELLING_OF[str(self.dtype)].mlir


@dataclass(frozen=True)
class _DenseLike(ShapedType):
    layout: str = DEFAULT_LAYOUT
    lod: Sequence[Sequence[int]] = ()
    offset: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "lod", tuple(map(check_integers, self.lod)))
        check_integers([self.offset])

    @property
    def tensor(self) -> str:
        shape = "".join("?x" if size < 0 else f"{size}x" for size in self.dims)
        if (self.layout, self.lod, self.offset) == (DEFAULT_LAYOUT, (), 0):
            return f"tensor<{shape}{self.element}>"
        meta = f"#pir.meta<{quote(self.layout)}, {list(map(list, self.lod))}, {self.offset}>"
        return f"tensor<{shape}{self.element}, {meta}>"


class DenseTensorType(_DenseLike):
    """A dense tensor. It is upstream's `tensor`, with an encoding only where Paddle says more."""

    @property
    def mlir(self) -> str:
        return self.tensor


class SelectedRowsType(_DenseLike):
    """Some rows of a dense tensor, as in the gradient of an embedding table."""

    @property
    def mlir(self) -> str:
        return f"!pd_op.selected_rows<{self.tensor}>"


@dataclass(frozen=True)
class DenseTensorArrayType(ShapedType):
    """A list of dense tensors that can grow."""

    dims: Sequence[int] = ()
    layout: str = DEFAULT_LAYOUT

    @property
    def mlir(self) -> str:
        return f"!pd_op.tensor_array<{DenseTensorType(self.dtype, self.dims, self.layout).mlir}>"


# What Paddle itself puts for the parts of a sparse tensor.
_PART = DenseTensorType("float32", (), ANY_LAYOUT)


@dataclass(frozen=True)
class SparseCooTensorType(ShapedType):
    """A sparse tensor that lists the coordinates of its non-zeros."""

    non_zero_dims: Sequence[int] = ()
    layout: str = DEFAULT_LAYOUT
    non_zero_indices: DenseTensorType = _PART
    non_zero_elements: DenseTensorType = _PART
    coalesced: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "non_zero_dims", _sizes(self.non_zero_dims))

    @property
    def mlir(self) -> str:
        return (
            f"!pd_op.sparse_coo<{self.element}, {_array(self.dims)}, {_array(self.non_zero_dims)}, "
            f"{quote(self.layout)}, {self.non_zero_indices.mlir}, {self.non_zero_elements.mlir}, "
            f"{'true' if self.coalesced else 'false'}>"
        )


@dataclass(frozen=True)
class SparseCsrTensorType(ShapedType):
    """A sparse tensor in compressed rows."""

    layout: str = DEFAULT_LAYOUT
    non_zero_crows: DenseTensorType = _PART
    non_zero_cols: DenseTensorType = _PART
    non_zero_elements: DenseTensorType = _PART

    @property
    def mlir(self) -> str:
        parts = self.non_zero_crows, self.non_zero_cols, self.non_zero_elements
        return (
            f"!pd_op.sparse_csr<{self.element}, {_array(self.dims)}, {quote(self.layout)}, "
            f"{', '.join(part.mlir for part in parts)}>"
        )


@dataclass(frozen=True)
class VectorType(Type):
    """A fixed list of values. It is upstream's `tuple`."""

    types: Sequence[Type]

    def __post_init__(self) -> None:
        object.__setattr__(self, "types", tuple(self.types))

    @property
    def mlir(self) -> str:
        return f"tuple<{', '.join(each.mlir for each in self.types)}>"

    def tensors(self) -> Iterator[Type]:
        for each in self.types:
            yield from each.tensors()

    def placed(self, place: Place) -> Type:
        return VectorType([each.placed(place) for each in self.types])

    def unplaced(self) -> Type:
        return VectorType([each.unplaced() for each in self.types])


@dataclass(frozen=True)
class NullType(Type):
    """Of an absent operand or result."""

    @property
    def mlir(self) -> str:
        return "none"

    def tensors(self) -> Iterator[Type]:
        yield from ()


@dataclass(frozen=True)
class StackType(Type):
    """A `part` of the stack that keeps values for a gradient: "stack", "inlet" or "outlet"."""

    PARTS: ClassVar = ("stack", "inlet", "outlet")

    part: str = "stack"

    def __post_init__(self) -> None:
        if self.part not in self.PARTS:
            raise Error(f"a stack has no part {self.part!r}")

    @property
    def mlir(self) -> str:
        return f"!pir.{self.part}"


@dataclass(frozen=True)
class OpaqueType(Type):
    """A type of another dialect: its `text`, in the `format` "pir" or "json"."""

    format: str
    text: str

    @property
    def mlir(self) -> str:
        return f"!pir.opaque_type<{quote(self.format)}, {quote(self.text)}>"


Plain = TypeVar("Plain", bound=ShapedType)


@dataclass(frozen=True)
class AllocatedType(Type, Generic[Plain]):
    """A `type` with a `place`. It has that type's accessors too."""

    mnemonic: ClassVar[str]

    place: Place
    type: Plain

    def __post_init__(self) -> None:
        if isinstance(self.place, str):
            object.__setattr__(self, "place", Place.parse(self.place))
        if _ALLOCATED.get(type(self.type)) is not type(self):
            raise Error(f"!pd_kernel.{self.mnemonic} cannot hold {self.type.mlir}")

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "type"), name)

    @property
    def mlir(self) -> str:
        return f"!pd_kernel.{self.mnemonic}<{quote(str(self.place))}, {self.type.mlir}>"

    def unplaced(self) -> Type:
        return self.type

    def changed(self, **parameters: Any) -> Self:
        return replace(self, type=replace(self.type, **parameters))


class AllocatedDenseTensorType(AllocatedType[DenseTensorType]):
    mnemonic = "dense"


class AllocatedSelectedRowsType(AllocatedType[SelectedRowsType]):
    mnemonic = "selected_rows"


class AllocatedDenseTensorArrayType(AllocatedType[DenseTensorArrayType]):
    mnemonic = "tensor_array"


class AllocatedSparseCooTensorType(AllocatedType[SparseCooTensorType]):
    mnemonic = "sparse_coo"


class AllocatedSparseCsrTensorType(AllocatedType[SparseCsrTensorType]):
    mnemonic = "sparse_csr"


_ALLOCATED: dict[type[Type], type[AllocatedType[Any]]] = {
    DenseTensorType: AllocatedDenseTensorType,
    SelectedRowsType: AllocatedSelectedRowsType,
    DenseTensorArrayType: AllocatedDenseTensorArrayType,
    SparseCooTensorType: AllocatedSparseCooTensorType,
    SparseCsrTensorType: AllocatedSparseCsrTensorType,
}

_WITHOUT_PARAMETERS = {
    each.mlir: each
    for each in (
        NullType(),
        *map(StackType, StackType.PARTS),
        *(ElementType(spelling.name) for spelling in SPELLINGS),
    )
}


@read_once
def _from_mlir(type: ir.Type) -> Type:
    text = str(type)
    if text in _WITHOUT_PARAMETERS:
        return _WITHOUT_PARAMETERS[text]
    if isinstance(type, ir.TupleType):
        return VectorType([_from_mlir(type.get_type(each)) for each in range(type.num_types)])
    if isinstance(type, ir.RankedTensorType):
        return _dense(type)
    name = text.partition("<")[0]
    is_ours = name.startswith(("!pir.", "!pd_op.", "!pd_kernel."))
    parts: list[Any] = [name, *map(_parameter, parameters(type) if is_ours else ())]
    match parts:
        case "!pd_op.selected_rows", DenseTensorType() as rows:
            return SelectedRowsType(rows.dtype, rows.dims, rows.layout, rows.lod, rows.offset)
        case "!pd_op.tensor_array", DenseTensorType() as item:
            return DenseTensorArrayType(item.dtype, item.dims, item.layout)
        case "!pd_op.sparse_coo", ElementType(dtype), tuple(dims), tuple(non_zero_dims), *rest:
            return SparseCooTensorType(dtype, dims, non_zero_dims, *rest)
        case "!pd_op.sparse_csr", ElementType(dtype), tuple(dims), *rest:
            return SparseCsrTensorType(dtype, dims, *rest)
        case "!pir.opaque_type", format, text:
            return OpaqueType(format, text)
        case _, str(place), ShapedType() as plain:
            if (placed := plain.placed(Place.parse(place))).mlir.startswith(f"{name}<"):
                return placed
    raise Error(f"Paddle has no type {type}")


def _dense(type: ir.RankedTensorType) -> DenseTensorType:
    if not isinstance(element := _WITHOUT_PARAMETERS.get(str(type.element_type)), ElementType):
        raise Error(f"Paddle has no element type {type.element_type}")
    if not str(type.encoding).startswith("#pir.meta<"):
        return DenseTensorType(element.dtype, type.shape)
    layout, lod, offset = map(_parameter, parameters(type.encoding))
    if not all(isinstance(level, tuple) for level in lod):
        raise Error(f"the LoD of {type} must be a list of lists")
    return DenseTensorType(element.dtype, type.shape, layout, lod, offset)


def _parameter(attribute: ir.Attribute) -> Any:
    if isinstance(attribute, ir.TypeAttr):
        return _from_mlir(attribute.value.maybe_downcast())
    if isinstance(attribute, ir.StringAttr):
        return string(attribute)
    if isinstance(attribute, ir.ArrayAttr):
        return tuple(map(_parameter, attribute))
    if isinstance(attribute, ir.DenseI64ArrayAttr):
        return tuple(attribute)
    return getattr(attribute, "value", attribute)
