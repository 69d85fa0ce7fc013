module attributes {pir.format_version = 1 : i64} {
  func.func @main() {
    %0 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_1.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4xf32>>
    %1 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_1.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4x16x1x1xf32>>
    %2 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_0.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<16xf32>>
    %3 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_0.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<16x16x3x3xf32>>
    %4 = "pd_kernel.phi_kernel"() {dtype = #pd_op.dtype<"float32">, kernel_key = #pd_kernel.key<"Undefined", "Undefined(AnyLayout)", f32>, kernel_name = "data", name = "x", op_name = "pd_op.data", operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>, place = #pd_op.place<"undefined">, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, shape = #pd_op.int_array<[-1, 16, 8, 8]>, stop_gradient = [false]} : () -> !pd_kernel.dense<"undefined", tensor<?x16x8x8xf32, ["s0"]>>
    %5 = "prim.reindex"(%4) {indices = ["i0", "i3", "i1", "i2"]} : (!pd_kernel.dense<"undefined", tensor<?x16x8x8xf32, ["s0"]>>) -> tensor<?x8x8x16xf32, ["s0"]> loc("/Conv2D/")
    %6 = "prim.reindex"(%3) {indices = ["i3", "i2", "i0", "i1"]} : (!pd_kernel.dense<"cpu", tensor<16x16x3x3xf32>>) -> tensor<3x3x16x16xf32> loc("/Conv2D/")
    %7 = "prim.conv"(%5, %6) {after = [1, 1], before = [1, 1], dilations = [1, 1], groups = 1 : i64, strides = [1, 1], window = [3, 3]} : (tensor<?x8x8x16xf32, ["s0"]>, tensor<3x3x16x16xf32>) -> tensor<?x8x8x16xf32, ["s0"]> loc("/Conv2D/")
    %8 = "prim.reindex"(%7) {indices = ["i0", "i2", "i3", "i1"]} : (tensor<?x8x8x16xf32, ["s0"]>) -> tensor<?x16x8x8xf32, ["s0"]> loc("/Conv2D/")
    %9 = "prim.reindex"(%2) {indices = ["i1"]} : (!pd_kernel.dense<"cpu", tensor<16xf32>>) -> tensor<?x16x8x8xf32, ["s0"]> loc("/Conv2D/")
    %10 = "prim.add"(%8, %9) : (tensor<?x16x8x8xf32, ["s0"]>, tensor<?x16x8x8xf32, ["s0"]>) -> tensor<?x16x8x8xf32, ["s0"]> loc("/Conv2D/")
    %11 = "prim.constant"() {value = [0.000000e+00]} : () -> tensor<f32>
    %12 = "prim.reindex"(%11) {indices = []} : (tensor<f32>) -> tensor<?x16x8x8xf32, ["s0"]>
    %13 = "prim.less"(%12, %10) : (tensor<?x16x8x8xf32, ["s0"]>, tensor<?x16x8x8xf32, ["s0"]>) -> tensor<?x16x8x8xi1, ["s0"]>
    %14 = "prim.select"(%13, %10, %12) : (tensor<?x16x8x8xi1, ["s0"]>, tensor<?x16x8x8xf32, ["s0"]>, tensor<?x16x8x8xf32, ["s0"]>) -> tensor<?x16x8x8xf32, ["s0"]>
    %15 = "prim.reindex"(%14) {indices = ["i0", "i3", "i1", "i2"]} : (tensor<?x16x8x8xf32, ["s0"]>) -> tensor<?x8x8x16xf32, ["s0"]> loc("/Conv2D_1/")
    %16 = "prim.reindex"(%1) {indices = ["i3", "i2", 0, 0]} : (!pd_kernel.dense<"cpu", tensor<4x16x1x1xf32>>) -> tensor<1x1x16x4xf32> loc("/Conv2D_1/")
    %17 = "prim.conv"(%15, %16) {after = [0, 0], before = [0, 0], dilations = [1, 1], groups = 1 : i64, strides = [1, 1], window = [1, 1]} : (tensor<?x8x8x16xf32, ["s0"]>, tensor<1x1x16x4xf32>) -> tensor<?x8x8x4xf32, ["s0"]> loc("/Conv2D_1/")
    %18 = "prim.reindex"(%17) {indices = ["i0", "i2", "i3", "i1"]} : (tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x4x8x8xf32, ["s0"]> loc("/Conv2D_1/")
    %19 = "prim.reindex"(%0) {indices = ["i1"]} : (!pd_kernel.dense<"cpu", tensor<4xf32>>) -> tensor<?x4x8x8xf32, ["s0"]> loc("/Conv2D_1/")
    %20 = "prim.add"(%18, %19) : (tensor<?x4x8x8xf32, ["s0"]>, tensor<?x4x8x8xf32, ["s0"]>) -> tensor<?x4x8x8xf32, ["s0"]> loc("/Conv2D_1/")
    %21 = "prim.reshape"(%20) : (tensor<?x4x8x8xf32, ["s0"]>) -> tensor<?x4x64xf32, ["s0"]>
    %22 = "prim.reindex"(%21) {indices = ["i0", "i2", "i1"]} : (tensor<?x4x64xf32, ["s0"]>) -> tensor<?x64x2xf32, ["s0"]>
    %23 = "prim.reindex"(%21) {indices = ["i0", "i1+2", "i2"]} : (tensor<?x4x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %24 = "prim.negate"(%23) : (tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %25 = "prim.exp"(%24) : (tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %26 = "prim.constant"() {value = [1.000000e+00]} : () -> tensor<f32>
    %27 = "prim.reindex"(%26) {indices = []} : (tensor<f32>) -> tensor<?x2x64xf32, ["s0"]>
    %28 = "prim.add"(%25, %27) : (tensor<?x2x64xf32, ["s0"]>, tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %29 = "prim.divide"(%27, %28) : (tensor<?x2x64xf32, ["s0"]>, tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %30 = "prim.reindex"(%26) {indices = []} : (tensor<f32>) -> tensor<?x64x2xf32, ["s0"]>
    %31 = "prim.multiply"(%22, %30) : (tensor<?x64x2xf32, ["s0"]>, tensor<?x64x2xf32, ["s0"]>) -> tensor<?x64x2xf32, ["s0"]>
    %32 = "prim.add"(%31, %30) : (tensor<?x64x2xf32, ["s0"]>, tensor<?x64x2xf32, ["s0"]>) -> tensor<?x64x2xf32, ["s0"]>
    %33 = "prim.concatenate"(%22, %32) {axis = 2 : i64, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (tensor<?x64x2xf32, ["s0"]>, tensor<?x64x2xf32, ["s0"]>) -> tensor<?x64x4xf32, ["s0"]>
    %34:3 = "pd_kernel.host_call"(%33, %29) {callee = "suppress_per_class", operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>, options = {background = -1 : i64, eta = 1.000000e+00 : f64, least = 0.60000002384185791 : f64, per_class = 20 : i64, per_image = 8 : i64, pixel = 0 : i64, threshold = 0.30000001192092896 : f64}, resultSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>, sizes = ["s1"]} : (tensor<?x64x4xf32, ["s0"]>, tensor<?x2x64xf32, ["s0"]>) -> (!pd_kernel.dense<"cpu", tensor<?x6xf32, ["s1"]>>, !pd_kernel.dense<"cpu", tensor<?x1xi32, ["s1"]>>, !pd_kernel.dense<"cpu", tensor<?xi32, ["s0"]>>)
    %35 = "prim.constant"() {value = [0.80000001192092896]} : () -> tensor<f32>
    %36 = "prim.reindex"(%35) {indices = []} : (tensor<f32>) -> tensor<?x2x64xf32, ["s0"]>
    %37 = "prim.less"(%36, %29) : (tensor<?x2x64xf32, ["s0"]>, tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xi1, ["s0"]>
    %38 = "prim.reshape"(%37) : (tensor<?x2x64xi1, ["s0"]>) -> tensor<?xi1, ["128*s0"]>
    %39 = "prim.iota"() {formula = "i0"} : () -> tensor<?xi64, ["128*s0"]>
    %40 = "prim.convert"(%38) : (tensor<?xi1, ["128*s0"]>) -> tensor<?xi64, ["128*s0"]>
    %41 = "prim.reduce"(%40) {axes = [0], combiner = "add"} : (tensor<?xi64, ["128*s0"]>) -> tensor<1xi64>
    "prim.read_sizes"(%41) {message = "the count is negative", sizes = ["s2"]} : (tensor<1xi64>) -> ()
    %42 = "prim.scan"(%40) {axis = 0 : i64, combiner = "add"} : (tensor<?xi64, ["128*s0"]>) -> tensor<?xi64, ["128*s0"]>
    %43 = "prim.multiply"(%42, %40) : (tensor<?xi64, ["128*s0"]>, tensor<?xi64, ["128*s0"]>) -> tensor<?xi64, ["128*s0"]>
    %44 = "prim.constant"() {value = [0]} : () -> tensor<i64>
    %45 = "prim.reindex"(%44) {indices = []} : (tensor<i64>) -> tensor<?xi64, ["s2+1"]>
    %46 = "prim.scatter"(%45, %43, %39) {axis = 0 : i64, combiner = "replace"} : (tensor<?xi64, ["s2+1"]>, tensor<?xi64, ["128*s0"]>, tensor<?xi64, ["128*s0"]>) -> tensor<?xi64, ["s2+1"]>
    %47 = "prim.reindex"(%46) {indices = ["i0+1"]} : (tensor<?xi64, ["s2+1"]>) -> tensor<?x1xi64, ["s2"]>
    %48 = "prim.constant"() {value = [64]} : () -> tensor<i64>
    %49 = "prim.reindex"(%48) {indices = []} : (tensor<i64>) -> tensor<?x1xi64, ["s2"]>
    %50 = "prim.floor_divide"(%47, %49) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    %51 = "prim.multiply"(%50, %49) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    %52 = "prim.subtract"(%47, %51) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    %53 = "prim.constant"() {value = [2]} : () -> tensor<i64>
    %54 = "prim.reindex"(%53) {indices = []} : (tensor<i64>) -> tensor<?x1xi64, ["s2"]>
    %55 = "prim.floor_divide"(%50, %54) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    %56 = "prim.multiply"(%55, %54) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    %57 = "prim.subtract"(%50, %56) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    %58 = "prim.concatenate"(%55, %57, %52) {axis = 1 : i64, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>} : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x3xi64, ["s2"]>
    %59 = "pd_kernel.phi_kernel"(%34#0) {col = 0 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", f32>, kernel_name = "fetch", name = "fetch_name_0", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [false]} : (!pd_kernel.dense<"cpu", tensor<?x6xf32, ["s1"]>>) -> !pd_kernel.dense<"cpu", tensor<?x6xf32>>
    %60 = "pd_kernel.phi_kernel"(%34#2) {col = 1 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", i32>, kernel_name = "fetch", name = "fetch_name_1", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [false]} : (!pd_kernel.dense<"cpu", tensor<?xi32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?xi32>>
    %61 = "pd_kernel.phi_kernel"(%58) {col = 2 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", i64>, kernel_name = "fetch", name = "fetch_name_2", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [true]} : (tensor<?x3xi64, ["s2"]>) -> !pd_kernel.dense<"cpu", tensor<?x3xi64>>
    return
  }
}
