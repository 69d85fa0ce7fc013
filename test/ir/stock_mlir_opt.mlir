// Stock mlir-opt verifies our IR at every stage, given only the IRDL file.

// RUN: pd-translate %fixtures/conv_bn_relu_pool --to mlir | mlir-opt --irdl-file=%irdl | FileCheck %s --check-prefix=OP
// RUN: pd-opt %fixtures/combine_split_concat --pd-op-to-kernel | mlir-opt --irdl-file=%irdl | FileCheck %s --check-prefix=KERNEL
// RUN: pd-opt %fixtures/transformer_layer --pd-cpu-pipeline | mlir-opt --irdl-file=%irdl | FileCheck %s --check-prefix=FUSED
// RUN: pd-opt %fixtures/while_grad --pd-op-to-kernel=place=gpu | mlir-opt --irdl-file=%irdl | FileCheck %s --check-prefix=LOOP
// RUN: pd-opt %fixtures/onednn/program_onednn.pir --pd-op-to-kernel | mlir-opt --irdl-file=%irdl | FileCheck %s --check-prefix=ONEDNN
// RUN: pd-opt %fixtures/py_func/program.pir | mlir-opt --irdl-file=%irdl | FileCheck %s --check-prefix=OPAQUE
// RUN: mlir-opt --irdl-file=%irdl %s | pd-opt | FileCheck %s

// OP:      module attributes {pir.format_version = 2 : i64}
// OP:      %[[IMAGE:.+]] = "pd_op.data"() {{.*}}name = "image"{{.*}} -> tensor<?x3x8x8xf32>
// OP:      %[[FILTER:.+]] = "pir.parameter"() {{.*}}parameter_name = "conv2d_0.w_0"
// OP-NEXT: "pd_op.conv2d"(%[[IMAGE]], %[[FILTER]]) {data_format = "NCHW", dilations = array<i32: 1, 1>

// KERNEL: "pd_kernel.phi_kernel"
// KERNEL: "pir.split"

// LOOP: scf.while
// LOOP: "pir.tuple_push"

// ONEDNN: "onednn_kernel.phi_mixed_kernel"

// OPAQUE: "pir.opaque"{{.*}}pir.name = "py_op.square_plus_

// FUSED: "pd_kernel.fused_kernel"
// FUSED: "prim.contract"

// CHECK: tensor<?x3xf32, #pir.meta<"NHWC", {{\[\[}}0, 2]], 4 : i64>>
func.func @layout_lod_and_offset(%x: tensor<?x3xf32, #pir.meta<"NHWC", [[0, 2]], 4>>) {
  return
}
