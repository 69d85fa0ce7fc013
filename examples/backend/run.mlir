// RUN: python %S/run.py | FileCheck %s

// CHECK:      lowered: dense
// CHECK-NEXT: the outputs are Paddle's
