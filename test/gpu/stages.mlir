// RUN: pd-opt %s --pd-gpu-pipeline -o %t
// RUN: FileCheck %s --check-prefix=PLACED < %t
// RUN: pd-opt %t --pd-kernels-to-gpu | mlir-opt | FileCheck %s --check-prefix=GPU
// RUN: pd-opt %t --pd-kernels-to-gpu='stage=nvvm tf32' | mlir-opt | FileCheck %s --check-prefix=NVVM
// RUN: pd-opt %t --pd-kernels-to-gpu='stage=ptx gpu=sm_80' | mlir-opt | FileCheck %s --check-prefix=BINARY
// RUN: pd-translate %t --to ptx --tf32 | FileCheck %s --check-prefix=PTX
// RUN: pd-opt %fixtures/conv_bn_relu_pool --pd-gpu-pipeline | pd-opt --pd-kernels-to-gpu | mlir-opt | FileCheck %s --check-prefix=WEIGHTS
// RUN: not pd-opt %s --pd-kernels-to-gpu 2>&1 | FileCheck %s --check-prefix=EARLY

// PLACED-LABEL: func.func @main(
// PLACED-NEXT:    %[[X:.+]] = "pd_kernel.phi_kernel"{{.*}}<"GPU"{{.*}}"memcpy_h2d"
// PLACED-NEXT:    %[[P:.+]] = "pd_kernel.fused_kernel"(%[[X]]){{.*}} -> !pd_kernel.dense<"gpu:0"
// PLACED-NEXT:    %[[Y:.+]] = "pd_kernel.fused_kernel"(%[[P]]){{.*}} -> !pd_kernel.dense<"gpu:0"
// PLACED-NEXT:    %[[OUT:.+]] = "pd_kernel.phi_kernel"(%[[Y]]){{.*}}"memcpy_d2h"
// PLACED-NEXT:    return %[[OUT]] : !pd_kernel.dense<"cpu"

// GPU-LABEL: gpu.func @contract_0_0(
// GPU:         nvvm.cp.async.shared.global
// GPU:         gpu.barrier
// GPU-NOT:     nvvm.mma.sync
// GPU-LABEL: gpu.func @reduce_0_0(
// GPU:         gpu.shuffle xor
// GPU-LABEL: llvm.func internal @model.main(
// GPU:         llvm.call @interface.take_input
// GPU:         llvm.call @arena.lay_out
// GPU-COUNT-2: gpu.alloc
// GPU:         %[[X:.+]] = gpu.alloc
// GPU:         gpu.memcpy %[[X]], %{{.+}} : memref<?xi8, 1>, memref<?xi8>
// GPU:         gpu.launch_func @contract_0_0::@contract_0_0
// GPU-NOT:     gpu.wait
// GPU:         gpu.launch_func @reduce_0_0::@reduce_0_0
// GPU-NOT:     gpu.wait
// GPU:         gpu.memcpy {{.+}} : memref<?xi8>, memref<?xi8, 1>
// GPU:         gpu.wait

// NVVM-LABEL: llvm.func @contract_0_0(
// NVVM:         nvvm.barrier
// NVVM:         nvvm.mma.sync
// NVVM-LABEL: llvm.func @reduce_0_0(
// NVVM:         nvvm.shfl.sync bfly

// BINARY: gpu.binary @contract_0_0 {{.*}}.target sm_80
// BINARY: gpu.binary @reduce_0_0

// PTX: .target sm_90
// PTX: .entry contract_0_0(
// PTX:   .minnctapersm 2
// PTX:   griddepcontrol.wait
// PTX:   mma.sync.aligned.m16n8k8
// PTX: .entry reduce_0_0(
// PTX:   ld.global.v{{[24]}}

// The module needs only the types of the weights. It uploads them as a model is created.
// WEIGHTS-LABEL: llvm.func internal @model.initialize(
// WEIGHTS:         llvm.call @weights.compute
// WEIGHTS:         %[[W:.+]] = gpu.alloc
// WEIGHTS:         gpu.memcpy %[[W]]

// EARLY: the program has no fused kernels; run pd-gpu-pipeline first

!m = tensor<64x64xf32>

func.func @main(%x: !m) -> !m {
  %p = "pd_op.matmul"(%x, %x) {transpose_x = false, transpose_y = false} : (!m, !m) -> !m
  %y = "pd_op.softmax"(%p) {axis = 1} : (!m) -> !m
  return %y : !m
}
