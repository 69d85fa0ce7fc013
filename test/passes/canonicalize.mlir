// RUN: pd-opt %s --pd-canonicalize | FileCheck %s

!t = tensor<2x3xf32>
!rows = tensor<?x3xf32>

// CHECK-LABEL: func.func @redundant(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK-NEXT:    %[[A:.+]] = "pd_op.relu"(%[[X]])
// CHECK-NEXT:    %[[SUM:.+]] = "pd_op.add"(%[[A]], %[[A]])
// CHECK-NEXT:    return %[[SUM]]
func.func @redundant(%x: !t) -> !t {
  %a = "pd_op.relu"(%x) : (!t) -> !t
  %b = "pd_op.relu"(%x) : (!t) -> !t
  %dead = "pd_op.tanh"(%x) : (!t) -> !t
  %t = "pd_op.transpose"(%a) {perm = [0, 1]} : (!t) -> !t
  %c = "pd_op.add"(%t, %b) : (!t, !t) -> !t
  return %c : !t
}

// CHECK-LABEL: func.func @round_trips(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK-NEXT:    return %[[X]]
func.func @round_trips(%x: !rows) -> !rows {
  %a = "pd_op.transpose"(%x) {perm = [1, 0]} : (!rows) -> tensor<3x?xf32>
  %b = "pd_op.transpose"(%a) {perm = [1, 0]} : (tensor<3x?xf32>) -> !rows
  %wide = "pd_op.cast"(%b) {dtype = #pd_op.dtype<"float64">} : (!rows) -> tensor<?x3xf64>
  %c = "pd_op.cast"(%wide) {dtype = #pd_op.dtype<"float32">} : (tensor<?x3xf64>) -> !rows
  %flat = "pd_op.flatten"(%c) {start_axis = 0, stop_axis = 1} : (!rows) -> tensor<?xf32>
  %shape = "pd_op.shape64"(%x) : (!rows) -> tensor<2xi64>
  %d = "pd_op.reshape"(%flat, %shape) : (tensor<?xf32>, tensor<2xi64>) -> !rows
  %vector = "pir.combine"(%d) {operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!rows) -> tuple<!rows>
  %e = "pir.slice"(%vector) {index = 0} : (tuple<!rows>) -> !rows
  return %e : !rows
}

// Adding 0 turns -0 into 0.
// CHECK-LABEL: func.func @signed_zeros(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK:         %[[SUM:.+]] = "pd_op.add"(%[[X]],
// CHECK-NEXT:    return %[[SUM]], %[[X]]
func.func @signed_zeros(%x: !t) -> (!t, !t) {
  %zero = "pd_op.full"() {shape = #pd_op.int_array<[1]>, value = 0.0, dtype = #pd_op.dtype<"float32">, place = #pd_op.place<"cpu">} : () -> tensor<1xf32>
  %a = "pd_op.add"(%x, %zero) : (!t, tensor<1xf32>) -> !t
  %b = "pd_op.subtract"(%x, %zero) : (!t, tensor<1xf32>) -> !t
  return %a, %b : !t, !t
}

// CHECK-LABEL: func.func @random(
// CHECK-COUNT-2: "pd_op.bernoulli"
func.func @random(%p: !t) -> (!t, !t) {
  %a = "pd_op.bernoulli"(%p) : (!t) -> !t
  %b = "pd_op.bernoulli"(%p) : (!t) -> !t
  return %a, %b : !t, !t
}

// CHECK-LABEL: func.func @scopes(
// CHECK:         %[[OUTER:.+]] = "pd_op.relu"
// CHECK:         scf.if
// CHECK-NEXT:      "pd_op.tanh"(%[[OUTER]])
// CHECK:         else
// CHECK-NEXT:      "pd_op.tanh"(%[[OUTER]])
// CHECK:         %[[LAST:.+]] = "pd_op.tanh"(%[[OUTER]])
// CHECK-NEXT:    return %{{.+}}, %[[LAST]]
func.func @scopes(%x: !t, %flag: tensor<i1>) -> (!t, !t) {
  %outer = "pd_op.relu"(%x) : (!t) -> !t
  %bit = "pir.condition"(%flag) : (tensor<i1>) -> i1
  %y = scf.if %bit -> !t {
    %again = "pd_op.relu"(%x) : (!t) -> !t
    %a = "pd_op.tanh"(%again) : (!t) -> !t
    scf.yield %a : !t
  } else {
    %b = "pd_op.tanh"(%outer) : (!t) -> !t
    scf.yield %b : !t
  }
  %c = "pd_op.tanh"(%outer) : (!t) -> !t
  return %y, %c : !t, !t
}
