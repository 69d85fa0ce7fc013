// RUN: pd-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{%1 is not defined}}
(%0) = "pd_op.relu" (%1) {} : (tensor<f32>) -> tensor<f32>

// -----

// expected-error @below {{%0 is defined twice}}
(%0, %0) = "a.b" () {} : () -> f32, f32

// -----

(%0) = "a.b" () {} : () -> tensor<2xf32>
// expected-error @below {{this operand is tensor<2xf32>}}
(%1) = "pd_op.relu" (%0) {} : (tensor<3xf32>) -> tensor<3xf32>

// -----

// expected-error @below {{unknown type 'tenser<f32>'}}
(%0) = "a.b" () {} : () -> tenser<f32>

// -----

// expected-error @below {{expected ',' or}}
(%0) = "a.b" () {x:1 y:2} : () -> f32

// -----

(%0) = "a.b" () {} : () -> tensor<b>
(%1) = "pd_op.if" (%0) {} -> tensor<b> {
    (%2) = "a.b" () {} : () -> tensor<b>
    () = "cf.yield" (%2) {} : (tensor<b>) ->
} else {
    // expected-error @below {{%2 is not defined}}
    () = "cf.yield" (%2) {} : (tensor<b>) ->
}

// -----

(%0) = "a.b" () {} : () -> tensor<b>
// expected-error @below {{pd_op.while: its block must yield 2 values, not 1}}
(%1) = "pd_op.while" (cond=%0, inputs=%0) {
^%arg_0 {}
    () = "cf.yield" (%arg_0) {} : (tensor<b>) ->
}

// -----

(%0) = "a.b" () {} : () -> tensor<f32>
// expected-error @below {{pd_op.softmax: attribute 'axis' must be i32, not 'last'}}
(%1) = "pd_op.softmax" (%0) {axis:"last"} : (tensor<f32>) -> tensor<f32>

// -----

// expected-error @below {{attribute 'kernel_key' is missing}}
() = "nop(phi_kernel)" () {kernel_name:"nop",op_name:"pd_op.nop"} : () ->

// -----

// expected-error @below {{with its kernel_name it is called 'exp(phi_kernel)'}}
() = "relu(phi_kernel)" () {kernel_name:"exp",op_name:"pd_op.relu"} : () ->

// -----

// expected-error @below {{its op_name 'pd_op.rulu' does not suit its kernel_name 'relu'}}
() = "relu(phi_kernel)" () {kernel_key:<backend:CPU|layout:NCHW|dtype:bool>,kernel_name:"relu",op_name:"pd_op.rulu"} : () ->
