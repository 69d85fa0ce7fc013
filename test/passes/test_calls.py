import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error, PaddleOp, outline, pd_op
from paddle_mlir.passes import PASSES

X = np.float32([-1, 2, -3])
W = np.float32([10])


def loads(text):
    program = paddle_mlir.loads(text.replace("T", "tensor<?xf32>").replace("W", "tensor<1xf32>"))
    program.parameters["w"] = W
    return program


def run(program, device="reference"):
    model = paddle_mlir.compile(program, device)
    return [each.tolist() for each in model.run(dict.fromkeys(model.inputs, X))]


BY_VALUE = """
func.func @main(%x: T) -> (T, T, T, T) {
  %a = "pd_op.assign"(%x) : (T) -> T
  %b:2 = call @clamp(%a, %a) : (T, T) -> (T, T)
  %c = "pd_op.abs_"(%b#1) : (T) -> T
  %d = call @count(%a) : (T) -> T
  return %a, %b#0, %b#1, %d : T, T, T, T
}
func.func private @clamp(%x: T, %y: T) -> (T, T) {
  %z = "pd_op.relu_"(%x) : (T) -> T
  return %x, %y : T, T
}
func.func private @count(%x: T) -> T {
  %n = "pd_op.full"() {shape = #pd_op.int_array<[3]>, value = 4.0, dtype = #pd_op.dtype<"float32">,
    place = #pd_op.place<"cpu">} : () -> tensor<3xf32>
  %root = "pd_op.sqrt"(%n) : (tensor<3xf32>) -> T
  return %root : T
}
"""
BY_VALUE_RESULTS = [[-1, 2, -3], [0, 2, 0], [1, 2, 3], [2, 2, 2]]

# The callee reads an input, doubles a weight in place, and gives an output.
SHARED = """
func.func @main() {
  %w = "pir.parameter"() {parameter_name = "w"} : () -> W
  %old = call @step(%w) : (W) -> W
  %a = "pd_op.fetch"(%old) {name = "old", col = 1 : i32} : (W) -> W
  %b = "pd_op.fetch"(%w) {name = "new", col = 2 : i32} : (W) -> W
  return
}
func.func private @step(%given: W) -> W {
  %x = "pd_op.data"() {name = "x", shape = #pd_op.int_array<[-1]>,
    dtype = #pd_op.dtype<"float32">, place = #pd_op.place<"undefined">} : () -> T
  %w = "pir.parameter"() {parameter_name = "w"} : () -> W
  %twice = "pd_op.add_"(%w, %w) : (W, W) -> W
  %y = "pd_op.add"(%x, %w) : (T, W) -> T
  %out = "pd_op.fetch"(%y) {name = "y", col = 0 : i32} : (T) -> T
  return %given : W
}
"""


@pytest.mark.parametrize(
    "pipeline",
    [
        "",
        "pd-inline",
        "pd-functionalize,pd-fold-constants,pd-dce",
        "pd-op-to-kernel,pd-inplace,pd-inline",
        "pd-op-to-kernel{place=gpu},pd-functionalize",
        "pd-op-to-kernel,pd-decompose",
    ],
)
@pytest.mark.parametrize(
    ("text", "expected"),
    [(BY_VALUE, BY_VALUE_RESULTS), (SHARED, [[19, 22, 17], [10], [20]])],
    ids=["by-value", "shared"],
)
def test_a_call_means_the_same_after_any_passes(text, expected, pipeline):
    program = loads(text)
    paddle_mlir.run_pipeline(program, pipeline)
    assert run(program) == expected


def test_each_pass_leaves_calls_valid():
    for name, kind in PASSES.items():
        if kind.__module__.startswith("paddle_mlir.passes") and name != "pd-cut":
            program = loads(BY_VALUE)
            paddle_mlir.run_pipeline(program, "pd-op-to-kernel," * (name == "pd-decompose") + name)
            paddle_mlir.dumps(program)


@pytest.mark.parametrize("format", ["json", "pir", "mlir"])
def test_calls_export(format):
    program = loads(BY_VALUE)
    assert run(paddle_mlir.loads(paddle_mlir.dumps(program, format))) == BY_VALUE_RESULTS
    assert "call @clamp" in str(program)


def test_calls_export_to_linalg():
    assert "call" not in str(paddle_mlir.to_linalg(loads(BY_VALUE)))


