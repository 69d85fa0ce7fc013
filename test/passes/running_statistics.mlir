// RUN: pd-opt %s --pd-store-running-statistics | FileCheck %s

!v = tensor<3xf32>
!x = tensor<4x3xf32>

// CHECK-LABEL: func.func @shared_statistics(
// CHECK:         %[[A:.+]]:6 = "pd_op.batch_norm_"
// CHECK-NEXT:    %[[B:.+]]:6 = "pd_op.batch_norm_"(%[[A]]#0, %[[A]]#1, %[[A]]#2,
// CHECK-NEXT:    "pir.set_parameter"(%[[B]]#1) {parameter_name = "mean"}
// CHECK-NEXT:    "pir.set_parameter"(%[[B]]#2) {parameter_name = "variance"}
// CHECK-NEXT:    return %[[B]]#0, %[[B]]#1
func.func @shared_statistics(%x: !x, %w: !v) -> (!x, !v) {
  %m = "pir.parameter"() {parameter_name = "mean"} : () -> !v
  %v = "pir.parameter"() {parameter_name = "variance"} : () -> !v
  %a:6 = "pd_op.batch_norm_"(%x, %m, %v, %w, %w) {is_test = false, momentum = 0.9 : f32,
    epsilon = 0.001 : f32, data_format = "NCHW", use_global_stats = false,
    trainable_statistics = false} : (!x, !v, !v, !v, !v) -> (!x, !v, !v, !v, !v, tensor<?xui8>)
  %b:6 = "pd_op.sync_batch_norm_"(%a#0, %m, %v, %w, %w) {is_test = false, momentum = 0.9 : f32,
    epsilon = 0.001 : f32, data_format = "NCHW", use_global_stats = false,
    trainable_statistics = false} : (!x, !v, !v, !v, !v) -> (!x, !v, !v, !v, !v, tensor<?xui8>)
  return %b#0, %m : !x, !v
}
