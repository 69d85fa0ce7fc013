// RUN: pd-opt %fixtures/conv_bn_relu_pool --pd-fold-conv-bn | FileCheck %s --check-prefix=MODEL --implicit-check-not=pd_op.batch_norm
// RUN: pd-opt %s --pd-fold-conv-bn | FileCheck %s

// MODEL: %[[W:.+]] = "pir.parameter"() {{.*}}"conv2d_0.w_0"
// MODEL: %[[SCALED:.+]] = "pd_op.multiply"(%[[W]], %{{.+}})
// MODEL: %[[CONV:.+]] = "pd_op.conv2d"(%{{.+}}, %[[SCALED]])
// MODEL: %[[SHIFTED:.+]] = "pd_op.add"(%[[CONV]], %{{.+}})
// MODEL: "pd_op.relu"(%[[SHIFTED]])

!image = tensor<1x4x8x8xf32>
!filter = tensor<4x4x1x1xf32>
!vector = tensor<4xf32>

// CHECK-LABEL: func.func @the_convolution_has_another_user(
// CHECK:         "pd_op.batch_norm"
func.func @the_convolution_has_another_user(%x: !image) -> (!image, !image) {
  %w = "pir.parameter"() {parameter_name = "w"} : () -> !filter
  %v = "pir.parameter"() {parameter_name = "v"} : () -> !vector
  %c = "pd_op.conv2d"(%x, %w) {strides = [1, 1], paddings = [0, 0], padding_algorithm = "EXPLICIT", dilations = [1, 1], groups = 1, data_format = "NCHW"} : (!image, !filter) -> !image
  %y:6 = "pd_op.batch_norm"(%c, %v, %v, %v, %v) {is_test = true, momentum = 0.9, epsilon = 1.0e-5, data_format = "NCHW", use_global_stats = false, trainable_statistics = false} : (!image, !vector, !vector, !vector, !vector) -> (!image, !vector, !vector, !vector, !vector, none)
  return %y#0, %c : !image, !image
}

// CHECK-LABEL: func.func @training(
// CHECK:         "pd_op.batch_norm"
func.func @training(%x: !image) -> !image {
  %w = "pir.parameter"() {parameter_name = "w"} : () -> !filter
  %v = "pir.parameter"() {parameter_name = "v"} : () -> !vector
  %c = "pd_op.conv2d"(%x, %w) {strides = [1, 1], paddings = [0, 0], padding_algorithm = "EXPLICIT", dilations = [1, 1], groups = 1, data_format = "NCHW"} : (!image, !filter) -> !image
  %y:6 = "pd_op.batch_norm"(%c, %v, %v, %v, %v) {is_test = false, momentum = 0.9, epsilon = 1.0e-5, data_format = "NCHW", use_global_stats = false, trainable_statistics = false} : (!image, !vector, !vector, !vector, !vector) -> (!image, !vector, !vector, !vector, !vector, none)
  return %y#0 : !image
}
