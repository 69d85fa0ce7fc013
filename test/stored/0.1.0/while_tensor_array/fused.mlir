module attributes {pir.format_version = 1 : i64} {
  func.func @main() {
    %0 = "pd_kernel.phi_kernel"() {dtype = #pd_op.dtype<"float32">, kernel_key = #pd_kernel.key<"Undefined", "Undefined(AnyLayout)", f32>, kernel_name = "data", name = "x", op_name = "pd_op.data", operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>, place = #pd_op.place<"undefined">, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, shape = #pd_op.int_array<[2, 3]>, stop_gradient = [true]} : () -> !pd_kernel.dense<"undefined", tensor<2x3xf32>>
    %1 = "pd_kernel.phi_kernel"() {dtype = #pd_op.dtype<"int64">, kernel_key = #pd_kernel.key<"Undefined", "Undefined(AnyLayout)", i64>, kernel_name = "data", name = "steps", op_name = "pd_op.data", operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>, place = #pd_op.place<"undefined">, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, shape = #pd_op.int_array<[1]>, stop_gradient = [true]} : () -> !pd_kernel.dense<"undefined", tensor<1xi64>>
    %2 = "pd_kernel.host_call"() {callee = "new_list", operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>, options = {}, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, sizes = []} : () -> !pir.stack
    %3 = "pd_kernel.fused_kernel"(%0) {body = @multiply_0, operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"undefined", tensor<2x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<2x3xf32>>
    %4 = "pd_kernel.fused_kernel"() {body = @constant_0, operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>} : () -> !pd_kernel.dense<"cpu", tensor<i64>>
    %5 = "pd_kernel.initializer"() {body = @weight_1, operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>} : () -> !pd_kernel.dense<"cpu", tensor<1xi64>>
    %6 = "pd_kernel.fused_kernel"(%5, %1) {body = @less_0, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xi64>>, !pd_kernel.dense<"undefined", tensor<1xi64>>) -> !pd_kernel.dense<"cpu", tensor<1xi1>>
    %7 = "pd_kernel.view"(%6) : (!pd_kernel.dense<"cpu", tensor<1xi1>>) -> !pd_kernel.dense<"cpu", tensor<i1>>
    %8 = "pir.cast"(%7) : (!pd_kernel.dense<"cpu", tensor<i1>>) -> !pd_kernel.dense<"cpu", tensor<i1>>
    %9 = "pir.cast"(%5) : (!pd_kernel.dense<"cpu", tensor<1xi64>>) -> !pd_kernel.dense<"cpu", tensor<1xi64>>
    %10 = "pir.cast"(%3) : (!pd_kernel.dense<"cpu", tensor<2x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<2x3xf32>>
    %11 = "pd_kernel.initializer"() {body = @weight_0, operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>} : () -> !pd_kernel.dense<"cpu", tensor<1xi64>>
    %12:2 = scf.while (%arg0 = %8, %arg1 = %9, %arg2 = %10) : (!pd_kernel.dense<"cpu", tensor<i1>>, !pd_kernel.dense<"cpu", tensor<1xi64>>, !pd_kernel.dense<"cpu", tensor<2x3xf32>>) -> (!pd_kernel.dense<"cpu", tensor<1xi64>>, !pd_kernel.dense<"cpu", tensor<2x3xf32>>) {
      %20 = "pir.condition"(%arg0) : (!pd_kernel.dense<"cpu", tensor<i1>>) -> i1
      scf.condition(%20) %arg1, %arg2 : !pd_kernel.dense<"cpu", tensor<1xi64>>, !pd_kernel.dense<"cpu", tensor<2x3xf32>>
    } do {
    ^bb0(%arg0: !pd_kernel.dense<"cpu", tensor<1xi64>>, %arg1: !pd_kernel.dense<"cpu", tensor<2x3xf32>>):
      %20 = "pd_kernel.fused_kernel"(%arg1, %0) {body = @tanh_0, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<2x3xf32>>, !pd_kernel.dense<"undefined", tensor<2x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<2x3xf32>>
      %21 = "pd_kernel.view"(%arg0) : (!pd_kernel.dense<"cpu", tensor<1xi64>>) -> !pd_kernel.dense<"cpu", tensor<i64>>
      "pd_kernel.host_call"(%2, %20, %21) {callee = "write_item", operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 0, 0, 0>, options = {}, resultSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0, 0, 0>, sizes = []} : (!pir.stack, !pd_kernel.dense<"cpu", tensor<2x3xf32>>, !pd_kernel.dense<"cpu", tensor<i64>>) -> ()
      %22 = "pd_kernel.fused_kernel"(%arg0, %11) {body = @add_0, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xi64>>, !pd_kernel.dense<"cpu", tensor<1xi64>>) -> !pd_kernel.dense<"cpu", tensor<1xi64>>
      %23 = "pd_kernel.fused_kernel"(%22, %1) {body = @less_0, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>} : (!pd_kernel.dense<"cpu", tensor<1xi64>>, !pd_kernel.dense<"undefined", tensor<1xi64>>) -> !pd_kernel.dense<"cpu", tensor<1xi1>>
      %24 = "pd_kernel.view"(%23) : (!pd_kernel.dense<"cpu", tensor<1xi1>>) -> !pd_kernel.dense<"cpu", tensor<i1>>
      %25 = "pir.cast"(%24) : (!pd_kernel.dense<"cpu", tensor<i1>>) -> !pd_kernel.dense<"cpu", tensor<i1>>
      %26 = "pir.cast"(%22) : (!pd_kernel.dense<"cpu", tensor<1xi64>>) -> !pd_kernel.dense<"cpu", tensor<1xi64>>
      %27 = "pir.cast"(%20) : (!pd_kernel.dense<"cpu", tensor<2x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<2x3xf32>>
      scf.yield %25, %26, %27 : !pd_kernel.dense<"cpu", tensor<i1>>, !pd_kernel.dense<"cpu", tensor<1xi64>>, !pd_kernel.dense<"cpu", tensor<2x3xf32>>
    } attributes {sizes = []}
    %13:2 = "pd_kernel.host_call"(%2) {callee = "join_items", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, options = {axis = 0 : i64, stacks = true}, resultSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>, sizes = ["s0"]} : (!pir.stack) -> (!pd_kernel.dense<"cpu", tensor<?x2x3xf32, ["s0"]>>, !pd_kernel.dense<"cpu", tensor<?xi32, ["s0"]>>)
    %14 = "pd_kernel.host_call"(%2, %4) {callee = "read_item", operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0>, options = {wraps = false}, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, sizes = []} : (!pir.stack, !pd_kernel.dense<"cpu", tensor<i64>>) -> !pd_kernel.dense<"cpu", tensor<2x3xf32>>
    %15 = "pd_kernel.host_call"(%2) {callee = "list_length", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, options = {}, resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, sizes = []} : (!pir.stack) -> !pd_kernel.dense<"cpu", tensor<1xi64>>
    %16 = "pd_kernel.phi_kernel"(%12#1) {col = 0 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", f32>, kernel_name = "fetch", name = "fetch_name_0", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [true]} : (!pd_kernel.dense<"cpu", tensor<2x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<2x3xf32>>
    %17 = "pd_kernel.phi_kernel"(%13#0) {col = 1 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", f32>, kernel_name = "fetch", name = "fetch_name_1", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [true]} : (!pd_kernel.dense<"cpu", tensor<?x2x3xf32, ["s0"]>>) -> !pd_kernel.dense<"cpu", tensor<?x2x3xf32>>
    %18 = "pd_kernel.phi_kernel"(%14) {col = 2 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", f32>, kernel_name = "fetch", name = "fetch_name_2", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [true]} : (!pd_kernel.dense<"cpu", tensor<2x3xf32>>) -> !pd_kernel.dense<"cpu", tensor<?x?xf32>>
    %19 = "pd_kernel.phi_kernel"(%15) {col = 3 : i32, kernel_key = #pd_kernel.key<"CPU", "Undefined(AnyLayout)", i64>, kernel_name = "fetch", name = "fetch_name_3", op_name = "pd_op.fetch", operandSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, persistable = [true], resultSegmentSizes = array<i32: 1, 0, 0, 0, 0, 0, 0, 0>, stop_gradient = [true]} : (!pd_kernel.dense<"cpu", tensor<1xi64>>) -> !pd_kernel.dense<"cpu", tensor<1xi64>>
    return
  }
  func.func private @weight_0() -> tensor<1xi64> {
    %0 = "prim.constant"() {value = [1]} : () -> tensor<i64>
    %1 = "prim.reshape"(%0) : (tensor<i64>) -> tensor<1xi64>
    return %1 : tensor<1xi64>
  }
  func.func private @weight_1() -> tensor<1xi64> {
    %0 = "prim.constant"() {value = [0]} : () -> tensor<i64>
    %1 = "prim.reshape"(%0) : (tensor<i64>) -> tensor<1xi64>
    return %1 : tensor<1xi64>
  }
  func.func private @less_0(%arg0: tensor<1xi64>, %arg1: tensor<1xi64>) -> tensor<1xi1> {
    %0 = "prim.less"(%arg0, %arg1) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
    return %0 : tensor<1xi1>
  }
  func.func private @add_0(%arg0: tensor<1xi64>, %arg1: tensor<1xi64>) -> tensor<1xi64> {
    %0 = "prim.multiply"(%arg0, %arg1) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
    %1 = "prim.add"(%0, %arg1) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
    return %1 : tensor<1xi64>
  }
  func.func private @tanh_0(%arg0: tensor<2x3xf32>, %arg1: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %0 = "prim.add"(%arg0, %arg1) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %1 = "prim.tanh"(%0) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    return %1 : tensor<2x3xf32>
  }
  func.func private @constant_0() -> tensor<i64> {
    %0 = "prim.constant"() {value = [0]} : () -> tensor<i64>
    return %0 : tensor<i64>
  }
  func.func private @multiply_0(%arg0: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %0 = "prim.constant"() {value = [5.000000e-01]} : () -> tensor<f32>
    %1 = "prim.reindex"(%0) {indices = []} : (tensor<f32>) -> tensor<2x3xf32>
    %2 = "prim.multiply"(%arg0, %1) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    return %2 : tensor<2x3xf32>
  }
}
