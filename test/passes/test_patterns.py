import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error, PaddleOp, PrimOp, pattern, pd_op, pir, prims, rewrite_greedily
from paddle_mlir.passes import PASSES
from samples import FIXTURES


def program_of(*functions):
    with paddle_mlir.build() as program:
        x = pd_op.data("x", [2])
        for function in functions:
            x = function(x)
        pd_op.fetch(x)
    return program


def names(program):
    return [op.name.removeprefix("pd_op.") for op in map(PaddleOp.of, program.walk()) if op]


@pattern("pd_op.relu", "pd_op.abs")
def of_relu(op):
    inner = PaddleOp.defining(op["x"])
    return op["x"] if inner and inner.name == "pd_op.relu" else None


def test_patterns_apply_until_none_matches():
    program = program_of(pd_op.relu, pd_op.abs, pd_op.relu, pd_op.abs)
    rewrite_greedily(program, [of_relu])
    assert names(program) == ["data", "relu", "fetch"]


def test_patterns_reach_into_blocks():
    def branch(x):
        return pd_op.if_(pd_op.equal(x, x), lambda: [pd_op.abs(x)], lambda: [x])[0]

    program = program_of(pd_op.relu, branch)
    rewrite_greedily(program, [of_relu])
    assert "abs" not in names(program)


def test_a_replacement_may_use_the_op():
    @pattern("pd_op.exp")
    def cap(op):
        users = [PaddleOp.of(use.owner).name for use in op["out"].uses]
        return None if users == ["pd_op.clip"] else pd_op.clip(op["out"], 0, 2)

    program = program_of(pd_op.exp)
    rewrite_greedily(program, [cap])
    assert paddle_mlir.compile(program).run({"x": np.float32([0, 9])})[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (lambda op: pd_op.relu(op["x"]), "still match after 10 rounds"),
        (lambda op: [], r"pd_op\.relu: the pattern gave 0 values for its 1 results"),
    ],
)
def test_a_faulty_pattern(rewrite, message):
    with pytest.raises(Error, match=message):
        rewrite_greedily(program_of(pd_op.relu), [pattern("pd_op.relu")(rewrite)])


def test_a_misspelt_name():
    with pytest.raises(Error, match=r"Paddle has no op 'pd_op\.rulu'"):
        pattern("pd_op.rulu")


def test_a_pattern_reads_a_value_as_it_was_before_a_write():
    @pattern("pd_op.flip")
    def flip_twice(op):
        inner = PaddleOp.defining(op["x"])
        return inner["x"] if inner and inner.name == "pd_op.flip" else None

    def flips_around_a_write(x):
        flipped = pd_op.flip(x, [0])
        pd_op.relu_(x)
        return pd_op.flip(flipped, [0])

    program = program_of(flips_around_a_write)
    rewrite_greedily(program, [flip_twice])
    assert "flip" not in names(program)
    assert paddle_mlir.compile(program).run({"x": np.float32([-1, 2])})[0].tolist() == [-1, 2]


def test_the_name_of_an_in_place_op_matches_its_pure_form():
    program = program_of(pd_op.relu_)
    rewrite_greedily(program, [pattern("pd_op.relu_")(lambda op: pd_op.abs(op["x"]))])
    assert names(program) == ["data", "abs", "fetch"]


X = np.float32([-1, 2])


def run(program, **inputs):
    outputs = paddle_mlir.compile(program, "reference").run(inputs or {"x": X})
    return [each.tolist() for each in outputs]


def user(op):
    return PaddleOp.of(next(iter(op["out"].uses)).owner)


def after_building(finish):
    def rewrite(op):
        pd_op.fetch(pd_op.exp(pd_op.sin(op["x"])))
        return finish(op)

    return rewrite


FOREIGN = program_of(pd_op.exp)


def foreign_value(_):
    return next(FOREIGN.walk()).operation.regions[0].blocks[0].operations[0].result


def erase_a_new_op_in_use(op):
    pd_op.exp(first := pd_op.sin(op["x"]))
    first.owner.erase()


