"""Recognise the files that people give in place of a program or its weights."""

import re
from pathlib import PurePath

from paddle_mlir.core.errors import Error
from paddle_mlir.formats.files.streams import File

CHECKPOINTS = ("*.pdparams", "*.pdopt")

_STARTS = {
    rb"version https://git-lfs\.": "this is a Git LFS pointer, not the file; run `git lfs pull`",
    rb"(?i)\s*<(!doctype html|html|\?xml)": "this is a web page; download the file again",
    rb"PK\x03\x04": "this is a .zip file; give it as the model, or unpack it",
}


def refuse_mistakes(file: File) -> None:
    path, start = PurePath(file.name), file.data[:64].tobytes()
    # A checkpoint is a pickle, which can run any code, so it is never opened.
    if any(map(path.match, CHECKPOINTS)) or re.match(rb"\x80[\x02-\x05]", start):
        raise Error(
            "this is a training checkpoint (.pdparams), which holds no program; load it in Paddle "
            "and export it with paddle.jit.save, which writes a .json and a .pdiparams file"
        )
    for pattern, message in _STARTS.items():
        if re.match(pattern, start):
            raise Error(message)
