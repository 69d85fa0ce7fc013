"""Check an op's operands and results against its definition, or against what its signature says."""

import difflib
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from weakref import WeakKeyDictionary

from mlir import ir

from paddle_mlir import ops
from paddle_mlir.core.errors import Error
from paddle_mlir.ir import variadic
from paddle_mlir.ir.attributes import from_attribute
from paddle_mlir.ir.lowered import host_ops
from paddle_mlir.ir.paddle import type_rules
from paddle_mlir.ir.paddle.aliases import Aliases
from paddle_mlir.ir.paddle.built_in_checks import built_in_types, check_built_in
from paddle_mlir.ir.paddle.declared_types import SPARSE, declared_type, is_compatible
from paddle_mlir.ir.paddle.interpreter import is_placeholder
from paddle_mlir.ir.paddle.kernel_checks import check_key_and_places
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.result_types import Inference, may_be_sizes
from paddle_mlir.ir.paddle.slot_kinds import Kind, describe_kinds, kind_of, member_kinds, slot_kinds
from paddle_mlir.ir.paddle.types import (
    DenseTensorType,
    NullType,
    OpaqueType,
    ShapedType,
    Type,
    VectorType,
)
from paddle_mlir.ir.program import attributes, entry_block, producer
from paddle_mlir.ops.signatures import Slot

# What these results hold is the kernel's own business, and differs between implementations.
_SCRATCH = ("reserve_space", "reserve", "dropout_state_out", "inner_cache", "xshape")
_FLAGS = ("persistable", "stop_gradient")

# Models repeat their layers, and passes leave most ops alone, so few ops need to be traced.
_SOUND: WeakKeyDictionary[ir.Context, set[Hashable]] = WeakKeyDictionary()


