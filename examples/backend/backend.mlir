// RUN: pd-opt %s --load-pass-plugin %S/backend.py --dense-partition | FileCheck %s --check-prefix=PART
// RUN: pd-opt %s --load-pass-plugin %S/backend.py --dense-partition --dense-lower \
// RUN:   | FileCheck %s --check-prefix=LINALG

// The sigmoid and the product in float64 are not the back end's, so they stay.
// PART-LABEL: func.func @main(
// PART-NEXT:    %[[HIDDEN:.+]] = call @dense(
// PART-NEXT:    "pd_op.sigmoid"(%[[HIDDEN]])
// PART-NEXT:    "pd_op.matmul"
// PART-LABEL: func.func private @dense(
// PART-NEXT:    "pd_op.matmul"
// PART-NEXT:    "pd_op.add"
// PART-NEXT:    "pd_op.relu"
// PART-NEXT:    return

// LINALG:       "pd_op.sigmoid"
// LINALG-LABEL: func.func private @dense(
// LINALG-NOT:   pd_op
// LINALG:       linalg.matmul
// LINALG-NOT:   pd_op
// LINALG:       linalg.generic
// LINALG-NOT:   pd_op
func.func @main(%x: tensor<?x4xf32>, %w: tensor<4x8xf32>, %b: tensor<8xf32>, %d: tensor<2x2xf64>)
    -> (tensor<?x8xf32>, tensor<2x2xf64>) {
  %0 = "pd_op.matmul"(%x, %w) {transpose_x = false, transpose_y = false}
      : (tensor<?x4xf32>, tensor<4x8xf32>) -> tensor<?x8xf32>
  %1 = "pd_op.add"(%0, %b) : (tensor<?x8xf32>, tensor<8xf32>) -> tensor<?x8xf32>
  %2 = "pd_op.relu"(%1) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  %3 = "pd_op.sigmoid"(%2) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  %4 = "pd_op.matmul"(%d, %d) {transpose_x = false, transpose_y = false}
      : (tensor<2x2xf64>, tensor<2x2xf64>) -> tensor<2x2xf64>
  return %3, %4 : tensor<?x8xf32>, tensor<2x2xf64>
}
