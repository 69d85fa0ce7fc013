// RUN: split-file --leading-lines %s %t

// RUN: pd-opt %t/good.mlir -pd-dce --pass-pipeline='builtin.module(func.func(cse,pd-op-to-kernel{place=cpu}),symbol-dce)' \
// RUN:   --mlir-print-ir-after-all --mlir-timing -o %t/out.mlir 2>&1 | FileCheck %s --check-prefix=DUMPS
// RUN: FileCheck %s --check-prefix=OUT < %t/out.mlir
// DUMPS:      IR Dump After RemoveDeadCode (pd-dce)
// DUMPS:        "pd_op.relu"
// DUMPS:      IR Dump After UpstreamPass (cse)
// DUMPS:      IR Dump After OpToKernel (pd-op-to-kernel)
// DUMPS:        "pd_kernel.phi_kernel"
// DUMPS:      Execution time report
// DUMPS:      Parser
// DUMPS-NEXT: pd-dce
// DUMPS-NEXT: cse
// OUT:     "pd_kernel.phi_kernel"
// OUT-NOT: @unused

// RUN: pd-opt --pd-kernel-pipeline --mlir-print-debuginfo < %t/good.mlir | FileCheck %s --check-prefix=LOCATED
// LOCATED: loc("<stdin>":{{[0-9]+}}:8)

// RUN: pd-opt --load-pass-plugin=%t/mark.py --help | FileCheck %s --check-prefix=HELP
// HELP:      --split-input-file
// HELP:      --mark
// HELP-NEXT:   Mark each function.
// HELP-NEXT:   words=...
// HELP-NEXT:   is-loud=False
// HELP:      --pd-op-to-kernel
// HELP:      --pd-cpu-pipeline

// RUN: pd-opt %t/good.mlir --load-pass=%t/mark.py --pass-pipeline='func.func(mark{words=a,b is-loud})' | FileCheck %s --check-prefix=MARKED
// MARKED: func.func @main{{.*}}mark = "A B"
// RUN: not pd-opt %t/good.mlir --load-pass=%t/mark.py --mark 2>&1 | FileCheck %s --check-prefix=REQUIRED
// REQUIRED: mark needs the option words
// RUN: not pd-opt %t/good.mlir --load-pass=%t/mark.py --mark=words= 2>&1 | FileCheck %s --check-prefix=EMITTED
// EMITTED: good.mlir:{{[0-9]+}}:1: error: there are no words
// RUN: not pd-opt %t/good.mlir --load-pass=%t/broken.py 2>&1 | FileCheck %t/broken.py

// RUN: not pd-opt %t/parts.mlir --split-input-file 2>%t/errors | FileCheck %s --check-prefix=PARTS
// RUN: FileCheck %t/parts.mlir < %t/errors
// PARTS: @first
// PARTS: // --{{-}}--
// PARTS: @third

// RUN: not pd-opt %t/unmet.mlir --verify-diagnostics 2>&1 | FileCheck %t/unmet.mlir
// RUN: pd-opt %t/unregistered.mlir --allow-unregistered-dialect --mlir-print-op-generic | FileCheck %t/unregistered.mlir

//--- good.mlir
func.func private @unused()
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "pd_op.relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

//--- mark.py
from dataclasses import dataclass

from paddle_mlir import FunctionPass, pir


@dataclass(frozen=True)
class Mark(FunctionPass):
    """Mark each function."""

    name = "mark"
    words: tuple[str, ...]
    is_loud: bool = False

    def rewrite(self, function, program):
        if not self.words:
            function.location.emit_error("there are no words")
        text = " ".join(self.words)
        function.attributes["mark"] = pir.to_attribute(text.upper() if self.is_loud else text)

//--- broken.py
# CHECK: broken.py:[[@LINE+1]]:5: error: NameError
x = nothing

//--- parts.mlir
func.func private @first()
  // -----
func.func @second() {
  // CHECK:      parts.mlir:[[@LINE+3]]:10: error: use of undeclared SSA value
  // CHECK-NEXT: {{^}}  return %x : f32
  // CHECK-NEXT: {{^}}         ^
  return %x : f32
}
  // -----
func.func private @third()

//--- unmet.mlir
// CHECK: unmet.mlir:[[@LINE+4]]:3: error: unexpected error: {{.*}}pd_op.rulu
// CHECK: unmet.mlir:[[@LINE+2]]:6: error: expected error "something else" was not produced
func.func @f() {
  // expected-error @+1 {{something else}}
  "pd_op.rulu"() : () -> ()
  return
}

//--- unregistered.mlir
// CHECK: "func.func"
// CHECK: "other.op"
func.func @f() {
  "other.op"() : () -> ()
  return
}
