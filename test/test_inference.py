"""The same code runs on `paddle.inference` and on `paddle_mlir.inference`."""

import re

import numpy as np
import paddle
import pytest
from paddle import inference as theirs

from oracle import export, f32, weight
from paddle_mlir import Error, UnsupportedError
from paddle_mlir import inference as ours
from samples import FIXTURES, assert_close, inputs_of

FOLDER = FIXTURES / "conv_bn_relu_pool"
FILES = str(FOLDER / "inference.json"), str(FOLDER / "inference.pdiparams")


def deploy(inference, files):
    config = inference.Config(*files)
    config.disable_gpu(), config.disable_glog_info(), config.disable_mkldnn()
    config.set_cpu_math_library_num_threads(2)
    config.switch_ir_optim(False), config.switch_use_feed_fetch_ops(False)
    config.delete_pass("conv_transpose_eltwiseadd_bn_fuse_pass")
    facts = [config.use_gpu(), config.mkldnn_enabled(), config.ir_optim(), config.prog_file()]
    facts += [config.cpu_math_library_num_threads(), config.tensorrt_engine_enabled()]
    predictor, results = inference.create_predictor(config), []
    facts += [predictor.get_input_names(), predictor.get_output_names()]
    for each in (predictor, predictor, predictor.clone()):
        image = inputs_of(FOLDER.name)["image"][len(results) % 2 :].copy()
        handle = each.get_input_handle(each.get_input_names()[0])
        handle.reshape(image.shape)
        handle.copy_from_cpu(image)
        image[...] = 0
        each.run()
        output = each.get_output_handle(each.get_output_names()[0])
        facts += [handle.shape(), output.shape(), output.type().name, output.lod()]
        results.append(output.copy_to_cpu())
        each.clear_intermediate_tensor()
    return facts, results


@pytest.mark.parametrize("files", [FILES, (str(FOLDER), "inference")])
def test_only_the_import_changes(files):
    (facts, got), (their_facts, want) = deploy(ours, files), deploy(theirs, files)
    assert facts == their_facts
    assert_close(got, want)


def test_a_model_in_memory_a_pool_and_a_list_of_inputs():
    program, params = ((FOLDER / name).read_bytes() for name in FILES)
    (config := ours.Config()).set_model_buffer(program, len(program), params, len(params))
    got = (
        ours.PredictorPool(ours.Config(config), 2)
        .retrieve(1)
        .run([*inputs_of(FOLDER.name).values()])
    )
    assert_close(got, deploy(theirs, FILES)[1][:1])


def test_the_enumerations_are_paddles():
    for name in ("DataType", "PlaceType", "PrecisionType"):
        members = (getattr(x, name).__members__ for x in (ours, theirs))
        found, wanted = ({key: x.value for key, x in each.items()} for each in members)
        assert wanted.items() <= found.items()
    assert ours.get_num_bytes_of_data_type(ours.DataType.INT64) == 8


GETTERS = [
    name
    for name, method in vars(theirs.Config).items()
    if re.search(r"\(self: [\w.]+\) -> (bool|int|float|str)", method.__doc__ or "")
    and name not in ("summary", "__repr__")
]
ARGUMENTS = {"str": "name", "bool": True, "set": set(), "Set": set(), "Int": 2, "int": 2, "": []}


def required_arguments(method):
    """Made from the signature in its docstring."""
    listed = re.match(r"\w+\(self: [\w.]+(.*)\) -> ", method.__doc__)[1]
    required = [each for each in re.split(r", (?=\w+: )", listed)[1:] if " = " not in each]
    kinds = [each.partition(": ")[2].partition("[")[0] for each in required]
    return [next(x for key, x in ARGUMENTS.items() if kind.endswith(key)) for kind in kinds]


@pytest.mark.filterwarnings("ignore:name will not be written")
def test_each_method_of_config_changes_what_it_does_in_paddle():
    # These pick the model or the device, and have tests of their own.
    tested = {"set_model", "set_model_buffer", "enable_use_gpu"}
    refused = set()
    for name in {x for x in dir(theirs.Config) if x.islower() and x[0] != "_"} - tested:
        configs = ours.Config(*FILES), theirs.Config(*FILES)
        arguments = required_arguments(getattr(theirs.Config, name))
        try:
            getattr(configs[0], name)(*arguments)
        except UnsupportedError as error:
            assert "does not apply to paddle-mlir" in str(error)
            refused.add(name)
            continue
        if name != "enable_cinn":  # Paddle's build for CPUs lacks it.
            getattr(configs[1], name)(*arguments)
        got, want = ({key: getattr(config, key)() for key in GETTERS} for config in configs)
        assert got == want, name
    assert all(re.search("xpu|ipu|custom_device|tensorrt_(engine|mem)|_io$", x) for x in refused)


