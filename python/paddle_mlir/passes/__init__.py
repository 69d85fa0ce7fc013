"""The passes, one per file."""

from paddle_mlir.passes.base import PASSES, FunctionPass, Pass
from paddle_mlir.passes.canonicalize import Canonicalize
from paddle_mlir.passes.channels_last import ChannelsLast
from paddle_mlir.passes.cut import Cut
from paddle_mlir.passes.dead_code import RemoveDeadCode
from paddle_mlir.passes.decompose import Decompose
from paddle_mlir.passes.differentiate import Differentiate
from paddle_mlir.passes.dot_products import DotProducts
from paddle_mlir.passes.fix_shapes import FixShapes
from paddle_mlir.passes.fold_batch_norm import FoldBatchNorm
from paddle_mlir.passes.fold_constants import FoldConstants
from paddle_mlir.passes.functionalize import Functionalize
from paddle_mlir.passes.fuse import Fuse
from paddle_mlir.passes.hoist_initializers import HoistInitializers
from paddle_mlir.passes.hoist_invariants import HoistInvariants
from paddle_mlir.passes.inline import Inline
from paddle_mlir.passes.inplace import MarkInplace
from paddle_mlir.passes.journal_rows import JournalRows
from paddle_mlir.passes.pack_weights import PackWeights
from paddle_mlir.passes.place_on_gpu import PlaceOnGpu
from paddle_mlir.passes.plan_memory import PlanMemory
from paddle_mlir.passes.to_kernel import OpToKernel
from paddle_mlir.passes.upgrade import Upgrade
from paddle_mlir.passes.widen_scatters import WidenScatters
from paddle_mlir.passes.winograd import UseWinograd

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
    "FunctionPass",
    "Functionalize",
    "Fuse",
    "HoistInitializers",
    "HoistInvariants",
    "Inline",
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