def leak_from_a_branch(op):
    inside = []

    def arm():
        inside.append(pd_op.exp(op["x"]))
        return inside[-1:]

    pd_op.if_(pd_op.full([1], 1, "bool"), arm, arm)
    return pd_op.sin(inside[0])


def use_a_later_value_in_place(op):
    op.operation.operands[0] = pd_op.exp(op["x"])
    return op.results


@pytest.mark.parametrize("pipeline", ["", "pd-op-to-kernel"])
@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (lambda op: pd_op.cast(op["x"], "float64"), "it is tensor<2xf64>, but the result is"),
        (lambda op: pd_op.tile(op["x"], [2]), "it is tensor<4xf32>, but the result is"),
        (lambda op: [op["x"], op["x"]], "gave 2 values for its 1 results"),
        (lambda op: op, "must return values or None, not PaddleOp"),
        (lambda op: True, "must return values or None, not bool"),
        (lambda op: op["out"], "the op's own results"),
        (lambda op: op["y"], "pd_op.relu has no 'y'; it has x, out"),
        (lambda op: user(op)["out"], "not defined before the op"),
        (lambda op: pd_op.exp(user(op)["out"]), "not defined before the op"),
        (leak_from_a_branch, "not defined before the op"),
        (use_a_later_value_in_place, "not defined before that op"),
        (foreign_value, "another program"),
        (lambda op: op.operation.erase(), "a pattern cannot erase"),
        (lambda op: op["x"].owner.erase(), "a pattern cannot erase"),
        (erase_a_new_op_in_use, "whose results are still used"),
        (lambda op: op.operation.move_after(user(op).operation), "cannot move"),
        (lambda op: op["out"].replace_all_uses_with(op["out"]), "cannot redirect"),
        (lambda op: pd_op.abs_(op["x"]), "overwrites a value that other ops may read"),
        (lambda op: pd_op.set_parameter(op["x"], "w") or op["x"], "cannot set a weight"),
        (lambda op, rewriter: prims.exp(rewriter.tensor(op["x"])), "must build with pd_op"),
        (lambda op, rewriter: rewriter.replace_weight(op["x"], X), "is not a weight"),
        (lambda op, rewriter: rewriter.add_weight(["text"]), "cannot have the dtype"),
        (lambda op, rewriter: rewriter.add_weight(np.int32([1, 2])), "it is tensor<2xi32>"),
        (lambda op: PaddleOp.defining(op["x"], "pd_op.dta"), "Paddle has no op"),
        (after_building(lambda op: pd_op.matmul(op["x"], 1)), "expected a value"),
    ],
)
def test_misuse_changes_nothing(rewrite, message, pipeline):
    program = program_of(pd_op.relu, pd_op.abs)
    paddle_mlir.run_pipeline(program, pipeline)
    before = str(program)
    with pytest.raises(Error, match=message):
        rewrite_greedily(program, [pattern("pd_op.relu")(rewrite)])
    assert (str(program), program.parameters) == (before, {})


def test_what_a_pattern_built_goes_if_it_gives_up():
    program = program_of(pd_op.relu)
    before = str(program)
    rewrite_greedily(program, [pattern("pd_op.relu")(after_building(lambda op: None))])
    with pytest.raises(ZeroDivisionError):
        rewrite_greedily(program, [pattern("pd_op.relu")(after_building(lambda op: 1 / 0))])
    assert str(program) == before


def test_a_value_of_a_copy_of_the_program():
    program = program_of(pd_op.relu)
    copy = program.copy()
    (value,) = (op.result for op in copy.walk() if op.name == "pd_op.data")
    with pytest.raises(Error, match="not defined before the op"):
        rewrite_greedily(program, [pattern("pd_op.relu")(lambda op: value)])


def test_a_pattern_cannot_run_passes():
    program = program_of(pd_op.relu)
    nested = pattern("pd_op.relu")(lambda op: paddle_mlir.run_pipeline(program, "cse"))
    with pytest.raises(Error, match="cannot run passes"):
        rewrite_greedily(program, [nested])


