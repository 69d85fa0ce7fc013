// RUN: pd-opt %s --pd-op-to-kernel --pd-decompose --pd-fuse='strides stages cpu=avx2' | FileCheck %s

!m = tensor<8x8xf32>
!wide = tensor<8x16xf32>
!batch = tensor<2x8x8xf32>

// The product writes into the join. The argument lies elsewhere, so it alone is copied.
// CHECK-LABEL: func.func @join(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK-NEXT:    %[[P:.+]] = "pd_kernel.fused_kernel"(%[[X]]) {body = @contract
// CHECK-NEXT:    %[[COPY:.+]] = "pd_kernel.fused_kernel"(%[[X]]) {body = @materialize
// CHECK-NEXT:    "pd_kernel.join"(%[[P]], %[[COPY]]) {axis = 1
func.func @join(%x: !m) -> !wide {
  %p = "prim.contract"(%x, %x) : (!m, !m) -> !m
  %y = "prim.concatenate"(%p, %x) {axis = 1, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!m, !m) -> !wide
  return %y : !wide
}

// CHECK-LABEL: func.func @slice(
// CHECK-NEXT:    %[[PART:.+]] = "pd_kernel.slice"{{.*}}indices = [0, "i1", "i2", "i3+8"]
// CHECK-NEXT:    "pd_kernel.fused_kernel"(%[[PART]]) {body = @reduce_window
func.func @slice(%x: tensor<1x4x4x16xf32>) -> tensor<1x3x3x8xf32> {
  %s = "prim.reindex"(%x) {indices = [0, "i1", "i2", "i3+8"]} : (tensor<1x4x4x16xf32>) -> tensor<1x4x4x8xf32>
  %y = "prim.reduce_window"(%s) {window = [2, 2], strides = [1, 1], dilations = [1, 1], before = [0, 0], after = [0, 0], combiner = "add"} : (tensor<1x4x4x8xf32>) -> tensor<1x3x3x8xf32>
  return %y : tensor<1x3x3x8xf32>
}

// CHECK-LABEL: func.func @attention(
// CHECK-NEXT:    "pd_kernel.fused_kernel"{{.*}}body = @contract_reduce_contract
// CHECK-NEXT:    return
func.func @attention(%q: !batch, %k: !batch, %v: !batch) -> !batch {
  %s = "pd_op.bmm"(%q, %k) : (!batch, !batch) -> !batch
  %p = "pd_op.softmax"(%s) {axis = -1 : i32} : (!batch) -> !batch
  %y = "pd_op.bmm"(%p, %v) : (!batch, !batch) -> !batch
  return %y : !batch
}

// CHECK-LABEL: func.func @what_fits_the_cache_needs_no_stages(
// CHECK-NEXT:    body = @contract_{{[0-9]}}
// CHECK-NEXT:    body = @contract_{{[0-9]}}
func.func @what_fits_the_cache_needs_no_stages(%x: !m) -> !m {
  %a = "prim.contract"(%x, %x) : (!m, !m) -> !m
  %b = "prim.contract"(%a, %x) : (!m, !m) -> !m
  return %b : !m
}