def test_a_declaration_cannot_run():
    program = loads("""
        func.func @main(%x: T) -> T { %y = call @f(%x) : (T) -> T  return %y : T }
        func.func private @f(T) -> T""")
    paddle_mlir.run_pipeline(program, "pd-op-to-kernel")
    for use in (run, paddle_mlir.to_linalg, lambda each: paddle_mlir.dumps(each, "pir")):
        with pytest.raises(Error, match=r"<text>:2:\d+: func.call: @f is only declared"):
            use(program)


def test_direct_recursion():
    program = loads("func.func @main(%x: T) -> T { %y = call @main(%x) : (T) -> T  return %y : T }")
    with pytest.raises(Error, match="recursion is not supported, and @main calls @main"):
        run(program)


def nested(levels, calls):
    text = 'func.func private @f0(%0: T) -> T { %1 = "pd_op.abs"(%0) : (T) -> T  return %1 : T }'
    for n in range(1, levels + 1):
        body = "".join(f"%{k + 1} = call @f{n - 1}(%{k}) : (T) -> T\n" for k in range(calls))
        name = "@main" if n == levels else f"private @f{n}"
        text += f"func.func {name}(%0: T) -> T {{ {body} return %{calls} : T }}\n"
    return loads(text)


def test_exponential_growth_is_refused():
    with pytest.raises(Error, match="the limit is 250,000"):
        run(nested(60, calls=2))


def test_a_long_chain_of_calls():
    assert run(nested(1100, calls=1)) == [[1, 2, 3]]


def ops_named(program, *names):
    return [op for op in map(PaddleOp.of, program.walk()) if op and op.name[6:] in names]


def diamond():
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [-1])
        first = pd_op.relu(x)
        pd_op.fetch(pd_op.sign(first))
        pd_op.fetch(pd_op.add(pd_op.square(first), pd_op.abs(x)))
    return program


@pytest.mark.parametrize("pipeline", ["", "pd-op-to-kernel"])
def test_outlined_ops_give_the_same_results(pipeline):
    program = diamond()
    paddle_mlir.run_pipeline(program, pipeline)
    groups = [ops_named(program, "relu", "square", "add"), ops_named(program, "sign", "abs")]
    call = outline(program, groups[0])
    assert (len(call.operands), len(call.results)) == (2, 2)
    with pytest.raises(Error, match=r"func\.call: it must run between two of the ops"):
        outline(program, groups[1])
    outline(program, groups[1][:1])
    assert list(program.functions()) == ["main", "part", "part_1"]
    assert run(program) == [[0, 1, 0], [1, 6, 3]]


@pytest.mark.parametrize("device", ["cpu", "gpu-emulator"])
def test_calls_in_a_loop_and_of_a_branch(device):
    def step(count, x):
        is_first = pd_op.equal(count, zero)
        (x,) = pd_op.if_(is_first, lambda: [pd_op.abs(x)], lambda: [pd_op.square(x)])
        count = pd_op.scale(count, 1, bias=1)
        return [pd_op.less_than(count, three), count, x]

    with paddle_mlir.build() as program:
        zero, three = (pd_op.full([1], n, "int64") for n in (0, 3))
        start = [zero, pd_op.data("x", [-1])]
        pd_op.fetch(pd_op.while_(pd_op.less_than(zero, three), start, step)[1])
    outline(program, ops_named(program, "square"))
    for name in ("scf.if", "scf.while"):
        outline(program, [op for op in program.walk() if op.name == name])
    paddle_mlir.run_pipeline(program, "pd-op-to-kernel")
    assert run(program, device) == [[1, 16, 81]]


@pytest.mark.parametrize(
    ("pick", "message"),
    [
        (lambda program: ops_named(program, "relu", "add"), "pd_op.square: it must run between"),
        (lambda program: [], "no ops"),
        (lambda program: [3], "expected an op"),
        (lambda program: ops_named(program, "data"), "inputs and outputs"),
        (lambda program: list(program.walk())[-1:], "ends its block"),
        (lambda program: [program.main()], "in no function"),
    ],
)
def test_what_cannot_be_outlined(pick, message):
    program = diamond()
    before = str(program)
    with pytest.raises(Error, match=message):
        outline(program, pick(program))
    assert str(program) == before


def test_ops_of_another_program_are_not_outlined():
    program = diamond()
    copy = program.copy()
    with pytest.raises(Error, match="in no function of this program"):
        outline(program, ops_named(copy, "relu"))


def test_writes_are_not_outlined():
    program = loads(BY_VALUE)
    with pytest.raises(Error, match="run pd-functionalize before"):
        outline(program, ops_named(program, "assign"))
