"""Read handwritten digits with a model that Paddle trained, and with no Paddle."""

import time
from pathlib import Path

import numpy as np

import paddle_mlir

HERE = Path(__file__).parent
SHOWN = 8


def draw(images):
    for row in range(8):
        lines = ("".join(" .:+#"[round(4 * ink)] for ink in image[0, row]) for image in images)
        print(" " * 8 + " ".join(lines))


def main():
    images, answers = np.load(HERE / "inputs.npz")["image"], np.load(HERE / "answers.npz")

    start = time.perf_counter()
    model = paddle_mlir.compile(HERE)
    compiled = time.perf_counter()
    (probabilities,) = model.run({"image": images})
    finished = time.perf_counter()

    digits, labels = probabilities.argmax(axis=1), answers["labels"]
    _, first_of_each = np.unique(labels, return_index=True)
    shown = np.sort(first_of_each)[:SHOWN]
    draw(images[shown])
    for title, row in (("read", digits), ("written", labels)):
        print(f"{title:8}" + " ".join(f"{digit:^8}" for digit in row[shown]).rstrip())
    print(f"\n{(digits == labels).sum()} of {len(labels)} unseen digits read correctly")
    print(f"largest difference from Paddle: {np.abs(probabilities - answers['paddle']).max():.0e}")
    print(f"compiled in {compiled - start:.1f} s, read all in {1e3 * (finished - compiled):.1f} ms")


if __name__ == "__main__":
    main()
