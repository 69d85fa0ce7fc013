// RUN: mlir-opt --irdl-file=%irdl %s --split-input-file --verify-diagnostics

func.func @attribute_kind(%x: tensor<2x2xf32>) {
  // expected-error @below {{does not satisfy the constraint}}
  %0 = "pd_op.matmul"(%x, %x) {transpose_x = "no", transpose_y = false}
      : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @operand_kind(%x: memref<2xf32>) {
  // expected-error @below {{expected base type 'builtin.tensor'}}
  %0 = "pd_op.tanh"(%x) : (memref<2xf32>) -> tensor<2xf32>
  return
}
