// RUN: pd-opt %s --pd-op-to-kernel --pd-decompose --pd-fuse | FileCheck %s

!m = tensor<8x8xf32>

// CHECK-LABEL: func.func @epilogue(
// CHECK-NEXT:    "pd_kernel.fused_kernel"{{.*}}body = @contract
// CHECK-NEXT:    return
func.func @epilogue(%x: !m, %w: !m, %b: tensor<8xf32>) -> !m {
  %p = "pd_op.matmul"(%x, %w) {transpose_x = true, transpose_y = false} : (!m, !m) -> !m
  %s = "pd_op.add"(%p, %b) : (!m, tensor<8xf32>) -> !m
  %y = "pd_op.gelu"(%s) {approximate = false} : (!m) -> !m
  return %y : !m
}

// CHECK-LABEL: func.func @two_reductions_of_a_row(
// CHECK-NEXT:    "pd_kernel.fused_kernel"{{.*}}body = @reduce
// CHECK-NEXT:    return
func.func @two_reductions_of_a_row(%x: !m) -> !m {
  %e = "pd_op.tanh"(%x) : (!m) -> !m
  %y = "pd_op.softmax"(%e) {axis = 1} : (!m) -> !m
  return %y : !m
}

// The sum stays with the product, which has it in registers; softmax would compute it three times.
// CHECK-LABEL: func.func @the_producer_comes_first(
// CHECK-SAME:    %[[X:[^:]+]]: {{.*}}, %[[MASK:[^:]+]]:
// CHECK-NEXT:    %[[S:.+]] = "pd_kernel.fused_kernel"(%[[X]], %[[MASK]]) {body = @contract
// CHECK-NEXT:    "pd_kernel.fused_kernel"(%[[S]]) {body = @reduce
func.func @the_producer_comes_first(%x: !m, %mask: !m) -> !m {
  %p = "pd_op.matmul"(%x, %x) {transpose_x = false, transpose_y = false} : (!m, !m) -> !m
  %s = "pd_op.add"(%p, %mask) : (!m, !m) -> !m
  %y = "pd_op.softmax"(%s) {axis = 1} : (!m) -> !m
  return %y : !m
}

// CHECK-LABEL: func.func @work_under_a_broadcast_is_not_repeated(
// CHECK-NEXT:    body = @exp
// CHECK-NEXT:    body = @add
func.func @work_under_a_broadcast_is_not_repeated(%x: !m, %b: tensor<8xf32>) -> !m {
  %e = "pd_op.exp"(%b) : (tensor<8xf32>) -> tensor<8xf32>
  %y = "pd_op.add"(%x, %e) : (!m, tensor<8xf32>) -> !m
  return %y : !m
}

// CHECK-LABEL: func.func @equal_kernels_share_a_body(
// CHECK-NEXT:    body = @[[BODY:contract_[0-9]+]],
// CHECK-NEXT:    body = @[[BODY]],
func.func @equal_kernels_share_a_body(%x: !m, %w: !m) -> !m {
  %a = "pd_op.matmul"(%x, %w) {transpose_x = false, transpose_y = false} : (!m, !m) -> !m
  %b = "pd_op.matmul"(%a, %w) {transpose_x = false, transpose_y = false} : (!m, !m) -> !m
  return %b : !m
}

// CHECK-LABEL: func.func @a_reshape_needs_no_kernel(
// CHECK-NEXT:    "pd_kernel.view"
// CHECK-NEXT:    return
func.func @a_reshape_needs_no_kernel(%x: !m) -> tensor<64xf32> {
  %y = "pd_op.flatten"(%x) {start_axis = 0, stop_axis = 1} : (!m) -> tensor<64xf32>
  return %y : tensor<64xf32>
}
