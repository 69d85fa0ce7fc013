// RUN: pd-opt %s --pd-op-to-kernel | pd-translate --to pir | FileCheck %s --check-prefixes=CHECK,TODAY
// RUN: pd-opt %s --pd-op-to-kernel='legacy-ops=load_combine,c_concat,relu' | pd-translate --to pir | FileCheck %s --check-prefixes=CHECK,OLD

// TODAY: "load_combine(phi_kernel)" {{.*}}dtype:float32>
// OLD:   "load_combine(legacy_kernel)"
(%0) = "pd_op.load_combine" () {file_path:"w",load_as_fp16:false,model_from_memory:false} : () -> vec[tensor<2xf32>]
(%1) = "builtin.slice" (%0) {index:0} : (vec[tensor<2xf32>]) -> tensor<2xf32>

// TODAY: "c_concat(phi_kernel)"
// OLD:   "c_concat(legacy_kernel)"
(%2) = "pd_op.c_concat" (%1) {nranks:1,rank:0,ring_id:0,use_calc_stream:true,use_model_parallel:true} : (tensor<2xf32>) -> tensor<2xf32>

// CHECK: "send_v2(legacy_kernel)"
() = "pd_op.send_v2" (%2) {dynamic_shape:false,peer:1,ring_id:0,use_calc_stream:true} : (tensor<2xf32>) ->

// CHECK: (custom_kernel)" {{.*}}is_inplace:true,{{.*}}kernel_name:"custom_op.shift_"
// CHECK: "py_op.f_1(py_func)" {{.*}}<backend:CPU|layout:NCHW|dtype:float32>
(%3) = "custom_op.shift_" (%2) {by:0.5} : (tensor<2xf32>) -> tensor<2xf32>
(%4) = "py_op.f_1" (%3) {fn_ptr:0x7f00} : (tensor<2xf32>) -> tensor<2xf32>

// CHECK: "cinn_op.exp" (%4) {} : (cpu_tensor<2xf32>) -> cpu_tensor<2xf32>
(%5) = "cinn_op.exp" (%4) {} : (tensor<2xf32>) -> tensor<2xf32>

// TODAY:      "onednn_kernel.phi_kernel" {{.*}}<backend:ONEDNN|layout:ONEDNN|dtype:float32>
// OLD:        "onednn_kernel.legacy_kernel"
// CHECK-NEXT: "onednn_to_paddle_layout(phi_kernel)"
// CHECK-NEXT: "cast(phi_kernel)"
(%6) = "onednn_op.relu" (%5) {mkldnn_data_type:"float32",onednn_data_type:""} : (tensor<2xf32>) -> tensor<2xf32>
(%7) = "pd_op.cast" (%6) {dtype:float64} : (tensor<2xf32>) -> tensor<2xf64>

// oneDNN has no kernel for doubles.
// TODAY: "relu(phi_kernel)" {{.*}}op_name:"pd_op.relu"
(%8) = "onednn_op.relu" (%7) {mkldnn_data_type:"float32",onednn_data_type:""} : (tensor<2xf64>) -> tensor<2xf64>

// CHECK:      "cast(phi_kernel)" (%5) {dtype:float64,
// CHECK-NEXT: "multiply(phi_kernel)" {{.*}} -> cpu_tensor<2xf64>
(%9) = "pd_op.multiply" (%5, %8) {} : (tensor<2xf32>, tensor<2xf64>) -> tensor<2xf32>
