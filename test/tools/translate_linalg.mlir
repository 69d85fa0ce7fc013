// RUN: pd-translate %fixtures/conv_bn_relu_pool --to linalg --input-shape 2,3,8,8 \
// RUN:   --cut-output /Sequential/Conv2D/ | mlir-opt --mlir-print-debuginfo | FileCheck %s

// CHECK:      #[[LAYER:.+]] = loc("/Sequential/Conv2D/")
// CHECK:      func.func @main(%{{.+}}: tensor<2x3x8x8xf32> {ml_program.identifier = "image"}
// CHECK-SAME:   -> (tensor<2x4x8x8xf32> {ml_program.identifier = "/Sequential/Conv2D/"})
// CHECK:        %[[FILTER:.+]] = arith.constant dense_resource<conv2d_0.w_0> : tensor<3x3x3x4xf32>
// CHECK:        linalg.conv_2d_nhwc_hwcf {{.*}} ins(%{{.+}}, %[[FILTER]] : {{.*}} loc(#[[LAYER]])
// CHECK:      conv2d_0.w_0: "0x04000000

// RUN: pd-translate %fixtures/while_tensor_array --to linalg --emit-bytecode \
// RUN:   | mlir-opt | FileCheck %s --check-prefix=ARRAY

// ARRAY: %[[LIST:.+]] = call @new_list() : () -> i64
// ARRAY: scf.while
// ARRAY:   call @write_item(%[[LIST]],
// ARRAY: func.func private @join_items(i64) -> {{.*}} paddle.options = {axis = 0 : i64, stacks = true}

// RUN: not pd-translate %s --to pir --weights elided 2>&1 | FileCheck %s --check-prefix=FLAG

// FLAG: --weights is for --to linalg
