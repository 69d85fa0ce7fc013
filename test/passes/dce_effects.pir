// RUN: pd-opt %s --pd-dce | pd-translate --to pir | FileCheck %s

// CHECK:      "builtin.parameter"
// CHECK-NEXT: "pd_op.recv_v2"
// CHECK-NEXT: "custom_op.log"
// CHECK-NEXT: "pd_op.if"
// CHECK-NEXT:   "builtin.set_parameter"
(%0) = "builtin.parameter" () {parameter_name:"w"} : () -> tensor<b>
(%1) = "pd_op.recv_v2" () {dtype:bool,dynamic_shape:false,out_shape:[],peer:1,ring_id:0,use_calc_stream:true} : () -> tensor<b>
(%2) = "pd_op.batch_fc" (%0, %1, %1) {} : (tensor<b>, tensor<b>, tensor<b>) -> tensor<b>
(%3) = "custom_op.log" (%0) {} : (tensor<b>) -> tensor<b>
() = "pd_op.if" (%0) {} -> {
    (%4) = "pd_op.logical_not" (%2) {} : (tensor<b>) -> tensor<b>
    () = "builtin.set_parameter" (%1) {parameter_name:"w"} : (tensor<b>) ->
} else {
}
