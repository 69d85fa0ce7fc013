// RUN: pd-opt %s --pd-functionalize --split-input-file --verify-diagnostics | FileCheck %s

!t = tensor<2x3xf32>

// CHECK-LABEL: func.func @later_reads_see_the_write(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK-NEXT:    %[[OLD:.+]] = "pd_op.tanh"(%[[X]])
// CHECK-NEXT:    %[[NEW:.+]] = "pd_op.exp"(%[[X]])
// CHECK-NEXT:    return %[[OLD]], %[[NEW]]
func.func @later_reads_see_the_write(%x: !t) -> (!t, !t) {
  %old = "pd_op.tanh"(%x) : (!t) -> !t
  %new = "pd_op.exp_"(%x) : (!t) -> !t
  return %old, %x : !t, !t
}

// The operand of a view keeps its shape, and sees what is written through the view.
// CHECK-LABEL: func.func @a_write_through_a_view(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK-NEXT:    %[[FLAT:.+]] = "pd_op.flatten"(%[[X]])
// CHECK-NEXT:    %[[NEW:.+]] = "pd_op.relu"(%[[FLAT]])
// CHECK-NEXT:    %[[SHAPE:.+]] = "pd_op.shape64"(%[[X]])
// CHECK-NEXT:    %[[BACK:.+]] = "pd_op.reshape"(%[[NEW]], %[[SHAPE]])
// CHECK-NEXT:    return %[[BACK]]
func.func @a_write_through_a_view(%x: !t) -> !t {
  %flat = "pd_op.flatten_"(%x) {start_axis = 0, stop_axis = 1} : (!t) -> tensor<6xf32>
  %new = "pd_op.relu_"(%flat) : (tensor<6xf32>) -> tensor<6xf32>
  return %x : !t
}

// CHECK-LABEL: func.func @a_branch_yields_what_it_changed(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[Y:[^:]+]]: tensor<2x3xf32>
// CHECK:         %[[R:.+]] = scf.if
// CHECK-NEXT:      %[[NEW:.+]] = "pd_op.assign"(%[[Y]])
// CHECK-NEXT:      scf.yield %[[NEW]]
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.yield %[[X]]
// CHECK:         return %[[R]]
func.func @a_branch_yields_what_it_changed(%x: !t, %y: !t, %c: tensor<i1>) -> !t {
  %bit = "pir.condition"(%c) : (tensor<i1>) -> i1
  scf.if %bit {
    %new = "pd_op.assign_out_"(%y, %x) : (!t, !t) -> !t
  }
  return %x : !t
}

// CHECK-LABEL: func.func @a_loop_carries_a_weight(
// CHECK-NEXT:    %[[W:.+]] = "pir.parameter"
// CHECK-NEXT:    %[[R:.+]] = scf.while ({{.*}} = %[[W]])
// CHECK:         ^bb0(%[[NOW:[^:]+]]:
// CHECK-NEXT:      %[[NEW:.+]] = "pd_op.tanh"(%[[NOW]])
// CHECK-NEXT:      scf.yield %{{.+}}, %[[NEW]]
// CHECK:         "pir.set_parameter"(%[[R]]) {parameter_name = "w"}
func.func @a_loop_carries_a_weight(%c: tensor<i1>) {
  scf.while (%go = %c) : (tensor<i1>) -> () {
    %bit = "pir.condition"(%go) : (tensor<i1>) -> i1
    scf.condition(%bit)
  } do {
    %w = "pir.parameter"() {parameter_name = "w"} : () -> !t
    %new = "pd_op.tanh_"(%w) : (!t) -> !t
    scf.yield %c : tensor<i1>
  }
  return
}

// CHECK-LABEL: func.func @an_optimizer_gets_a_pure_form(
// CHECK:         %[[NEW:.+]]:2 = "pd_op.sgd"
// CHECK:         "pir.set_parameter"(%[[NEW]]#0) {parameter_name = "w"}
// CHECK-NEXT:    return %[[NEW]]#0
func.func @an_optimizer_gets_a_pure_form(%grad: !t, %rate: tensor<1xf32>) -> !t {
  %none = "pir.null"() : () -> none
  %w = "pir.parameter"() {parameter_name = "w"} : () -> !t
  %new:2 = "pd_op.sgd_"(%w, %rate, %grad, %none) {multi_precision = false}
    : (!t, tensor<1xf32>, !t, none) -> (!t, none)
  %again = "pir.parameter"() {parameter_name = "w"} : () -> !t
  return %again : !t
}

// -----

!v = tensor<3xf32>
!x = tensor<4x3xf32>

// CHECK-LABEL: func.func @running_statistics(
// CHECK:         %[[A:.+]]:6 = "pd_op.batch_norm"
// CHECK-NEXT:    %[[B:.+]]:6 = "pd_op.batch_norm"(%[[A]]#0, %[[A]]#1, %[[A]]#2,
// CHECK-NEXT:    "pir.set_parameter"(%[[B]]#1) {parameter_name = "mean"}
// CHECK-NEXT:    "pir.set_parameter"(%[[B]]#2) {parameter_name = "variance"}
// CHECK-NEXT:    return %[[B]]#0, %[[B]]#1
func.func @running_statistics(%x: !x, %w: !v) -> (!x, !v) {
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

// -----

func.func @a_region_that_cannot_yield_more(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{its region changes a value from outside in place}}
  scf.execute_region {
    %new = "pd_op.relu_"(%x) : (tensor<2xf32>) -> tensor<2xf32>
    scf.yield
  }
  return %x : tensor<2xf32>
}
