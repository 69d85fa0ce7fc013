// RUN: pd-opt %s --pd-fuse --pd-plan-memory | FileCheck %s

!m = tensor<8x8xf32>

// The result belongs to the caller, and has no buffer.
// CHECK-LABEL: func.func @a_chain_takes_turns(
// CHECK-NEXT:    buffer = 0
// CHECK-NEXT:    buffer = 1
// CHECK-NEXT:    buffer = 0
// CHECK-NOT:     buffer
func.func @a_chain_takes_turns(%x: !m) -> !m {
  %a = "prim.contract"(%x, %x) : (!m, !m) -> !m
  %b = "prim.contract"(%a, %x) : (!m, !m) -> !m
  %c = "prim.contract"(%b, %x) : (!m, !m) -> !m
  %d = "prim.contract"(%c, %x) : (!m, !m) -> !m
  return %d : !m
}

// CHECK-LABEL: func.func @a_view_keeps_its_buffer_busy(
// CHECK-NEXT:    buffer = 0
// CHECK-NEXT:    "pd_kernel.view"
// CHECK-NEXT:    buffer = 1
// CHECK-NEXT:    buffer = 2
func.func @a_view_keeps_its_buffer_busy(%x: !m) -> tensor<2x4x8xf32> {
  %a = "prim.contract"(%x, %x) : (!m, !m) -> !m
  %v = "prim.reshape"(%a) : (!m) -> tensor<2x4x8xf32>
  %b = "prim.contract"(%a, %x) : (!m, !m) -> !m
  %c = "prim.contract"(%b, %x) : (!m, !m) -> !m
  %d = "prim.contract"(%v, %c) : (tensor<2x4x8xf32>, !m) -> tensor<2x4x8xf32>
  return %d : tensor<2x4x8xf32>
}
