// RUN: pd-opt %s --split-input-file --verify-diagnostics

func.func @inner_sizes(%a: tensor<4x5xf32>, %b: tensor<6x2xf32>) {
  // expected-error @below {{pd_op.matmul: cannot multiply float32[4, 5] by float32[6, 2]}}
  %0 = "pd_op.matmul"(%a, %b) {transpose_x = false, transpose_y = false}
      : (tensor<4x5xf32>, tensor<6x2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @a_dynamic_size_agrees_with_any(%a: tensor<4x?xf32>, %b: tensor<6x2xf32>) {
  %0 = "pd_op.matmul"(%a, %b) {transpose_x = false, transpose_y = false}
      : (tensor<4x?xf32>, tensor<6x2xf32>) -> tensor<?x2xf32>
  return
}

// -----

func.func @result_dtype(%x: tensor<3xf32>) {
  // expected-error @below {{result 'out' is tensor<3xf32>, but must be tensor<3xi1>}}
  %0 = "pd_op.less_than"(%x, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @shape_from_a_constant(%x: tensor<6xf32>) {
  %shape = "pd_op.full_int_array"() {value = [2, 3], dtype = #pd_op.dtype<"int64">,
      place = #pd_op.place<"cpu">} : () -> tensor<2xi64>
  // expected-error @below {{result 'out' is tensor<3x2xf32>, but must be tensor<2x3xf32>}}
  %0 = "pd_op.reshape"(%x, %shape) : (tensor<6xf32>, tensor<2xi64>) -> tensor<3x2xf32>
  return
}

// -----

func.func @memref(%x: memref<4xf32>) {
  // expected-error @below {{pd_op.tanh: Paddle has no type memref<4xf32>}}
  %0 = "pd_op.tanh"(%x) : (memref<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @vector_for_a_tensor(%x: tuple<tensor<4xf32>>) {
  // expected-error @below {{operand 'x' must be a tensor, not tuple<tensor<4xf32>>}}
  %0 = "pd_op.tanh"(%x) : (tuple<tensor<4xf32>>) -> tensor<4xf32>
  return
}

// -----

func.func @attribute_kind(%x: tensor<4xf32>) {
  // expected-error @below {{attribute 'axis' must be}}
  %0 = "pd_op.softmax"(%x) {axis = "last"} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @unpacked_type(%x: tensor<4xf32>) {
  %0 = "pir.combine"(%x) {operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>}
      : (tensor<4xf32>) -> tuple<tensor<4xf32>>
  // expected-error @below {{result 0 is tensor<4xf64>, but must be tensor<4xf32>}}
  %1 = "pir.slice"(%0) {index = 0 : i32} : (tuple<tensor<4xf32>>) -> tensor<4xf64>
  return
}
