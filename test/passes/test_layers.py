"""Every pass keeps the names of layers."""

import pytest

import paddle_mlir
from paddle_mlir.ir.locations import layers
from paddle_mlir.pipelines import CPU_PIPELINE
from samples import FIXTURES

PIPELINES = [
    [step.name for step in CPU_PIPELINE],
    ["pd-dce", "pd-op-to-kernel{place=gpu}", "pd-inplace", "canonicalize"],
]


@pytest.mark.parametrize("pipeline", PIPELINES, ids=["cpu", "kernel"])
@pytest.mark.parametrize(
    ("fixture", "wanted"),
    [
        ("conv_bn_relu_pool", {"Conv2D", "BatchNorm2D", "ReLU", "MaxPool2D"}),
        ("transformer_layer", {"MultiHeadAttention", "Linear", "LayerNorm"}),
    ],
)
def test_layers_outlive_each_pass_and_the_text_after_it(fixture, wanted, pipeline):
    program = paddle_mlir.load(FIXTURES / fixture)
    for name in pipeline:
        paddle_mlir.run_pipeline(program, name)
        program = paddle_mlir.loads(text := str(program))
        assert "struct_name" not in text
        assert str(program) == text
        paths = [path for op in program.walk() for path in layers(op.location)]
        assert wanted <= {part for path in paths for part in path.split("/")}, name
