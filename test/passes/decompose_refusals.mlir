// RUN: pd-opt %s --pd-cpu-pipeline --split-input-file --verify-diagnostics

func.func @f(%x: tensor<8x97xf32>) -> tensor<8x97xf32> {
  // expected-error @below {{pd_op.softmax: axis 3 is out of range; use -2 to 1}}
  %y = "pd_op.softmax"(%x) {axis = 3} : (tensor<8x97xf32>) -> tensor<8x97xf32>
  return %y : tensor<8x97xf32>
}

// -----

func.func @f(%x: tensor<2xf32>, %y: tensor<2xf64>) -> tensor<2xf32> {
  // expected-error @below {{pd_op.add_: the operands are float32 and float64}}
  %z = "pd_op.add_"(%x, %y) : (tensor<2xf32>, tensor<2xf64>) -> tensor<2xf32>
  return %z : tensor<2xf32>
}

// -----

func.func @f(%x: tensor<2xf32>, %p: tensor<1xf32>) -> tensor<2xf32> {
  %none = "pir.null"() : () -> none
  // expected-error @below {{pd_op.dropout: mode is 'upscale'; use upscale_in_train or}}
  %y:2 = "pd_op.dropout"(%x, %none, %p) {is_test = false, mode = "upscale", seed = 0, fix_seed = false} : (tensor<2xf32>, none, tensor<1xf32>) -> (tensor<2xf32>, none)
  return %y#0 : tensor<2xf32>
}

// -----

func.func @f() {
  %w = "pir.parameter"() {parameter_name = "w"} : () -> tensor<2xf32>
  // expected-error @below {{and cannot be set to}}
  %y = "pd_op.cast_"(%w) {dtype = #pd_op.dtype<"int32">} : (tensor<2xf32>) -> tensor<2xi32>
  return
}
