"""Upstream's ops, beside what upstream's own lowering to LLVM gives for them."""

import itertools

import numpy as np
import pytest
from mlir import ir

import paddle_mlir
from other_compilers import by_upstream
from paddle_mlir import Error, UnsupportedError
from paddle_mlir.backends.linalg.module import argument_names
from samples import FIXTURES, assert_close, expected_of, inputs_of

NUMPY = {"f16": "float16", "f32": "float32", "f64": "float64"}
NUMPY |= {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}
FLOATS = [0, -0.0, 0.3, -0.5, 1, 1.5, -2.5, 7.25, 1e-3, 30, np.inf, -np.inf, np.nan]
INTEGERS = [1, -1, 2, -3, 7, 100, -100, 127, -127]
UNARY_ON_FLOATS = """absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2
    expm1 floor log log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"""
BINARY_ON_FLOATS = "add sub mul div rem maximum minimum maxnum minnum"
BINARY_ON_INTEGERS = """addi subi muli divsi divui floordivsi ceildivsi ceildivui remsi remui maxsi
    maxui minsi minui andi ori xori"""


def run(text, *arrays, device="cpu"):
    model = paddle_mlir.compile(paddle_mlir.loads(text), device)
    return model.run({f"arg{number}": array for number, array in enumerate(arrays)})


def check(text, *feeds, devices=("cpu", "reference")):
    oracle = by_upstream(ir.Module.parse(text, ir.Context()))
    for device in devices:
        model = paddle_mlir.compile(paddle_mlir.loads(text), device)
        for arrays in feeds:
            got = model.run({f"arg{number}": array for number, array in enumerate(arrays)})
            assert_close(got, oracle(*arrays))


