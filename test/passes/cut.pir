// RUN: pd-opt %s --pd-cut='inputs=%%2 outputs=/Net/Head/,%%3' | FileCheck %s --check-prefixes=CHECK,KEPT
// RUN: pd-opt %s --pd-cut='inputs=%%2 outputs=/Net/Head/,%%3 drop-weights' \
// RUN:   | FileCheck %s --implicit-check-not=pir.parameter
// RUN: not pd-opt %s --pd-op-to-kernel --pd-cut=outputs=x 2>&1 | FileCheck %s --check-prefix=LATE

// CHECK-LABEL: func.func @main()
// CHECK-NEXT:    %[[IN:.+]] = "pd_op.data"() {{.*}}name = "%2"{{.*}} -> tensor<?x4xf32>
// KEPT-NEXT:     "pir.parameter"
// CHECK-NEXT:    %[[EXP:.+]] = "pd_op.exp"(%[[IN]])
// CHECK-NEXT:    %[[TANH:.+]] = "pd_op.tanh"(%[[EXP]])
// CHECK-NEXT:    "pd_op.fetch"(%[[TANH]]) {col = 0 : i32, name = "/Net/Head/"
// CHECK-NEXT:    "pd_op.fetch"(%[[EXP]]) {col = 1 : i32, name = "%3"
// CHECK-NEXT:    return

// LATE: the inputs and outputs can be changed only before pd-op-to-kernel
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[-1,4]} : () -> tensor<-1x4xf32>
    (%1) = "builtin.parameter" () {parameter_name:"w"} : () -> tensor<4xf32>
    (%2) = "pd_op.add" (%0, %1) {struct_name:"/Net/Body/"} : (tensor<-1x4xf32>, tensor<4xf32>) -> tensor<-1x4xf32>
    (%3) = "pd_op.exp" (%2) {struct_name:"/Net/Head/"} : (tensor<-1x4xf32>) -> tensor<-1x4xf32>
    (%4) = "pd_op.tanh" (%3) {struct_name:"/Net/Head/Tanh/"} : (tensor<-1x4xf32>) -> tensor<-1x4xf32>
    (%5) = "pd_op.relu" (%4) {struct_name:"/Net/"} : (tensor<-1x4xf32>) -> tensor<-1x4xf32>
    (%6) = "pd_op.fetch" (%5) {col:0,name:"y"} : (tensor<-1x4xf32>) -> tensor<-1x4xf32>
}
