"""Where kernels want their operands, and where they put their results.

Most have both on their own device. The exceptions are from the kernel registry of Paddle 2.6.2's
GPU wheel, the last that PyPI has, and from that of 3.3.1's CPU wheel.
"""

from mlir import ir

from paddle_mlir.core import places
from paddle_mlir.core.places import Place
from paddle_mlir.ir.definitions import PHI_KERNEL
from paddle_mlir.ir.paddle.ops import PaddleOp
from paddle_mlir.ir.paddle.types import AllocatedType, Type
from paddle_mlir.ops.signatures import Signature, Slot

HOST_KERNELS = {
    "add_csr_csr", "add_position_encoding", "array_length", "attention_lstm", "bipartite_match",
    "chunk_eval", "crf_decoding", "divide_coo_coo", "divide_csr_csr", "dpsgd", "eig", "eigvals",
    "faster_tokenizer", "fetch", "fetch_array", "full_int_array", "fused_embedding_fc_lstm",
    "fusion_gru", "fusion_lstm", "fusion_repeated_fc_relu", "fusion_seqconv_eltadd_relu",
    "fusion_seqpool_concat", "fusion_seqpool_cvm_concat", "fusion_squared_mat_sub", "hash",
    "hsigmoid_loss", "identity_loss", "lookup_table_dequant", "match_matrix_tensor", "matrix_nms",
    "multiply_coo_coo", "multiply_csr_csr", "nce", "pyramid_hash", "read_file", "self_dp_attention",
    "sparse_weight_embedding", "sparse_weight_embedding_sparse", "subtract_coo_coo",
    "subtract_csr_csr", "tdm_child", "tdm_sampler", "yolo_loss",
}  # fmt: skip
"""These have no GPU kernel, and nor have their gradients."""

_SHAPES = ("shape", "shape_sr", "shape64", "shape64_sr")
_TAKE_ALL_ANYWHERE = (
    *_SHAPES,
    *("arange", "assign_array", "assign_raw", "coalesce_tensor", "decode_jpeg", "empty_like"),
    *("full_batch_size_like", "full_like", "linspace", "memcpy", "array_length"),
    *("shadow_feed", "shadow_feed_tensors"),
)
# Small operands, which each kernel that has one fetches from wherever it is.
_TAKEN_ANYWHERE = (
    *("beta1_pow", "beta1_pows", "beta2_pow", "beta2_pows", "skip_update", "found_infinite"),
    *("seed_tensor", "seed_offset", "fixed_seed_offset", "seed_and_offset"),
    *("out_size", "size_tensor", "scale_tensor"),
)

_TRANSFERS = [
    f"pd_op.{name}" for name in ("memcpy_h2d", "memcpy_d2h", "memcpy_d2h_multi_io", "shadow_feed")
]

# The values of `dst_place_type`.
_DESTINATIONS = {0: places.CPU, 1: places.GPU, 2: Place("gpu_pinned"), 3: Place("xpu")}


def backend_of(place: Place) -> str:
    return {"undefined": "Undefined", "gpu_pinned": "CPU"}.get(place.kind, place.kind.upper())


def home(backend: str, executor: Place) -> Place:
    """Where a backend's kernels compute."""
    kind = {"ONEDNN": "cpu", "GPUDNN": "gpu", "KPS": "gpu"}.get(backend, backend.lower())
    return executor if kind == executor.kind else Place(kind)


def operand_place(signature: Signature, slot: Slot, device: Place) -> Place | None:
    """Where a kernel on this device wants an operand; None if any place will do."""
    kernel = signature.kernel
    if slot.is_mutable_attribute:
        return places.CPU
    if kernel in _TAKE_ALL_ANYWHERE or slot.name in _TAKEN_ANYWHERE:
        return None
    if kernel.startswith("memcpy_"):
        return places.CPU if kernel == "memcpy_h2d" else device
    return places.CPU if kernel == "full_with_tensor" else device


def is_transfer(op: ir.Operation) -> bool:
    """Whether it is a copy that lowering added, and so stands for its operand.

    A copy that the program itself asks for has a `stop_gradient`, as all its ops do.
    """
    paddle = PaddleOp.of(op) if op.name == PHI_KERNEL else None
    return bool(paddle and paddle.name in _TRANSFERS) and "stop_gradient" not in op.attributes


def destination(op: PaddleOp) -> Place | None:
    return _DESTINATIONS.get(op.attributes["dst_place_type"])


def result_place(op: PaddleOp, device: Place) -> Place:
    kernel = op.signature.kernel if op.has_signature else ""
    if kernel in _SHAPES or kernel.startswith("memcpy_d2h"):
        return places.CPU
    if kernel == "memcpy" and (place := destination(op)) and place.kind != device.kind:
        return place
    return device


def misplaced(type: Type, wanted: Place | None) -> Place | None:
    """The place of a tensor that has to be copied before it can be read at `wanted`."""
    if wanted is None or wanted.kind not in ("cpu", "gpu"):
        return None
    found = (each.place for each in type.tensors() if isinstance(each, AllocatedType))
    return next((at for at in found if {at.kind, wanted.kind} == {"cpu", "gpu"}), None)


def needs_copy(slot: Slot, type: Type, wanted: Place | None) -> Place | None:
    """As `misplaced`, but a kernel fetches the numbers in a vector of mutable attributes itself."""
    is_vector = list(type.tensors()) != [type]
    return None if slot.is_mutable_attribute and is_vector else misplaced(type, wanted)
