module attributes {pir.format_version = 1 : i64} {
  func.func @main() {
    %0 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "linear_0.b_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> tensor<3xf32>
    %1 = "pir.parameter"() {is_distributed = [false], is_parameter = [true], need_clip = [true], parameter_name = "linear_0.w_0", persistable = [true], stop_gradient = [false], trainable = [true]} : () -> tensor<4x3xf32>
    %2 = "pd_op.data"() {dtype = #pd_op.dtype<"float32">, name = "x", place = #pd_op.place<"undefined">, shape = #pd_op.int_array<[-1, 4]>, stop_gradient = [false]} : () -> tensor<?x4xf32>
    %3 = "pd_op.matmul"(%2, %1) {stop_gradient = [false], transpose_x = false, transpose_y = false} : (tensor<?x4xf32>, tensor<4x3xf32>) -> tensor<?x3xf32>
    %4 = "pd_op.add"(%3, %0) {stop_gradient = [false]} : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
    %5 = "pd_op.multiply"(%4, %4) : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
    %6 = "pd_op.full_int_array"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, value = []} : () -> tensor<0xi64>
    %7 = "pd_op.mean"(%5, %6) {keepdim = false} : (tensor<?x3xf32>, tensor<0xi64>) -> tensor<f32>
    %8 = "pd_op.fetch"(%7) {col = 0 : i32, name = "fetch_name_0", persistable = [true]} : (tensor<f32>) -> tensor<f32>
    %9 = "pd_op.full"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, value = 1.000000e+00 : f64} : () -> tensor<1xi64>
    %10 = "pd_op.full_like"(%7, %9) {dtype = #pd_op.dtype<"float32">, place = #pd_op.place<"undefined">} : (tensor<f32>, tensor<1xi64>) -> tensor<f32>
    %11 = "pd_op.mean_grad"(%5, %10, %6) {keepdim = false, reduce_all = false} : (tensor<?x3xf32>, tensor<f32>, tensor<0xi64>) -> tensor<?x3xf32>
    %12:2 = "pd_op.multiply_grad"(%4, %4, %11) {axis = -1 : i32} : (tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>) -> (tensor<?x3xf32>, tensor<?x3xf32>)
    %13 = "pir.combine"(%12#0, %12#1) {operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (tensor<?x3xf32>, tensor<?x3xf32>) -> tuple<tensor<?x3xf32>, tensor<?x3xf32>>
    %14 = "pd_op.add_n"(%13) : (tuple<tensor<?x3xf32>, tensor<?x3xf32>>) -> tensor<?x3xf32>
    %15:2 = "pd_op.add_grad"(%3, %0, %14) {axis = -1 : i32} : (tensor<?x3xf32>, tensor<3xf32>, tensor<?x3xf32>) -> (tensor<?x3xf32>, tensor<3xf32>)
    %16:2 = "pd_op.matmul_grad"(%2, %1, %15#0) {transpose_x = false, transpose_y = false} : (tensor<?x4xf32>, tensor<4x3xf32>, tensor<?x3xf32>) -> (none, tensor<4x3xf32>)
    %17 = "pd_op.full"() {dtype = #pd_op.dtype<"float32">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, value = 1.000000e-01 : f64} : () -> tensor<1xf32>
    %18 = "pir.parameter"() {parameter_name = "linear_0.b_0_moment1_0", persistable = [true]} : () -> tensor<3xf32>
    %19 = "pir.parameter"() {parameter_name = "linear_0.b_0_moment2_0", persistable = [true]} : () -> tensor<3xf32>
    %20 = "pir.parameter"() {parameter_name = "linear_0.b_0_beta1_pow_acc_0", persistable = [true]} : () -> tensor<1xf32>
    %21 = "pir.parameter"() {parameter_name = "linear_0.b_0_beta2_pow_acc_0", persistable = [true]} : () -> tensor<1xf32>
    %22 = "pir.null"() : () -> none
    %23 = "pir.null"() : () -> none
    %24 = "pir.null"() : () -> none
    %25 = "pd_op.full"() {dtype = #pd_op.dtype<"float64">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, value = 9.000000e-01 : f64} : () -> tensor<1xf64>
    %26 = "pd_op.full"() {dtype = #pd_op.dtype<"float64">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, value = 0.99899999999999999 : f64} : () -> tensor<1xf64>
    %27 = "pd_op.full"() {dtype = #pd_op.dtype<"float64">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, value = 1.000000e-08 : f64} : () -> tensor<1xf64>
    %28:7 = "pd_op.adam_"(%0, %15#1, %17, %18, %19, %22, %20, %21, %23, %24, %25, %26, %27) {amsgrad = false, lazy_mode = false, min_row_size_to_use_multithread = 1000 : i64, multi_precision = false, use_global_beta_pow = false} : (tensor<3xf32>, tensor<3xf32>, tensor<1xf32>, tensor<3xf32>, tensor<3xf32>, none, tensor<1xf32>, tensor<1xf32>, none, none, tensor<1xf64>, tensor<1xf64>, tensor<1xf64>) -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, none, tensor<1xf32>, tensor<1xf32>, none)
    %29 = "pd_op.full"() {dtype = #pd_op.dtype<"float32">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, value = 1.000000e-01 : f64} : () -> tensor<1xf32>
    %30 = "pir.parameter"() {parameter_name = "linear_0.w_0_moment1_0", persistable = [true]} : () -> tensor<4x3xf32>
    %31 = "pir.parameter"() {parameter_name = "linear_0.w_0_moment2_0", persistable = [true]} : () -> tensor<4x3xf32>
    %32 = "pir.parameter"() {parameter_name = "linear_0.w_0_beta1_pow_acc_0", persistable = [true]} : () -> tensor<1xf32>
    %33 = "pir.parameter"() {parameter_name = "linear_0.w_0_beta2_pow_acc_0", persistable = [true]} : () -> tensor<1xf32>
    %34 = "pir.null"() : () -> none
    %35 = "pir.null"() : () -> none
    %36 = "pir.null"() : () -> none
    %37 = "pd_op.full"() {dtype = #pd_op.dtype<"float64">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, value = 9.000000e-01 : f64} : () -> tensor<1xf64>
    %38 = "pd_op.full"() {dtype = #pd_op.dtype<"float64">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, value = 0.99899999999999999 : f64} : () -> tensor<1xf64>
    %39 = "pd_op.full"() {dtype = #pd_op.dtype<"float64">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, value = 1.000000e-08 : f64} : () -> tensor<1xf64>
    %40:7 = "pd_op.adam_"(%1, %16#1, %29, %30, %31, %34, %32, %33, %35, %36, %37, %38, %39) {amsgrad = false, lazy_mode = false, min_row_size_to_use_multithread = 1000 : i64, multi_precision = false, use_global_beta_pow = false} : (tensor<4x3xf32>, tensor<4x3xf32>, tensor<1xf32>, tensor<4x3xf32>, tensor<4x3xf32>, none, tensor<1xf32>, tensor<1xf32>, none, none, tensor<1xf64>, tensor<1xf64>, tensor<1xf64>) -> (tensor<4x3xf32>, tensor<4x3xf32>, tensor<4x3xf32>, none, tensor<1xf32>, tensor<1xf32>, none)
    return
  }
}
