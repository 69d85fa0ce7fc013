// RUN: pd-opt %fixtures/while_tensor_array --pd-gpu-pipeline -o %t
// RUN: FileCheck %s < %t
// RUN: pd-opt %t --pd-place-on-gpu | diff - %t

// Python drives this loop, so its values are on the host. An input is copied once, before it.
// CHECK:      %[[X:.+]] = "pd_kernel.phi_kernel"() {{.*}}name = "x"
// CHECK-NEXT: %[[COPY:.+]] = "pd_kernel.phi_kernel"(%[[X]]){{.*}}"memcpy_h2d"
// CHECK:      scf.while {{.*}} : (!pd_kernel.dense<"cpu"
// CHECK:        %[[Y:.+]] = "pd_kernel.fused_kernel"({{.*}}, %[[COPY]]) {body = @tanh
// CHECK-NEXT:   %[[BACK:.+]] = "pd_kernel.phi_kernel"(%[[Y]]){{.*}}"memcpy_d2h"
// CHECK:        "pd_kernel.host_call"({{.*}}, %[[BACK]], {{.*}}"write_item"
