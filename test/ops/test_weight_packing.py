import pytest

from oracle import check_built, typed
from paddle_mlir import pd_op


def check_forms(dtype, *forms):
    def quantized(x, kept):
        x = pd_op.cast(pd_op.multiply(x, pd_op.cast(kept, "float32")), dtype)
        results = [each for form in forms for each in pd_op.weight_quantize(x, *form)]
        return [pd_op.cast(each, "float32") for each in results]

    check_built(quantized, typed("float32", 192, 64), typed("int32", 64, low=0, high=9))


def test_weight_quantize():
    check_forms("float16", ("weight_only_int8", 80, -1), ("weight_only_int4", 86, 128))


@pytest.mark.sampled
def test_other_layouts():
    forms = ("weight_only_int8", 70, 64), ("weight_only_int4", 70, -1), ("llm.int8", 80, -1)
    check_forms("bfloat16", *forms)
