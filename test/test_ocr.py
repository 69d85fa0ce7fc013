"""examples/ocr and PaddleOCR, with two small models that read bars of colour as letters."""

import os
import runpy
import shutil
import subprocess
import sys

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
import yaml
from PIL import Image, ImageDraw

from oracle import export, f32, weight
from samples import ROOT

ANY = (1,)
PIPELINE = ROOT / "benchmarks" / "ocr_pipeline.py"
COLOURS = {"b": "#00f", "g": "#0f0", "r": "#f00"}


def find_ink(x):
    # A gap between two bars is still part of the line.
    is_ink = x.min(1, keepdim=True) < weight(1, low=0, high=0)  # PaddleX wants a file of weights.
    return F.max_pool2d(is_ink.cast("float32"), [1, 9], 1, [0, 4])


def name_colours(x):
    """Each column's classes: blank, then blue, green and red."""
    middle = x[:, :, 24].transpose([0, 2, 1])
    leads = middle - middle.mean(-1, keepdim=True)
    return F.softmax(
        weight(1, low=20, high=20) * paddle.concat([leads[..., :1] * 0 + 0.7, leads], -1)
    )


def bars(text):
    line = Image.new("RGB", (24 * len(text), 16), "white")
    for at, letter in enumerate(text):
        ImageDraw.Draw(line).rectangle([24 * at, 0, 24 * at + 17, 16], COLOURS[letter])
    return line


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ocr")
    export(find_ink, [f32(ANY, 3, ANY, ANY)], folder / "det")
    export(name_colours, [f32(ANY, 3, 48, ANY)], folder / "rec")
    picture = Image.new("RGB", (400, 250), "white")
    picture.paste(bars("bb"), (250, 28))
    picture.paste(bars("rggb"), (30, 30))
    picture.paste(bars("brgrbg").rotate(15, expand=True, fillcolor="white"), (60, 140))
    picture.save(folder / "in.png")
    return folder


@pytest.fixture
def folder(models, tmp_path):
    """A copy, in which a test may write its own settings."""
    return shutil.copytree(models, tmp_path / "ocr")


def read(folder, monkeypatch):
    paths = [str(folder / name) for name in ("det", "rec", "in.png", "out.png")]
    monkeypatch.setattr(sys, "argv", ["read.py", *paths[:3], "--output", paths[3]])
    runpy.run_path(str(ROOT / "examples" / "ocr" / "read.py"), run_name="__main__")


def test_it_reads_level_and_slanted_lines_in_order(folder, monkeypatch, capsys):
    settings = "PostProcess:\n  character_dict:\n  - 1\n  - 绿\n  - '#'\n"
    (folder / "rec" / "inference.yml").write_text(settings, "utf-8")
    read(folder, monkeypatch)
    lines = [line.split()[1] for line in capsys.readouterr().out.splitlines()]
    assert lines == ["#绿绿1", "11", "1#绿#1绿"]
    before, after = (np.asarray(Image.open(folder / name)) for name in ("in.png", "out.png"))
    rows, columns = np.nonzero((before != after).any(-1)[:100, :200])
    assert 10 < rows.min() < 30 < 46 < rows.max() < 66
    assert 10 < columns.min() < 30 < 120 < columns.max() < 140


def test_a_list_of_the_wrong_length_is_refused(folder, monkeypatch):
    with pytest.raises(SystemExit, match=r"has 4 classes.*95 characters"):
        read(folder, monkeypatch)


def test_paddleocr_reads_the_same_text_with_no_paddle(folder):
    settings = runpy.run_path(PIPELINE)["default_settings"]("rec", folder / "rec")
    settings["PostProcess"]["character_dict"] = list("bgr")
    (folder / "rec" / "inference.yml").write_text(yaml.safe_dump(settings))
    paths = [folder / name for name in ("det", "rec", "in.png")]
    printed = subprocess.check_output([sys.executable, PIPELINE, *paths, "--pages=1"], text=True)
    assert printed.count('"rggb"') == 2


def test_the_engine_gets_the_settings_that_the_user_chose(folder, tmp_path):
    script = """
import sys, paddleocr, paddle_mlir, paddle_mlir.paddlex as engine

def compile(folder, device, threads, cpu):
    print(device, threads)
    return paddle_mlir.compile(folder)

engine.compile, engine.usable_cores = compile, lambda: 8
paddleocr._common_args.get_default_device = lambda: "gpu:0"  # As if torch could see a GPU.
engine.enable(default=False)
options = {"model_name": "PP-OCRv3_mobile_det", "model_dir": sys.argv[1]}
detector = paddleocr.TextDetection(**options, engine="paddle_mlir", cpu_threads=3)
print(len(detector.predict(sys.argv[2])[0]["dt_polys"]))
try:
    paddleocr.TextDetection(**options, engine="paddle_mlir", engine_config={"run_mode": "trt_fp16"})
except paddle_mlir.UnsupportedError as error:
    print(error)
engine.enable()
paddleocr.TextDetection(**options)
paddleocr.TextDetection(**options, engine="paddle_static", cpu_threads=1)
paddleocr.TextDetection(**options, device="gpu")
stages = ["doc_orientation_classify", "doc_unwarping", "textline_orientation"]
pipeline = {f"use_{stage}": False for stage in stages}
pipeline |= {f"text_detection_{key}": value for key, value in options.items()}
pipeline["text_recognition_model_name"] = "en_PP-OCRv3_mobile_rec"
pipeline["text_recognition_model_dir"] = sys.argv[1] + "/../rec"
paddleocr.PaddleOCR(**pipeline, cpu_threads=2)
paddleocr.PaddleOCR(**pipeline, cpu_threads=5, engine="paddle_mlir")
engine.enable(compiled="compiled")
for _ in range(2):  # Only the first compiles.
    print(len(paddleocr.TextDetection(**options).predict(sys.argv[2])[0]["dt_polys"]))
import pathlib, shutil
weights = pathlib.Path(shutil.copytree(sys.argv[1], "retrained/det"), "inference.pdiparams")
weights.write_bytes(weights.read_bytes()[:-4] + bytes([1, 0, 0, 0]))
paddleocr.TextDetection(**options | {"model_dir": "retrained/det"})
print(len(list(pathlib.Path("compiled").iterdir())), "files")
sys.argv = ["", "paddleocr", "text_detection", "--model_dir", sys.argv[1], "--input", sys.argv[2]]
engine._run_command(*sys.argv[1:], "--model_name", options["model_name"], "--cpu_threads", "7")
"""
    for kind in ("det", "rec"):
        settings = runpy.run_path(PIPELINE)["default_settings"](kind, folder / kind)
        (folder / kind / "inference.yml").write_text(yaml.safe_dump(settings))
    local = {"PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "1", "PADDLE_PDX_CACHE_HOME": str(tmp_path)}
    hidden = "import sys; sys.modules['paddle'] = None"
    command = [sys.executable, "-c", hidden + script, folder / "det", folder / "in.png"]
    printed = subprocess.check_output(command, text=True, cwd=tmp_path, env=os.environ | local)
    assert printed.splitlines() == [
        *("cpu 3", "3", "the engine paddle_mlir has no run_mode 'trt_fp16'"),
        *("cpu 8", "cpu 1", "gpu 8", "cpu 2", "cpu 2", "cpu 5", "cpu 5"),
        *("cpu 8", "3", "3", "cpu 8", "2 files", "cpu 7"),
    ]
