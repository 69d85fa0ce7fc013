module attributes {pir.format_version = 1 : i64} {
  func.func @main() {
    %0 = "pd_op.data"() {dtype = #pd_op.dtype<"float32">, name = "image", place = #pd_op.place<"undefined">, shape = #pd_op.int_array<[-1, 3, 8, 8]>, stop_gradient = [true]} : () -> tensor<?x3x8x8xf32>
    %1 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "batch_norm2d_0.w_2", persistable = [true], stop_gradient = [true], trainable = [false]} : () -> tensor<4xf32>
    %2 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "batch_norm2d_0.w_1", persistable = [true], stop_gradient = [true], trainable = [false]} : () -> tensor<4xf32>
    %3 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "batch_norm2d_0.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> tensor<4xf32>
    %4 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "batch_norm2d_0.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> tensor<4xf32>
    %5 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_0.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> tensor<4xf32>
    %6 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_0.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> tensor<4x3x3x3xf32>
    %7 = "pd_op.conv2d"(%0, %6) {data_format = "NCHW", dilations = array<i32: 1, 1>, groups = 1 : i32, padding_algorithm = "EXPLICIT", paddings = array<i32: 1, 1>, stop_gradient = [false], strides = array<i32: 1, 1>} : (tensor<?x3x8x8xf32>, tensor<4x3x3x3xf32>) -> tensor<?x4x8x8xf32> loc("/Sequential/Conv2D/")
    %8 = "pd_op.full_int_array"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, stop_gradient = [true], value = [1, -1, 1, 1]} : () -> tensor<4xi64> loc("/Sequential/Conv2D/")
    %9 = "pd_op.reshape"(%5, %8) {stop_gradient = [false]} : (tensor<4xf32>, tensor<4xi64>) -> tensor<1x4x1x1xf32> loc("/Sequential/Conv2D/")
    %10 = "pd_op.add"(%7, %9) {stop_gradient = [false]} : (tensor<?x4x8x8xf32>, tensor<1x4x1x1xf32>) -> tensor<?x4x8x8xf32> loc("/Sequential/Conv2D/")
    %11:6 = "pd_op.batch_norm_"(%10, %2, %1, %4, %3) {data_format = "NCHW", epsilon = 9.99999974E-6 : f32, is_test = true, momentum = 0.899999976 : f32, stop_gradient = [false, false, false, false, false, false], trainable_statistics = false, use_global_stats = true} : (tensor<?x4x8x8xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> (tensor<?x4x8x8xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<?xui8>) loc("/Sequential/BatchNorm2D/")
    %12 = "pd_op.relu"(%11#0) {stop_gradient = [false]} : (tensor<?x4x8x8xf32>) -> tensor<?x4x8x8xf32> loc("/Sequential/ReLU/")
    %13 = "pd_op.full_int_array"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, stop_gradient = [true], value = [2, 2]} : () -> tensor<2xi64> loc("/Sequential/MaxPool2D/")
    %14 = "pd_op.pool2d"(%12, %13) {adaptive = false, ceil_mode = false, data_format = "NCHW", exclusive = true, global_pooling = false, padding_algorithm = "EXPLICIT", paddings = [0, 0], pooling_type = "max", stop_gradient = [false], strides = [2, 2]} : (tensor<?x4x8x8xf32>, tensor<2xi64>) -> tensor<?x4x4x4xf32> loc("/Sequential/MaxPool2D/")
    %15 = "pd_op.fetch"(%14) {col = 0 : i32, name = "fetch_name_0", persistable = [true], stop_gradient = [false]} : (tensor<?x4x4x4xf32>) -> tensor<?x4x4x4xf32>
    return
  }
}
