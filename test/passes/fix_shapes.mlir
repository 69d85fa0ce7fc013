// RUN: pd-opt %s --input-shape arg0=2,6,? --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @sizes_fold(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x6x?xf32>, %[[Y:[^:]+]]: tensor<?xf32>) -> tensor<2x6xf32>
// CHECK-NEXT:    %[[SIZES:.+]] = "pd_op.full_int_array"() {{.*}}value = [2, 6]
// CHECK-NEXT:    %[[OUT:.+]] = "pd_op.reshape"(%[[Y]], %[[SIZES]]) {{.*}} -> tensor<2x6xf32>
// CHECK-NEXT:    return %[[OUT]]
func.func @sizes_fold(%x: tensor<?x?x?xf32>, %y: tensor<?xf32>) -> tensor<?x?xf32> {
  %shape = "pd_op.shape64"(%x) : (tensor<?x?x?xf32>) -> tensor<3xi64>
  %0 = "pd_op.full_int_array"() {value = [0], dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">} : () -> tensor<1xi64>
  %2 = "pd_op.full_int_array"() {value = [2], dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">} : () -> tensor<1xi64>
  %sizes = "pd_op.slice"(%shape, %0, %2) {axes = [0], infer_flags = [1], decrease_axis = []} : (tensor<3xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xi64>
  %out = "pd_op.reshape"(%y, %sizes) : (tensor<?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return %out : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: func.func @an_unknown_op_keeps_its_type(
// CHECK-NEXT:    "pir.opaque"{{.*}} : (tensor<2x6x?xf32>) -> tensor<?xf32>
func.func @an_unknown_op_keeps_its_type(%x: tensor<?x?x?xf32>) -> tensor<?xf32> {
  %y = "pir.opaque"(%x) {pir.name = "my.op", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (tensor<?x?x?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

func.func @sizes_that_do_not_suit(%x: tensor<?x?x?xf32>, %y: tensor<5x1xf32>) -> tensor<?x5x?xf32> {
  // expected-error @below {{do not broadcast}}
  %sum = "pd_op.add"(%x, %y) : (tensor<?x?x?xf32>, tensor<5x1xf32>) -> tensor<?x5x?xf32>
  return %sum : tensor<?x5x?xf32>
}
