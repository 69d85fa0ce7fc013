"""Our kernels, keys and places against those in Paddle's own lowered IR."""

import re

import pytest

import paddle_mlir
from paddle_mlir.core.dtypes import SPELLINGS
from samples import FIXTURES, lowered

PADDLES = re.compile(
    r'\((?P<kind>\w+)\)".*kernel_key:<backend:(\w+)\|layout:(.*?)\|dtype:(\w+)>,'
    r'kernel_name:"(\w*)".*op_name:"(.*?)".* ->(.*)'
)
OURS = re.compile(
    r'"pd_kernel\.(?P<kind>\w+)".*#pd_kernel.key<"(\w+)", "(.*?)", (\w+)>, '
    r'kernel_name = "(\w*)".*op_name = "(.*?)".* ->(.*)'
)
DTYPES = {spelling.mlir: spelling.dtype.name for spelling in SPELLINGS}


@pytest.mark.parametrize("dump", sorted(FIXTURES.glob("*/kernel.pir")), ids=lambda p: p.parent.name)
def test_selection_matches_paddle(dump):
    want = [
        (*row[:-1], re.findall(r"(\w+)_tensor<", row[-1]))
        for row in PADDLES.findall(dump.read_text())
    ]
    got = [
        (*row[:3], DTYPES[row[3]], *row[4:-1], re.findall(r'dense<"(\w+)"', row[-1]))
        for row in OURS.findall(lowered(dump.parent.name, "pd-op-to-kernel"))
    ]
    assert want
    assert got == want


def test_a_legacy_kernel_lowers_but_has_no_definition():
    with pytest.raises(paddle_mlir.UnsupportedError, match=r"pd_op\.recv_v2, pd_op\.send_v2"):
        paddle_mlir.compile(FIXTURES / "legacy_kernel")