def test_the_predictor_and_its_handles_have_paddles_methods():
    for name in ("Predictor", "PredictorPool", "Tensor"):
        methods = {x for x in dir(getattr(theirs, name)) if not x.startswith("_")}
        # That one takes the address of a GPU's memory.
        assert methods - set(dir(getattr(ours, name))) <= {"share_external_data_by_ptr_name"}


def test_a_lower_precision_runs_in_float32_and_a_profile_is_printed(capsys):
    config = ours.Config(*FILES)
    config.enable_mkldnn_bfloat16(), config.enable_onednn_int8(), config.enable_profile()
    got = ours.create_predictor(config).run([*inputs_of(FOLDER.name).values()])
    assert_close(got, deploy(theirs, FILES)[1][:1])
    assert "pd_op.conv2d" in capsys.readouterr().out


def test_hooks_see_what_paddles_do():
    def seen(inference):
        config, calls = inference.Config(*FILES), {"in": {}, "out": {}}
        config.disable_glog_info(), config.disable_mkldnn(), config.switch_ir_optim(False)
        predictor = inference.create_predictor(config)

        def hook(kind):
            def call(label, name, tensor):
                op = label.partition(":")[0].removesuffix("_")
                if len(tensor.shape) == 4:
                    calls[kind].setdefault(op, {})[tuple(tensor.shape)] = tensor.numpy()

            return call

        predictor.register_input_hook(hook("in")), predictor.register_output_hook(hook("out"))
        predictor.get_input_handle("image").copy_from_cpu(inputs_of(FOLDER.name)["image"])
        predictor.run()
        (name,) = predictor.get_output_names()
        return calls, predictor.get_output_handle(name).copy_to_cpu()

    (got, output), (want, their_output) = seen(ours), seen(theirs)
    assert_close([output], [their_output])
    assert len(want["out"]) == 5
    for kind, ops in want.items():
        for op, tensors in ops.items():
            assert_close([got[kind][op][shape] for shape in tensors], list(tensors.values()))


def test_a_lod_is_kept_and_refused_only_where_it_would_count(tmp_path):
    predictor = ours.create_predictor(ours.Config(*FILES))
    handle = predictor.get_input_handle("image")
    handle.copy_from_cpu(inputs_of(FOLDER.name)["image"])
    handle.set_lod([[0, 1, 2]])
    predictor.run()
    assert handle.lod() == [[0, 1, 2]]

    def pool(x, boxes):
        return paddle._C_ops.roi_align(x, boxes, None, 1, 1, 1.0, -1, True)

    export(pool, [f32(1, 1, 4, 4), f32(2, 4)], tmp_path)
    predictor = ours.create_predictor(ours.Config(tmp_path))
    predictor.get_input_handle("x1").set_lod([[0, 1, 2]])
    with pytest.raises(UnsupportedError, match="roi_align would read a LoD"):
        predictor.run()


def test_misuse_is_explained():
    with pytest.raises(Error, match="names no model"):
        ours.create_predictor(ours.Config())
    predictor = ours.create_predictor(ours.Config(FOLDER))
    with pytest.raises(Error, match="there is no input 'x'; the model has 'image'"):
        predictor.get_input_handle("x")
    with pytest.raises(Error, match="input 'image' is missing"):
        predictor.run()
    predictor.get_input_handle("image").copy_from_cpu(np.zeros((1, 3, 8, 8)))
    with pytest.raises(Error, match="has the dtype float64"):
        predictor.run()


def configured(inference, folder):
    config = inference.Config(str(folder), "inference")
    config.disable_glog_info()
    return config


def fetch(predictor):
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def predict(predictor, **feed):
    for name, array in feed.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return fetch(predictor)


def assert_alike(use, folder):
    """`use` takes a module and a Config for it, and returns a list of what it saw."""
    with paddle.base.dygraph.guard():
        got, want = (use(each, configured(each, folder)) for each in (ours, theirs))
    np.testing.assert_equal(got, want)


@pytest.fixture(scope="module")
def difference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("difference")
    export(lambda x, y: x - y * weight(1, low=2, high=2), [f32((1,)), f32((1,))], folder)
    return folder


