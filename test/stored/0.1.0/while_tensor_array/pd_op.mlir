module attributes {pir.format_version = 1 : i64} {
  func.func @main() {
    %0 = "pd_op.data"() {dtype = #pd_op.dtype<"float32">, name = "x", place = #pd_op.place<"undefined">, shape = #pd_op.int_array<[2, 3]>, stop_gradient = [true]} : () -> tensor<2x3xf32>
    %1 = "pd_op.data"() {dtype = #pd_op.dtype<"int64">, name = "steps", place = #pd_op.place<"undefined">, shape = #pd_op.int_array<[1]>, stop_gradient = [true]} : () -> tensor<1xi64>
    %2 = "pd_op.create_array"() {dtype = #pd_op.dtype<"float32">, stop_gradient = [true]} : () -> !pd_op.tensor_array<tensor<2x3xf32>>
    %3 = "pd_op.full"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"undefined">, shape = #pd_op.int_array<[1]>, stop_gradient = [true], value = 0.000000e+00 : f64} : () -> tensor<1xi64>
    %4 = "pd_op.full"() {dtype = #pd_op.dtype<"int64">, place = #pd_op.place<"undefined">, shape = #pd_op.int_array<[1]>, stop_gradient = [true], value = 0.000000e+00 : f64} : () -> tensor<1xi64>
    %5 = "pd_op.full"() {dtype = #pd_op.dtype<"float32">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, stop_gradient = [true], value = 5.000000e-01 : f64} : () -> tensor<1xf32>
    %6 = "pd_op.scale"(%0, %5) {bias = 0.000000e+00 : f32, bias_after_scale = true, stop_gradient = [true]} : (tensor<2x3xf32>, tensor<1xf32>) -> tensor<2x3xf32>
    %7 = "pd_op.less_than"(%4, %1) {stop_gradient = [true]} : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
    %8:2 = scf.while (%arg0 = %7, %arg1 = %4, %arg2 = %6) : (tensor<1xi1>, tensor<1xi64>, tensor<2x3xf32>) -> (tensor<1xi64>, tensor<2x3xf32>) {
      %16 = "pir.condition"(%arg0) : (tensor<1xi1>) -> i1
      scf.condition(%16) %arg1, %arg2 : tensor<1xi64>, tensor<2x3xf32>
    } do {
    ^bb0(%arg0: tensor<1xi64>, %arg1: tensor<2x3xf32>):
      %16 = "pd_op.add"(%arg1, %0) {stop_gradient = [true]} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
      %17 = "pd_op.tanh"(%16) {stop_gradient = [true]} : (tensor<2x3xf32>) -> tensor<2x3xf32>
      %18 = "pd_op.cast"(%17) {dtype = #pd_op.dtype<"float32">, stop_gradient = [true]} : (tensor<2x3xf32>) -> tensor<2x3xf32>
      %19 = "pd_op.array_write_"(%2, %18, %arg0) : (!pd_op.tensor_array<tensor<2x3xf32>>, tensor<2x3xf32>, tensor<1xi64>) -> !pd_op.tensor_array<tensor<2x3xf32>>
      %20 = "pd_op.full"() {dtype = #pd_op.dtype<"float32">, place = #pd_op.place<"cpu">, shape = #pd_op.int_array<[1]>, stop_gradient = [true], value = 1.000000e+00 : f64} : () -> tensor<1xf32>
      %21 = "pd_op.scale"(%arg0, %20) {bias = 1.000000e+00 : f32, bias_after_scale = true, stop_gradient = [true]} : (tensor<1xi64>, tensor<1xf32>) -> tensor<1xi64>
      %22 = "pd_op.less_than"(%21, %1) {stop_gradient = [true]} : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
      scf.yield %22, %21, %17 : tensor<1xi1>, tensor<1xi64>, tensor<2x3xf32>
    } attributes {stop_gradient = [true, true]}
    %9:2 = "pd_op.array_to_tensor"(%2) {axis = 0 : i32, stop_gradient = [true, true], use_stack = true} : (!pd_op.tensor_array<tensor<2x3xf32>>) -> (tensor<?x2x3xf32>, tensor<?xi32>)
    %10 = "pd_op.array_read"(%2, %3) {stop_gradient = [true]} : (!pd_op.tensor_array<tensor<2x3xf32>>, tensor<1xi64>) -> tensor<?x?xf32>
    %11 = "pd_op.array_length"(%2) : (!pd_op.tensor_array<tensor<2x3xf32>>) -> tensor<1xi64>
    %12 = "pd_op.fetch"(%8#1) {col = 0 : i32, name = "fetch_name_0", persistable = [true], stop_gradient = [true]} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %13 = "pd_op.fetch"(%9#0) {col = 1 : i32, name = "fetch_name_1", persistable = [true], stop_gradient = [true]} : (tensor<?x2x3xf32>) -> tensor<?x2x3xf32>
    %14 = "pd_op.fetch"(%10) {col = 2 : i32, name = "fetch_name_2", persistable = [true], stop_gradient = [true]} : (tensor<?x?xf32>) -> tensor<?x?xf32>
    %15 = "pd_op.fetch"(%11) {col = 3 : i32, name = "fetch_name_3", persistable = [true], stop_gradient = [true]} : (tensor<1xi64>) -> tensor<1xi64>
    return
  }
}
