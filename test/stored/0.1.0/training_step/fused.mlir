module attributes {pir.format_version = 1 : i64} {
  func.func @main() {
    %0 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "linear_0.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<3xf32>>
    %1 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "linear_0.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4x3xf32>>
    %2 = "pd_kernel.phi_kernel"() {dtype = #pd_op.dtype<"float32">, kernel_key = #pd_kernel.key<"Undefined", "Undefined(AnyLayout)", f32>, kernel_name = "data", name = "x", op_name = "pd_op.data", operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>, place = #pd_op.place<"undefined">, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, shape = #pd_op.int_array<[-1, 4]>, stop_gradient = [false]} : () -> !pd_kernel.dense<"undefined", tensor<?x4xf32, ["s0"]>>
    %3 = "pd_kernel.fused_kernel"(%2, %1, %0) {body = @contract_1, buffer = 0 : i64, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"undefined", tensor<?x4xf32, ["s0"]>>, !pd_kernel.dense<"cpu", tensor<4x3xf32>>, !pd_kernel.dense<"cpu", tensor<3xf32>>) -> !pd_kernel.dense<"cpu", tensor<?x3xf32, ["s0"]>>
    %4 = "pd_kernel.fused_kernel"(%3) {body = @reduce_1, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x3xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<1x1xf32>>
    %5 = "pd_kernel.view"(%4) : (!pd_kernel.dense<"cpu", tensor<1x1xf32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %6 = "pd_kernel.phi_kernel"(%5) {col = 0 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", f32>, kernel_name = "fetch", name = "fetch_name_0", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<f32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %7 = "pd_kernel.initializer"() {body = @weight_0, operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>} : () -> !pd_kernel.dense<"cpu", tensor<1x1xf32>>
    %8 = "pd_kernel.fused_kernel"(%7) {body = @divide_2, buffer = 1 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1x1xf32>>) -> !pd_kernel.dense<"cpu", tensor<1x1xf32>>
    %9 = "pd_kernel.fused_kernel"(%8, %3) {body = @add_4, buffer = 2 : i64, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1x1xf32>>, !pd_kernel.dense<"cpu", tensor<?x3xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?x3xf32, ["s0"]>>
    %10 = "pd_kernel.fused_kernel"(%9) {body = @reduce_0, buffer = 0 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<?x3xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<1x3xf32>>
    %11 = "pd_kernel.fused_kernel"(%2, %9) {body = @contract_0, buffer = 1 : i64, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"undefined", tensor<?x4xf32, ["s0"]>>, !pd_kernel.dense<"cpu", tensor<?x3xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<4x3xf32>>
    %12 = "pir.parameter"() {parameter_name = "linear_0.b_0_moment1_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<3xf32>>
    %13 = "pir.parameter"() {parameter_name = "linear_0.b_0_moment2_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<3xf32>>
    %14 = "pir.parameter"() {parameter_name = "linear_0.b_0_beta1_pow_acc_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    %15 = "pir.parameter"() {parameter_name = "linear_0.b_0_beta2_pow_acc_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    %16 = "pd_kernel.fused_kernel"(%10, %12) {body = @add_3, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1x3xf32>>, !pd_kernel.dense<"cpu", tensor<3xf32>>) -> !pd_kernel.dense<"cpu", tensor<3xf32>>
    %17 = "pd_kernel.fused_kernel"(%10, %13) {body = @add_2, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1x3xf32>>, !pd_kernel.dense<"cpu", tensor<3xf32>>) -> !pd_kernel.dense<"cpu", tensor<3xf32>>
    %18 = "pd_kernel.fused_kernel"(%15) {body = @sqrt_0, buffer = 0 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %19 = "pd_kernel.fused_kernel"(%14, %18) {body = @divide_1, buffer = 2 : i64, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xf32>>, !pd_kernel.dense<"cpu", tensor<f32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %20 = "pd_kernel.fused_kernel"(%18) {body = @multiply_2, buffer = 3 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<f32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %21 = "pd_kernel.fused_kernel"(%17, %20, %16, %19, %0) {body = @subtract_1, operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<3xf32>>, !pd_kernel.dense<"cpu", tensor<f32>>, !pd_kernel.dense<"cpu", tensor<3xf32>>, !pd_kernel.dense<"cpu", tensor<f32>>, !pd_kernel.dense<"cpu", tensor<3xf32>>) -> !pd_kernel.dense<"cpu", tensor<3xf32>>
    %22 = "pd_kernel.fused_kernel"(%14) {body = @multiply_4, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %23 = "pd_kernel.fused_kernel"(%15) {body = @multiply_3, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %24 = "pd_kernel.view"(%22) : (!pd_kernel.dense<"cpu", tensor<f32>>) -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    %25 = "pd_kernel.view"(%23) : (!pd_kernel.dense<"cpu", tensor<f32>>) -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    "pir.set_parameter"(%21) {parameter_name = "linear_0.b_0"} : (!pd_kernel.dense<"cpu", tensor<3xf32>>) -> ()
    "pir.set_parameter"(%16) {parameter_name = "linear_0.b_0_moment1_0"} : (!pd_kernel.dense<"cpu", tensor<3xf32>>) -> ()
    "pir.set_parameter"(%17) {parameter_name = "linear_0.b_0_moment2_0"} : (!pd_kernel.dense<"cpu", tensor<3xf32>>) -> ()
    "pir.set_parameter"(%24) {parameter_name = "linear_0.b_0_beta1_pow_acc_0"} : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> ()
    "pir.set_parameter"(%25) {parameter_name = "linear_0.b_0_beta2_pow_acc_0"} : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> ()
    %26 = "pir.parameter"() {parameter_name = "linear_0.w_0_moment1_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4x3xf32>>
    %27 = "pir.parameter"() {parameter_name = "linear_0.w_0_moment2_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4x3xf32>>
    %28 = "pir.parameter"() {parameter_name = "linear_0.w_0_beta1_pow_acc_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    %29 = "pir.parameter"() {parameter_name = "linear_0.w_0_beta2_pow_acc_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    %30 = "pd_kernel.fused_kernel"(%26, %11) {body = @add_1, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<4x3xf32>>, !pd_kernel.dense<"cpu", tensor<4x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<4x3xf32>>
    %31 = "pd_kernel.fused_kernel"(%27, %11) {body = @add_0, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<4x3xf32>>, !pd_kernel.dense<"cpu", tensor<4x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<4x3xf32>>
    %32 = "pd_kernel.fused_kernel"(%29) {body = @sqrt_0, buffer = 3 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %33 = "pd_kernel.fused_kernel"(%28, %32) {body = @divide_0, buffer = 1 : i64, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xf32>>, !pd_kernel.dense<"cpu", tensor<f32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %34 = "pd_kernel.fused_kernel"(%32) {body = @multiply_2, buffer = 2 : i64, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<f32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %35 = "pd_kernel.fused_kernel"(%31, %34, %30, %33, %1) {body = @subtract_0, operandSegmentSizes = array<i32: 1, 1, 1, 1, 1, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<4x3xf32>>, !pd_kernel.dense<"cpu", tensor<f32>>, !pd_kernel.dense<"cpu", tensor<4x3xf32>>, !pd_kernel.dense<"cpu", tensor<f32>>, !pd_kernel.dense<"cpu", tensor<4x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<4x3xf32>>
    %36 = "pd_kernel.fused_kernel"(%28) {body = @multiply_1, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %37 = "pd_kernel.fused_kernel"(%29) {body = @multiply_0, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %38 = "pd_kernel.view"(%36) : (!pd_kernel.dense<"cpu", tensor<f32>>) -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    %39 = "pd_kernel.view"(%37) : (!pd_kernel.dense<"cpu", tensor<f32>>) -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    "pir.set_parameter"(%35) {parameter_name = "linear_0.w_0"} : (!pd_kernel.dense<"cpu", tensor<4x3xf32>>) -> ()
    "pir.set_parameter"(%30) {parameter_name = "linear_0.w_0_moment1_0"} : (!pd_kernel.dense<"cpu", tensor<4x3xf32>>) -> ()
    "pir.set_parameter"(%31) {parameter_name = "linear_0.w_0_moment2_0"} : (!pd_kernel.dense<"cpu", tensor<4x3xf32>>) -> ()
    "pir.set_parameter"(%38) {parameter_name = "linear_0.w_0_beta1_pow_acc_0"} : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> ()
    "pir.set_parameter"(%39) {parameter_name = "linear_0.w_0_beta2_pow_acc_0"} : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> ()
    return
  }
  func.func private @weight_0() -> tensor<1x1xf32> {
    %0 = "prim.constant"() {value = [1.000000e+00]} : () -> tensor<f32>
    %1 = "prim.reshape"(%0) : (tensor<f32>) -> tensor<1x1xf32>
    return %1 : tensor<1x1xf32>
  }
  func.func private @multiply_0(%arg0: tensor<1xf32>) -> tensor<f32> {
    %0 = "prim.constant"() {value = [0.99900001287460327]} : () -> tensor<f32>
    %1 = "prim.reshape"(%arg0) : (tensor<1xf32>) -> tensor<f32>
    %2 = "prim.multiply"(%1, %0) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %2 : tensor<f32>
  }
  func.func private @multiply_1(%arg0: tensor<1xf32>) -> tensor<f32> {
    %0 = "prim.constant"() {value = [0.89999997615814208]} : () -> tensor<f32>
    %1 = "prim.reshape"(%arg0) : (tensor<1xf32>) -> tensor<f32>
    %2 = "prim.multiply"(%1, %0) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %2 : tensor<f32>
  }
  func.func private @subtract_0(%arg0: tensor<4x3xf32>, %arg1: tensor<f32>, %arg2: tensor<4x3xf32>, %arg3: tensor<f32>, %arg4: tensor<4x3xf32>) -> tensor<4x3xf32> {
    %0 = "prim.sqrt"(%arg0) : (tensor<4x3xf32>) -> tensor<4x3xf32>
    %1 = "prim.reindex"(%arg1) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %2 = "prim.add"(%0, %1) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %3 = "prim.divide"(%arg2, %2) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %4 = "prim.reindex"(%arg3) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %5 = "prim.multiply"(%4, %3) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %6 = "prim.subtract"(%arg4, %5) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    return %6 : tensor<4x3xf32>
  }
  func.func private @multiply_2(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "prim.constant"() {value = [9.9999999392252903E-9]} : () -> tensor<f32>
    %1 = "prim.multiply"(%0, %arg0) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %1 : tensor<f32>
  }
  func.func private @divide_0(%arg0: tensor<1xf32>, %arg1: tensor<f32>) -> tensor<f32> {
    %0 = "prim.constant"() {value = [1.000000e+00]} : () -> tensor<f32>
    %1 = "prim.constant"() {value = [0.10000000149011612]} : () -> tensor<f32>
    %2 = "prim.reshape"(%arg0) : (tensor<1xf32>) -> tensor<f32>
    %3 = "prim.multiply"(%1, %arg1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %4 = "prim.subtract"(%0, %2) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %5 = "prim.divide"(%3, %4) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %5 : tensor<f32>
  }
  func.func private @sqrt_0(%arg0: tensor<1xf32>) -> tensor<f32> {
    %0 = "prim.constant"() {value = [1.000000e+00]} : () -> tensor<f32>
    %1 = "prim.reshape"(%arg0) : (tensor<1xf32>) -> tensor<f32>
    %2 = "prim.subtract"(%0, %1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %3 = "prim.sqrt"(%2) : (tensor<f32>) -> tensor<f32>
    return %3 : tensor<f32>
  }
  func.func private @add_0(%arg0: tensor<4x3xf32>, %arg1: tensor<4x3xf32>) -> tensor<4x3xf32> {
    %0 = "prim.constant"() {value = [0.99900001287460327]} : () -> tensor<f32>
    %1 = "prim.constant"() {value = [9.9998712539672852E-4]} : () -> tensor<f32>
    %2 = "prim.reindex"(%0) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %3 = "prim.multiply"(%2, %arg0) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %4 = "prim.reindex"(%1) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %5 = "prim.multiply"(%4, %arg1) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %6 = "prim.multiply"(%5, %arg1) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %7 = "prim.add"(%3, %6) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    return %7 : tensor<4x3xf32>
  }
  func.func private @add_1(%arg0: tensor<4x3xf32>, %arg1: tensor<4x3xf32>) -> tensor<4x3xf32> {
    %0 = "prim.constant"() {value = [0.89999997615814208]} : () -> tensor<f32>
    %1 = "prim.constant"() {value = [0.10000002384185791]} : () -> tensor<f32>
    %2 = "prim.reindex"(%0) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %3 = "prim.multiply"(%2, %arg0) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %4 = "prim.reindex"(%1) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %5 = "prim.multiply"(%4, %arg1) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %6 = "prim.add"(%3, %5) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    return %6 : tensor<4x3xf32>
  }
  func.func private @multiply_3(%arg0: tensor<1xf32>) -> tensor<f32> {
    %0 = "prim.reshape"(%arg0) : (tensor<1xf32>) -> tensor<f32>
    %1 = "prim.constant"() {value = [0.99900001287460327]} : () -> tensor<f32>
    %2 = "prim.multiply"(%0, %1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %2 : tensor<f32>
  }
  func.func private @multiply_4(%arg0: tensor<1xf32>) -> tensor<f32> {
    %0 = "prim.reshape"(%arg0) : (tensor<1xf32>) -> tensor<f32>
    %1 = "prim.constant"() {value = [0.89999997615814208]} : () -> tensor<f32>
    %2 = "prim.multiply"(%0, %1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %2 : tensor<f32>
  }
  func.func private @subtract_1(%arg0: tensor<3xf32>, %arg1: tensor<f32>, %arg2: tensor<3xf32>, %arg3: tensor<f32>, %arg4: tensor<3xf32>) -> tensor<3xf32> {
    %0 = "prim.sqrt"(%arg0) : (tensor<3xf32>) -> tensor<3xf32>
    %1 = "prim.reindex"(%arg1) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %2 = "prim.add"(%0, %1) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %3 = "prim.divide"(%arg2, %2) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %4 = "prim.reindex"(%arg3) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %5 = "prim.multiply"(%4, %3) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %6 = "prim.subtract"(%arg4, %5) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    return %6 : tensor<3xf32>
  }
  func.func private @divide_1(%arg0: tensor<1xf32>, %arg1: tensor<f32>) -> tensor<f32> {
    %0 = "prim.constant"() {value = [1.000000e+00]} : () -> tensor<f32>
    %1 = "prim.reshape"(%arg0) : (tensor<1xf32>) -> tensor<f32>
    %2 = "prim.constant"() {value = [0.10000000149011612]} : () -> tensor<f32>
    %3 = "prim.multiply"(%2, %arg1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %4 = "prim.subtract"(%0, %1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %5 = "prim.divide"(%3, %4) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %5 : tensor<f32>
  }
  func.func private @add_2(%arg0: tensor<1x3xf32>, %arg1: tensor<3xf32>) -> tensor<3xf32> {
    %0 = "prim.reshape"(%arg0) : (tensor<1x3xf32>) -> tensor<3xf32>
    %1 = "prim.constant"() {value = [0.99900001287460327]} : () -> tensor<f32>
    %2 = "prim.reindex"(%1) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %3 = "prim.multiply"(%2, %arg1) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %4 = "prim.constant"() {value = [9.9998712539672852E-4]} : () -> tensor<f32>
    %5 = "prim.reindex"(%4) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %6 = "prim.multiply"(%5, %0) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %7 = "prim.multiply"(%6, %0) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %8 = "prim.add"(%3, %7) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    return %8 : tensor<3xf32>
  }
  func.func private @add_3(%arg0: tensor<1x3xf32>, %arg1: tensor<3xf32>) -> tensor<3xf32> {
    %0 = "prim.reshape"(%arg0) : (tensor<1x3xf32>) -> tensor<3xf32>
    %1 = "prim.constant"() {value = [0.89999997615814208]} : () -> tensor<f32>
    %2 = "prim.reindex"(%1) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %3 = "prim.multiply"(%2, %arg1) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %4 = "prim.constant"() {value = [0.10000002384185791]} : () -> tensor<f32>
    %5 = "prim.reindex"(%4) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %6 = "prim.multiply"(%5, %0) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %7 = "prim.add"(%3, %6) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    return %7 : tensor<3xf32>
  }
  func.func private @contract_0(%arg0: tensor<?x4xf32, ["s0"]>, %arg1: tensor<?x3xf32, ["s0"]>) -> tensor<4x3xf32> {
    %0 = "prim.reindex"(%arg0) {indices = ["i1", "i0"]} : (tensor<?x4xf32, ["s0"]>) -> tensor<4x?xf32, ["s0"]>
    %1 = "prim.contract"(%0, %arg1) : (tensor<4x?xf32, ["s0"]>, tensor<?x3xf32, ["s0"]>) -> tensor<4x3xf32>
    return %1 : tensor<4x3xf32>
  }
  func.func private @reduce_0(%arg0: tensor<?x3xf32, ["s0"]>) -> tensor<1x3xf32> {
    %0 = "prim.reduce"(%arg0) {axes = [0], combiner = "add"} : (tensor<?x3xf32, ["s0"]>) -> tensor<1x3xf32>
    return %0 : tensor<1x3xf32>
  }
  func.func private @add_4(%arg0: tensor<1x1xf32>, %arg1: tensor<?x3xf32, ["s0"]>) -> tensor<?x3xf32, ["s0"]> {
    %0 = "prim.reindex"(%arg0) {indices = [0, 0]} : (tensor<1x1xf32>) -> tensor<?x3xf32, ["s0"]>
    %1 = "prim.multiply"(%0, %arg1) : (tensor<?x3xf32, ["s0"]>, tensor<?x3xf32, ["s0"]>) -> tensor<?x3xf32, ["s0"]>
    %2 = "prim.add"(%1, %1) : (tensor<?x3xf32, ["s0"]>, tensor<?x3xf32, ["s0"]>) -> tensor<?x3xf32, ["s0"]>
    return %2 : tensor<?x3xf32, ["s0"]>
  }
  func.func private @divide_2(%arg0: tensor<1x1xf32>) -> tensor<1x1xf32> {
    %0 = "prim.iota"() {formula = "3*s0"} : () -> tensor<f32>
    %1 = "prim.reshape"(%0) : (tensor<f32>) -> tensor<1x1xf32>
    %2 = "prim.divide"(%arg0, %1) : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
    return %2 : tensor<1x1xf32>
  }
  func.func private @reduce_1(%arg0: tensor<?x3xf32, ["s0"]>) -> tensor<1x1xf32> {
    %0 = "prim.multiply"(%arg0, %arg0) : (tensor<?x3xf32, ["s0"]>, tensor<?x3xf32, ["s0"]>) -> tensor<?x3xf32, ["s0"]>
    %1 = "prim.reduce"(%0) {axes = [0, 1], combiner = "add"} : (tensor<?x3xf32, ["s0"]>) -> tensor<1x1xf32>
    %2 = "prim.iota"() {formula = "3*s0"} : () -> tensor<f32>
    %3 = "prim.reshape"(%2) : (tensor<f32>) -> tensor<1x1xf32>
    %4 = "prim.divide"(%1, %3) : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
    return %4 : tensor<1x1xf32>
  }
  func.func private @contract_1(%arg0: tensor<?x4xf32, ["s0"]>, %arg1: tensor<4x3xf32>, %arg2: tensor<3xf32>) -> tensor<?x3xf32, ["s0"]> {
    %0 = "prim.contract"(%arg0, %arg1) : (tensor<?x4xf32, ["s0"]>, tensor<4x3xf32>) -> tensor<?x3xf32, ["s0"]>
    %1 = "prim.reindex"(%arg2) {indices = ["i1"]} : (tensor<3xf32>) -> tensor<?x3xf32, ["s0"]>
    %2 = "prim.add"(%0, %1) : (tensor<?x3xf32, ["s0"]>, tensor<?x3xf32, ["s0"]>) -> tensor<?x3xf32, ["s0"]>
    return %2 : tensor<?x3xf32, ["s0"]>
  }
}
