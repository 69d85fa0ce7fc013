// RUN: pd-opt %s --split-input-file --verify-diagnostics

(%0) = "builtin.parameter" () {parameter_name:"w"} : () -> cpu_tensor<f32>
// expected-error @below {{operand 'x' is on cpu, but the kernel reads it on gpu:0; a memcpy_h2d is missing}}
(%1) = "relu(phi_kernel)" (%0) {kernel_key:<backend:GPU|layout:NCHW|dtype:float32>,kernel_name:"relu",op_name:"pd_op.relu"} : (cpu_tensor<f32>) -> gpu_tensor<f32>

// -----

(%0) = "builtin.parameter" () {parameter_name:"w"} : () -> gpu_tensor<f32>
// expected-error @below {{operand 'x' is on gpu:0, but the kernel reads it on cpu; a memcpy_d2h is missing}}
(%1) = "fetch(phi_kernel)" (%0) {col:0,kernel_key:<backend:CPU|layout:NCHW|dtype:float32>,kernel_name:"fetch",name:"y",op_name:"pd_op.fetch"} : (gpu_tensor<f32>) -> cpu_tensor<f32>

// -----

(%0) = "builtin.parameter" () {parameter_name:"w"} : () -> gpu_tensor<1xi64>
// expected-error @below {{operand 'shape' is on gpu:0, but the kernel reads it on cpu}}
(%1) = "reshape(phi_kernel)" (%0, %0) {kernel_key:<backend:GPU|layout:NCHW|dtype:int64>,kernel_name:"reshape",op_name:"pd_op.reshape"} : (gpu_tensor<1xi64>, gpu_tensor<1xi64>) -> gpu_tensor<1xi64>

// -----

// Only its shape is read, so no copy is needed.
(%0) = "builtin.parameter" () {parameter_name:"w"} : () -> cpu_tensor<2xf32>
(%1) = "shape(phi_kernel)" (%0) {kernel_key:<backend:GPU|layout:NCHW|dtype:float32>,kernel_name:"shape",op_name:"pd_op.shape"} : (cpu_tensor<2xf32>) -> cpu_tensor<1xi32>
