// RUN: pd-opt %s --pd-op-to-kernel --pd-decompose --pd-hoist-broadcasts | FileCheck %s

!q = tensor<?x8x4xf32>
!k = tensor<?x4x8xf32>
!s = tensor<?x8x8xf32>

// CHECK-LABEL: func.func @a_mask_with_a_batch_of_its_own(
// CHECK:         %[[SCORES:.+]] = "prim.contract"
// CHECK-NOT:     "prim.reindex"(%[[SCORES]])
// CHECK:         "prim.add"(%[[SCORES]],
func.func @a_mask_with_a_batch_of_its_own(%q: !q, %k: !k, %mask: !s) -> !s {
  %s = "pd_op.bmm"(%q, %k) : (!q, !k) -> !s
  %y = "pd_op.add"(%s, %mask) : (!s, !s) -> !s
  return %y : !s
}

// CHECK-LABEL: func.func @scores_that_others_read(
// CHECK:         %[[SCORES:.+]] = "prim.contract"
// CHECK:         "prim.reindex"(%[[SCORES]])
func.func @scores_that_others_read(%q: !q, %k: !k, %mask: !s) -> (!s, !s) {
  %s = "pd_op.bmm"(%q, %k) : (!q, !k) -> !s
  %y = "pd_op.add"(%s, %mask) : (!s, !s) -> !s
  return %y, %s : !s, !s
}
