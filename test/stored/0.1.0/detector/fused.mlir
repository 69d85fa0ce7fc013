module attributes {pir.format_version = 1 : i64} {
  func.func @main() {
    %0 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_1.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4xf32>>
    %1 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_1.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4x16x1x1xf32>>
    %2 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_0.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<16xf32>>
    %3 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "conv2d_0.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<16x16x3x3xf32>>
    %4 = "pd_kernel.phi_kernel"() {dtype = #pd_op.dtype<"float32">, kernel_key = #pd_kernel.key<"Undefined", "Undefined(AnyLayout)", f32>, kernel_name = "data", name = "x", op_name = "pd_op.data", operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>, place = #pd_op.place<"undefined">, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, shape = #pd_op.int_array<[-1, 16, 8, 8]>, stop_gradient = [false]} : () -> !pd_kernel.dense<"undefined", tensor<?x16x8x8xf32, ["s0"]>>
    %5 = "pd_kernel.fused_kernel"(%4) {body = @reindex_1, buffer = 0 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"undefined", tensor<?x16x8x8xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?x8x8x16xf32, ["s0"]>> loc("/Conv2D/")
    %6 = "pd_kernel.initializer"(%3) {body = @weight_1, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<16x16x3x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<1x1x1x1x6x6x2x16x8xf32>> loc("/Conv2D/")
    %7 = "pd_kernel.fused_kernel"(%6, %5, %2) {body = @winograd_0, buffer = 1 : i64, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1x1x1x1x6x6x2x16x8xf32>>, !pd_kernel.dense<"cpu", tensor<?x8x8x16xf32, ["s0"]>>, !pd_kernel.dense<"cpu", tensor<16xf32>>) -> !pd_kernel.dense<"cpu", tensor<?x8x8x16xf32, ["s0"]>> loc("/Conv2D/")
    %8 = "pd_kernel.initializer"(%1) {body = @weight_0, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<4x16x1x1xf32>>) -> !pd_kernel.dense<"cpu", tensor<1x1x1x1x16x4xf32>> loc("/Conv2D_1/")
    %9 = "pd_kernel.view"(%8) : (!pd_kernel.dense<"cpu", tensor<1x1x1x1x16x4xf32>>) -> !pd_kernel.dense<"cpu", tensor<1x1x16x4xf32>> loc("/Conv2D_1/")
    %10 = "pd_kernel.fused_kernel"(%7, %9, %0) {body = @conv_0, buffer = 0 : i64, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x8x8x16xf32, ["s0"]>>, !pd_kernel.dense<"cpu", tensor<1x1x16x4xf32>>, !pd_kernel.dense<"cpu", tensor<4xf32>>) -> !pd_kernel.dense<"cpu", tensor<?x8x8x4xf32, ["s0"]>> loc("/Conv2D_1/")
    %11 = "pd_kernel.fused_kernel"(%10) {body = @divide_0, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x8x8x4xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?x2x64xf32, ["s0"]>> loc("/Conv2D_1/")
    %12 = "pd_kernel.fused_kernel"(%10) {body = @concatenate_1, buffer = 1 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x8x8x4xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?x4x64xf32, ["s0"]>> loc("/Conv2D_1/")
    %13 = "pd_kernel.fused_kernel"(%12) {body = @reindex_0, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x4x64xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?x64x4xf32, ["s0"]>>
    %14:3 = "pd_kernel.host_call"(%13, %11) {callee = "suppress_per_class", operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>, options = {background = -1 : i64, eta = 1.000000e+00 : f64, least = 0.60000002384185791 : f64, per_class = 20 : i64, per_image = 8 : i64, pixel = 0 : i64, threshold = 0.30000001192092896 : f64}, resultSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>, sizes = ["s1"]} : (!pd_kernel.dense<"cpu", tensor<?x64x4xf32, ["s0"]>>, !pd_kernel.dense<"cpu", tensor<?x2x64xf32, ["s0"]>>) -> (!pd_kernel.dense<"cpu", tensor<?x6xf32, ["s1"]>>, !pd_kernel.dense<"cpu", tensor<?x1xi32, ["s1"]>>, !pd_kernel.dense<"cpu", tensor<?xi32, ["s0"]>>)
    %15 = "pd_kernel.fused_kernel"(%11) {body = @convert_0, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x2x64xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?xi64, ["128*s0"]>>
    %16 = "pd_kernel.fused_kernel"(%15) {body = @reduce_0, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?xi64, ["128*s0"]>>) -> !pd_kernel.dense<"cpu", tensor<1xi64>>
    "prim.read_sizes"(%16) {message = "the count is negative", sizes = ["s2"]} : (!pd_kernel.dense<"cpu", tensor<1xi64>>) -> ()
    %17 = "pd_kernel.fused_kernel"(%15) {body = @scan_0, buffer = 0 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?xi64, ["128*s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?xi64, ["128*s0"]>>
    %18 = "pd_kernel.fused_kernel"(%17) {body = @scatter_0, buffer = 1 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?xi64, ["128*s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?xi64, ["s2+1"]>>
    %19 = "pd_kernel.fused_kernel"(%18) {body = @floor_divide_1, buffer = 0 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?xi64, ["s2+1"]>>) -> !pd_kernel.dense<"cpu", tensor<?x1xi64, ["s2"]>>
    %20 = "pd_kernel.fused_kernel"(%19) {body = @floor_divide_0, buffer = 2 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x1xi64, ["s2"]>>) -> !pd_kernel.dense<"cpu", tensor<?x1xi64, ["s2"]>>
    %21 = "pd_kernel.fused_kernel"(%18, %19, %20) {body = @concatenate_0, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?xi64, ["s2+1"]>>, !pd_kernel.dense<"cpu", tensor<?x1xi64, ["s2"]>>, !pd_kernel.dense<"cpu", tensor<?x1xi64, ["s2"]>>) -> !pd_kernel.dense<"cpu", tensor<?x3xi64, ["s2"]>>
    %22 = "pd_kernel.phi_kernel"(%14#0) {col = 0 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", f32>, kernel_name = "fetch", name = "fetch_name_0", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [false]} : (!pd_kernel.dense<"cpu", tensor<?x6xf32, ["s1"]>>) -> !pd_kernel.dense<"cpu", tensor<?x6xf32>>
    %23 = "pd_kernel.phi_kernel"(%14#2) {col = 1 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", i32>, kernel_name = "fetch", name = "fetch_name_1", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [false]} : (!pd_kernel.dense<"cpu", tensor<?xi32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?xi32>>
    %24 = "pd_kernel.phi_kernel"(%21) {col = 2 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", i64>, kernel_name = "fetch", name = "fetch_name_2", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [true]} : (!pd_kernel.dense<"cpu", tensor<?x3xi64, ["s2"]>>) -> !pd_kernel.dense<"cpu", tensor<?x3xi64>>
    return
  }
  func.func private @weight_0(%arg0: tensor<4x16x1x1xf32>) -> tensor<1x1x1x1x16x4xf32> {
    %0 = "prim.reindex"(%arg0) {indices = ["i5", "i4", 0, 0]} : (tensor<4x16x1x1xf32>) -> tensor<1x1x1x1x16x4xf32> loc("/Conv2D_1/")
    %1 = "prim.materialize"(%0) : (tensor<1x1x1x1x16x4xf32>) -> tensor<1x1x1x1x16x4xf32> loc("/Conv2D_1/")
    return %1 : tensor<1x1x1x1x16x4xf32> loc("/Conv2D_1/")
  } loc("/Conv2D_1/")
  func.func private @weight_1(%arg0: tensor<16x16x3x3xf32>) -> tensor<1x1x1x1x6x6x2x16x8xf32> {
    %0 = "prim.reindex"(%arg0) {indices = ["i3", "i2", "i0", "i1"]} : (tensor<16x16x3x3xf32>) -> tensor<3x3x16x16xf32> loc("/Conv2D/")
    %1 = "prim.reshape"(%0) : (tensor<3x3x16x16xf32>) -> tensor<9x256xf32> loc("/Conv2D/")
    %2 = "prim.constant"() {value = [1.2945382595062256, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, -0.78325003385543823, -0.48953127861022949, -0.30595704913139343, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, -0.78325003385543823, 0.48953127861022949, -0.30595704913139343, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.13598090410232544, 0.20397137105464935, 0.30595704913139343, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.13598090410232544, -0.20397137105464935, 0.30595704913139343, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 1.1377778053283691, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, -0.78325003385543823, 0.000000e+00, 0.000000e+00, -0.48953127861022949, 0.000000e+00, 0.000000e+00, -0.30595704913139343, 0.000000e+00, 0.000000e+00, 0.47389918565750122, 0.29618698358535767, 0.18511687219142914, 0.29618698358535767, 0.18511687219142914, 0.11569804698228836, 0.18511687219142914, 0.11569804698228836, 0.072311274707317352, 0.47389918565750122, -0.29618698358535767, 0.18511687219142914, 0.29618698358535767, -0.18511687219142914, 0.11569804698228836, 0.18511687219142914, -0.11569804698228836, 0.072311274707317352, -0.082274161279201507, -0.12341124564409256, -0.18511687219142914, -0.051421351730823517, -0.077132031321525574, -0.11569804698228836, -0.032138343900442123, -0.048207517713308334, -0.072311274707317352, -0.082274161279201507, 0.12341124564409256, -0.18511687219142914, -0.051421351730823517, 0.077132031321525574, -0.11569804698228836, -0.032138343900442123, 0.048207517713308334, -0.072311274707317352, 0.000000e+00, 0.000000e+00, -0.68840336799621582, 0.000000e+00, 0.000000e+00, -0.43025210499763489, 0.000000e+00, 0.000000e+00, -0.2689075767993927, -0.78325003385543823, 0.000000e+00, 0.000000e+00, 0.48953127861022949, 0.000000e+00, 0.000000e+00, -0.30595704913139343, 0.000000e+00, 0.000000e+00, 0.47389918565750122, 0.29618698358535767, 0.18511687219142914, -0.29618698358535767, -0.18511687219142914, -0.11569804698228836, 0.18511687219142914, 0.11569804698228836, 0.072311274707317352, 0.47389918565750122, -0.29618698358535767, 0.18511687219142914, -0.29618698358535767, 0.18511687219142914, -0.11569804698228836, 0.18511687219142914, -0.11569804698228836, 0.072311274707317352, -0.082274161279201507, -0.12341124564409256, -0.18511687219142914, 0.051421351730823517, 0.077132031321525574, 0.11569804698228836, -0.032138343900442123, -0.048207517713308334, -0.072311274707317352, -0.082274161279201507, 0.12341124564409256, -0.18511687219142914, 0.051421351730823517, -0.077132031321525574, 0.11569804698228836, -0.032138343900442123, 0.048207517713308334, -0.072311274707317352, 0.000000e+00, 0.000000e+00, -0.68840336799621582, 0.000000e+00, 0.000000e+00, 0.43025210499763489, 0.000000e+00, 0.000000e+00, -0.2689075767993927, 0.13598090410232544, 0.000000e+00, 0.000000e+00, 0.20397137105464935, 0.000000e+00, 0.000000e+00, 0.30595704913139343, 0.000000e+00, 0.000000e+00, -0.082274161279201507, -0.051421351730823517, -0.032138343900442123, -0.12341124564409256, -0.077132031321525574, -0.048207517713308334, -0.18511687219142914, -0.11569804698228836, -0.072311274707317352, -0.082274161279201507, 0.051421351730823517, -0.032138343900442123, -0.12341124564409256, 0.077132031321525574, -0.048207517713308334, -0.18511687219142914, 0.11569804698228836, -0.072311274707317352, 0.014283709228038788, 0.021425563842058182, 0.032138343900442123, 0.021425563842058182, 0.032138343900442123, 0.048207517713308334, 0.032138343900442123, 0.048207517713308334, 0.072311274707317352, 0.014283709228038788, -0.021425563842058182, 0.032138343900442123, 0.021425563842058182, -0.032138343900442123, 0.048207517713308334, 0.032138343900442123, -0.048207517713308334, 0.072311274707317352, 0.000000e+00, 0.000000e+00, 0.11951447278261185, 0.000000e+00, 0.000000e+00, 0.17927171289920807, 0.000000e+00, 0.000000e+00, 0.2689075767993927, 0.13598090410232544, 0.000000e+00, 0.000000e+00, -0.20397137105464935, 0.000000e+00, 0.000000e+00, 0.30595704913139343, 0.000000e+00, 0.000000e+00, -0.082274161279201507, -0.051421351730823517, -0.032138343900442123, 0.12341124564409256, 0.077132031321525574, 0.048207517713308334, -0.18511687219142914, -0.11569804698228836, -0.072311274707317352, -0.082274161279201507, 0.051421351730823517, -0.032138343900442123, 0.12341124564409256, -0.077132031321525574, 0.048207517713308334, -0.18511687219142914, 0.11569804698228836, -0.072311274707317352, 0.014283709228038788, 0.021425563842058182, 0.032138343900442123, -0.021425563842058182, -0.032138343900442123, -0.048207517713308334, 0.032138343900442123, 0.048207517713308334, 0.072311274707317352, 0.014283709228038788, -0.021425563842058182, 0.032138343900442123, -0.021425563842058182, 0.032138343900442123, -0.048207517713308334, 0.032138343900442123, -0.048207517713308334, 0.072311274707317352, 0.000000e+00, 0.000000e+00, 0.11951447278261185, 0.000000e+00, 0.000000e+00, -0.17927171289920807, 0.000000e+00, 0.000000e+00, 0.2689075767993927, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 1.1377778053283691, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, -0.68840336799621582, -0.43025210499763489, -0.2689075767993927, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, -0.68840336799621582, 0.43025210499763489, -0.2689075767993927, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.11951447278261185, 0.17927171289920807, 0.2689075767993927, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.11951447278261185, -0.17927171289920807, 0.2689075767993927, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 1.000000e+00]} : () -> tensor<36x9xf32> loc("/Conv2D/")
    %3 = "prim.contract"(%2, %1) : (tensor<36x9xf32>, tensor<9x256xf32>) -> tensor<36x256xf32> loc("/Conv2D/")
    %4 = "prim.reshape"(%3) : (tensor<36x256xf32>) -> tensor<1x1x6x6x1x16x1x2x8xf32> loc("/Conv2D/")
    %5 = "prim.reindex"(%4) {indices = [0, 0, "i4", "i5", 0, "i7", 0, "i6", "i8"]} : (tensor<1x1x6x6x1x16x1x2x8xf32>) -> tensor<1x1x1x1x6x6x2x16x8xf32> loc("/Conv2D/")
    %6 = "prim.materialize"(%5) : (tensor<1x1x1x1x6x6x2x16x8xf32>) -> tensor<1x1x1x1x6x6x2x16x8xf32> loc("/Conv2D/")
    return %6 : tensor<1x1x1x1x6x6x2x16x8xf32> loc("/Conv2D/")
  } loc("/Conv2D/")
  func.func private @concatenate_0(%arg0: tensor<?xi64, ["s2+1"]>, %arg1: tensor<?x1xi64, ["s2"]>, %arg2: tensor<?x1xi64, ["s2"]>) -> tensor<?x3xi64, ["s2"]> {
    %0 = "prim.reindex"(%arg0) {indices = ["i0+1"]} : (tensor<?xi64, ["s2+1"]>) -> tensor<?x1xi64, ["s2"]>
    %1 = "prim.constant"() {value = [64]} : () -> tensor<i64>
    %2 = "prim.reindex"(%1) {indices = []} : (tensor<i64>) -> tensor<?x1xi64, ["s2"]>
    %3 = "prim.multiply"(%arg1, %2) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    %4 = "prim.subtract"(%0, %3) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    %5 = "prim.constant"() {value = [2]} : () -> tensor<i64>
    %6 = "prim.reindex"(%5) {indices = []} : (tensor<i64>) -> tensor<?x1xi64, ["s2"]>
    %7 = "prim.multiply"(%arg2, %6) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    %8 = "prim.subtract"(%arg1, %7) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    %9 = "prim.concatenate"(%arg2, %8, %4) {axis = 1 : i64, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>} : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x3xi64, ["s2"]>
    return %9 : tensor<?x3xi64, ["s2"]>
  }
  func.func private @floor_divide_0(%arg0: tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]> {
    %0 = "prim.constant"() {value = [2]} : () -> tensor<i64>
    %1 = "prim.reindex"(%0) {indices = []} : (tensor<i64>) -> tensor<?x1xi64, ["s2"]>
    %2 = "prim.floor_divide"(%arg0, %1) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    return %2 : tensor<?x1xi64, ["s2"]>
  }
  func.func private @floor_divide_1(%arg0: tensor<?xi64, ["s2+1"]>) -> tensor<?x1xi64, ["s2"]> {
    %0 = "prim.reindex"(%arg0) {indices = ["i0+1"]} : (tensor<?xi64, ["s2+1"]>) -> tensor<?x1xi64, ["s2"]>
    %1 = "prim.constant"() {value = [64]} : () -> tensor<i64>
    %2 = "prim.reindex"(%1) {indices = []} : (tensor<i64>) -> tensor<?x1xi64, ["s2"]>
    %3 = "prim.floor_divide"(%0, %2) : (tensor<?x1xi64, ["s2"]>, tensor<?x1xi64, ["s2"]>) -> tensor<?x1xi64, ["s2"]>
    return %3 : tensor<?x1xi64, ["s2"]>
  }
  func.func private @scatter_0(%arg0: tensor<?xi64, ["128*s0"]>) -> tensor<?xi64, ["s2+1"]> {
    %0 = "prim.iota"() {formula = "i0"} : () -> tensor<?xi64, ["128*s0"]>
    %1 = "prim.constant"() {value = [0]} : () -> tensor<i64>
    %2 = "prim.reindex"(%1) {indices = []} : (tensor<i64>) -> tensor<?xi64, ["s2+1"]>
    %3 = "prim.scatter"(%2, %arg0, %0) {axis = 0 : i64, combiner = "replace"} : (tensor<?xi64, ["s2+1"]>, tensor<?xi64, ["128*s0"]>, tensor<?xi64, ["128*s0"]>) -> tensor<?xi64, ["s2+1"]>
    return %3 : tensor<?xi64, ["s2+1"]>
  }
  func.func private @scan_0(%arg0: tensor<?xi64, ["128*s0"]>) -> tensor<?xi64, ["128*s0"]> {
    %0 = "prim.scan"(%arg0) {axis = 0 : i64, combiner = "add"} : (tensor<?xi64, ["128*s0"]>) -> tensor<?xi64, ["128*s0"]>
    %1 = "prim.multiply"(%0, %arg0) : (tensor<?xi64, ["128*s0"]>, tensor<?xi64, ["128*s0"]>) -> tensor<?xi64, ["128*s0"]>
    return %1 : tensor<?xi64, ["128*s0"]>
  }
  func.func private @reduce_0(%arg0: tensor<?xi64, ["128*s0"]>) -> tensor<1xi64> {
    %0 = "prim.reduce"(%arg0) {axes = [0], combiner = "add"} : (tensor<?xi64, ["128*s0"]>) -> tensor<1xi64>
    return %0 : tensor<1xi64>
  }
  func.func private @convert_0(%arg0: tensor<?x2x64xf32, ["s0"]>) -> tensor<?xi64, ["128*s0"]> {
    %0 = "prim.constant"() {value = [0.80000001192092896]} : () -> tensor<f32>
    %1 = "prim.reindex"(%0) {indices = []} : (tensor<f32>) -> tensor<?x2x64xf32, ["s0"]>
    %2 = "prim.less"(%1, %arg0) : (tensor<?x2x64xf32, ["s0"]>, tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xi1, ["s0"]>
    %3 = "prim.reshape"(%2) : (tensor<?x2x64xi1, ["s0"]>) -> tensor<?xi1, ["128*s0"]>
    %4 = "prim.convert"(%3) : (tensor<?xi1, ["128*s0"]>) -> tensor<?xi64, ["128*s0"]>
    return %4 : tensor<?xi64, ["128*s0"]>
  }
  func.func private @reindex_0(%arg0: tensor<?x4x64xf32, ["s0"]>) -> tensor<?x64x4xf32, ["s0"]> {
    %0 = "prim.reindex"(%arg0) {indices = ["i0", "i2", "i1"]} : (tensor<?x4x64xf32, ["s0"]>) -> tensor<?x64x4xf32, ["s0"]>
    return %0 : tensor<?x64x4xf32, ["s0"]>
  }
  func.func private @concatenate_1(%arg0: tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x4x64xf32, ["s0"]> {
    %0 = "prim.reindex"(%arg0) {indices = ["i0", "i2", "i3", "i1"]} : (tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x4x8x8xf32, ["s0"]> loc("/Conv2D_1/")
    %1 = "prim.reshape"(%0) : (tensor<?x4x8x8xf32, ["s0"]>) -> tensor<?x4x64xf32, ["s0"]>
    %2 = "prim.constant"() {value = [1.000000e+00]} : () -> tensor<f32>
    %3 = "prim.reindex"(%2) {indices = []} : (tensor<f32>) -> tensor<?x2x64xf32, ["s0"]>
    %4 = "prim.reindex"(%1) {indices = ["i0", "i1", "i2"]} : (tensor<?x4x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %5 = "prim.multiply"(%4, %3) : (tensor<?x2x64xf32, ["s0"]>, tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %6 = "prim.add"(%5, %3) : (tensor<?x2x64xf32, ["s0"]>, tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %7 = "prim.concatenate"(%4, %6) {axis = 1 : i64, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (tensor<?x2x64xf32, ["s0"]>, tensor<?x2x64xf32, ["s0"]>) -> tensor<?x4x64xf32, ["s0"]>
    return %7 : tensor<?x4x64xf32, ["s0"]> loc("/Conv2D_1/")
  } loc("/Conv2D_1/")
  func.func private @divide_0(%arg0: tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]> {
    %0 = "prim.reindex"(%arg0) {indices = ["i0", "i2", "i3", "i1"]} : (tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x4x8x8xf32, ["s0"]> loc("/Conv2D_1/")
    %1 = "prim.reshape"(%0) : (tensor<?x4x8x8xf32, ["s0"]>) -> tensor<?x4x64xf32, ["s0"]>
    %2 = "prim.reindex"(%1) {indices = ["i0", "i1+2", "i2"]} : (tensor<?x4x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %3 = "prim.negate"(%2) : (tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %4 = "prim.exp"(%3) : (tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %5 = "prim.constant"() {value = [1.000000e+00]} : () -> tensor<f32>
    %6 = "prim.reindex"(%5) {indices = []} : (tensor<f32>) -> tensor<?x2x64xf32, ["s0"]>
    %7 = "prim.add"(%4, %6) : (tensor<?x2x64xf32, ["s0"]>, tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    %8 = "prim.divide"(%6, %7) : (tensor<?x2x64xf32, ["s0"]>, tensor<?x2x64xf32, ["s0"]>) -> tensor<?x2x64xf32, ["s0"]>
    return %8 : tensor<?x2x64xf32, ["s0"]> loc("/Conv2D_1/")
  } loc("/Conv2D_1/")
  func.func private @conv_0(%arg0: tensor<?x8x8x16xf32, ["s0"]>, %arg1: tensor<1x1x16x4xf32>, %arg2: tensor<4xf32>) -> tensor<?x8x8x4xf32, ["s0"]> {
    %0 = "prim.conv"(%arg0, %arg1) {after = [0, 0], before = [0, 0], dilations = [1, 1], groups = 1 : i64, strides = [1, 1], window = [1, 1]} : (tensor<?x8x8x16xf32, ["s0"]>, tensor<1x1x16x4xf32>) -> tensor<?x8x8x4xf32, ["s0"]> loc("/Conv2D_1/")
    %1 = "prim.reindex"(%arg2) {indices = ["i3"]} : (tensor<4xf32>) -> tensor<?x8x8x4xf32, ["s0"]> loc("/Conv2D_1/")
    %2 = "prim.add"(%0, %1) : (tensor<?x8x8x4xf32, ["s0"]>, tensor<?x8x8x4xf32, ["s0"]>) -> tensor<?x8x8x4xf32, ["s0"]> loc("/Conv2D_1/")
    return %2 : tensor<?x8x8x4xf32, ["s0"]> loc("/Conv2D_1/")
  } loc("/Conv2D_1/")
  func.func private @winograd_0(%arg0: tensor<1x1x1x1x6x6x2x16x8xf32>, %arg1: tensor<?x8x8x16xf32, ["s0"]>, %arg2: tensor<16xf32>) -> tensor<?x8x8x16xf32, ["s0"]> {
    %0 = "prim.reindex"(%arg0) {indices = [0, 0, 0, 0, "i2", "i3", "i5//8", "i4", "i5%8"]} : (tensor<1x1x1x1x6x6x2x16x8xf32>) -> tensor<1x1x6x6x16x16xf32> loc("/Conv2D/")
    %1 = "prim.winograd"(%arg1, %0) {after = [1, 1], before = [1, 1], block = [3, 3], dilations = [1, 1], outputs = [4, 4], strides = [1, 1], window = [3, 3]} : (tensor<?x8x8x16xf32, ["s0"]>, tensor<1x1x6x6x16x16xf32>) -> tensor<?x8x8x16xf32, ["s0"]> loc("/Conv2D/")
    %2 = "prim.reindex"(%arg2) {indices = ["i3"]} : (tensor<16xf32>) -> tensor<?x8x8x16xf32, ["s0"]> loc("/Conv2D/")
    %3 = "prim.add"(%1, %2) : (tensor<?x8x8x16xf32, ["s0"]>, tensor<?x8x8x16xf32, ["s0"]>) -> tensor<?x8x8x16xf32, ["s0"]> loc("/Conv2D/")
    %4 = "prim.constant"() {value = [0.000000e+00]} : () -> tensor<f32>
    %5 = "prim.reindex"(%4) {indices = []} : (tensor<f32>) -> tensor<?x8x8x16xf32, ["s0"]>
    %6 = "prim.less"(%5, %3) : (tensor<?x8x8x16xf32, ["s0"]>, tensor<?x8x8x16xf32, ["s0"]>) -> tensor<?x8x8x16xi1, ["s0"]>
    %7 = "prim.select"(%6, %3, %5) : (tensor<?x8x8x16xi1, ["s0"]>, tensor<?x8x8x16xf32, ["s0"]>, tensor<?x8x8x16xf32, ["s0"]>) -> tensor<?x8x8x16xf32, ["s0"]>
    return %7 : tensor<?x8x8x16xf32, ["s0"]> loc("/Conv2D/")
  } loc("/Conv2D/")
  func.func private @reindex_1(%arg0: tensor<?x16x8x8xf32, ["s0"]>) -> tensor<?x8x8x16xf32, ["s0"]> {
    %0 = "prim.reindex"(%arg0) {indices = ["i0", "i3", "i1", "i2"]} : (tensor<?x16x8x8xf32, ["s0"]>) -> tensor<?x8x8x16xf32, ["s0"]> loc("/Conv2D/")
    return %0 : tensor<?x8x8x16xf32, ["s0"]> loc("/Conv2D/")
  } loc("/Conv2D/")
}
