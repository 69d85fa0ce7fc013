// Each attribute parses in stock MLIR and here, and prints in both of Paddle's spellings.

// RUN: mlir-opt --irdl-file=%irdl %s | pd-translate --to pir | FileCheck %s
// RUN: pd-translate %s --to pir --builtin-spelling | FileCheck %s --check-prefix=TYPED

func.func @main() {
  // CHECK: {a:[1,-2],b:bfloat16,c:Place(gpu:1),d:NHWC,e:2.5,parameter_name:"a"}
  // TYPED: {a:(pd_op.IntArray)[1,-2],b:(pd_op.DataType)bfloat16,c:(pd_op.Place)Place(gpu:1),d:(pd_op.DataLayout)NHWC,e:(Double)2.5,
  // TYPED-SAME: -> builtin.tensor<f32>
  "pir.parameter"() {parameter_name = "a", a = #pd_op.int_array<[1, -2]>, b = #pd_op.dtype<"bfloat16">,
    c = #pd_op.place<"gpu:1">, d = #pd_op.layout<"NHWC">, e = #pd_op.scalar<2.5, f16>} : () -> tensor<f32>

  // CHECK: {a:<backend:CPU|layout:NCHW|dtype:float32>,b:real:1 imag:2,c:0x1f,d:[1],e:{x:1},
  // TYPED: b:(Complex64)real:1 imag:2,c:(Pointer)0x1f,d:[(Int32)1],e:{x:1},
  "pir.parameter"() {parameter_name = "b", a = #pd_kernel.key<"CPU", "NCHW", f32>,
    b = #pir.complex<1.0 : f32, 2.0 : f32>, c = #pir.pointer<"0x1f">, d = array<i32: 1>,
    e = #pir.opaque_attribute<"pir", "{x:1}">} : () -> tensor<f32>
  return
}
