"""What the reader and the writer of Paddle's JSON agree on."""

VERSIONS = range(1, 5)

DIALECTS = {"0": "builtin", "1": "pd_op", "2": "cf", "3": "custom_op", "4": "dist_op"}

# A parameter op lists these flags by position. The values are for an op that lacks one.
PARAMETER_FLAGS = {"is_distributed": False, "is_parameter": True, "need_clip": False}
TRAINING_FLAGS = {"persistable": True, "stop_gradient": True, "trainable": True}

# Other ops keep these apart from the rest, under "OA".
RESULT_FLAGS = ("stop_gradient", "persistable")
