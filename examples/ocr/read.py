"""Read the text in a picture with two PP-OCR models, and with no Paddle."""

import argparse
import sys
from pathlib import Path

import numpy as np
import yaml
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage, spatial

import paddle_mlir

# The order of PaddleOCR's English models, whose folders may come without a list.
ENGLISH = [*map(chr, range(ord("0"), ord("~") + 1)), *map(chr, range(ord("!"), ord("0"))), " "]

LONGEST_SIDE = 960
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
# A pixel is text above the first chance. A region is, if its mean is above the second.
PIXEL_THRESHOLD, REGION_THRESHOLD = 0.3, 0.6
# The detector marks the core of a line. The line reaches this times area / perimeter further.
GROWTH = 1.5


def predict(model, image, mean, deviation):
    """The models take blue, green and red planes."""
    pixels = (np.asarray(image, np.float32)[..., ::-1] / 255 - mean) / deviation
    (name,) = model.inputs
    return model.run({name: pixels.transpose(2, 0, 1)[None]})[0][0]


def detect(model, picture):
    """The corners of each line of text, clockwise from its top left."""
    scale = min(1, LONGEST_SIDE / max(picture.size))
    size = [32 * max(round(side * scale / 32), 1) for side in picture.size]
    (chances,) = predict(model, picture.resize(size, Image.BILINEAR), MEAN, DEVIATION)
    regions, _ = ndimage.label(chances > PIXEL_THRESHOLD, np.ones((3, 3)))
    for rows, columns in ndimage.value_indices(regions, ignore_value=0).values():
        is_thick = min(np.ptp(rows), np.ptp(columns)) >= 2
        if is_thick and chances[rows, columns].mean() > REGION_THRESHOLD:
            yield box_around(np.stack([columns, rows], 1)) * picture.size / chances.shape[::-1]


def box_around(pixels):
    """The smallest rectangle around some pixels, grown. It has a side on their convex hull."""
    points = (pixels[:, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]).reshape(-1, 2)
    hull = points[spatial.ConvexHull(points).vertices]
    dx, dy = (np.roll(hull, 1, 0) - hull).T
    angles = (np.arctan2(dy, dx) + np.pi / 4) % (np.pi / 2) - np.pi / 4
    frames = (np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]]) for a in angles)
    frame = min(frames, key=lambda frame: np.ptp(hull @ frame.T, axis=0).prod())
    low, high = (hull @ frame.T).min(0), (hull @ frame.T).max(0)
    margin = GROWTH * (high - low).prod() / (2 * (high - low).sum())
    (left, top), (right, bottom) = low - margin, high + margin
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)]) @ frame


def in_reading_order(boxes):
    """From the top down, and from the left among boxes that are side by side."""
    rows = []
    for box in sorted(boxes, key=lambda box: box[:, 1].mean()):
        if not rows or box[:, 1].mean() > rows[-1][0][2:, 1].mean():
            rows.append([])
        rows[-1].append(box)
    return [box for row in rows for box in sorted(row, key=lambda box: box[0, 0])]


def cut_out(picture, box):
    """The line inside a box, level. A column of text is laid on its side."""
    width, height = (max(round(np.linalg.norm(box[n] - box[0])), 1) for n in (1, 3))
    corners = box[[0, 3, 2, 1]].ravel().tolist()
    line = picture.transform((width, height), Image.QUAD, corners, Image.BICUBIC)
    return line.transpose(Image.ROTATE_90) if height >= 1.5 * width else line


def recognize(model, line, characters):
    """The text of a line, and the mean chance of its characters."""
    (((_, _, height, _), _),) = model.inputs.values()
    height = 48 if height == -1 else height
    width = max(round(line.width * height / line.height), 1)
    padded = Image.new("RGB", (max(width, 320), height), "gray")  # As in training.
    padded.paste(line.resize((width, height), Image.BILINEAR))
    chances = predict(model, padded, 0.5, 0.5)
    # Class 0 is CTC's blank, and most models add a space after their list.
    classes = ["", *characters, " "]
    if chances.shape[1] not in (len(classes), len(classes) - 1):
        sys.exit(
            f"the recognition model has {chances.shape[1]} classes, which does not suit a list of "
            f"{len(characters)} characters; name its list with --characters"
        )
    best = chances.argmax(1)
    is_new = (best != 0) & (best != np.append(0, best[:-1]))
    text = "".join(classes[each] for each in best[is_new]).strip()
    return text, chances.max(1)[is_new].mean() if text else 0


def character_list(folder, file):
    if file:
        return file.read_text("utf-8").removesuffix("\n").split("\n")
    if not (settings := folder / "inference.yml").exists():
        return ENGLISH
    steps = yaml.load(settings.read_text("utf-8"), yaml.BaseLoader)  # It keeps "1" a string.
    return steps.get("PostProcess", {}).get("character_dict", ENGLISH)


def read(options):
    picture = ImageOps.exif_transpose(Image.open(options.picture)).convert("RGB")
    characters = character_list(options.recognition, options.characters)
    detector, recognizer = map(paddle_mlir.compile, (options.detection, options.recognition))
    marked = picture.copy()
    for box in in_reading_order(detect(detector, picture)):
        text, chance = recognize(recognizer, cut_out(picture, box), characters)
        if text:
            print(f"{chance:.2f}  {text}")
            ImageDraw.Draw(marked).polygon(box.ravel().tolist(), outline="red", width=2)
    marked.save(options.output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detection", type=Path, help="the folder of a text detection model")
    parser.add_argument("recognition", type=Path, help="the folder of a text recognition model")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--output", type=Path, default="boxes.png", help="the picture with boxes")
    parser.add_argument("--characters", type=Path, help="the model's characters, one to a line")
    try:
        read(parser.parse_args())
    except (paddle_mlir.Error, OSError, yaml.YAMLError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
