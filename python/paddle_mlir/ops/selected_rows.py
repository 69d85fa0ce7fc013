"""The sparse gradient of an embedding table, and the ops that take it without making it dense."""

from functools import partial

from paddle_mlir import prims
from paddle_mlir.core.dtypes import BOOL, INT32, INT64, is_half
from paddle_mlir.ops.adaptive_optimizers import lamb
from paddle_mlir.ops.arithmetic import as_scalar
from paddle_mlir.ops.arithmetic import scale as scale_dense
from paddle_mlir.ops.optimizers import State, adam, sgd
from paddle_mlir.ops.reduction import clip_by_norm
from paddle_mlir.ops.registry import op
from paddle_mlir.ops.sparse_tensors import SelectedRows, ranks, totals, zeros
from paddle_mlir.prims import Tensor, require


@op
def embedding_sparse_grad(
    x: Tensor, weight: Tensor, out_grad: Tensor, *, padding_idx: int
) -> SelectedRows:
    require(weight.rank == 2, f"the table must be a matrix, not {weight.type}")
    require(x.dtype.kind == "i", f"indices must be integers, not {x.dtype}")
    width, count = weight.shape[1], x.type.size
    prims.unify((*x.shape, width), out_grad.shape, f"{out_grad.type} does not suit {x.type}")
    rows = prims.reshape(prims.convert(x, INT64), (count,))
    values = prims.reshape(out_grad, (count, width))
    if padding_idx != -1:
        # The padding row is not trained.
        values = prims.select(prims.equal(prims.reshape(rows, (count, 1)), padding_idx), 0, values)
    return SelectedRows(weight.shape, (rows,), values, False)


@op
def scale_sr(
    x: SelectedRows, scale: Tensor, *, bias: float, bias_after_scale: bool
) -> SelectedRows:
    return x.holding(scale_dense(x.values, scale, bias=bias, bias_after_scale=bias_after_scale))


@op
def sqrt_sr(x: SelectedRows) -> SelectedRows:
    return x.holding(prims.sqrt(x.values))


@op
def square_sr(x: SelectedRows) -> SelectedRows:
    return x.holding(x.values * x.values)


@op
def multiply_sr(x: SelectedRows, y: Tensor) -> SelectedRows:
    return x.holding(x.values * as_scalar(y, x.values.dtype))


@op
def clip_by_norm_sr(x: SelectedRows, *, max_norm: float) -> SelectedRows:
    merged = merge_selected_rows(x)
    return merged.holding(clip_by_norm(merged.values, max_norm=max_norm))


@op
def shape_sr(input: SelectedRows) -> Tensor:
    """As in Paddle, the shape is that of the rows that are stored."""
    return prims.known(list(input.values.shape), INT32)


@op
def shape64_sr(input: SelectedRows) -> Tensor:
    return prims.known(list(input.values.shape), INT64)


@op
def merge_selected_rows(x: SelectedRows) -> SelectedRows:
    return x.checked().coalesced()


@op
def get_tensor_from_selected_rows(x: SelectedRows) -> Tensor:
    return x.values


def _require_suited(grad: SelectedRows, *tables: Tensor | None) -> None:
    for table in filter(None, tables):
        prims.unify(grad.shape, table.shape, f"the gradient {grad.type} does not suit {table.type}")


def _summed(grad: SelectedRows) -> Tensor:
    """Each entry with the total of its row, so that all of a row's updates are the same.

    Merging them instead would give a size that depends on data.
    """
    if grad.is_coalesced:
        return grad.values
    numbers = ranks(grad.rows)
    return prims.gather(totals(prims.widened(grad.values), numbers, grad.count), numbers, 0)


def _taken(table: Tensor | None, grad: SelectedRows) -> Tensor | None:
    return table and prims.gather(table, grad.rows, 0)


