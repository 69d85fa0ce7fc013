// RUN: pd-opt %s --pd-fuse=results --pd-plan-memory | FileCheck %s

!m = tensor<8x8xf32>
!ints = tensor<8x8xi32>

// Only the last kernel reads the sine, so it alone needs a buffer.
// CHECK-LABEL: func.func @a_layer_and_its_activation(
// CHECK-NEXT:    %[[R:.+]]:2 = "pd_kernel.fused_kernel"{{.*}}body = @contract_{{[0-9]}}, buffer = [-1, 0]
// CHECK-NEXT:    %[[Y:.+]] = "pd_kernel.fused_kernel"(%[[R]]#1,
// CHECK-NEXT:    return %[[R]]#0, %[[Y]]
func.func @a_layer_and_its_activation(%x: !m) -> (!m, !m) {
  %p = "prim.contract"(%x, %x) : (!m, !m) -> !m
  %a = "prim.sin"(%p) : (!m) -> !m
  %y = "prim.contract"(%a, %x) : (!m, !m) -> !m
  return %p, %y : !m, !m
}

// CHECK-LABEL: func.func @updates_of_a_weight(
// CHECK-NEXT:    %[[R:.+]]:3 = "pd_kernel.fused_kernel"
// CHECK-NEXT:    return %[[R]]#0, %[[R]]#1, %[[R]]#2
func.func @updates_of_a_weight(%w: !m, %m: !m, %v: !m, %x: !m) -> (!m, !m, !m) {
  %gradient = "prim.contract"(%x, %x) : (!m, !m) -> !m
  %mean = "prim.add"(%m, %gradient) : (!m, !m) -> !m
  %scale = "prim.maximum"(%v, %gradient) : (!m, !m) -> !m
  %step = "prim.divide"(%mean, %scale) : (!m, !m) -> !m
  %new = "prim.subtract"(%w, %step) : (!m, !m) -> !m
  return %mean, %scale, %new : !m, !m, !m
}

// CHECK-LABEL: func.func @another_kernel_needs_it_first(
// CHECK-NEXT:    body = @sin
// CHECK-NEXT:    body = @contract
// CHECK-NEXT:    body = @cos
func.func @another_kernel_needs_it_first(%x: !m) -> (!m, !m) {
  %a = "prim.sin"(%x) : (!m) -> !m
  %p = "prim.contract"(%a, %x) : (!m, !m) -> !m
  %b = "prim.cos"(%a) : (!m) -> !m
  return %p, %b : !m, !m
}

// CHECK-LABEL: func.func @it_is_read_transposed(
// CHECK-NEXT:    body = @sin
// CHECK-NEXT:    body = @cos
func.func @it_is_read_transposed(%x: !m) -> (!m, !m) {
  %a = "prim.sin"(%x) : (!m) -> !m
  %t = "prim.reindex"(%a) {indices = ["i1", "i0"]} : (!m) -> !m
  %b = "prim.cos"(%t) : (!m) -> !m
  return %a, %b : !m, !m
}

// CHECK-LABEL: func.func @the_types_differ(
// CHECK-NEXT:    body = @sin
// CHECK-NEXT:    body = @convert
func.func @the_types_differ(%x: !m) -> (!m, !ints) {
  %a = "prim.sin"(%x) : (!m) -> !m
  %b = "prim.convert"(%a) : (!m) -> !ints
  return %a, %b : !m, !ints
}