@pytest.mark.parametrize("use", [lambda op: op["out"], lambda op: pd_op.abs(op["x"])])
def test_a_handle_to_an_erased_op(use):
    seen = []

    @pattern("pd_op.relu")
    def remember(op):
        seen.append(op)
        return use(seen[0]) if len(seen) > 1 else pd_op.abs(op["x"])

    program = program_of(pd_op.relu, pd_op.relu)
    with pytest.raises(Error, match="has been erased"):
        rewrite_greedily(program, [remember])
    assert "pd_op.relu" in str(seen[0].operation)
    assert run(program) == [[1, 2]]


@pytest.mark.parametrize(
    "name", ["relu", "pdop.relu", "prim.ad", "onednn_op.rulu", "pd_kernel.phi_kernel", len]
)
def test_a_name_that_no_op_has(name):
    with pytest.raises(Error):
        pattern(name)


def test_a_pattern_that_doubles_its_op_stops():
    program = program_of(pd_op.relu)
    doubling = pattern("pd_op.relu")(lambda op: pd_op.relu(pd_op.relu(op["x"])))
    with pytest.raises(Error, match="still match after 2 rounds"):
        rewrite_greedily(program, [doubling], 2)
    assert run(program) == [[0, 2]]


def test_a_rewrite_travels_up_a_chain_in_linear_time():
    tries = []

    @pattern("pd_op.sign")
    def hoist(op):
        tries.append(None)
        inner = PaddleOp.defining(op["x"], "pd_op.relu", single_use=True)
        return inner and pd_op.relu(pd_op.sign(inner["x"]))

    program = program_of(*[pd_op.relu] * 300, pd_op.sign)
    rewrite_greedily(program, [hoist])
    assert names(program)[:3] == ["data", "sign", "relu"]
    assert len(tries) <= 2 * 300


def test_a_single_use():
    @pattern("pd_op.abs")
    def merge(op):
        inner = PaddleOp.defining(op["x"], "pd_op.relu", single_use=True)
        return inner and inner["out"]

    def forked(x):
        pd_op.fetch(x)
        return x

    program = program_of(pd_op.relu, forked, pd_op.abs, pd_op.relu, pd_op.abs)
    rewrite_greedily(program, [merge])
    assert names(program) == ["data", "relu", "fetch", "abs", "relu", "fetch"]


def test_a_tensor_array_is_not_read_at_another_time():
    program = paddle_mlir.load(FIXTURES / "while_tensor_array")
    (array,) = (op.result for op in program.walk() if op.name == "pd_op.create_array")

    @pattern("pd_op.fetch")
    def read_late(op):
        pd_op.array_length(array, result_types=[pir.DenseTensorType("int64", [1])])
        return op["x"]

    with pytest.raises(Error, match="takes a tensor array or a stack that the matched op does not"):
        rewrite_greedily(program, [read_late])


@pattern("pd_op.scale")
def scale_the_weight(op, rewriter):
    product = PaddleOp.defining(op["x"], "pd_op.multiply", single_use=True)
    if product is None or (array := rewriter.constant(product["y"])) is None:
        return None
    scaled = array * rewriter.constant(op["scale"]).astype(array.dtype)
    return pd_op.multiply(product["x"], rewriter.replace_weight(product["y"], scaled))


def weighted(also=lambda weight: None):
    with paddle_mlir.build() as program:
        weight = pd_op.get_parameter("w", "float32", [2])
        pd_op.fetch(pd_op.scale(pd_op.scale(pd_op.multiply(pd_op.data("x", [2]), weight), 2), 5))
        also(weight)
    program.parameters["w"] = np.float32([1, 3])
    return program


