// RUN: pd-opt %s --split-input-file --verify-diagnostics

func.func @unknown_op(%x: tensor<f32>) {
  // expected-error @below {{pd_op.rulu}}
  "pd_op.rulu"(%x) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @missing_attribute(%x: tensor<f32>) {
  // expected-error @below {{attribute "axis" is expected}}
  "pd_op.softmax"(%x) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @attribute_kind(%x: tensor<f32>) {
  // expected-error @below {{pd_op.softmax: attribute 'axis' must be i32, not 0.5}}
  "pd_op.softmax"(%x) {axis = 0.5} : (tensor<f32>) -> tensor<f32> loc("/net/")
  return
}

func.func @each_function_is_checked(%x: tensor<f32>) {
  // expected-error @below {{attribute 'dtype': unknown dtype 'float33'}}
  "pd_op.cast"(%x) {dtype = #pd_op.dtype<"float33">} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @element_type() {
  // expected-error @below {{Paddle has no element type i7}}
  "pir.parameter"() {parameter_name = "w"} : () -> tensor<2xi7>
  return
}

func.func @foreign_type() {
  // expected-error @below {{Paddle has no type memref<f32>}}
  "pir.parameter"() {parameter_name = "w"} : () -> memref<f32>
  return
}

func.func @lod() {
  // expected-error @below {{must be a list of lists}}
  "pir.parameter"() {parameter_name = "w"} : () -> tensor<f32, #pir.meta<"NCHW", [1], 0>>
  return
}

func.func @rows_of_no_tensor() {
  // expected-error @below {{Paddle has no type !pd_op.selected_rows<f32>}}
  "pir.parameter"() {parameter_name = "w"} : () -> !pd_op.selected_rows<f32>
  return
}

// -----

func.func @allocated_type_of_another_kind() {
  // expected-error @below {{expected base type 'pd_op.sparse_coo'}}
  "pir.parameter"() {parameter_name = "w"} : () -> !pd_kernel.sparse_coo<"cpu", tensor<f32>>
  return
}

// -----

func.func @sparse_parameters() {
  // expected-error @below {{expected 7 type arguments, but had 1}}
  "pir.parameter"() {parameter_name = "w"} : () -> !pd_op.sparse_coo<f32>
  return
}

// -----

func.func @split(%x: tuple<tensor<f32>>) {
  // expected-error @below {{it must have a result for each tensor}}
  "pir.split"(%x) {resultSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>} : (tuple<tensor<f32>>) -> ()
  return
}

func.func @slice(%x: tuple<tensor<f32>>) {
  // expected-error @below {{the index is out of range}}
  "pir.slice"(%x) {index = 1} : (tuple<tensor<f32>>) -> tensor<f32>
  return
}

func.func @combine(%x: tensor<f32>) {
  // expected-error @below {{its result must have a type for each operand}}
  "pir.combine"(%x) {operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (tensor<f32>) -> tuple<>
  return
}

func.func @cast(%x: tensor<f32>) {
  // expected-error @below {{it cannot make tuple<> of tensor<f32>}}
  "pir.cast"(%x) : (tensor<f32>) -> tuple<>
  return
}

func.func @push(%x: tensor<f32>) {
  // expected-error @below {{its first operand must be an inlet}}
  "pir.tuple_push"(%x) {operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (tensor<f32>) -> ()
  return
}

func.func @select(%x: tensor<f32>) {
  // expected-error @below {{it takes a mask and at least one value}}
  "pir.select_input"(%x) {operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (tensor<f32>) -> tensor<f32>
  return
}

func.func @condition(%x: tuple<>) {
  // expected-error @below {{the condition must be a tensor}}
  "pir.condition"(%x) : (tuple<>) -> i1
  return
}

// -----

func.func @shape_rule(%x: tensor<2x3xf32>) {
  // expected-error @below {{prim.reduce: its result is float32[2, 1], not float32[2]}}
  "prim.reduce"(%x) {combiner = "add", axes = [1]} : (tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// -----

!placed = !pd_kernel.dense<"cpu", tensor<f32>>
#none = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>

func.func @no_body() {
  // expected-error @below {{there is no function @nowhere}}
  "pd_kernel.fused_kernel"() {body = @nowhere, operandSegmentSizes = #none} : () -> !placed
  return
}

func.func @other_types() {
  // expected-error @below {{the operand and result types differ from those of @negated}}
  "pd_kernel.initializer"() {body = @negated, operandSegmentSizes = #none} : () -> !placed
  return
}

func.func private @negated(%x: tensor<f32>) -> tensor<f32> {
  %y = "prim.negate"(%x) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

func.func @view(%x: !placed) {
  // expected-error @below {{cannot reshape float32[] to [2]}}
  "pd_kernel.view"(%x) : (!placed) -> !pd_kernel.dense<"cpu", tensor<2xf32>>
  return
}

// -----

// expected-error @unknown {{the IR has format version 3}}
module attributes {pir.format_version = 3} {}
