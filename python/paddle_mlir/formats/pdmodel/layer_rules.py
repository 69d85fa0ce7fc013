"""The old forms of the ops of networks: products, embeddings, resizing, padding and detection."""

from typing import Any

from paddle_mlir.formats.pdmodel.blocks import new_branch
from paddle_mlir.formats.pdmodel.site import Site, rule
from paddle_mlir.formats.pdmodel.values import Inferred
from paddle_mlir.formats.pdmodel.variables import Choice
from paddle_mlir.formats.syntax import Block


@rule()
def mul(site: Site) -> None:
    x, y = site.input("X"), site.input("Y")
    rows = site.attribute("x_num_col_dims", int, 1)
    if y.rank != 2 or site.attribute("y_num_col_dims", int, 1) != 1 or not 0 < rows < x.rank:
        site.rename()
        return
    if rows < x.rank - 1:
        x = site.emit("flatten", x, start_axis=rows, stop_axis=-1)
    site.become("matmul", x, y)


@rule()
def matmul(site: Site) -> None:
    # The old op has rules of its own for vectors.
    if min(site.input("X").rank, site.input("Y").rank) < 2:
        site.rename()
        return
    site.rename("matmul", "matmul")
    if (alpha := site.attribute("alpha", float, 1.0)) != 1:
        site.become("scale", site.variables.read(site.output()), alpha)


def _without_last_axis(site: Site, ids: Inferred) -> Inferred:
    """The first versions of the ops that take ids want a last axis of size 1."""
    return site.emit("squeeze", ids, [-1])


@rule()
def lookup_table(site: Site) -> None:
    site.rename(x=_without_last_axis(site, site.input("Ids")))


@rule("one_hot", "one_hot_v2")
def one_hot(site: Site) -> None:
    x = site.input("X")
    if site.op.type == "one_hot":
        x = _without_last_axis(site, x)
    site.become("one_hot", x, site.inputs("depth_tensor", "depth") or site.attribute("depth", int))


@rule("cross_entropy", "cross_entropy2")
def cross_entropy(site: Site) -> None:
    """It takes probabilities, as today's op does if it is told to leave out the softmax."""
    operands = [site.input("X"), site.input("Label")]
    options = {
        "soft_label": site.attribute("soft_label", bool, False),
        "ignore_index": site.attribute("ignore_index", int, -100),
        "use_softmax": False,
    }
    site.give(site.emit.emit("cross_entropy_with_softmax", operands, options)[1], "Y")


@rule("batch_norm", "sync_batch_norm")
def batch_norm(site: Site) -> None:
    # Saved models have the form that is in place, which changes nothing with stored statistics.
    moves_statistics = "MeanOut" in site.op.outputs
    if "MomentumTensor" in site.op.inputs and moves_statistics:
        site.rename("batch_norm", momentum=site.constant("MomentumTensor", is_list=False))
        return
    site.ignore("MomentumTensor")
    site.rename("batch_norm", "batch_norm" if moves_statistics else "batch_norm_")


@rule()
def rnn(site: Site) -> None:
    site.rename(dropout_state_in=site.emit("full", shape=[], value=0, dtype="uint8"))


@rule(*(f"{name}_interp" for name in ("nearest", "linear", "bilinear", "trilinear", "bicubic")))
def first_interpolation(site: Site) -> None:
    """It has one scale for all axes, and 0 stands for none."""
    scale, axes = site.attribute("scale", float, 0.0), site.input("X").rank - 2
    site.rename(f"{site.op.type}_v2", scale=[scale] * axes if scale > 0 else [])


@rule()
def pad2d(site: Site) -> None:
    """It lists the top, bottom, left and right. `pad3d` starts from the last axis."""
    emit, is_last = site.emit, site.attribute("data_format", str, "NCHW") == "NHWC"
    paddings: Any
    if given := site.inputs("Paddings"):
        order = emit("full_int_array", value=[2, 3, 0, 1], dtype="int64")
        depth = emit("full", shape=[2], value=0, dtype=given[0].dtype)
        paddings = emit("concat", [emit("gather", given, order, 0), depth], 0)
    else:
        sides = site.integers("paddings", (0, 0, 0, 0))
        paddings = [*sides[2:], *sides[:2], 0, 0]
    mode, depth_axis = site.attribute("mode", str, "constant"), [1 if is_last else 2]
    padded = emit(
        "pad3d",
        emit("unsqueeze", site.input("X"), depth_axis),
        paddings,
        mode="replicate" if mode == "edge" else mode,
        pad_value=site.attribute("pad_value", float, 0.0),
        data_format="NDHWC" if is_last else "NCDHW",
    )
    site.become("squeeze", padded, depth_axis)


@rule()
def multiclass_nms2(site: Site) -> None:
    site.rename("multiclass_nms3")


@rule()
def multiclass_nms(site: Site) -> None:
    """Where the later versions give no rows, this one gives a lone -1."""
    site.rename("multiclass_nms3")
    emit, boxes = site.emit, site.variables.read(site.output())
    has_boxes = emit("cast", emit("numel", boxes), dtype="bool")
    lone = emit("full", shape=[1, 1], value=-1, dtype=boxes.dtype)
    branch = new_branch(site.variables, has_boxes, [Block(), Block()])
    site.variables.assign(site.output(), Choice(branch, boxes, lone))
