module attributes {pir.format_version = 1 : i64} {
  func.func @main() {
    %0 = "pir.null"() : () -> none
    %1 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_1.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> tensor<4xf32>
    %2 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_1.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> tensor<4x16x1x1xf32>
    %3 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_0.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> tensor<16xf32>
    %4 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_0.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> tensor<16x16x3x3xf32>
    %5 = "pd_op.data"() {dtype = #pd_op.dtype<"float32">, name = "x", place = #pd_op.place<"undefined">, shape = #pd_op.int_array<[-1, 16, 8, 8]>, stop_gradient = [false]} : () -> tensor<?x16x8x8xf32>
    %6 = "pd_op.conv2d"(%5, %4) {data_format = "NCHW", dilations = array<i32: 1, 1>, groups = 1 : i32, padding_algorithm = "EXPLICIT", paddings = array<i32: 1, 1>, stop_gradient = [false], strides = array<i32: 1, 1>} : (tensor<?x16x8x8xf32>, tensor<16x16x3x3xf32>) -> tensor<?x16x8x8xf32> loc("/Conv2D/")
    %7 = "pd_op.full_int_array"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, stop_gradient = [true], value = [1, -1, 1, 1]} : () -> tensor<4xi64> loc("/Conv2D/")
    %8 = "pd_op.reshape"(%3, %7) {stop_gradient = [false]} : (tensor<16xf32>, tensor<4xi64>) -> tensor<1x16x1x1xf32> loc("/Conv2D/")
    %9 = "pd_op.add"(%6, %8) {stop_gradient = [false]} : (tensor<?x16x8x8xf32>, tensor<1x16x1x1xf32>) -> tensor<?x16x8x8xf32> loc("/Conv2D/")
    %10 = "pd_op.relu"(%9) {stop_gradient = [false]} : (tensor<?x16x8x8xf32>) -> tensor<?x16x8x8xf32>
    %11 = "pd_op.conv2d"(%10, %2) {data_format = "NCHW", dilations = array<i32: 1, 1>, groups = 1 : i32, padding_algorithm = "EXPLICIT", paddings = array<i32: 0, 0>, stop_gradient = [false], strides = array<i32: 1, 1>} : (tensor<?x16x8x8xf32>, tensor<4x16x1x1xf32>) -> tensor<?x4x8x8xf32> loc("/Conv2D_1/")
    %12 = "pd_op.full_int_array"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, stop_gradient = [true], value = [1, -1, 1, 1]} : () -> tensor<4xi64> loc("/Conv2D_1/")
    %13 = "pd_op.reshape"(%1, %12) {stop_gradient = [false]} : (tensor<4xf32>, tensor<4xi64>) -> tensor<1x4x1x1xf32> loc("/Conv2D_1/")
    %14 = "pd_op.add"(%11, %13) {stop_gradient = [false]} : (tensor<?x4x8x8xf32>, tensor<1x4x1x1xf32>) -> tensor<?x4x8x8xf32> loc("/Conv2D_1/")
    %15 = "pd_op.full_int_array"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, stop_gradient = [true], value = [0, 4, 64]} : () -> tensor<3xi64>
    %16 = "pd_op.reshape"(%14, %15) {stop_gradient = [false]} : (tensor<?x4x8x8xf32>, tensor<3xi64>) -> tensor<?x4x64xf32>
    %17 = "pd_op.full_int_array"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, stop_gradient = [true], value = [0]} : () -> tensor<1xi64>
    %18 = "pd_op.full_int_array"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, stop_gradient = [true], value = [2]} : () -> tensor<1xi64>
    %19 = "pd_op.slice"(%16, %17, %18) {axes = [1], decrease_axis = [], infer_flags = [1], stop_gradient = [false]} : (tensor<?x4x64xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x2x64xf32>
    %20 = "pd_op.transpose"(%19) {perm = array<i32: 0, 2, 1>, stop_gradient = [false]} : (tensor<?x2x64xf32>) -> tensor<?x64x2xf32>
    %21 = "pd_op.full_int_array"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, stop_gradient = [true], value = [2]} : () -> tensor<1xi64>
    %22 = "pd_op.full_int_array"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, stop_gradient = [true], value = [2147483647]} : () -> tensor<1xi64>
    %23 = "pd_op.slice"(%16, %21, %22) {axes = [1], decrease_axis = [], infer_flags = [1], stop_gradient = [false]} : (tensor<?x4x64xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x2x64xf32>
    %24 = "pd_op.sigmoid"(%23) {stop_gradient = [false]} : (tensor<?x2x64xf32>) -> tensor<?x2x64xf32>
    %25 = "pd_op.full"() {dtype = #pd_op.dtype<"float32">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, stop_gradient = [true], value = 1.000000e+00 : f64} : () -> tensor<1xf32>
    %26 = "pd_op.scale"(%20, %25) {bias = 1.000000e+00 : f32, bias_after_scale = true, stop_gradient = [false]} : (tensor<?x64x2xf32>, tensor<1xf32>) -> tensor<?x64x2xf32>
    %27 = "pd_op.full"() {dtype = #pd_op.dtype<"int32">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, stop_gradient = [true], value = -1.000000e+00 : f64} : () -> tensor<1xi32>
    %28 = "pir.combine"(%20, %26) {operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>, stop_gradient = [false]} : (tensor<?x64x2xf32>, tensor<?x64x2xf32>) -> tuple<tensor<?x64x2xf32>, tensor<?x64x2xf32>>
    %29 = "pd_op.concat"(%28, %27) {stop_gradient = [false]} : (tuple<tensor<?x64x2xf32>, tensor<?x64x2xf32>>, tensor<1xi32>) -> tensor<?x64x4xf32>
    %30:3 = "pd_op.multiclass_nms3"(%29, %24, %0) {background_label = -1 : i32, keep_top_k = 8 : i32, nms_eta = 1.000000e+00 : f32, nms_threshold = 3.000000e-01 : f32, nms_top_k = 20 : i32, normalized = true, score_threshold = 6.000000e-01 : f32, stop_gradient = [false, false, false]} : (tensor<?x64x4xf32>, tensor<?x2x64xf32>, none) -> (tensor<?x6xf32>, tensor<?x1xi32>, tensor<?xi32>)
    %31 = "pd_op.full"() {dtype = #pd_op.dtype<"float32">, place = #pd_op.place<"undefined">, shape = #pd_op.int_array<[]>, stop_gradient = [true], value = 8.000000e-01 : f64} : () -> tensor<f32>
    %32 = "pd_op.greater_than"(%24, %31) {stop_gradient = [true]} : (tensor<?x2x64xf32>, tensor<f32>) -> tensor<?x2x64xi1>
    %33 = "pd_op.nonzero"(%32) {stop_gradient = [true]} : (tensor<?x2x64xi1>) -> tensor<?x3xi64>
    %34 = "pd_op.fetch"(%30#0) {col = 0 : i32, name = "fetch_name_0", persistable = [true], stop_gradient = [false]} : (tensor<?x6xf32>) -> tensor<?x6xf32>
    %35 = "pd_op.fetch"(%30#2) {col = 1 : i32, name = "fetch_name_1", persistable = [true], stop_gradient = [false]} : (tensor<?xi32>) -> tensor<?xi32>
    %36 = "pd_op.fetch"(%33) {col = 2 : i32, name = "fetch_name_2", persistable = [true], stop_gradient = [true]} : (tensor<?x3xi64>) -> tensor<?x3xi64>
    return
  }
}
