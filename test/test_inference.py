"""The same code runs on `paddle.inference` and on `paddle_mlir.inference`."""

import numpy as np
import pytest
from paddle import inference as theirs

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
