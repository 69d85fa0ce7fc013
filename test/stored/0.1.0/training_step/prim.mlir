module attributes {pir.format_version = 1 : i64} {
  func.func @main() {
    %0 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "linear_0.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<3xf32>>
    %1 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "linear_0.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4x3xf32>>
    %2 = "pd_kernel.phi_kernel"() {dtype = #pd_op.dtype<"float32">, kernel_key = #pd_kernel.key<"Undefined", "Undefined(AnyLayout)", f32>, kernel_name = "data", name = "x", op_name = "pd_op.data", operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>, place = #pd_op.place<"undefined">, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, shape = #pd_op.int_array<[-1, 4]>, stop_gradient = [false]} : () -> !pd_kernel.dense<"undefined", tensor<?x4xf32, ["s0"]>>
    %3 = "prim.contract"(%2, %1) : (!pd_kernel.dense<"undefined", tensor<?x4xf32, ["s0"]>>, !pd_kernel.dense<"cpu", tensor<4x3xf32>>) -> tensor<?x3xf32, ["s0"]>
    %4 = "prim.reindex"(%0) {indices = ["i1"]} : (!pd_kernel.dense<"cpu", tensor<3xf32>>) -> tensor<?x3xf32, ["s0"]>
    %5 = "prim.add"(%3, %4) : (tensor<?x3xf32, ["s0"]>, tensor<?x3xf32, ["s0"]>) -> tensor<?x3xf32, ["s0"]>
    %6 = "prim.multiply"(%5, %5) : (tensor<?x3xf32, ["s0"]>, tensor<?x3xf32, ["s0"]>) -> tensor<?x3xf32, ["s0"]>
    %7 = "prim.reduce"(%6) {axes = [0, 1], combiner = "add"} : (tensor<?x3xf32, ["s0"]>) -> tensor<1x1xf32>
    %8 = "prim.iota"() {formula = "3*s0"} : () -> tensor<f32>
    %9 = "prim.reshape"(%8) : (tensor<f32>) -> tensor<1x1xf32>
    %10 = "prim.divide"(%7, %9) : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
    %11 = "prim.reshape"(%10) : (tensor<1x1xf32>) -> tensor<f32>
    %12 = "pd_kernel.phi_kernel"(%11) {col = 0 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", f32>, kernel_name = "fetch", name = "fetch_name_0", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (tensor<f32>) -> !pd_kernel.dense<"cpu", tensor<f32>>
    %13 = "prim.constant"() {value = [1.000000e+00]} : () -> tensor<f32>
    %14 = "prim.reshape"(%13) : (tensor<f32>) -> tensor<1x1xf32>
    %15 = "prim.divide"(%14, %9) : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xf32>
    %16 = "prim.reindex"(%15) {indices = [0, 0]} : (tensor<1x1xf32>) -> tensor<?x3xf32, ["s0"]>
    %17 = "prim.multiply"(%16, %5) : (tensor<?x3xf32, ["s0"]>, tensor<?x3xf32, ["s0"]>) -> tensor<?x3xf32, ["s0"]>
    %18 = "prim.add"(%17, %17) : (tensor<?x3xf32, ["s0"]>, tensor<?x3xf32, ["s0"]>) -> tensor<?x3xf32, ["s0"]>
    %19 = "prim.reduce"(%18) {axes = [0], combiner = "add"} : (tensor<?x3xf32, ["s0"]>) -> tensor<1x3xf32>
    %20 = "prim.reshape"(%19) : (tensor<1x3xf32>) -> tensor<3xf32>
    %21 = "prim.reindex"(%2) {indices = ["i1", "i0"]} : (!pd_kernel.dense<"undefined", tensor<?x4xf32, ["s0"]>>) -> tensor<4x?xf32, ["s0"]>
    %22 = "prim.contract"(%21, %18) : (tensor<4x?xf32, ["s0"]>, tensor<?x3xf32, ["s0"]>) -> tensor<4x3xf32>
    %23 = "pir.parameter"() {parameter_name = "linear_0.b_0_moment1_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<3xf32>>
    %24 = "pir.parameter"() {parameter_name = "linear_0.b_0_moment2_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<3xf32>>
    %25 = "pir.parameter"() {parameter_name = "linear_0.b_0_beta1_pow_acc_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    %26 = "pir.parameter"() {parameter_name = "linear_0.b_0_beta2_pow_acc_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    %27 = "prim.reshape"(%25) : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> tensor<f32>
    %28 = "prim.reshape"(%26) : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> tensor<f32>
    %29 = "prim.constant"() {value = [0.89999997615814208]} : () -> tensor<f32>
    %30 = "prim.reindex"(%29) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %31 = "prim.multiply"(%30, %23) : (tensor<3xf32>, !pd_kernel.dense<"cpu", tensor<3xf32>>) -> tensor<3xf32>
    %32 = "prim.constant"() {value = [0.10000002384185791]} : () -> tensor<f32>
    %33 = "prim.reindex"(%32) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %34 = "prim.multiply"(%33, %20) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %35 = "prim.add"(%31, %34) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %36 = "prim.constant"() {value = [0.99900001287460327]} : () -> tensor<f32>
    %37 = "prim.reindex"(%36) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %38 = "prim.multiply"(%37, %24) : (tensor<3xf32>, !pd_kernel.dense<"cpu", tensor<3xf32>>) -> tensor<3xf32>
    %39 = "prim.constant"() {value = [9.9998712539672852E-4]} : () -> tensor<f32>
    %40 = "prim.reindex"(%39) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %41 = "prim.multiply"(%40, %20) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %42 = "prim.multiply"(%41, %20) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %43 = "prim.add"(%38, %42) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %44 = "prim.subtract"(%13, %28) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %45 = "prim.sqrt"(%44) : (tensor<f32>) -> tensor<f32>
    %46 = "prim.constant"() {value = [0.10000000149011612]} : () -> tensor<f32>
    %47 = "prim.multiply"(%46, %45) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %48 = "prim.subtract"(%13, %27) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %49 = "prim.divide"(%47, %48) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %50 = "prim.sqrt"(%43) : (tensor<3xf32>) -> tensor<3xf32>
    %51 = "prim.constant"() {value = [9.9999999392252903E-9]} : () -> tensor<f32>
    %52 = "prim.multiply"(%51, %45) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %53 = "prim.reindex"(%52) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %54 = "prim.add"(%50, %53) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %55 = "prim.divide"(%35, %54) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %56 = "prim.reindex"(%49) {indices = []} : (tensor<f32>) -> tensor<3xf32>
    %57 = "prim.multiply"(%56, %55) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    %58 = "prim.subtract"(%0, %57) : (!pd_kernel.dense<"cpu", tensor<3xf32>>, tensor<3xf32>) -> tensor<3xf32>
    %59 = "prim.multiply"(%27, %29) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %60 = "prim.multiply"(%28, %36) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %61 = "prim.reshape"(%59) : (tensor<f32>) -> tensor<1xf32>
    %62 = "prim.reshape"(%60) : (tensor<f32>) -> tensor<1xf32>
    "pir.set_parameter"(%58) {parameter_name = "linear_0.b_0"} : (tensor<3xf32>) -> ()
    "pir.set_parameter"(%35) {parameter_name = "linear_0.b_0_moment1_0"} : (tensor<3xf32>) -> ()
    "pir.set_parameter"(%43) {parameter_name = "linear_0.b_0_moment2_0"} : (tensor<3xf32>) -> ()
    "pir.set_parameter"(%61) {parameter_name = "linear_0.b_0_beta1_pow_acc_0"} : (tensor<1xf32>) -> ()
    "pir.set_parameter"(%62) {parameter_name = "linear_0.b_0_beta2_pow_acc_0"} : (tensor<1xf32>) -> ()
    %63 = "pir.parameter"() {parameter_name = "linear_0.w_0_moment1_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4x3xf32>>
    %64 = "pir.parameter"() {parameter_name = "linear_0.w_0_moment2_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<4x3xf32>>
    %65 = "pir.parameter"() {parameter_name = "linear_0.w_0_beta1_pow_acc_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    %66 = "pir.parameter"() {parameter_name = "linear_0.w_0_beta2_pow_acc_0", persistable = [true]} : () -> !pd_kernel.dense<"cpu", tensor<1xf32>>
    %67 = "prim.reshape"(%65) : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> tensor<f32>
    %68 = "prim.reshape"(%66) : (!pd_kernel.dense<"cpu", tensor<1xf32>>) -> tensor<f32>
    %69 = "prim.reindex"(%29) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %70 = "prim.multiply"(%69, %63) : (tensor<4x3xf32>, !pd_kernel.dense<"cpu", tensor<4x3xf32>>) -> tensor<4x3xf32>
    %71 = "prim.reindex"(%32) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %72 = "prim.multiply"(%71, %22) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %73 = "prim.add"(%70, %72) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %74 = "prim.reindex"(%36) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %75 = "prim.multiply"(%74, %64) : (tensor<4x3xf32>, !pd_kernel.dense<"cpu", tensor<4x3xf32>>) -> tensor<4x3xf32>
    %76 = "prim.reindex"(%39) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %77 = "prim.multiply"(%76, %22) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %78 = "prim.multiply"(%77, %22) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %79 = "prim.add"(%75, %78) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %80 = "prim.subtract"(%13, %68) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %81 = "prim.sqrt"(%80) : (tensor<f32>) -> tensor<f32>
    %82 = "prim.multiply"(%46, %81) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %83 = "prim.subtract"(%13, %67) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %84 = "prim.divide"(%82, %83) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %85 = "prim.sqrt"(%79) : (tensor<4x3xf32>) -> tensor<4x3xf32>
    %86 = "prim.multiply"(%51, %81) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %87 = "prim.reindex"(%86) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %88 = "prim.add"(%85, %87) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %89 = "prim.divide"(%73, %88) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %90 = "prim.reindex"(%84) {indices = []} : (tensor<f32>) -> tensor<4x3xf32>
    %91 = "prim.multiply"(%90, %89) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %92 = "prim.subtract"(%1, %91) : (!pd_kernel.dense<"cpu", tensor<4x3xf32>>, tensor<4x3xf32>) -> tensor<4x3xf32>
    %93 = "prim.multiply"(%67, %29) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %94 = "prim.multiply"(%68, %36) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %95 = "prim.reshape"(%93) : (tensor<f32>) -> tensor<1xf32>
    %96 = "prim.reshape"(%94) : (tensor<f32>) -> tensor<1xf32>
    "pir.set_parameter"(%92) {parameter_name = "linear_0.w_0"} : (tensor<4x3xf32>) -> ()
    "pir.set_parameter"(%73) {parameter_name = "linear_0.w_0_moment1_0"} : (tensor<4x3xf32>) -> ()
    "pir.set_parameter"(%79) {parameter_name = "linear_0.w_0_moment2_0"} : (tensor<4x3xf32>) -> ()
    "pir.set_parameter"(%95) {parameter_name = "linear_0.w_0_beta1_pow_acc_0"} : (tensor<1xf32>) -> ()
    "pir.set_parameter"(%96) {parameter_name = "linear_0.w_0_beta2_pow_acc_0"} : (tensor<1xf32>) -> ()
    return
  }
}
