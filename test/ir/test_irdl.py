from paddle_mlir import ops
from paddle_mlir.ir.context import IRDL_FILE, new_context
from paddle_mlir.ir.irdl import irdl_text
from paddle_mlir.ir.paddle.ops import mlir_name


def test_the_checked_in_file_is_up_to_date():
    is_current = IRDL_FILE.read_text() == irdl_text()
    assert is_current, "run: python -m paddle_mlir.ir.irdl > dialects/paddle.irdl.mlir"


def test_every_op_of_the_table_is_registered():
    context = new_context()
    assert all(context.is_registered_operation(mlir_name(name)) for name in ops.signatures())
