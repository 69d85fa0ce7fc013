"""Read a page with PaddleOCR's own pipeline, on Paddle and on paddle-mlir, and time both.

    python benchmarks/ocr_pipeline.py DETECTION_FOLDER RECOGNITION_FOLDER [PICTURE] [--pages N]

The status is 1 if the texts differ. Paddle is hidden from the process that uses paddle-mlir.
A folder with no inference.yml gets the settings of PaddleOCR's English models.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from PIL import Image, ImageDraw, ImageFont

ENGINES = {
    "Paddle": {"enable_mkldnn": False},
    "Paddle, oneDNN": {"enable_mkldnn": True},
    "paddle-mlir": {},
}
WORDS = "invoice total order number shipped paid within days account balance 2479 138 street"
ENGLISH = [*map(chr, range(ord("0"), ord("~") + 1)), *map(chr, range(ord("!"), ord("0"))), " "]


def default_settings(kind: str, folder: Path) -> dict[str, object]:
    import paddle_mlir

    if kind == "det":
        steps = [{"DetResizeForTest": None}, {"NormalizeImage": None}, {"ToCHWImage": None}]
        name, decoder = "PP-OCRv3_mobile_det", {"name": "DBPostProcess"}
    else:
        (((_, _, height, _), _),) = paddle_mlir.compile(folder).inputs.values()
        steps = [{"RecResizeImg": {"image_shape": [3, height if height > 0 else 48, 320]}}]
        name, decoder = (
            "en_PP-OCRv3_mobile_rec",
            {"name": "CTCLabelDecode", "character_dict": ENGLISH},
        )
    steps.insert(0, {"DecodeImage": {"channel_first": False, "img_mode": "BGR"}})
    return {
        "Global": {"model_name": name},
        "PreProcess": {"transform_ops": steps},
        "PostProcess": decoder,
    }


def draw_page() -> Image.Image:
    page, words = Image.new("RGB", (960, 1280), "white"), WORDS.split() * 30
    for line in range(24):
        text = " ".join(words[line * 7 :: line % 5 + 1][: 3 + line % 4]).capitalize()
        ImageDraw.Draw(page).text((60, 50 + 50 * line), text, "black", ImageFont.load_default(28))
    return page


def read(engine: str, scratch: Path, pages: int, threads: int) -> None:
    if engine == "paddle-mlir":
        sys.modules["paddle"] = None
        import paddle_mlir.paddlex

        paddle_mlir.paddlex.enable()
    from paddleocr import PaddleOCR

    options = {"cpu_threads": threads, **ENGINES[engine]}
    for kind, stage in (("det", "detection"), ("rec", "recognition")):
        settings = yaml.safe_load((scratch / kind / "inference.yml").read_bytes())
        options[f"text_{stage}_model_name"] = settings["Global"]["model_name"]
        options[f"text_{stage}_model_dir"] = str(scratch / kind)
    unused = ("use_doc_orientation_classify", "use_doc_unwarping", "use_textline_orientation")
    pipeline, seconds = PaddleOCR(**options, **dict.fromkeys(unused, False)), []
    for _ in range(pages):
        start = time.perf_counter()
        (result,) = pipeline.predict(str(scratch / "page.png"))
        seconds.append(time.perf_counter() - start)
    print(json.dumps([result["rec_texts"], statistics.median(seconds)]), flush=True)
    os._exit(0)  # Paddle sometimes hangs as the interpreter exits.


def compare(args: argparse.Namespace, scratch: Path) -> bool:
    for kind, folder in (("det", args.detection), ("rec", args.recognition)):
        shutil.copytree(folder, scratch / kind, copy_function=shutil.copyfile).chmod(0o700)
        if not (settings := scratch / kind / "inference.yml").exists():
            settings.write_text(yaml.safe_dump(default_settings(kind, folder)))
    (Image.open(args.picture) if args.picture else draw_page()).save(scratch / "page.png")
    # PaddleX would otherwise look for its model hosts, and write to the home folder.
    local = {"PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True", "PADDLE_PDX_CACHE_HOME": str(scratch)}
    texts = {}
    for engine in ENGINES if args.pages > 1 else ("Paddle", "paddle-mlir"):
        command = [sys.executable, __file__, *sys.argv[1:], "--here", engine, str(scratch)]
        child = subprocess.run(command, capture_output=True, text=True, env=os.environ | local)
        if child.returncode:
            print(f"{engine}: fails: {child.stderr.strip()[-300:]!r}")
            continue
        texts[engine], seconds = json.loads(child.stdout.splitlines()[-1])
        print(f"{engine}: {seconds:.3f} s per page: {json.dumps(texts[engine])}")
    return bool(texts.get("Paddle")) and texts["Paddle"] == texts.get("paddle-mlir")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detection", type=Path)
    parser.add_argument("recognition", type=Path)
    parser.add_argument("picture", type=Path, nargs="?", help="by default, 24 lines on 960x1280")
    parser.add_argument("--pages", type=int, default=7, help="1 only compares the texts")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--here", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.here:
        read(args.here[0], Path(args.here[1]), args.pages, args.threads)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not compare(args, Path(scratch)))
