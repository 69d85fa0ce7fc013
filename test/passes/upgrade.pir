// RUN: pd-opt %s | pd-translate --to pir | FileCheck %s --check-prefix=KEPT
// RUN: pd-opt %s --pd-upgrade | pd-translate --to pir | FileCheck %s

// KEPT:  "builtin.get_parameter" () {is_persisable:[true],
// CHECK: ([[W:%.+]]) = "builtin.parameter" () {parameter_name:"w",persistable:[true]}
(%0) = "builtin.get_parameter" () {is_persisable:[true],parameter_name:"w"} : () -> pd_op.tensor<2x3xf32>

// KEPT:       "pd_op.mean" (%0) {axis:[-1],keepdim:false}
// CHECK-NEXT: ([[AXIS:%.+]]) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),value:[-1]}
// CHECK-NEXT: "pd_op.mean" ([[W]], [[AXIS]]) {keepdim:false}
(%1) = pd_op.mean (%0) {axis:(pd_op.IntArray)[-1],keepdim:false} : (pd_op.tensor<2x3xf32>) -> pd_op.tensor<2xf32>

// The gradient op reads the operand where it read xshape.
// CHECK-NEXT: ([[FLAT:%[0-9]+]]) = "pd_op.flatten" ([[W]]) {start_axis:0,stop_axis:1,stop_gradient:[false]}
// CHECK-NEXT: "pd_op.flatten_grad" ([[W]], [[FLAT]])
(%2, %3) = "pd_op.flatten" (%0) {start_axis:(Int32)0,stop_axis:(Int32)1,stop_gradient:[false,true]} : (builtin.tensor<2x3xf32>) -> builtin.tensor<6xf32>, builtin.tensor<0x2x3xf32>
(%4) = "pd_op.flatten_grad" (%3, %2) {} : (builtin.tensor<0x2x3xf32>, builtin.tensor<6xf32>) -> builtin.tensor<2x3xf32>

// What has been added at the end is filled in.
// CHECK-NEXT: "pd_op.top_p_sampling" ([[W]], {{%[0-9]+}}, <<NULL VALUE>>, <<NULL VALUE>>) {k:0,mode:"truncate",seed:7}
// CHECK-SAME:   tensor<2xi64>, <<NULL TYPE>>, <<NULL TYPE>>
(%5, %6) = "pd_op.top_p_sampling" (%0, %1) {seed:(Int32)7} : (builtin.tensor<2x3xf32>, builtin.tensor<2xf32>) -> builtin.tensor<2xf32>, builtin.tensor<2xi64>

// An attribute that is missing from the middle is not guessed.
// CHECK-NEXT: "pd_op.matmul" ([[W]], [[W]]) {transpose_y:true}
(%7) = "pd_op.matmul" (%0, %0) {transpose_y:true} : (builtin.tensor<2x3xf32>, builtin.tensor<2x3xf32>) -> builtin.tensor<2x2xf32>

// A kernel that Paddle no longer has survives.
// KEPT: "c_broadcast_(legacy_kernel)" () {is_inplace:true,
() = "c_broadcast_(legacy_kernel)" () {is_inplace:true,kernel_key:<backend:CPU|layout:NCHW|dtype:float32>,kernel_name:"c_broadcast",op_name:"pd_op.c_broadcast_"} : () ->
