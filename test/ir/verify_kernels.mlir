// RUN: pd-opt %s --split-input-file --verify-diagnostics

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @no_op_name(%x: tensor<f32>) {
  // expected-error @below {{attribute "op_name" is expected}}
  "pd_kernel.phi_kernel"(%x) {kernel_name = "relu", kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @no_kernel_name(%x: tensor<f32>) {
  // expected-error @below {{attribute "kernel_name" is expected}}
  "pd_kernel.legacy_kernel"(%x) {op_name = "pd_op.relu", kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @no_kernel_key(%x: tensor<f32>) {
  // expected-error @below {{attribute "kernel_key" is expected}}
  "py_func.call"(%x) {op_name = "pd_op.relu", kernel_name = "relu",
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @op_name_of_another_kind(%x: tensor<f32>) {
  // expected-error @below {{attribute 'op_name' must be a string, not 1}}
  "custom_kernel.call"(%x) {op_name = 1, kernel_name = "relu", kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @kernel_name_of_another_kind(%x: tensor<f32>) {
  // expected-error @below {{attribute 'kernel_name' must be a string}}
  "onednn_kernel.phi_mixed_kernel"(%x) {op_name = "pd_op.relu", kernel_name = [], kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @kernel_key_of_another_kind(%x: tensor<f32>) {
  // expected-error @below {{attribute 'kernel_key' must be a #pd_kernel.key, not 'CPU'}}
  "onednn_kernel.legacy_kernel"(%x) {op_name = "pd_op.relu", kernel_name = "relu", kernel_key = "CPU",
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCWH", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @misspelt_layout(%x: tensor<f32>) {
  // expected-error @below {{attribute 'kernel_key': unknown layout 'NCWH'}}
  "pd_kernel.phi_kernel"(%x) {op_name = "pd_op.relu", kernel_name = "relu", kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @misspelt_op_name(%x: tensor<f32>) {
  // expected-error @below {{pd_op.rulu: its op_name is no op of Paddle's}}
  "pd_kernel.phi_kernel"(%x) {op_name = "pd_op.rulu", kernel_name = "relu", kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @misspelt_kernel_name(%x: tensor<f32>) {
  // expected-error @below {{its kernel_name is 'relu', not 'rulu'}}
  "pd_kernel.phi_kernel"(%x) {op_name = "pd_op.relu", kernel_name = "rulu", kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @op_of_another_dialect(%x: tensor<f32>) {
  // expected-error @below {{the op_name of onednn_kernel.phi_kernel must start with 'onednn_op.'}}
  "onednn_kernel.phi_kernel"(%x) {op_name = "pd_op.relu", kernel_name = "relu", kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @custom_kernel_name(%x: tensor<f32>) {
  // expected-error @below {{its kernel_name is 'custom_op.shift', not 'relu'}}
  "custom_kernel.call"(%x) {op_name = "custom_op.shift", kernel_name = "relu", kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @operand_count(%x: tensor<f32>) {
  // expected-error @below {{pd_op.add: it takes 2 operands and gives 1 results}}
  "pd_kernel.phi_kernel"(%x) {op_name = "pd_op.add", kernel_name = "add", kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

#key = #pd_kernel.key<"CPU", "NCHW", f32>
#one = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>
func.func @missing_attribute(%x: tensor<f32>) {
  // expected-error @below {{pd_op.softmax: attribute 'axis' is missing}}
  "pd_kernel.phi_kernel"(%x) {op_name = "pd_op.softmax", kernel_name = "softmax", kernel_key = #key,
    operandSegmentSizes = #one, resultSegmentSizes = #one} : (tensor<f32>) -> tensor<f32>
  return
}
