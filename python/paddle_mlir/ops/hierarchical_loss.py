"""The hierarchical sigmoid: a class is a leaf of a binary tree, whose nodes are classifiers."""

from dataclasses import dataclass

from paddle_mlir import prims
from paddle_mlir.core.dtypes import BOOL, INT64
from paddle_mlir.core.errors import Error
from paddle_mlir.ops.arithmetic import logical_and
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require
from paddle_mlir.prims.autodiff import vjp


@dataclass(frozen=True)
class _Paths:
    """A row for each sample, and a column for each level of the tree."""

    nodes: Tensor
    turns: Tensor
    is_on_path: Tensor


def _paths(label: Tensor, path: Tensor | None, code: Tensor | None, num_classes: int) -> _Paths:
    if path is not None:
        if code is None:
            raise Error("a path needs its code")
        require(path.rank == 2, f"the paths must be a matrix, not {path.type}")
        # A path ends at its first negative node.
        is_on_path = prims.scan("add", prims.convert(path < 0, INT64), 1) < 1
        return _Paths(prims.convert(path, INT64), prims.convert(code, BOOL), is_on_path)
    require(num_classes >= 2, f"a tree needs at least two classes, not {num_classes}")
    classes = prims.reshape(prims.convert(label, INT64), (label.type.size, 1))
    is_class = logical_and(classes >= 0, classes < num_classes)
    # The default tree is a heap, so the bits of a leaf's number spell the way to it.
    leaf = (
        prims.check(classes, is_class, f"a label is not from 0 to {num_classes - 1}") + num_classes
    )
    levels = prims.known(range((num_classes - 1).bit_length()), INT64)
    child = prims.apply("shift_right", leaf, levels)
    turns = prims.convert(prims.apply("bitwise_and", child, 1), BOOL)
    return _Paths(prims.apply("shift_right", child, 1) - 1, turns, child > 1)


def _logits(paths: _Paths, x: Tensor, w: Tensor, bias: Tensor | None = None) -> Tensor:
    require(x.rank == w.rank == 2, f"it takes matrices, not {x.type} and {w.type}")
    prims.unify(x.shape[1:], w.shape[1:], f"{w.type} does not suit the features of {x.type}")
    nodes = prims.select(paths.is_on_path, paths.nodes, 0)
    products = prims.gather(w, nodes, 0) * prims.reshape(x, (x.shape[0], 1, x.shape[1]))
    logits = prims.reshape(prims.reduce("add", products, [2]), nodes.shape)
    if bias is not None:
        logits = logits + prims.gather(prims.reshape(bias, (bias.type.size,)), nodes, 0)
    return prims.select(paths.is_on_path, logits, 0)


@op
def hsigmoid_loss(
    x: Tensor,
    label: Tensor,
    w: Tensor,
    bias: Tensor | None,
    path: Tensor | None,
    code: Tensor | None,
    *,
    num_classes: int,
) -> tuple[Tensor, Tensor, Tensor]:
    paths = _paths(label, path, code, num_classes)
    logits = prims.clamp(_logits(paths, x, w, bias), -40, 40)
    # As in Paddle, each level past the end of a short path adds log(2).
    softplus = prims.log1p(prims.exp(logits))
    return prims.reduce("add", softplus - prims.select(paths.turns, logits, 0), [1]), softplus, w


@op
def hsigmoid_loss_grad(
    x: Tensor,
    w: Tensor,
    label: Tensor,
    path: Tensor | None,
    code: Tensor | None,
    bias: Tensor | None,
    pre_out: Tensor,
    out_grad: Tensor,
    *,
    num_classes: int,
) -> tuple[Tensor, Tensor, Tensor | None]:
    paths = _paths(label, path, code, num_classes)
    # Paddle keeps the slope where a logit was clamped.
    slope = (-prims.expm1(-pre_out) - prims.convert(paths.turns, x.dtype)) * out_grad
    inputs = [x, w] if bias is None else [x, w, bias]
    x_grad, w_grad, *rest = vjp(lambda *each: [_logits(paths, *each)], inputs, [slope])
    return x_grad, w_grad, rest[0] if rest else None