class TypeChecker:
    """Checks the ops of one function in program order. Their structure must be verified first."""

    def __init__(self, function: ir.Operation) -> None:
        self._block = entry_block(function)
        self._sound = _SOUND.setdefault(function.context, set())
        self._inference = Inference(self._may_change)
        self._is_only_read: dict[ir.Value, bool] = {}
        self._named: dict[tuple[str, str], Type] = {}
        self._inferred_sparse: set[ir.Value] = set()

    def forget(self) -> None:
        """Call this after changing the type of a value whose users were checked already."""
        self._inference = Inference(self._may_change)

    def check(self, op: ir.Operation) -> None:
        """Raise an Error that says what was found and what was expected."""
        paddle = PaddleOp.of(op)
        if paddle is None:
            if op.name.startswith("pir."):
                check_built_in(op)
                self._check_weight(op)
            return
        if not paddle.has_signature:
            if paddle.is_kernel:
                check_key_and_places(paddle)
            return
        if paddle.name in ops.FEEDS:
            _check_feed(paddle)
            self._check_same_type("input", paddle["name"], paddle.results[0])
        fingerprint = self._fingerprint(paddle)
        if fingerprint not in self._sound:
            self._check_paddle_op(paddle)
            if fingerprint is not None:
                self._sound.add(fingerprint)

    def expected_types(self, op: ir.Operation) -> Sequence[Type | None]:
        """For each result, its type without a place, or None if that cannot be told."""
        paddle = PaddleOp.of(op)
        if paddle is None:
            return built_in_types(op)
        if not paddle.has_signature:
            return [None] * len(paddle.results)
        given = [declared_type(each) for each in paddle.operands]
        found = self._inferred_types(paddle, given) or _ruled_types(paddle, given)
        expected: list[Type | None] = []
        for position, (slot, result) in enumerate(
            zip(paddle.signature.results, paddle.results, strict=True)
        ):
            declared = declared_type(result)
            if slot.name in _SCRATCH or isinstance(declared, NullType):
                expected.append(None)
            elif position < len(found):
                expected.append(_with_latitude(paddle, given, declared, found[position]))
            else:
                expected.append(type_rules.of_auxiliary(paddle.signature, given, slot))
        return expected

    def _check_paddle_op(self, op: PaddleOp) -> None:
        _check_attributes(op)
        operand_kinds, result_kinds = slot_kinds(op.name)
        for slot, kinds, value in zip(
            op.signature.operands, operand_kinds, op.operands, strict=True
        ):
            _check_kind(op, "operand", slot, kinds, declared_type(value))
        expected = self.expected_types(op.operation)
        for position, (slot, result) in enumerate(
            zip(op.signature.results, op.results, strict=True)
        ):
            declared, wanted = declared_type(result), expected[position]
            if wanted is not None and not is_compatible(declared, wanted):
                raise Error(f"result '{slot.name}' is {declared.mlir}, but must be {wanted.mlir}")
            if slot.name not in _SCRATCH:
                _check_kind(op, "result", slot, result_kinds[position], declared)
        if op.is_kernel:
            check_key_and_places(op)

    def _inferred_types(self, op: PaddleOp, given: Sequence[Type]) -> list[Type]:
        # A sparse type does not say how many of its axes are sparse, but the op that made it does.
        for value, type in zip(op.operands, given, strict=True):
            is_sparse = kind_of(type) == Kind.SPARSE
            if is_sparse and value not in self._inferred_sparse and op.name != ops.FETCH:
                return []
        found = self._inference.expected_types(op.operation)
        for result, type in zip(op.results, found, strict=False):
            if kind_of(type) == Kind.SPARSE:
                self._inferred_sparse.add(result)
        return found

    def _check_weight(self, op: ir.Operation) -> None:
        if op.name == "pir.parameter":
            name = from_attribute(op.attributes["parameter_name"])
            self._check_same_type("weight", name, op.result)
        elif op.name == "pir.set_parameter":
            name = from_attribute(op.attributes["parameter_name"])
            old, new = self._named.get(("weight", name)), declared_type(op.operands[0])
            if old is not None and not is_compatible(old, new):
                raise Error(f"{name!r} is {old.mlir}, and cannot be set to {new.mlir}")

    def _check_same_type(self, role: str, name: str, value: ir.Value) -> None:
        type = declared_type(value)
        first = self._named.setdefault((role, name), type)
        if not is_compatible(first, type):
            raise Error(f"the {role} {name!r} is declared as both {first.mlir} and {type.mlir}")

    def _fingerprint(self, op: PaddleOp) -> Hashable | None:
        """All that the verdict on an op depends on, or None if that reaches too far back."""
        operands, results = op.operands, op.results
        constants = []
        for slot, value in zip(op.signature.operands, operands, strict=True):
            if may_be_sizes(op.signature, slot):
                constants.append(self._literal(value))
        if None in constants or is_placeholder(op):
            return None
        values = (*operands, *results)
        if any(declared_type(each).__class__ in SPARSE for each in values):
            return None
        # MLIR uniques types and attributes, and they hash by their addresses.
        return _spelling(op.operation), tuple(hash(x.type) for x in values), tuple(constants)

    def _literal(self, value: ir.Value) -> Hashable | None:
        """What decides the elements of a value, if it is absent or written out in the IR."""
        source = producer(value)
        if source is None or source.name == "pir.null":
            return ()
        if source.name == "pir.combine":
            members = tuple(map(self._literal, variadic.operands(source)))
            return None if None in members or self._may_change(value) else members
        if len(source.operands) or len(source.regions) or self._may_change(value):
            return None
        return _spelling(source)

    def _may_change(self, value: ir.Value) -> bool:
        # Most constants plainly stay as they are, so most functions need no analysis of aliases.
        if value not in self._is_only_read:
            source = producer(value)
            is_new = source is not None and not len(source.operands) and _is_pure(source)
            self._is_only_read[value] = is_new and all(map(_is_pure, variadic.users(value)))
        return not self._is_only_read[value] and self._aliases.may_change(value)

    @cached_property
    def _aliases(self) -> Aliases:
        return Aliases(self._block)


def _spelling(op: ir.Operation) -> Hashable:
    named = attributes(op)
    named.pop("origin_id", None)  # Paddle numbers the ops that it lowers.
    return op.name, tuple(named), tuple(map(hash, named.values()))


def _is_pure(op: ir.Operation) -> bool:
    paddle = PaddleOp.of(op)
    if paddle is None or not paddle.has_signature or paddle.name in ops.FEEDS:
        return False
    is_alias = ops.facts(paddle.name).shares_memory or paddle.name.startswith("pd_op.memcpy")
    return not (is_alias or paddle.signature.has("inplace"))


def _ruled_types(op: PaddleOp, given: Sequence[Type]) -> list[Type]:
    """For an op that has no definition, or whose definition does not cover this case."""
    signature = op.signature
    is_dense = all(isinstance(x, DenseTensorType) for each in given for x in each.tensors())
    has_rule = signature.items("type_rule") or op.name.endswith("_grad")
    if not has_rule or not is_dense or "sparse" in op.name or op.name.endswith(("_sp", "_sr")):
        return []
    return type_rules.by_rule(signature, given) or []


