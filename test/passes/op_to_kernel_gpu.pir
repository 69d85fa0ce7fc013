// RUN: pd-opt %s --pd-op-to-kernel=place=gpu | pd-translate --to pir | FileCheck %s
// RUN: pd-opt %s --pd-op-to-kernel=place=gpu:1 | FileCheck %s --check-prefix=SECOND

// SECOND-NOT: "gpu:0"
// SECOND:     !pd_kernel.dense<"gpu:1",
// SECOND-NOT: "gpu:0"

// CHECK:      ([[DATA:%.+]]) = "data(phi_kernel)" {{.*}} -> undefined_tensor<2xf32>
// CHECK-NEXT: ([[X:%.+]]) = "shadow_feed(phi_kernel)" ([[DATA]]) {dst_place_type:1,kernel_key:<backend:GPU|{{.*}} -> gpu_tensor<2xf32>
(%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2]} : () -> tensor<2xf32>

// CHECK-NEXT: ([[HOST:%.+]]) = "full(phi_kernel)" {{.*}}<backend:CPU|{{.*}} -> cpu_tensor<2xf32>
// CHECK-NEXT: ([[COPY:%.+]]) = "memcpy_h2d(phi_kernel)" ([[HOST]]) {{.*}} -> gpu_tensor<2xf32>
// CHECK-NEXT: ([[SUM:%.+]]) = "add(phi_kernel)" ([[X]], [[COPY]]) {kernel_key:<backend:GPU|layout:NCHW|dtype:float32>
(%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[2],value:1} : () -> tensor<2xf32>
(%2) = "pd_op.add" (%0, %1) {} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>

// Shapes are on the host, and so is what is computed from them alone.
// CHECK-NEXT: "shape64(phi_kernel)" ([[SUM]]) {{.*}} -> cpu_tensor<1xi64>
// CHECK-NEXT: "abs(phi_kernel)" {{.*}}<backend:CPU|
(%3) = "pd_op.shape64" (%2) {} : (tensor<2xf32>) -> tensor<1xi64>
(%4) = "pd_op.abs" (%3) {} : (tensor<1xi64>) -> tensor<1xi64>

// A mutable attribute goes to the host. A vector is packed again, with its tensors copied.
// CHECK-NEXT: ([[AXIS:%.+]]) = "builtin.parameter" {{.*}} -> gpu_tensor<1xi32>
// CHECK-NEXT: "builtin.combine" ([[SUM]], [[HOST]])
// CHECK-NEXT: ([[MEMBER:%.+]]) = "memcpy_h2d(phi_kernel)" ([[HOST]])
// CHECK-NEXT: ([[VECTOR:%.+]]) = "builtin.combine" ([[SUM]], [[MEMBER]])
// CHECK-NEXT: ([[HOST_AXIS:%.+]]) = "memcpy_d2h(phi_kernel)" ([[AXIS]]) {dst_place_type:0,
// CHECK-NEXT: "concat(phi_kernel)" ([[VECTOR]], [[HOST_AXIS]])
(%5) = "builtin.parameter" () {parameter_name:"axis"} : () -> tensor<1xi32>
(%6) = "builtin.combine" (%2, %1) {} : (tensor<2xf32>, tensor<2xf32>) -> vec[tensor<2xf32>,tensor<2xf32>]
(%7) = "pd_op.concat" (%6, %5) {} : (vec[tensor<2xf32>,tensor<2xf32>], tensor<1xi32>) -> tensor<4xf32>

// An op with no GPU kernel falls back.
// CHECK-NEXT: "memcpy_d2h(phi_kernel)" ([[SUM]])
// CHECK-NEXT: "eigvals(phi_kernel)" {{.*}}<backend:CPU|{{.*}} -> cpu_tensor<2xc64>
(%8) = "pd_op.eigvals" (%2) {} : (tensor<2xf32>) -> tensor<2xc64>

// CHECK:      "pd_op.if" {{.*}} -> gpu_tensor<2xf32> {
// CHECK-NEXT:   "cf.yield" ([[SUM]])
// CHECK-NEXT: } else {
// CHECK-NEXT:   ([[YIELDED:%.+]]) = "memcpy_h2d(phi_kernel)" ([[HOST]])
// CHECK-NEXT:   "cf.yield" ([[YIELDED]])
(%9) = "builtin.parameter" () {parameter_name:"go"} : () -> tensor<b>
(%10) = "pd_op.if" (%9) {} -> tensor<2xf32> {
    () = "cf.yield" (%2) {} : (tensor<2xf32>) ->
} else {
    () = "cf.yield" (%1) {} : (tensor<2xf32>) ->
}

// A loop's value goes back to where it started.
// CHECK:      "pd_op.while"
// CHECK:        "add(phi_kernel)" {{.*}}<backend:GPU|
// CHECK-NEXT:   "memcpy_d2h(phi_kernel)"
// CHECK-NEXT:   "cf.yield" {{.*}} : (gpu_tensor<b>, cpu_tensor<2xf32>)
(%11) = "pd_op.while" (cond=%9, inputs=%1) {
^%arg_0 {}
    (%12) = "pd_op.add" (%arg_0, %2) {} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    () = "cf.yield" (%9, %12) {} : (tensor<b>, tensor<2xf32>) ->
}

// CHECK:      ([[OUT:%.+]]) = "memcpy_d2h(phi_kernel)" ([[SUM]])
// CHECK-NEXT: "fetch(phi_kernel)" ([[OUT]]) {{.*}}<backend:CPU|
(%13) = "pd_op.fetch" (%2) {col:0,name:"y"} : (tensor<2xf32>) -> tensor<2xf32>
