"""Volumes, patches, shuffles and regions."""

from gradient_cases import IMAGE, Positive, constant
from paddle_mlir import pd_op as op

VOLUME = (2, 4, 3, 5, 4)
BOXES = [[0, 1, 4, 3], [2, 0, 5, 4], [1, 1, 1, 2]]


def conv(filter, function=op.conv3d, **options):
    defaults = {"strides": [1] * 3, "paddings": [0] * 3, "dilations": [1] * 3}
    return lambda x, w: function(x, w, **defaults | options), VOLUME, filter


def pool(kind):
    return lambda x: op.pool3d(x, [2, 3, 2], [1, 2, 2], [0, 1, 1], pooling_type=kind), VOLUME


def unpool(x):
    out, mask = op.max_pool2d_with_index(x, [2, 2], [2, 2])
    return op.unpool(out, mask, [5, 6], [2, 2], [2, 2], [0, 0], "NCHW")


def unpool3d(x):
    out, mask = op.max_pool3d_with_index(x, [2] * 3, [2] * 3)
    return op.unpool3d(out, mask, [2] * 3, [2] * 3, [0] * 3, [3, 5, 4])


def resize(function, method, shape):
    sizes = {"out_d": 4, "out_h": 3, "out_w": 7}
    return lambda x: function(x, interp_method=method, align_corners=False, **sizes), shape


def in_boxes(function, *options):
    return lambda x: function(x, constant(BOXES, "float64"), constant([1, 2], "int32"), *options)


def stft(x):
    window = constant([1, 2, 3, 2], "float64")
    return [op.as_real(op.stft(x, window, 4, 3, each, each)) for each in (True, False)]


def yolo_loss(x):
    boxes = constant([[[0.2, 0.6, 0.3, 0.4], [0.7, 0.1, 0.5, 0.2]]], "float64")
    return op.yolo_loss(x, boxes, constant([[1, 0]], "int32"), None, [9, 9, 30, 12], [0, 1], 2)


GEOMETRY = [2, 3], [2, 1], [1, 0, 1, 0], [1, 2]

CASES = {
    "volumes": {
        "conv3d": conv((3, 4, 2, 3, 2), paddings=[1, 0, 1]),
        "conv3d_strided": conv((4, 2, 2, 2, 3), strides=[1, 2, 2], groups=2),
        "conv3d_depthwise": conv((4, 1, 2, 2, 2), strides=[2, 1, 2], groups=4),
        "conv3d_transpose": conv((4, 2, 2, 3, 2), op.conv3d_transpose, strides=[2, 2, 1]),
        "max_pool3d": pool("max"),
        "avg_pool3d": pool("avg"),
        "unpool3d": (unpool3d, VOLUME),
        "fractional3d": (lambda x: op.fractional_max_pool3d(x, [2] * 3, [0] * 3, 0.3)[0], VOLUME),
        "trilinear": resize(op.trilinear_interp, "trilinear", VOLUME),
    },
    "patches": {
        "unpool": (unpool, IMAGE),
        "fractional2d": (lambda x: op.fractional_max_pool2d(x, [3, 2], [2, 2], 0.6)[0], IMAGE),
        "lp_pool2d": (lambda x: op.lp_pool2d(x, [2, 2], norm_type=3.0), Positive(IMAGE)),
        "maxout": (lambda x: op.maxout(x, 2), IMAGE),
        "antialias": resize(op.interp_antialias, "bicubic", IMAGE),
        "unfold": (lambda x: op.unfold(x, *GEOMETRY), IMAGE),
        "fold": (lambda x: op.fold(x, [5, 6], *GEOMETRY), (2, 12, 6)),
        "im2sequence": (lambda x: op.im2sequence(x, kernels=[2, 3]), IMAGE),
        "frame": (lambda x: [op.frame(x, 3, 2, axis) for axis in (0, -1)], (6, 8)),
        "overlap_add": (lambda x: [op.overlap_add(x, 2, axis) for axis in (0, -1)], (3, 4, 5)),
        "stft": (stft, (2, 11)),
        "row_conv": (op.row_conv, (2, 5, 3), (2, 3)),
        "affine_grid": (lambda x: op.affine_grid(x, [2, 1, 3, 4]), (2, 2, 3)),
        "pixel_unshuffle": (lambda x: op.pixel_unshuffle(x, 2), (1, 2, 4, 6)),
        "channel_shuffle": (lambda x: op.channel_shuffle(x, 2), (1, 6, 2, 2)),
        "shuffle_channel": (lambda x: op.shuffle_channel(x, 2), (1, 6, 2, 2)),
        "temporal_shift": (lambda x: op.temporal_shift(x, 2), IMAGE),
        "roi_pool": (in_boxes(op.roi_pool, 2, 2, 1.0), IMAGE),
        "psroi_pool": (in_boxes(op.psroi_pool, 2, 1, 2, 1.0), IMAGE),
        "yolo_loss": (yolo_loss, (1, 14, 3, 3)),
    },
}
