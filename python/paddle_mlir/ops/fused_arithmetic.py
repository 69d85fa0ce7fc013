"""The plain twins of oneDNN's fused arithmetic. Their kernels ignore all of their attributes."""

from paddle_mlir.ops import arithmetic
from paddle_mlir.ops.registry import op_named

op_named("fused_elementwise_add")(arithmetic.add)
op_named("fused_elementwise_sub")(arithmetic.subtract)
op_named("fused_elementwise_mul")(arithmetic.multiply)
op_named("fused_elementwise_div")(arithmetic.divide)
