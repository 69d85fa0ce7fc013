// RUN: pd-opt %s --pd-op-to-kernel | FileCheck %s
// RUN: pd-opt %s --pass-pipeline='builtin.module(pd-op-to-kernel,func.func(cse))' | FileCheck %s

// CHECK-LABEL: func.func @phi(
// CHECK-SAME:    %[[X:[^:]+]]: !pd_kernel.dense<"cpu", tensor<?x3xf32>>
// CHECK-NEXT:    %[[Y:.+]] = "pd_kernel.phi_kernel"(%[[X]]) {axis = -1 : i64,
// CHECK-SAME:      kernel_key = #pd_kernel.key<"CPU", "NCHW", f32>, kernel_name = "softmax", op_name = "pd_op.softmax"
// CHECK-SAME:      -> !pd_kernel.dense<"cpu", tensor<?x3xf32>>
// CHECK-NEXT:    return %[[Y]]
func.func @phi(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = "pd_op.softmax"(%x) {axis = -1} : (tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @legacy(
// CHECK-NEXT:    "pd_kernel.legacy_kernel"{{.*}}kernel_name = "send_v2"
func.func @legacy(%x: tensor<2xf32>) {
  "pd_op.send_v2"(%x) {ring_id = 0, peer = 1, use_calc_stream = true, dynamic_shape = false} : (tensor<2xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @in_place(
// CHECK-NEXT:    is_inplace = true, {{.*}}kernel_name = "relu", op_name = "pd_op.relu_"
func.func @in_place(%x: tensor<2xf32>) {
  %y = "pd_op.relu_"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// CHECK-LABEL: func.func @the_key_follows_the_operands(
// CHECK-NEXT:    #pd_kernel.key<"CPU", "NHWC", f64>
!image = tensor<2xf64, #pir.meta<"NHWC", [], 0>>
func.func @the_key_follows_the_operands(%x: !image) {
  %y = "pd_op.less_than"(%x, %x) : (!image, !image) -> tensor<2xi1>
  return
}