def normal(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def mapped(operand, bodies):
    """A function with a result for each body, which turns the elements %a and %b into %r."""
    x, lines, types = f"tensor<?x{operand}>", [], []
    for number, (body, result) in enumerate(bodies):
        types.append(f"tensor<?x{result}>")
        lines.append(f"""
          %e{number} = tensor.empty(%n) : {types[-1]}
          %o{number} = linalg.map ins(%x, %y : {x}, {x}) outs(%e{number} : {types[-1]})
            (%a: {operand}, %b: {operand}, %unused: {result}) {{
              {body}
              linalg.yield %r : {result}
          }}""")
    results = ", ".join(f"%o{number}" for number in range(len(bodies)))
    return f"""func.func @main(%x: {x}, %y: {x}) -> ({", ".join(types)}) {{
      %c0 = arith.constant 0 : index
      %n = tensor.dim %x, %c0 : {x} {"".join(lines)}
      return {results} : {", ".join(types)}
    }}"""


def pairs(numbers, type):
    columns = zip(*itertools.product(numbers, repeat=2), strict=True)
    return [np.array(column).astype(NUMPY[type]) for column in columns]


def as_byte(test):
    return f"%t = {test}\n %r = arith.extui %t : i1 to i8", "i8"


def test_functions_of_floats():
    type = "f32"
    binary = [f"arith.{name}f" for name in BINARY_ON_FLOATS.split()]
    binary += ["math.atan2", "math.copysign", "math.powf"]
    bodies = [(f"%r = math.{name} %a : {type}", type) for name in UNARY_ON_FLOATS.split()]
    bodies += [(f"%r = {name} %a, %b : {type}", type) for name in binary]
    bodies += [(f"%r = math.fma %a, %b, %a : {type}", type)]
    orders = [kind + name for kind in "ou" for name in ("eq", "ne", "lt", "le", "gt", "ge")]
    for predicate in (*orders, "ord", "uno", "true", "false"):
        bodies.append(as_byte(f"arith.cmpf {predicate}, %a, %b : {type}"))
    check(mapped(type, bodies), pairs(FLOATS, type))


def test_classes_of_floats():
    bodies = [as_byte(f"math.is{x} %a : f32") for x in ("nan", "inf", "finite", "normal")]
    x = np.float32([*FLOATS, 1e-40])
    is_normal = np.isfinite(x) & (np.abs(x) >= np.finfo(x.dtype).smallest_normal)
    want = [np.isnan(x), np.isinf(x), np.isfinite(x), is_normal]
    np.testing.assert_array_equal(run(mapped("f32", bodies), x, x), want)


@pytest.mark.parametrize("type", ["i8", "i32"])
def test_functions_of_integers(type):
    binary = BINARY_ON_INTEGERS.split()
    bodies = [(f"%r = arith.{name} %a, %b : {type}", type) for name in binary]
    bodies += [(f"%r = math.{x} %a : {type}", type) for x in ("absi", "ctlz", "cttz", "ctpop")]
    count = f"%m = arith.constant 7 : {type}\n %s = arith.andi %b, %m : {type}\n"
    for shift in ("shli", "shrsi", "shrui"):
        bodies.append((f"{count} %r = arith.{shift} %a, %s : {type}", type))
    for predicate in ("eq", "ne", *(s + x for s in "su" for x in ("lt", "le", "gt", "ge"))):
        bodies.append(as_byte(f"arith.cmpi {predicate}, %a, %b : {type}"))
    bodies += [(f"%r = arith.{x}itofp %a : {type} to f32", "f32") for x in "su"]
    bit = f"%t = arith.trunci %a : {type} to i1\n"
    bodies += [(f"{bit} %r = arith.ext{x}i %t : i1 to i16", "i16") for x in "su"]
    check(mapped(type, bodies), pairs(INTEGERS, type))


def test_casts_of_floats_and_half_arithmetic():
    half = "%h = arith.truncf %a : f32 to f16\n %s = arith.mulf %h, %h : f16\n"
    bodies = [
        ("%r = arith.fptosi %a : f32 to i64", "i64"),
        ("%p = math.absf %a : f32\n %r = arith.fptoui %p : f32 to i32", "i32"),
        ("%r = arith.bitcast %a : f32 to i32", "i32"),
        (f"{half} %r = arith.extf %s : f16 to f64", "f64"),
    ]
    check(mapped("f32", bodies), pairs([0, -1.7, 2.999, 3e9, -0.1], "f32"))


def test_integer_powers():
    x, y = np.int32([2, -3, 1, -1, 5, 3]), np.int32([10, 3, -4, -3, -1, 0])
    (got,) = run(mapped("i32", [("%r = math.ipowi %a, %b : i32", "i32")]), x, y)
    np.testing.assert_array_equal(got, [1024, -27, 1, -1, 0, 1])


PRODUCTS = """
func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x5xf32>, %c: tensor<?x5xf32>, %v: tensor<?xf32>)
    -> (tensor<?x5xf32>, tensor<?xf32>, tensor<?x5xf32>, tensor<5x?xf32>) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %m = tensor.dim %a, %c0 : tensor<?x?xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x5xf32>) outs(%c : tensor<?x5xf32>)
      -> tensor<?x5xf32>
  %ones = tensor.splat %one[%m] : tensor<?xf32>
  %1 = linalg.matvec ins(%a, %v : tensor<?x?xf32>, tensor<?xf32>) outs(%ones : tensor<?xf32>)
      -> tensor<?xf32>
  %2 = linalg.broadcast ins(%1 : tensor<?xf32>) outs(%c : tensor<?x5xf32>) dimensions = [1]
  %e = tensor.empty(%m) : tensor<5x?xf32>
  %3 = linalg.transpose ins(%0 : tensor<?x5xf32>) outs(%e : tensor<5x?xf32>) permutation = [1, 0]
  return %0, %1, %2, %3 : tensor<?x5xf32>, tensor<?xf32>, tensor<?x5xf32>, tensor<5x?xf32>
}"""


def test_named_ops_with_dynamic_sizes():
    sizes = [(3, 4), (1, 1), (70, 33), (2, 0)]
    check(PRODUCTS, *([normal(m, k), normal(k, 5), normal(m, 5), normal(k)] for m, k in sizes))


def test_sizes_that_disagree_are_an_error():
    with pytest.raises(Error, match="<text>:7:8: its operands give the loop d2 the sizes 4 and 6"):
        run(PRODUCTS, normal(3, 4), normal(6, 5), normal(3, 5), normal(4))


WINDOWS = """
!x = tensor<1x?x9x3xf32>
!y = tensor<1x?x4x3xf32>
func.func @main(%x: !x, %w: tensor<3x2x3x3xf32>, %d: tensor<3x2x3xf32>, %y: !y) -> (!y, !y, !y) {
  %0 = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
      ins(%x, %w : !x, tensor<3x2x3x3xf32>) outs(%y : !y) -> !y
  %1 = linalg.depthwise_conv_2d_nhwc_hwc {dilations = dense<[1, 3]> : tensor<2xi64>}
      ins(%x, %d : !x, tensor<3x2x3xf32>) outs(%y : !y) -> !y
  %window = tensor.empty() : tensor<2x2xf32>
  %2 = linalg.pooling_nhwc_max ins(%x, %window : !x, tensor<2x2xf32>) outs(%y : !y) -> !y
  return %0, %1, %2 : !y, !y, !y
}"""


def test_windows():
    filters = normal(3, 2, 3, 3), normal(3, 2, 3)
    check(WINDOWS, *([normal(1, 2 * n + 1, 9, 3), *filters, normal(1, n, 4, 3)] for n in (1, 6)))
    with pytest.raises(Error, match="out of range"):
        run(WINDOWS, normal(1, 4, 9, 3), *filters, normal(1, 2, 4, 3))


def test_reductions_of_any_body():
    text = """
    #in = affine_map<(i, j, k) -> (j, i, k)>
    #out = affine_map<(i, j, k) -> (i)>
    !v = tensor<3xf32>
    func.func @main(%x: tensor<?x3x?xf32>) -> (!v, tensor<3xi64>, !v, !v) {
      %low = arith.constant dense<-100.0> : !v
      %zero = arith.constant dense<0> : tensor<3xi64>
      %best:2 = linalg.generic {indexing_maps = [#in, #out, #out],
          iterator_types = ["parallel", "reduction", "reduction"]}
          ins(%x : tensor<?x3x?xf32>) outs(%low, %zero : !v, tensor<3xi64>) {
        ^bb0(%a: f32, %top: f32, %at: i64):
          %k = linalg.index 2 : index
          %here = arith.index_cast %k : index to i64
          %wins = arith.cmpf ogt, %a, %top : f32
          %t = arith.select %wins, %a, %top : f32
          %p = arith.select %wins, %here, %at : i64
          linalg.yield %t, %p : f32, i64
      } -> (!v, tensor<3xi64>)
      %both:2 = linalg.generic {indexing_maps = [#in, #out, #out],
          iterator_types = ["parallel", "reduction", "reduction"]}
          ins(%x : tensor<?x3x?xf32>) outs(%low, %low : !v, !v) {
        ^bb0(%a: f32, %count: f32, %top: f32):
          %one = arith.constant 1.0 : f32
          %c = arith.addf %count, %one : f32
          %t = arith.maxnumf %a, %top : f32
          linalg.yield %c, %t : f32, f32
      } -> (!v, !v)
      return %best#0, %best#1, %both#0, %both#1 : !v, tensor<3xi64>, !v, !v
    }"""
    with_nan = normal(2, 3, 4)
    with_nan[0, 1, 2] = np.nan
    check(text, [with_nan], [normal(1, 3, 1)], [normal(5, 3, 17)], [normal(0, 3, 2)])


def test_slices_pads_and_reshapes():
    text = """
    !m = tensor<?x6xf32>
    func.func @main(%x: !m) -> (tensor<?xf32>, !m, tensor<?x9xf32>, tensor<?x2x3xf32>, !m) {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %n = tensor.dim %x, %c0 : !m
      %half = arith.divui %n, %c2 : index
      %0 = tensor.extract_slice %x[1, 4] [%half, 1] [2, 1] : !m to tensor<?xf32>
      %1 = tensor.insert_slice %0 into %x[0, 2] [%half, 1] [2, 1] : tensor<?xf32> into !m
      %2 = tensor.pad %x low[%half, 1] high[0, 2] {
        ^bb0(%i: index, %j: index):
          %k = arith.index_cast %j : index to i32
          %f = arith.sitofp %k : i32 to f32
          tensor.yield %f : f32
      } : !m to tensor<?x9xf32>
      %3 = tensor.expand_shape %1 [[0], [1, 2]] output_shape [%n, 2, 3] : !m into tensor<?x2x3xf32>
      %first = tensor.extract %x[%c0, %c2] : !m
      %changed = tensor.insert %first into %x[%half, %c0] : !m
      %4 = tensor.concat dim(0) %changed, %x : (!m, !m) -> !m
      return %0, %1, %2, %3, %4 : tensor<?xf32>, !m, tensor<?x9xf32>, tensor<?x2x3xf32>, !m
    }"""
    check(text, *([normal(n, 6)] for n in (2, 5, 40)))


LOOKUP = """
func.func @main(%table: tensor<?xf32>, %ids: tensor<4xi32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0 = tensor.generate {
    ^bb0(%i: index):
      %id = tensor.extract %ids[%i] : tensor<4xi32>
      %at = arith.index_cast %id : i32 to index
      %is_given = arith.cmpi sge, %at, %c0 : index
      %x = scf.if %is_given -> f32 {
        %found = tensor.extract %table[%at] : tensor<?xf32>
        scf.yield %found : f32
      } else {
        %none = arith.constant 0.5 : f32
        scf.yield %none : f32
      }
      %power = scf.for %k = %c0 to %c3 step %c1 iter_args(%p = %x) -> f32 {
        %q = arith.mulf %p, %x : f32
        scf.yield %q : f32
      }
      tensor.yield %power : f32
  } : tensor<4xf32>
  return %0 : tensor<4xf32>
}"""


def test_a_kernel_with_a_guarded_load_and_a_loop():
    check(LOOKUP, [normal(6), np.int32([5, -1, 0, -7])])
    with pytest.raises(Error, match="out of range"):
        run(LOOKUP, normal(6), np.int32([5, 6, 0, 0]))


MIXED = """
!m = tensor<?x4xf32>
func.func @main(%x: !m) -> (!m, !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : !m
  %a = "pd_op.tanh"(%x) : (!m) -> !m
  %b = linalg.exp ins(%a : !m) outs(%a : !m) -> !m
  %c = "pd_op.relu_"(%a) : (!m) -> !m
  %d = arith.addf %a, %b : !m
  %is_long = arith.cmpi ugt, %n, %c1 : index
  cf.assert %is_long, "it takes two rows or more"
  %e = scf.for %i = %c0 to %n step %c1 iter_args(%p = %d) -> !m {
    %q = "pd_op.sigmoid"(%p) : (!m) -> !m
    scf.yield %q : !m
  }
  %f = "pd_op.add"(%e, %b) : (!m, !m) -> !m
  return %d, %f : !m, !m
}"""


def mixed_in_numpy(x):
    d = e = np.maximum(np.tanh(x), 0) + np.exp(np.tanh(x))
    for _ in x:
        e = 1 / (1 + np.exp(-e))
    return [d, e + np.exp(np.tanh(x))]


@pytest.mark.parametrize(
    "pipeline",
    [
        "pd-functionalize,pd-canonicalize,cse,pd-dce",
        "pd-op-to-kernel,pd-op-to-kernel,pd-inplace",
        "pd-op-to-kernel{place=gpu}",
        "pd-cpu-pipeline",
    ],
)
def test_they_run_beside_our_ops_from_any_stage(pipeline):
    program = paddle_mlir.loads(MIXED)
    paddle_mlir.run_pipeline(program, pipeline)
    model = paddle_mlir.compile(paddle_mlir.loads(str(program)))
    for rows in (2, 5):
        assert_close(model.run({"arg0": normal(rows, 4)}), mixed_in_numpy(normal(rows, 4)))
    with pytest.raises(Error, match="it takes two rows or more"):
        model.run({"arg0": normal(1, 4)})


def test_they_take_fixed_shapes():
    program = paddle_mlir.fix_shapes(paddle_mlir.loads(MIXED), {"arg0": [3, 4]})
    got = paddle_mlir.compile(program).run({"arg0": normal(3, 4)})
    assert_close(got, mixed_in_numpy(normal(3, 4)))


@pytest.mark.parametrize(
    ("literal", "type", "want"),
    [
        ("[1.5, -2.0]", "2xbf16", [1.5, -2]),
        ("[1.5, 0x7C00]", "2xf16", [1.5, np.inf]),
        ("[true, false, true]", "3xi1", [True, False, True]),
        ("true", "2xi1", [True, True]),
        ("[[1], [-2]]", "2x1xindex", [[1], [-2]]),
        ("", "0xf32", []),
    ],
)
def test_constants(literal, type, want):
    body = f"%0 = arith.constant dense<{literal}> : tensor<{type}>\n"
    if type.endswith("index"):
        body += f"%1 = arith.index_cast %0 : tensor<{type}> to tensor<{(type := '2x1xi64')}>\n"
    last = body.splitlines()[-1].split()[0]
    (got,) = run(f"func.func @main() -> tensor<{type}> {{{body} return {last} : tensor<{type}>}}")
    assert got.tolist() == want


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "%0:2 = arith.addui_extended %x, %x : tensor<2xi32>, tensor<2xi1>",
            r"arith\.addui_extended",
        ),
        (
            """%n = arith.trunci %x : tensor<2xi32> to tensor<2xi4>
            %0:1 = arith.extsi %n : tensor<2xi4> to tensor<2xi32>""",
            r"arith\.trunci.*tensor<2xi4> is not supported",
        ),
    ],
)
def test_what_has_no_rule_is_named(body, message):
    text = f"""func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {{
      {body}
      return %0#0 : tensor<2xi32> }}"""
    with pytest.raises(UnsupportedError, match=message):
        run(text, np.int32([1, 2]))


@pytest.mark.parametrize("fixture", ["conv_bn_relu_pool", "transformer_layer", "inplace_ops"])
def test_an_exported_model_runs_again(fixture):
    module = paddle_mlir.to_linalg(paddle_mlir.load(FIXTURES / fixture))
    feed = inputs_of(fixture)
    got = run(str(module), *(feed[name] for name in argument_names(module)))
    assert_close(got, expected_of(fixture))
