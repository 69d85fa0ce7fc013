"""The passes. Their folders are the stages of a program: pd_op, kernels, prim and fusion."""

from paddle_mlir.passes.base import PASSES, FunctionPass, Pass
from paddle_mlir.passes.dead_code import RemoveDeadCode
from paddle_mlir.passes.decompose.to_prim import Decompose
from paddle_mlir.passes.fusion.fuse import Fuse
from paddle_mlir.passes.fusion.hoist_initializers import HoistInitializers
from paddle_mlir.passes.fusion.place_on_gpu import PlaceOnGpu
from paddle_mlir.passes.fusion.plan_memory import PlanMemory
from paddle_mlir.passes.paddle_kernels.inplace import MarkInplace
from paddle_mlir.passes.paddle_kernels.to_kernel import OpToKernel
from paddle_mlir.passes.pd_op.canonicalize import Canonicalize
from paddle_mlir.passes.pd_op.cut import Cut
from paddle_mlir.passes.pd_op.differentiate import Differentiate
from paddle_mlir.passes.pd_op.fix_shapes import FixShapes
from paddle_mlir.passes.pd_op.fold_batch_norm import FoldBatchNorm
from paddle_mlir.passes.pd_op.fold_constants import FoldConstants
from paddle_mlir.passes.pd_op.free_axes import FreeAxes
from paddle_mlir.passes.pd_op.functionalize import Functionalize
from paddle_mlir.passes.pd_op.inline import Inline
from paddle_mlir.passes.pd_op.upgrade import Upgrade
from paddle_mlir.passes.prim.channels_last import ChannelsLast
from paddle_mlir.passes.prim.dot_products import DotProducts
from paddle_mlir.passes.prim.fold_padding import FoldPadding
from paddle_mlir.passes.prim.grow_in_place import GrowInPlace
from paddle_mlir.passes.prim.hoist_broadcasts import HoistBroadcasts
from paddle_mlir.passes.prim.hoist_invariants import HoistInvariants
from paddle_mlir.passes.prim.integer_products import IntegerProducts
from paddle_mlir.passes.prim.journal_rows import JournalRows
from paddle_mlir.passes.prim.pack_weights import PackWeights
from paddle_mlir.passes.prim.widen_scatters import WidenScatters
from paddle_mlir.passes.prim.winograd import UseWinograd

__all__ = [
    "PASSES",
    "Canonicalize",
    "ChannelsLast",
    "Cut",
    "Decompose",
    "Differentiate",
    "DotProducts",
    "FixShapes",
    "FoldBatchNorm",
    "FoldConstants",
    "FoldPadding",
    "FreeAxes",
    "FunctionPass",
    "Functionalize",
    "Fuse",
    "GrowInPlace",
    "HoistBroadcasts",
    "HoistInitializers",
    "HoistInvariants",
    "Inline",
    "IntegerProducts",
    "JournalRows",
    "MarkInplace",
    "OpToKernel",
    "PackWeights",
    "Pass",
    "PlaceOnGpu",
    "PlanMemory",
    "RemoveDeadCode",
    "Upgrade",
    "UseWinograd",
    "WidenScatters",
]
