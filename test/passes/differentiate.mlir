// RUN: pd-opt %s --pd-differentiate=inputs=x | FileCheck %s

!t = tensor<3xf32>

// CHECK-LABEL: func.func @used_twice(
// CHECK:         %[[X:.+]] = "pd_op.data"
// CHECK:         %[[T:.+]] = "pd_op.tanh"(%[[X]])
// CHECK:         %[[ONES:.+]] = "pd_op.full_like"
// CHECK-NEXT:    %[[A:.+]]:2 = "pd_op.multiply_grad"(%[[T]], %[[X]], %[[ONES]])
// CHECK-NEXT:    %[[B:.+]] = "pd_op.tanh_grad"(%[[T]], %[[A]]#0)
// CHECK-NEXT:    %[[BOTH:.+]] = "pir.combine"(%[[A]]#1, %[[B]])
// CHECK-NEXT:    %[[SUM:.+]] = "pd_op.add_n"(%[[BOTH]])
// CHECK-NEXT:    "pd_op.fetch"(%[[SUM]]) {{.*}}name = "x@GRAD"
func.func @used_twice() {
  %x = "pd_op.data"() {name = "x", shape = #pd_op.int_array<[3]>, dtype = #pd_op.dtype<"float32">,
    place = #pd_op.place<"cpu">} : () -> !t
  %t = "pd_op.tanh"(%x) : (!t) -> !t
  %y = "pd_op.multiply"(%t, %x) : (!t, !t) -> !t
  %out = "pd_op.fetch"(%y) {name = "y", col = 0 : i32} : (!t) -> !t
  return
}
