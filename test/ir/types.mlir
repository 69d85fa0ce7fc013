// Each type parses in stock MLIR and here, and prints as Paddle prints it.

// RUN: mlir-opt --irdl-file=%irdl %s | pd-opt | FileCheck %s
// RUN: pd-translate %s --to pir | FileCheck %s --check-prefix=PIR

!dense = tensor<?x3xf32>
!rows = !pd_op.selected_rows<!dense>
!array = !pd_op.tensor_array<!dense>
!coo = !pd_op.sparse_coo<f32, array<i64: 4, 4>, array<i64: 4, 1>, "NCHW", tensor<2x?xi64>, tensor<?xf32>, true>
!csr = !pd_op.sparse_csr<f64, array<i64: 4, -1>, "NCHW", tensor<?xi64>, tensor<?xi64>, tensor<?xf64>>

func.func @main() {
  // CHECK: -> tensor<?x3xf32, #pir.meta<"NHWC", {{\[\[}}0, 2]], 4 : i64>>
  // PIR:   -> tensor<-1x3xf32>
  "pir.parameter"() {parameter_name = "a"} : () -> tensor<?x3xf32, #pir.meta<"NHWC", [[0, 2]], 4>>

  // CHECK: -> tuple<i1, i8, ui8, i16, i32, i64, index, f16, bf16, f64, complex<f32>, complex<f64>, f8E4M3FN, f8E5M2, !pir.undefined, none>
  // PIR:   -> vec[b,i8,u8,i16,i32,i64,index,f16,bf16,f64,c64,c128,f8e4m3fn,f8e5m2,undefined,<<NULL TYPE>>]
  "pir.parameter"() {parameter_name = "b"} : () -> tuple<i1, i8, ui8, i16, i32, i64, index, f16, bf16, f64,
    complex<f32>, complex<f64>, f8E4M3FN, f8E5M2, !pir.undefined, none>

  // CHECK: -> tuple<!pd_op.selected_rows<tensor<?x3xf32>>, !pd_op.tensor_array<tensor<?x3xf32>>>
  // PIR:   -> vec[pd_op.selectedrows<-1x3xf32>,pd_op.tensor_array<f32>]
  "pir.parameter"() {parameter_name = "c"} : () -> tuple<!rows, !array>

  // CHECK: -> !pd_op.sparse_coo<f32, array<i64: 4, 4>, array<i64: 4, 1>, "NCHW", tensor<2x?xi64>, tensor<?xf32>, true>
  // PIR:   -> pd_op.sparsecootensor<4x4xf32>
  "pir.parameter"() {parameter_name = "d"} : () -> !coo

  // CHECK: -> !pd_op.sparse_csr<f64, array<i64: 4, -1>, "NCHW", tensor<?xi64>, tensor<?xi64>, tensor<?xf64>>
  // PIR:   -> pd_op.sparsecsrtensor<4x-1xf64>
  "pir.parameter"() {parameter_name = "e"} : () -> !csr

  // CHECK: !pd_kernel.dense<"cpu", {{.*}}selected_rows<"gpu:1", {{.*}}tensor_array<"cpu", {{.*}}sparse_coo<"cpu", {{.*}}sparse_csr<"gpu:0",
  // PIR:   -> vec[cpu_tensor<-1x3xf32>,gpu_tensor<-1x3xf32>,cpu_tensor_array<f32>,cpu_sparse_coo_tensor_type<f32>,gpu_sparse_csr_tensor_type<f64>]
  "pir.parameter"() {parameter_name = "f"} : () -> tuple<
    !pd_kernel.dense<"cpu", !dense>, !pd_kernel.selected_rows<"gpu:1", !rows>,
    !pd_kernel.tensor_array<"cpu", !array>, !pd_kernel.sparse_coo<"cpu", !coo>,
    !pd_kernel.sparse_csr<"gpu:0", !csr>>

  // CHECK: -> (!pir.stack, !pir.inlet, !pir.outlet)
  // PIR:   (%stack_0, %inlet_0, %outlet_0) = "cf.stack_create" () {} : () -> cf.stack, cf.inlet, cf.outlet
  "pir.stack_create"() : () -> (!pir.stack, !pir.inlet, !pir.outlet)

  // CHECK: -> !pir.opaque_type<"pir", "x.y<1>">
  // PIR:   -> x.y<1>
  "pir.parameter"() {parameter_name = "g"} : () -> !pir.opaque_type<"pir", "x.y<1>">
  return
}
