// RUN: pd-opt %s --pd-channels-last | FileCheck %s

!nhwc = tensor<2x5x7x3xf32>
!nchw = tensor<2x3x5x7xf32>

// CHECK-LABEL: func.func @transposes_cancel(
// CHECK-SAME:    %[[X:[^:]+]]: tensor
// CHECK-NEXT:    %[[Y:.+]] = "prim.tanh"(%[[X]])
// CHECK-NEXT:    return %[[Y]]
func.func @transposes_cancel(%x: !nhwc) -> !nhwc {
  %a = "prim.reindex"(%x) {indices = ["i0", "i2", "i3", "i1"]} : (!nhwc) -> !nchw
  %b = "prim.tanh"(%a) : (!nchw) -> !nchw
  %c = "prim.reindex"(%b) {indices = ["i0", "i3", "i1", "i2"]} : (!nchw) -> !nhwc
  return %c : !nhwc
}

// CHECK-LABEL: func.func @a_bias_follows(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x5x7x3xf32>, %[[BIAS:[^:]+]]: tensor
// CHECK-NEXT:    %[[B:.+]] = "prim.reindex"(%[[BIAS]]) {indices = ["i3"]}
// CHECK-NEXT:    %[[Y:.+]] = "prim.add"(%[[B]], %[[X]])
// CHECK-NEXT:    "prim.reindex"(%[[Y]]) {indices = ["i0", "i2", "i3", "i1"]}
func.func @a_bias_follows(%x: !nhwc, %bias: tensor<3xf32>) -> !nchw {
  %a = "prim.reindex"(%x) {indices = ["i0", "i2", "i3", "i1"]} : (!nhwc) -> !nchw
  %b = "prim.reindex"(%bias) {indices = ["i1"]} : (tensor<3xf32>) -> !nchw
  %y = "prim.add"(%b, %a) : (!nchw, !nchw) -> !nchw
  return %y : !nchw
}

// CHECK-LABEL: func.func @axes_are_renumbered(
// CHECK-NEXT:    "prim.reduce"{{.*}}axes = [3]
// CHECK-NEXT:    "prim.reshape"
func.func @axes_are_renumbered(%x: !nhwc) -> tensor<2x1x5x7xf32> {
  %a = "prim.reindex"(%x) {indices = ["i0", "i2", "i3", "i1"]} : (!nhwc) -> !nchw
  %y = "prim.reduce"(%a) {combiner = "add", axes = [1]} : (!nchw) -> tensor<2x1x5x7xf32>
  return %y : tensor<2x1x5x7xf32>
}

// CHECK-LABEL: func.func @resizing_keeps_the_layout(
// CHECK-NEXT:    "prim.reindex"{{.*}}indices = ["i0", "i1//2", "i2//2", "i3"]
// CHECK-NEXT:    "prim.exp"{{.*}} -> tensor<2x10x14x3xf32>
func.func @resizing_keeps_the_layout(%x: !nhwc) -> tensor<2x3x10x14xf32> {
  %a = "prim.reindex"(%x) {indices = ["i0", "i2//2", "i3//2", "i1"]} : (!nhwc) -> tensor<2x3x10x14xf32>
  %y = "prim.exp"(%a) : (tensor<2x3x10x14xf32>) -> tensor<2x3x10x14xf32>
  return %y : tensor<2x3x10x14xf32>
}

// An image that lies channels-last is a sequence of tokens already.
// CHECK-LABEL: func.func @through_a_reshape(
// CHECK-NEXT:    "prim.reshape"
// CHECK-NEXT:    return
func.func @through_a_reshape(%x: tensor<2x4x5x3xf32>) -> tensor<2x20x3xf32> {
  %a = "prim.reindex"(%x) {indices = ["i0", "i2", "i3", "i1"]} : (tensor<2x4x5x3xf32>) -> tensor<2x3x4x5xf32>
  %b = "prim.reshape"(%a) : (tensor<2x3x4x5xf32>) -> tensor<2x3x20xf32>
  %c = "prim.reindex"(%b) {indices = ["i0", "i2", "i1"]} : (tensor<2x3x20xf32>) -> tensor<2x20x3xf32>
  return %c : tensor<2x20x3xf32>
}
