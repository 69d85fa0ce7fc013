"""The same code runs on `paddle.inference` and on `paddle_mlir.inference`."""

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


def test_every_option_of_paddles_is_taken_or_refused():
    options = [name for name in dir(theirs.Config) if not name.startswith("_")]
    assert [name for name in options if not hasattr(ours.Config(), name)] == []


@pytest.mark.parametrize(
    "call",
    [
        lambda config: config.enable_tensorrt_engine(workspace_size=1 << 30),
        lambda config: config.enable_mkldnn_bfloat16(),
        lambda config: config.enable_onednn_int8(),
        lambda config: config.enable_xpu(),
        lambda config: config.collect_shape_range_info("shapes.pbtxt"),
        lambda config: config.enable_use_gpu(100, 0, ours.PrecisionType.Half),
    ],
)
def test_an_option_that_would_change_the_outcome_is_refused(call):
    with pytest.raises(UnsupportedError, match=r"Config\.\w+ .*does not apply to paddle-mlir: \w"):
        call(ours.Config(*FILES))


def test_misuse_is_explained():
    with pytest.raises(Error, match="names no model"):
        ours.create_predictor(ours.Config())
    predictor = ours.create_predictor(ours.Config(FOLDER))
    with pytest.raises(Error, match="there is no input 'x'; the model has 'image'"):
        predictor.get_input_handle("x")
    with pytest.raises(Error, match="'image' has no data"):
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
