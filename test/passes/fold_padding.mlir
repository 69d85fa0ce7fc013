// RUN: pd-opt %s --pd-op-to-kernel --pd-decompose --pd-channels-last --pd-fold-padding | FileCheck %s

!w = tensor<4x4x3x3xf32>

// CHECK-LABEL: func.func @zeros(
// CHECK-NOT:     prim.concatenate
// CHECK:         "prim.conv"{{.*}}after = [3, 1], before = [1, 4]
func.func @zeros(%x: tensor<1x4x8x8xf32>, %w: !w) -> tensor<1x4x10x11xf32> {
  %zero = "prim.constant"() {value = [0.0]} : () -> tensor<1xf32>
  %p = "pd_op.pad"(%x, %zero) {paddings = array<i32: 0, 0, 0, 0, 0, 2, 3, 0>} : (tensor<1x4x8x8xf32>, tensor<1xf32>) -> tensor<1x4x10x11xf32>
  %y = "pd_op.conv2d"(%p, %w) {strides = array<i32: 1, 1>, paddings = array<i32: 1, 1>, padding_algorithm = "EXPLICIT", dilations = array<i32: 1, 1>, groups = 1 : i32, data_format = "NCHW"} : (tensor<1x4x10x11xf32>, !w) -> tensor<1x4x10x11xf32>
  return %y : tensor<1x4x10x11xf32>
}

// CHECK-LABEL: func.func @other_values(
// CHECK:         prim.concatenate
// CHECK:         "prim.conv"{{.*}}after = [1, 1], before = [1, 1]
func.func @other_values(%x: tensor<1x4x8x8xf32>, %w: !w) -> tensor<1x4x10x11xf32> {
  %one = "prim.constant"() {value = [1.0]} : () -> tensor<1xf32>
  %p = "pd_op.pad"(%x, %one) {paddings = array<i32: 0, 0, 0, 0, 0, 2, 3, 0>} : (tensor<1x4x8x8xf32>, tensor<1xf32>) -> tensor<1x4x10x11xf32>
  %y = "pd_op.conv2d"(%p, %w) {strides = array<i32: 1, 1>, paddings = array<i32: 1, 1>, padding_algorithm = "EXPLICIT", dilations = array<i32: 1, 1>, groups = 1 : i32, data_format = "NCHW"} : (tensor<1x4x10x11xf32>, !w) -> tensor<1x4x10x11xf32>
  return %y : tensor<1x4x10x11xf32>
}