def refilled_tensors(inference, config):
    predictor, x, y = inference.create_predictor(config), paddle.ones([2]), paddle.ones([2])
    predictor.get_input_handle("x0").share_external_data(x)
    predictor.get_input_handle("x1").share_external_data(y.value().get_tensor())
    seen = [predict(predictor)]
    x[:], y[0] = 5.0, 7.0
    seen += [predict(predictor), predictor.get_input_handle("x0").copy_to_cpu()]
    x.set_value(np.float32([8, 9]))
    x.reshape_([1, 2])
    return [*seen, predict(predictor), predict(predictor, x0=np.float32([3, 4]))]


def a_list_of_tensors(inference, config):
    predictor, x = inference.create_predictor(config), paddle.ones([2])
    (first,) = predictor.run([x, paddle.full([2], 3.0)])
    seen = [first.numpy(), first.name, fetch(predictor), predictor.get_input_handle("x1").shape()]
    x[:] = 4.0
    seen += [predict(predictor), first.cpu().numpy()]
    predictor.run([paddle.zeros([3]), paddle.ones([3])])
    return [*seen, fetch(predictor)]


def a_list_of_named_tensors(inference, config):
    x, y = paddle.ones([2]), paddle.zeros([2])
    x.name, y.name = "x0", "x1"
    return [inference.create_predictor(config).run([y, x])[0].numpy()]


def an_edited_list_of_passes(inference, config):
    (passes := config.pass_builder()).set_passes(["fc_fuse_pass", "conv_bn_fuse_pass"])
    passes.insert_pass(1, "is_test_pass"), passes.append_pass("mul_gru_fuse_pass")
    passes.delete_pass("fc_fuse_pass")
    seen = [config.pass_builder().all_passes(), passes.debug_string()]
    x = np.float32([1, 2])
    return [*seen, predict(inference.create_predictor(config), x0=x, x1=x)]


@pytest.mark.parametrize(
    "use", [refilled_tensors, a_list_of_tensors, a_list_of_named_tensors, an_edited_list_of_passes]
)
def test_calls_behave_as_in_paddle(difference, use):
    assert_alike(use, difference)


def test_a_strided_array_is_shared_too(difference):
    predictor, x = ours.create_predictor(configured(ours, difference)), np.zeros(4, np.float32)
    predictor.get_input_handle("x0").share_external_data(x[::2])
    x += 1
    assert predict(predictor, x1=np.zeros(2, np.float32)).tolist() == [1, 1]


def test_the_results_of_a_list_are_arrays(difference):
    predictor = ours.create_predictor(configured(ours, difference))
    (got,) = predictor.run([np.float32([5, 7]), np.float32([1, 1])])
    assert isinstance(got, np.ndarray)
    assert (type(got.numpy()), type(got.sum())) == (np.ndarray, np.float32)
    assert (got * 2).numpy().tolist() == [6, 10]


def running_total(total, x):
    total[:] = total + x
    return total * 1


def counter(total, x):
    total[:] = total + 1
    return total + x


def folded_and_live_reads(total, x):
    before = paddle.concat([total, total]).sum() * 10
    return paddle.assign(total + x, total) + before


def constant_write(total, x):
    before = total + x
    total[0] = 5.0
    return total * 10 + before


class Buffered(paddle.nn.Layer):
    def __init__(self, step):
        super().__init__()
        self.step = step
        self.register_buffer("total", paddle.ones([2]))

    def forward(self, x):
        return self.step(self.total, x)


@pytest.mark.parametrize("step", [running_total, counter, folded_and_live_reads, constant_write])
def test_buffers_behave_as_in_paddle(step, tmp_path):
    def clones(inference, config):
        first = inference.create_predictor(config)
        seen = [predict(first, x=x) for _ in range(2)]
        second, pool = first.clone(), inference.PredictorPool(configured(inference, tmp_path), 2)
        turns = [second, second, first, second.clone(), *map(pool.retrieve, (0, 0, 1))]
        return seen + [predict(each, x=x) for each in turns]

    def without_folding(inference, config):
        config.delete_pass("constant_folding_pass")
        predictor = inference.create_predictor(config)
        return [predict(predictor, x=x) for _ in range(3)]

    x = np.float32([1, 2])
    with paddle.base.dygraph.guard():
        inputs = [paddle.static.InputSpec([2], name="x")]
        paddle.jit.save(Buffered(step), str(tmp_path / "inference"), inputs)
    assert_alike(clones, tmp_path)
    assert_alike(without_folding, tmp_path)