def has_open_rank(op: PaddleOp) -> bool:
    """Whether it is a `gather_nd` whose number of coordinates, and so its rank, only a run tells.

    Paddle declares one axis too many for it, with a size that it reads from stray memory.
    """
    if op.name != "pd_op.gather_nd" or len(op.operands) != 2:
        return False
    index = declared_type(op.operands[1])
    return isinstance(index, DenseTensorType) and list(index.dims[-1:]) == [-1]


def _with_latitude(op: PaddleOp, given: Sequence[Type], declared: Type, found: Type) -> Type | None:
    """Where Paddle's own rule allows another type than the one that was found, so does this."""
    if isinstance(found, NullType) or host_ops.SPARSE in op.operation.attributes:
        return None
    if not (isinstance(declared, DenseTensorType) and isinstance(found, DenseTensorType)):
        return found
    tensors = [each for each in given if isinstance(each, DenseTensorType)]
    slots = op.signature.operands
    # Lowering decides the dtype of such an op on mixed dtypes. Until then, either will do.
    is_promoted = any(x.is_converted for x in slots) or "broadcast" in op.signature.items(
        "type_rule"
    )
    is_open = not op.is_kernel or ops.definition(op.name) is None
    if is_promoted and is_open and {declared.dtype, found.dtype} <= {x.dtype for x in tensors}:
        found = replace(found, dtype=declared.dtype)
    if has_open_rank(op):
        return replace(found, dims=[-1] * len(declared.dims))
    # A dynamic size that is squeezed may turn out to be 1, or not.
    is_squeeze = op.name.removesuffix("_") == "pd_op.squeeze"
    if (is_squeeze or host_ops.SQUEEZED in op.operation.attributes) and -1 in tensors[0].dims:
        kept = [[size for size in each.dims if abs(size) != 1] for each in (declared, found)]
        if kept[0] == kept[1] and len(declared.dims) <= len(tensors[0].dims):
            found = replace(found, dims=declared.dims)
    return found


def _check_kind(op: PaddleOp, role: str, slot: Slot, kinds: Kind, type: Type) -> None:
    if isinstance(type, OpaqueType):
        return
    kind = kind_of(type)
    if kind is None or kind not in kinds:
        raise Error(f"{role} '{slot.name}' must be {describe_kinds(kinds)}, not {type.mlir}")
    if isinstance(type, VectorType):
        members = member_kinds(op.name, slot) | kinds & Kind.ABSENT
        for member in type.types:
            _check_kind(op, f"each member of {role}", slot, members, member)


def _check_feed(op: PaddleOp) -> None:
    declared = declared_type(op.results[0])
    if op.name != "pd_op.data" or not isinstance(declared, ShapedType):
        return
    dtype = from_attribute(op.operation.attributes["dtype"]).dtype
    dims = op["shape"] if isinstance(declared, DenseTensorType) else declared.dims
    wanted = replace(declared, dtype=dtype, dims=dims)
    if not is_compatible(declared, wanted):
        raise Error(f"its result is {declared.mlir}, but its shape and dtype say {wanted.mlir}")


def _check_attributes(op: PaddleOp) -> None:
    """What `Signature.check_attribute` lets pass, as Paddle's files may hold it."""
    for name, kind in op.signature.attributes.items():
        value = op.attributes[name]
        items = value if isinstance(value, tuple) else (value,)
        if kind[0] in "if" and any(isinstance(each, bool) for each in items):
            raise Error(f"attribute '{name}' must be {kind}, not {value!r}")
    for name, attribute in attributes(op.operation).items():
        if name in _FLAGS:
            flags = from_attribute(attribute)
            if not all(
                isinstance(x, int) for x in (flags if isinstance(flags, tuple) else [flags])
            ):
                raise Error(f"attribute '{name}' must be bool[], not {flags!r}")
        elif name not in op.signature.attributes and (meant := _resembled(op.name, name)):
            raise Error(
                f"it has no attribute '{name}'; write '{meant}', or put a prefix such as "
                "'my.' before an attribute of your own"
            )


@cache
def _resembled(op_name: str, name: str) -> str | None:
    """Paddle and passes add attributes freely, so only a near miss is taken for a mistake."""
    if "." in name or name.startswith("is_persis"):  # Older releases spelled the flag so.
        return None
    known = [*ops.all_signatures()[op_name].attributes, *_FLAGS]
    return next(iter(difflib.get_close_matches(name, known, 1, cutoff=0.88)), None)
