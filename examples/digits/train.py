"""Train the example model with Paddle, and export it beside this file.

    pip install paddlepaddle==3.3.1 setuptools scikit-learn
    python examples/digits/train.py

The images and their labels are "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository), as scikit-learn ships them.
"""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from sklearn.datasets import load_digits

HERE = Path(__file__).parent
HELD_OUT, EPOCHS, BATCH = 300, 20, 32


def layer(inputs, outputs, size, **options):
    convolution = nn.Conv2D(inputs, outputs, size, padding=size // 2, bias_attr=False, **options)
    return [convolution, nn.BatchNorm2D(outputs), nn.Hardswish()]


def main():
    paddle.seed(0)
    rng = np.random.default_rng(0)
    digits = load_digits()
    order = rng.permutation(len(digits.target))
    images, labels = (digits.images[order, None] / 16).astype("float32"), digits.target[order]
    network = nn.Sequential(
        *layer(1, 16, 3),
        *layer(16, 32, 3),
        nn.MaxPool2D(2),
        *layer(32, 32, 3, groups=32),
        *layer(32, 64, 1),
        nn.AdaptiveAvgPool2D(1),
        nn.Flatten(),
        nn.Linear(64, 10),
    )
    rate = paddle.optimizer.lr.CosineAnnealingDecay(0.01, EPOCHS)
    optimizer = paddle.optimizer.Adam(rate, parameters=network.parameters())
    for epoch in range(EPOCHS):
        shuffled = rng.permutation(np.arange(HELD_OUT, len(labels)))
        for batch in np.array_split(shuffled, len(shuffled) // BATCH):
            x, y = paddle.to_tensor(images[batch]), paddle.to_tensor(labels[batch])
            loss = nn.functional.cross_entropy(network(x), y)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
        rate.step()
        print(f"epoch {epoch + 1}: loss {float(loss):.4f}")

    model = nn.Sequential(network, nn.Softmax())
    model.eval()
    image = paddle.static.InputSpec([None, 1, 8, 8], "float32", "image")
    paddle.jit.save(paddle.jit.to_static(model, [image], full_graph=True), str(HERE / "inference"))
    (HERE / "inference.pdiparams.info").unlink(missing_ok=True)
    np.savez_compressed(HERE / "inputs.npz", image=images[:HELD_OUT])
    answers = model(paddle.to_tensor(images[:HELD_OUT])).numpy()
    np.savez_compressed(HERE / "answers.npz", labels=labels[:HELD_OUT], paddle=answers)


if __name__ == "__main__":
    main()
