// RUN: pd-opt %s --pd-op-to-kernel --pd-decompose --split-input-file | FileCheck %s

// A loop's value that grows gets a new size. One that nothing reads is dropped.
// CHECK-LABEL: func.func @main
// CHECK:         scf.while
// CHECK-SAME:      -> !pd_kernel.dense<"cpu", tensor<?x4xf32, ["s0"]>> {
// CHECK:         "prim.concatenate"{{.*}} -> tensor<?x4xf32, ["2*s0"]>
// CHECK:         attributes {sizes = ["s0"]}
{
  (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(cpu),shape:[1,4]} : () -> tensor<1x4xf32>
  (%1) = "pd_op.data" () {dtype:bool,name:"go",place:Place(cpu),shape:[1]} : () -> tensor<1xb>
  (%2, %3) = "pd_op.while" (cond=%1, inputs=%0, %0) {
  ^%arg_0 {}, %arg_1 {}
    (%4) = "builtin.combine" (%arg_0, %arg_0) {} : (tensor<1x4xf32>, tensor<1x4xf32>) -> vec[tensor<1x4xf32>,tensor<1x4xf32>]
    (%5) = "pd_op.full" () {dtype:int32,place:Place(cpu),shape:[1],value:0} : () -> tensor<1xi32>
    (%6) = "pd_op.concat" (%4, %5) {} : (vec[tensor<1x4xf32>,tensor<1x4xf32>], tensor<1xi32>) -> tensor<2x4xf32>
    () = "cf.yield" (%1, %6, %6) {} : (tensor<1xb>, tensor<2x4xf32>, tensor<2x4xf32>) ->
  }
  () = "builtin.shadow_output" (%2) {output_name:"y"} : (tensor<1x4xf32>) ->
}

// -----

// A condition that static sizes decide leaves no branch.
// CHECK-LABEL: func.func @main
// CHECK-NOT:     scf.if
// CHECK:         "prim.exp"
// CHECK-NOT:     scf.if
{
  (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(cpu),shape:[4]} : () -> tensor<4xf32>
  (%1) = "pd_op.numel" (%0) {} : (tensor<4xf32>) -> tensor<i64>
  (%2) = "pd_op.cast" (%1) {dtype:bool} : (tensor<i64>) -> tensor<b>
  (%3) = "pd_op.if" (%2) {} -> tensor<4xf32> {
    (%4) = "pd_op.exp" (%0) {} : (tensor<4xf32>) -> tensor<4xf32>
    () = "cf.yield" (%4) {} : (tensor<4xf32>) ->
  } else {
    () = "cf.yield" (%0) {} : (tensor<4xf32>) ->
  }
  () = "builtin.shadow_output" (%3) {output_name:"y"} : (tensor<4xf32>) ->
}
