"""Adam for several parameters in one op."""

from paddle_mlir.ops.optimizers import adam
from paddle_mlir.ops.registry import op
from paddle_mlir.prims import Tensor, require


@op
def merged_adam(
    param: list[Tensor],
    grad: list[Tensor],
    learning_rate: list[Tensor],
    moment1: list[Tensor],
    moment2: list[Tensor],
    moment2_max: list[Tensor] | None,
    beta1_pow: list[Tensor],
    beta2_pow: list[Tensor],
    master_param: list[Tensor] | None,
    beta1: Tensor,
    beta2: Tensor,
    epsilon: Tensor,
    *,
    multi_precision: bool,
    use_global_beta_pow: bool,
    amsgrad: bool,
) -> tuple[list[Tensor] | None, ...]:
    lists = (grad, learning_rate, moment1, moment2, moment2_max, beta1_pow, beta2_pow, master_param)
    is_even = all(len(each) == len(param) for each in lists if each)
    require(is_even, f"each list must have an entry for each of the {len(param)} parameters")
    states = [
        adam(
            param[at],
            grad[at],
            learning_rate[at],
            moment1[at],
            moment2[at],
            moment2_max[at] if moment2_max else None,
            beta1_pow[at],
            beta2_pow[at],
            master_param[at] if master_param else None,
            None,
            beta1,
            beta2,
            epsilon,
            multi_precision=multi_precision,
            use_global_beta_pow=use_global_beta_pow,
            amsgrad=amsgrad,
        )
        for at in range(len(param))
    ]
    return tuple([x for x in slot if x] or None for slot in zip(*states, strict=True))
