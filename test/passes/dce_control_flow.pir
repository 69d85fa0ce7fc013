// RUN: pd-opt %s --pd-dce | pd-translate --to pir | FileCheck %s

// The first loop and the branch go. The second loop changes its input in place.
// CHECK:      "pd_op.data"
// CHECK-NEXT: "pd_op.while"
// CHECK-NEXT: ^%arg_0
// CHECK-NEXT:   "pd_op.logical_not_"
// CHECK-NOT:  "pd_op.if"
(%0) = "pd_op.data" () {dtype:bool,name:"x",place:Place(undefined:0),shape:[]} : () -> tensor<b>
(%1) = "pd_op.while" (cond=%0, inputs=%0) {
^%arg_0 {}
    (%2) = "pd_op.logical_not" (%arg_0) {} : (tensor<b>) -> tensor<b>
    () = "cf.yield" (%2, %2) {} : (tensor<b>, tensor<b>) ->
}
(%3) = "pd_op.while" (cond=%0, inputs=%0) {
^%arg_1 {}
    (%4) = "pd_op.logical_not_" (%0) {} : (tensor<b>) -> tensor<b>
    () = "cf.yield" (%4, %arg_1) {} : (tensor<b>, tensor<b>) ->
}
(%5) = "pd_op.if" (%0) {} -> tensor<b> {
    () = "cf.yield" (%1) {} : (tensor<b>) ->
} else {
    () = "cf.yield" (%3) {} : (tensor<b>) ->
}