@pytest.mark.parametrize("pipeline", ["", "pd-op-to-kernel", "pd-op-to-kernel{place=gpu}"])
def test_replacing_a_weight(pipeline):
    program = weighted()
    paddle_mlir.run_pipeline(program, pipeline)
    given, copy = program.parameters, program.copy()
    rewrite_greedily(program, [scale_the_weight])
    assert "scale" not in names(program)
    assert all(op.is_kernel == bool(pipeline) for op in map(PaddleOp.of, program.walk()) if op)
    assert {name: x.tolist() for name, x in program.parameters.items()} == {"w": [10, 30]}
    assert {name: x.tolist() for name, x in given.items()} == {"w": [1, 3]}
    assert run(program) == run(copy) == [[-10, 60]]


def test_other_users_keep_the_old_weight(tmp_path):
    program = weighted(pd_op.fetch)
    rewrite_greedily(program, [scale_the_weight])
    paddle_mlir.save(program, tmp_path)
    assert len(program.parameters) == 2
    assert run(paddle_mlir.load(tmp_path)) == [[-10, 60], [1, 3]]


def test_a_weight_that_changes_is_no_constant():
    program = weighted(pd_op.abs_)
    rewrite_greedily(program, [scale_the_weight])
    assert names(program).count("scale") == 2
    replace = pattern("pd_op.multiply")(lambda op, rewriter: rewriter.replace_weight(op["y"], X))
    with pytest.raises(Error, match="the program sets 'w'"):
        rewrite_greedily(program, [replace])


def test_constants_are_computed_and_read_only():
    found = []
    with paddle_mlir.build() as program:
        weight = pd_op.get_parameter("w", "float32", [200])
        computed = pd_op.add(pd_op.reshape(weight, [2, 100]), pd_op.full([2, 100], 1, "float32"))
        for value in (weight, computed, pd_op.bernoulli(weight)):
            pd_op.fetch(value)
    program.parameters["w"] = np.arange(200, dtype=np.float32)
    look = pattern("pd_op.fetch")(lambda op, rewriter: found.append(rewriter.constant(op["x"])))
    rewrite_greedily(program, [look])
    np.testing.assert_array_equal(found[1], np.arange(1, 201).reshape(2, 100))
    assert not found[0].flags.writeable
    assert found[2] is None


def test_a_static_value_for_a_dynamic_result():
    program = paddle_mlir.loads("""
        func.func @main(%x: tensor<2xf32>) -> tensor<?xf32> {
          %y = "pd_op.relu"(%x) : (tensor<2xf32>) -> tensor<?xf32>
          return %y : tensor<?xf32>
        }""")
    rewrite_greedily(program, [pattern("pd_op.relu")(lambda op: pd_op.abs(op["x"]))])
    assert run(program, arg0=X) == [[1, 2]]


def test_patterns_on_primitives():
    @pattern("prim.log")
    def cancel(op, rewriter):
        inner = PrimOp.defining(op.operands[0], "prim.exp", single_use=True)
        return inner and inner.tensors[0] * rewriter.tensor(rewriter.add_weight(X))

    program = program_of(pd_op.exp, pd_op.log)
    paddle_mlir.run_pipeline(program, "pd-op-to-kernel,pd-decompose")
    with pytest.raises(Error, match="must build with prims"):
        rewrite_greedily(program, [pattern("prim.log")(lambda op: pd_op.abs(op.operands[0]))])
    with pytest.raises(Error, match=r"it is float32\[1, 2\], but"):
        widen = pattern("prim.log")(lambda op: prims.reshape(op.tensors[0], [1, 2]))
        rewrite_greedily(program, [widen])
    rewrite_greedily(program, [cancel])
    assert "prim.exp" not in str(program)
    assert run(program) == [[1, 4]]


def test_a_pass_may_replace_its_own_kind_but_no_built_in_one():
    def define(name):
        return type("Mine", (paddle_mlir.Pass,), {"name": name, "__module__": __name__})

    define("test-defined-twice")
    assert define("test-defined-twice") is PASSES.pop("test-defined-twice")
    with pytest.raises(Error, match="pd-dce is a built-in pass"):
        define("pd-dce")
