// RUN: pd-opt %s --pd-op-to-kernel --pd-decompose --pd-journal-rows --pd-journal-rows | FileCheck %s

// CHECK-LABEL: func.func @main(
// CHECK:         %[[TABLE:.+]] = "pir.parameter"
// CHECK:         %[[ROWS:.+]] = "prim.gather"(%[[TABLE]],
// CHECK:         "pd_kernel.journal"(%[[TABLE]], %{{.+}}, %[[ROWS]])
// CHECK-NEXT:    "prim.scatter"(%[[TABLE]],
// CHECK-NOT:     "pd_kernel.journal"
func.func @main(%ids: tensor<3xi64>, %slope: tensor<3x4xf32>, %rate: tensor<1xf32>) {
  %table = "pir.parameter"() {parameter_name = "table"} : () -> tensor<8x4xf32>
  %grad = "pd_op.embedding_sparse_grad"(%ids, %table, %slope) {padding_idx = -1}
    : (tensor<3xi64>, tensor<8x4xf32>, tensor<3x4xf32>) -> !pd_op.selected_rows<tensor<8x4xf32>>
  %none = "pir.null"() : () -> none
  %new:2 = "pd_op.sgd_dense_param_sparse_grad_"(%table, %rate, %grad, %none) {multi_precision = false}
    : (tensor<8x4xf32>, tensor<1xf32>, !pd_op.selected_rows<tensor<8x4xf32>>, none) -> (tensor<8x4xf32>, none)
  return
}
