"""What cost models take a dynamic size to be. Speed may depend on these; results never do."""

# The depth or width of a matmul, or any dimension of a buffer.
TYPICAL_SIZE = 256
# The height or width of a feature map, where a network has most of its 3x3 convolutions.
TYPICAL_IMAGE_SIDE = 24
