"""The fused activations, the variants of embedding, and ops that only mark a tensor."""

from gradient_cases import M, constant, each
from paddle_mlir import pd_op as op


def shuffled_sum(x):
    return op.sum(op.shuffle_batch(x, constant([1]))[0], [0])


CASES = {
    "fused_and_marked": {
        **each("fused_elemwise_activation", M, (4,), functor_list=["elementwise_mul", "tanh"]),
        **each("fused_elemwise_add_activation", M, (4,), functor_list=["gelu", "elementwise_add"]),
        **each("enable_check_model_nan_inf disable_check_model_nan_inf", M),
        "lod_reset": (lambda x: op.lod_reset(x, constant([0, 3], "int32")), M),
        "c_embedding": (lambda x: op.c_embedding(x, constant([1, 5, 3, 1]), 1), M),
        # The gradient is a true one only where no id repeats.
        "scaled_embedding": (lambda x: op.embedding_with_scaled_gradient(constant([2, 0]), x), M),
        "shuffle_batch": (shuffled_sum, M),
    },
}
