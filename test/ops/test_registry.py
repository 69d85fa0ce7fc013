import platform

import pytest

import paddle_signatures
from paddle_mlir import ops
from paddle_mlir.ops.arguments import CONVERTERS
from samples import ROOT

DEFINED = [name for name in ops.signatures() if ops.definition(name)]


def test_the_table_has_all_of_paddles_ops():
    assert sum(name.startswith("pd_op.") for name in ops.signatures()) == 1608


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it calls into Paddle's x86-64 wheel")
def test_the_tables_are_what_paddles_wheel_reports():
    for name, text in paddle_signatures.tables().items():
        is_current = (ROOT / "dialects" / name).read_text() == text
        assert is_current, "run: python tools/paddle_signatures.py"


@pytest.mark.parametrize("name", DEFINED)
def test_a_definition_matches_its_signature(name):
    definition = ops.definition(name)
    operands, attributes = definition.parameters
    assert [each.name for each in operands] == [slot.name for slot in definition.signature.operands]
    assert all(each.annotation in CONVERTERS for each in operands)
    assert set(attributes) <= set(definition.signature.attributes)
