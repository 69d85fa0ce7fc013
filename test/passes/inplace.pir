// RUN: pd-opt %s --pd-op-to-kernel --pd-inplace | pd-translate --to pir | FileCheck %s

(%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[-1,2]} : () -> tensor<-1x2xf32>
(%1) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<2xf32>

// An input and a weight are spared.
// CHECK: "exp(phi_kernel)" (%0)
// CHECK: "exp(phi_kernel)" (%1)
(%2) = "pd_op.exp" (%0) {} : (tensor<-1x2xf32>) -> tensor<-1x2xf32>
(%3) = "pd_op.exp" (%1) {} : (tensor<2xf32>) -> tensor<2xf32>

// Only the last reader overwrites.
// CHECK: "relu(phi_kernel)" (%2)
// CHECK: "tanh_(phi_kernel)" (%2) {is_inplace:true,{{.*}}kernel_name:"tanh",op_name:"pd_op.tanh_"}
(%4) = "pd_op.relu" (%2) {} : (tensor<-1x2xf32>) -> tensor<-1x2xf32>
(%5) = "pd_op.tanh" (%2) {} : (tensor<-1x2xf32>) -> tensor<-1x2xf32>

// The element count and the dtype must stay.
// CHECK: "add(phi_kernel)" (%3, %4)
// CHECK: "cast(phi_kernel)"
(%6) = "pd_op.add" (%3, %4) {} : (tensor<2xf32>, tensor<-1x2xf32>) -> tensor<-1x2xf32>
(%7) = "pd_op.cast" (%6) {dtype:float64} : (tensor<-1x2xf32>) -> tensor<-1x2xf64>

// CHECK: "transpose(phi_kernel)"
// CHECK: "sqrt(phi_kernel)"
(%8) = "pd_op.transpose" (%7) {perm:[1,0]} : (tensor<-1x2xf64>) -> tensor<2x-1xf64>
(%9) = "pd_op.sqrt" (%8) {} : (tensor<2x-1xf64>) -> tensor<2x-1xf64>

// In a block, only its own values are overwritten.
// CHECK: "abs(phi_kernel)" (%5)
// CHECK: "floor_(phi_kernel)"
(%10) = "builtin.parameter" () {parameter_name:"go"} : () -> tensor<b>
() = "pd_op.if" (%10) {} -> {
    (%11) = "pd_op.abs" (%5) {} : (tensor<-1x2xf32>) -> tensor<-1x2xf32>
    (%12) = "pd_op.floor" (%11) {} : (tensor<-1x2xf32>) -> tensor<-1x2xf32>
} else {
}

// An output is spared.
// CHECK: "ceil(phi_kernel)"
(%13) = "pd_op.sin" (%0) {} : (tensor<-1x2xf32>) -> tensor<-1x2xf32>
(%14) = "pd_op.fetch" (%13) {col:0,name:"y"} : (tensor<-1x2xf32>) -> tensor<-1x2xf32>
(%15) = "pd_op.ceil" (%13) {} : (tensor<-1x2xf32>) -> tensor<-1x2xf32>