def _put(table: Tensor | None, grad: SelectedRows, rows: Tensor | None) -> Tensor | None:
    return table and rows and prims.scatter("replace", table, grad.rows, rows, 0)


@op
def sgd_dense_param_sparse_grad(
    param: Tensor,
    learning_rate: Tensor,
    grad: SelectedRows,
    master_param: Tensor | None,
    *,
    multi_precision: bool,
) -> State:
    _require_suited(grad, param, master_param)
    if not (multi_precision or is_half(param.dtype)):
        steps = grad.values * -as_scalar(learning_rate, param.dtype)
        return prims.scatter("add", param, grad.rows, steps, 0), master_param
    rows, master = prims.gather(param, grad.rows, 0), _taken(master_param, grad)
    new = sgd(rows, learning_rate, _summed(grad), master, multi_precision=multi_precision)
    return _put(param, grad, new[0]), _put(master_param, grad, new[1])


@op
def adam_dense_param_sparse_grad(
    param: Tensor,
    grad: SelectedRows,
    learning_rate: Tensor,
    moment1: Tensor,
    moment2: Tensor,
    moment2_max: Tensor | None,
    beta1_pow: Tensor,
    beta2_pow: Tensor,
    master_param: Tensor | None,
    skip_update: Tensor | None,
    beta1: Tensor,
    beta2: Tensor,
    epsilon: Tensor,
    *,
    lazy_mode: bool,
    multi_precision: bool,
    use_global_beta_pow: bool,
    amsgrad: bool,
) -> State:
    # Unlike its dense kernel, Paddle's sparse one advances the powers before it uses them.
    old = (beta1_pow, beta2_pow)
    powers = [x * as_scalar(beta, x.dtype) for x, beta in zip(old, (beta1, beta2), strict=True)]
    if use_global_beta_pow:
        powers = list(old)
    elif skip_update is not None:
        powers = list(map(partial(prims.select, as_scalar(skip_update, BOOL)), old, powers))

    def step(slope: Tensor, state: State, floor: Tensor = epsilon) -> State:
        x, mean, square, peak, master = state
        assert x and mean and square
        *new, _, _, master = adam(
            *(x, slope, learning_rate, mean, square, peak, powers[0], powers[1]),
            *(master, skip_update, beta1, beta2, floor),
            multi_precision=multi_precision,
            use_global_beta_pow=True,
            amsgrad=amsgrad,
        )
        return *new, master

    tables = (param, moment1, moment2, moment2_max, master_param)
    _require_suited(grad, *tables)
    rows = step(_summed(grad), tuple(_taken(each, grad) for each in tables))
    others: State = tables
    if not lazy_mode:
        # The other rows move too. For them Paddle leaves out the bias correction of epsilon.
        floor = as_scalar(epsilon, powers[1].dtype) / prims.sqrt(1 - powers[1])
        others = step(zeros(param.shape, param.dtype), tables, floor)
    *new, master = (_put(table, grad, x) for table, x in zip(others, rows, strict=True))
    return *new, *powers, master


@op
def lamb_sr(
    param: Tensor,
    grad: SelectedRows,
    learning_rate: Tensor,
    moment1: Tensor,
    moment2: Tensor,
    beta1_pow: Tensor,
    beta2_pow: Tensor,
    master_param: Tensor | None,
    skip_update: Tensor | None,
    *,
    weight_decay: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    always_adapt: bool,
    multi_precision: bool,
) -> State:
    """Every row moves, so nothing is lost by making the gradient dense."""
    _require_suited(grad, param)
    slope = prims.scatter("add", zeros(param.shape, grad.values.dtype), grad.rows, grad.values, 0)
    return lamb(
        *(param, slope, learning_rate, moment1, moment2, beta1_pow, beta2_pow),
        *(master_param, skip_update),
        weight_decay=weight_decay,
        beta1=beta1,
        beta2=beta2,
        epsilon=epsilon,
        always_adapt=always_adapt,
        multi_precision=multi_precision,
    )
