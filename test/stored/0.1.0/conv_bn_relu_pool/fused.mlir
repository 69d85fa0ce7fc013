module attributes {pir.format_version = 1 : i64} {
  func.func @main() {
    %0 = "pd_kernel.phi_kernel"() {dtype = #pd_op.dtype<"float32">, kernel_key = #pd_kernel.key<"Undefined", "Undefined(AnyLayout)", f32>, kernel_name = "data", name = "image", op_name = "pd_op.data", operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>, place = #pd_op.place<"undefined">, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, shape = #pd_op.int_array<[-1, 3, 8, 8]>, stop_gradient = [true]} : () -> !pd_kernel.dense<"undefined", tensor<?x3x8x8xf32, ["s0"]>>
    %1 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "batch_norm2d_0.w_2", persistable = [true], stop_gradient = [true], trainable = [false]} : () -> !pd_kernel.dense<"cpu", tensor<4xf32>>
    %2 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "batch_norm2d_0.w_1", persistable = [true], stop_gradient = [true], trainable = [false]} : () -> !pd_kernel.dense<"cpu", tensor<4xf32>>
    %3 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "batch_norm2d_0.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4xf32>>
    %4 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "batch_norm2d_0.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4xf32>>
    %5 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_0.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4xf32>>
    %6 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_0.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4x3x3x3xf32>>
    %7 = "pd_kernel.initializer"(%1, %4, %2, %5, %3) {body = @weight_1, operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<4xf32>>, !pd_kernel.dense<"cpu", tensor<4xf32>>, !pd_kernel.dense<"cpu", tensor<4xf32>>, !pd_kernel.dense<"cpu", tensor<4xf32>>, !pd_kernel.dense<"cpu", tensor<4xf32>>) -> !pd_kernel.dense<"cpu", tensor<4xf32>> loc("/Sequential/BatchNorm2D/")
    %8 = "pd_kernel.fused_kernel"(%0) {body = @reindex_1, buffer = 0 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"undefined", tensor<?x3x8x8xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?x8x8x3xf32, ["s0"]>> loc("/Sequential/Conv2D/")
    %9 = "pd_kernel.initializer"(%1, %4, %6) {body = @weight_0, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<4xf32>>, !pd_kernel.dense<"cpu", tensor<4xf32>>, !pd_kernel.dense<"cpu", tensor<4x3x3x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<1x1x3x3x3x4xf32>> loc(fused["/Sequential/BatchNorm2D/", "/Sequential/Conv2D/"])
    %10 = "pd_kernel.view"(%9) : (!pd_kernel.dense<"cpu", tensor<1x1x3x3x3x4xf32>>) -> !pd_kernel.dense<"cpu", tensor<3x3x3x4xf32>> loc("/Sequential/Conv2D/")
    %11 = "pd_kernel.fused_kernel"(%8, %10, %7) {body = @conv_0, buffer = 1 : i64, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x8x8x3xf32, ["s0"]>>, !pd_kernel.dense<"cpu", tensor<3x3x3x4xf32>>, !pd_kernel.dense<"cpu", tensor<4xf32>>) -> !pd_kernel.dense<"cpu", tensor<?x8x8x4xf32, ["s0"]>> loc(fused["/Sequential/Conv2D/", "/Sequential/BatchNorm2D/", "/Sequential/ReLU/"])
    %12 = "pd_kernel.fused_kernel"(%11) {body = @reduce_window_0, buffer = 0 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x8x8x4xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?x4x4x4xf32, ["s0"]>> loc("/Sequential/MaxPool2D/")
    %13 = "pd_kernel.fused_kernel"(%12) {body = @reindex_0, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x4x4x4xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?x4x4x4xf32, ["s0"]>> loc("/Sequential/MaxPool2D/")
    %14 = "pd_kernel.phi_kernel"(%13) {col = 0 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", f32>, kernel_name = "fetch", name = "fetch_name_0", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [false]} : (!pd_kernel.dense<"cpu", tensor<?x4x4x4xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?x4x4x4xf32>>
    return
  }
  func.func private @weight_0(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>, %arg2: tensor<4x3x3x3xf32>) -> tensor<1x1x3x3x3x4xf32> {
    %0 = "prim.constant"() {value = [1.000000e+00]} : () -> tensor<f32> loc("/Sequential/BatchNorm2D/")
    %1 = "prim.reindex"(%0) {indices = []} : (tensor<f32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %2 = "prim.multiply"(%arg0, %1) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %3 = "prim.constant"() {value = [9.9999997473787516E-6]} : () -> tensor<f32> loc("/Sequential/BatchNorm2D/")
    %4 = "prim.reindex"(%3) {indices = []} : (tensor<f32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %5 = "prim.add"(%2, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %6 = "prim.sqrt"(%5) : (tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %7 = "prim.divide"(%arg1, %6) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %8 = "prim.reindex"(%7) {indices = ["i0"]} : (tensor<4xf32>) -> tensor<4x3x3x3xf32> loc("/Sequential/BatchNorm2D/")
    %9 = "prim.multiply"(%arg2, %8) : (tensor<4x3x3x3xf32>, tensor<4x3x3x3xf32>) -> tensor<4x3x3x3xf32> loc("/Sequential/BatchNorm2D/")
    %10 = "prim.reindex"(%9) {indices = ["i5", "i4", "i2", "i3"]} : (tensor<4x3x3x3xf32>) -> tensor<1x1x3x3x3x4xf32> loc("/Sequential/Conv2D/")
    %11 = "prim.materialize"(%10) : (tensor<1x1x3x3x3x4xf32>) -> tensor<1x1x3x3x3x4xf32> loc("/Sequential/Conv2D/")
    return %11 : tensor<1x1x3x3x3x4xf32> loc(fused["/Sequential/BatchNorm2D/", "/Sequential/Conv2D/"])
  } loc(fused["/Sequential/BatchNorm2D/", "/Sequential/Conv2D/"])
  func.func private @weight_1(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>, %arg2: tensor<4xf32>, %arg3: tensor<4xf32>, %arg4: tensor<4xf32>) -> tensor<4xf32> {
    %0 = "prim.constant"() {value = [1.000000e+00]} : () -> tensor<f32> loc("/Sequential/BatchNorm2D/")
    %1 = "prim.reindex"(%0) {indices = []} : (tensor<f32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %2 = "prim.multiply"(%arg0, %1) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %3 = "prim.constant"() {value = [9.9999997473787516E-6]} : () -> tensor<f32> loc("/Sequential/BatchNorm2D/")
    %4 = "prim.reindex"(%3) {indices = []} : (tensor<f32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %5 = "prim.add"(%2, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %6 = "prim.sqrt"(%5) : (tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %7 = "prim.divide"(%arg1, %6) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %8 = "prim.subtract"(%arg2, %arg3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %9 = "prim.multiply"(%8, %7) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    %10 = "prim.subtract"(%arg4, %9) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32> loc("/Sequential/BatchNorm2D/")
    return %10 : tensor<4xf32> loc("/Sequential/BatchNorm2D/")
  } loc("/Sequential/BatchNorm2D/")
  func.func private @reindex_0(%arg0: tensor<?x4x4x4xf32, ["s0"]>) -> tensor<?x4x4x4xf32, ["s0"]> {
    %0 = "prim.reindex"(%arg0) {indices = ["i0", "i2", "i3", "i1"]} : (tensor<?x4x4x4xf32, ["s0"]>) -> tensor<?x4x4x4xf32, ["s0"]> loc("/Sequential/MaxPool2D/")
    return %0 : tensor<?x4x4x4xf32, ["s0"]> loc("/Sequential/MaxPool2D/")
  } loc("/Sequential/MaxPool2D/")
  func.func private @reduce_window_0(%arg0: tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x4x4x4xf32, ["s0"]> {
    %0 = "prim.reduce_window"(%arg0) {after = [0, 0], before = [0, 0], combiner = "maximum", dilations = [1, 1], strides = [2, 2], window = [2, 2]} : (tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x4x4x4xf32, ["s0"]> loc("/Sequential/MaxPool2D/")
    %1 = "prim.constant"() {value = [-3.4028234663852886E+38]} : () -> tensor<f32> loc("/Sequential/MaxPool2D/")
    %2 = "prim.reindex"(%1) {indices = []} : (tensor<f32>) -> tensor<?x4x4x4xf32, ["s0"]> loc("/Sequential/MaxPool2D/")
    %3 = "prim.maximum"(%0, %2) : (tensor<?x4x4x4xf32, ["s0"]>, tensor<?x4x4x4xf32, ["s0"]>) -> tensor<?x4x4x4xf32, ["s0"]> loc("/Sequential/MaxPool2D/")
    return %3 : tensor<?x4x4x4xf32, ["s0"]> loc("/Sequential/MaxPool2D/")
  } loc("/Sequential/MaxPool2D/")
  func.func private @conv_0(%arg0: tensor<?x8x8x3xf32, ["s0"]>, %arg1: tensor<3x3x3x4xf32>, %arg2: tensor<4xf32>) -> tensor<?x8x8x4xf32, ["s0"]> {
    %0 = "prim.conv"(%arg0, %arg1) {after = [1, 1], before = [1, 1], dilations = [1, 1], groups = 1 : i64, strides = [1, 1], window = [3, 3]} : (tensor<?x8x8x3xf32, ["s0"]>, tensor<3x3x3x4xf32>) -> tensor<?x8x8x4xf32, ["s0"]> loc("/Sequential/Conv2D/")
    %1 = "prim.reindex"(%arg2) {indices = ["i3"]} : (tensor<4xf32>) -> tensor<?x8x8x4xf32, ["s0"]> loc("/Sequential/BatchNorm2D/")
    %2 = "prim.add"(%0, %1) : (tensor<?x8x8x4xf32, ["s0"]>, tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x8x8x4xf32, ["s0"]> loc("/Sequential/BatchNorm2D/")
    %3 = "prim.constant"() {value = [0.000000e+00]} : () -> tensor<f32> loc("/Sequential/ReLU/")
    %4 = "prim.reindex"(%3) {indices = []} : (tensor<f32>) -> tensor<?x8x8x4xf32, ["s0"]> loc("/Sequential/ReLU/")
    %5 = "prim.less"(%4, %2) : (tensor<?x8x8x4xf32, ["s0"]>, tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x8x8x4xi1, ["s0"]> loc("/Sequential/ReLU/")
    %6 = "prim.select"(%5, %2, %4) : (tensor<?x8x8x4xi1, ["s0"]>, tensor<?x8x8x4xf32, ["s0"]>, tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x8x8x4xf32, ["s0"]> loc("/Sequential/ReLU/")
    return %6 : tensor<?x8x8x4xf32, ["s0"]> loc(fused["/Sequential/Conv2D/", "/Sequential/BatchNorm2D/", "/Sequential/ReLU/"])
  } loc(fused["/Sequential/Conv2D/", "/Sequential/BatchNorm2D/", "/Sequential/ReLU/"])
  func.func private @reindex_1(%arg0: tensor<?x3x8x8xf32, ["s0"]>) -> tensor<?x8x8x3xf32, ["s0"]> {
    %0 = "prim.reindex"(%arg0) {indices = ["i0", "i3", "i1", "i2"]} : (tensor<?x3x8x8xf32, ["s0"]>) -> tensor<?x8x8x3xf32, ["s0"]> loc("/Sequential/Conv2D/")
    return %0 : tensor<?x8x8x3xf32, ["s0"]> loc("/Sequential/Conv2D/")
  } loc("/Sequential/Conv2D/")
}
