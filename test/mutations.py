"""Damage a model at random, then read, compile and run it. Only an Error may come of that.

`python test/mutations.py FIRST LAST [FOLDER...]` tries those seeds, and prints each that fails,
crashes or hangs. A folder holds a model and `inputs_0.npz`; by default they are the fixtures.
"""

import bz2
import contextlib
import functools
import gzip
import io
import json
import lzma
import multiprocessing
import random
import re
import resource
import signal
import sys
import tarfile
import tempfile
import traceback
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np

import paddle_mlir
from fences import fenced, fenced_buffers
from paddle_mlir.formats.pdmodel import schema
from paddle_mlir.ir import context
from samples import FIXTURES, OLD_MODELS

FOLDERS = sorted(
    x.parent for x in FIXTURES.glob("*/*.json") if x.with_name("inputs_0.npz").exists()
)

# How often each comes up.
READERS = {"json": 9, "pir": 4, "mlir": 9, "pdmodel": 6, "pdiparams": 2, "tar": 1}

COMPRESSORS = [functools.partial(gzip.compress, mtime=0), lzma.compress, bz2.compress]

NUMBERS = [
    -1,
    0,
    1,
    2,
    3,
    5,
    -2,
    -7,
    33,
    1000,
    2**31 - 1,
    2**31,
    -(2**31),
    2**63 - 1,
    2**63,
    10**30,
]
ODD_VALUES = [*NUMBERS, None, True, False, 0.5, -1e30, "", "x", 'a"\n\0', "NHWC", [], {}, [[]]]
# Swapping like for like mostly still parses, and so gets further.
TOKENS = [r'"[^"]*"', r"%\w+", r"-?\d+", r"\[[^][]*\]", r"\w+<[^<>]*>", r"\w+", r"\W", r".+\n"]
STAGES = ["", "pd-op-to-kernel", "pd-op-to-kernel,pd-decompose", *["pd-cpu-pipeline"] * 2]
SECONDS = 20

# The fields of a .pdmodel's messages that hold other messages.
INNER = {
    "program": {"blocks": "block"},
    "block": {"variables": "variable", "ops": "op"},
    "variable": {"type": "variable_type"},
    "variable_type": {"dense": "tensor_with_lod", "array": "tensor_with_lod"},
    "tensor_with_lod": {"tensor": "tensor"},
    "op": {"inputs": "slot", "outputs": "slot", "attributes": "attribute"},
}


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


def damage_json(text, rng):
    document = json.loads(text)
    everywhere = list(slots(document))
    numbers = [(node, key) for node, key in everywhere if type(node[key]) is int]
    (node, key), (other, other_key) = (rng.choice(rng.choice([everywhere, numbers])) for _ in "12")
    scalars = [x for x, at in everywhere if at == "D" and type(x[at]) in (int, float)]
    if scalars and rng.random() < 0.3:
        rng.choice(scalars)["D"] = rng.choice(NUMBERS)  # Mostly valid, so it gets far.
    elif rng.random() < 0.15:
        del node[key]
    else:
        node[key] = rng.choice([rng.choice(ODD_VALUES), json.loads(json.dumps(other[other_key]))])
    return json.dumps(document)


def damage_text(text, rng):
    pattern = rng.choice(TOKENS)
    found = list(re.finditer(pattern, text)) or list(re.finditer(".", text))
    old, alike = rng.choice(found), rng.choice(found)[0]
    new = rng.choice([alike, alike, str(rng.choice(NUMBERS)) if "\\d" in pattern else ""])
    if rng.random() < 0.25:
        return text.replace(old[0], new)
    return text[: old.start()] + new + text[old.end() :]


def damage_bytes(data, rng):
    start, (cut, added) = rng.randrange(min(len(data), 2000)), rng.choices([0, 1, 1, 1, 9], k=2)
    return data[:start] + rng.randbytes(added) + data[start + cut :]


def names_in(data, kind="program", found=None):
    """The names and strings in a .pdmodel, by their message and field."""
    found = {} if found is None else found
    for field, value in schema.parse(kind, data).ListFields():
        for item in value if field.is_repeated else [value]:
            if inner := INNER.get(kind, {}).get(field.name):
                names_in(item, inner, found)
            elif isinstance(item, bytes):
                found.setdefault((kind, field.name), []).append(item)
    return found


def damage_message(data, rng, names, kind="program"):
    """Change, repeat or remove one field, at any depth."""
    message = schema.parse(kind, data)
    if not (fields := message.ListFields()):
        return data
    field, value = rng.choice(fields + [x for x in fields if x[0].name == "ops"] * 4)
    items = list(value) if field.is_repeated else [value]
    at, inner = rng.randrange(len(items)), INNER.get(kind, {}).get(field.name)
    if rng.random() < 0.1:
        items[at : at + 1] = rng.choice([[], [items[at]] * 2, [rng.choice(items)]])
    elif inner:
        items[at] = damage_message(items[at], rng, names, inner)
    elif isinstance(items[at], bytes):
        items[at] = rng.choice([*names[kind, field.name], b"", b"\xff\0"])
    elif isinstance(items[at], bool):
        items[at] = not items[at]
    else:
        items[at] = rng.choice([n for n in NUMBERS if n < 2**31])
    message.ClearField(field.name)
    if items:
        message.MergeFrom(type(message)(**{field.name: items if field.is_repeated else items[0]}))
    return message.SerializeToString()


@functools.cache
def mlir_text(folder, pipeline):
    program = paddle_mlir.load(folder)
    with contextlib.suppress(paddle_mlir.Error):
        paddle_mlir.run_pipeline(trial := program.copy(), pipeline)
        program = trial
    return str(program)


@functools.cache
def pir_texts(folder):
    printed = [file.read_text() for file in sorted(folder.glob("*.pir"))]
    return printed or [paddle_mlir.dumps(paddle_mlir.load(folder), "pir")]


@functools.cache
def candidates(need_weights, *folders):
    """Folders and their chances. The small ones come up most, as they find as much in less time."""
    found = [x for x in folders if not need_weights or (x / "inference.pdiparams").exists()]
    return found, [(x / "inference.json").stat().st_size ** -1.5 for x in found]


def archive_of(name, data):
    """A tar file with no date or owner, so that a seed always damages the same bytes."""
    member, file = tarfile.TarInfo(name), io.BytesIO()
    member.size = len(data)
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def damaged(reader, folder, rng, scratch):
    """The paths of a program and of its weights."""
    program, params = folder / "inference.json", folder / "inference.pdiparams"
    if reader == "pdiparams":
        data = damage_bytes(params.read_bytes(), rng)
        (params := scratch / params.name).write_bytes(data)
    elif reader == "pdmodel":
        data = (folder / "inference.pdmodel").read_bytes()
        is_raw = rng.random() < 0.15
        data = damage_bytes(data, rng) if is_raw else damage_message(data, rng, names_in(data))
        (program := scratch / "m.pdmodel").write_bytes(data)
    elif reader == "tar":
        # A compressed archive has a checksum, so only damage to a plain one reaches the program.
        compress = rng.choice([bytes] * 3 + COMPRESSORS)
        data = compress(archive_of("m/inference.json", program.read_bytes()))
        (program := scratch / "m.tar").write_bytes(damage_bytes(data, rng))
    else:
        if reader == "json":
            text = damage_json(program.read_text(), rng)
        elif reader == "pir":
            text = damage_text(rng.choice(pir_texts(folder)), rng)
        else:
            text = damage_text(mlir_text(folder, rng.choice(STAGES)), rng)
        (program := scratch / f"m.{reader}").write_text(text)
    return program, params if params.exists() else None


@contextlib.contextmanager
def deadline(seconds):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def attempt(seed, reader=None, folders=FOLDERS):
    """How far the damaged model came: to "read", "compile", "run" or "the end"."""
    rng = random.Random(seed)
    reader = reader or rng.choices([*READERS], READERS.values())[0]
    if reader == "pdmodel":
        folder = rng.choice(OLD_MODELS)
    else:
        (folder,) = rng.choices(*candidates(reader == "pdiparams", *folders))
    inputs, at_start = np.load(folder / "inputs_0.npz"), rng.random() < 0.3
    with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(paddle_mlir.Error):
        stage, paths = "read", damaged(reader, folder, rng, Path(scratch))
        program = paddle_mlir.load(*paths)
        text = str(program)
        for format in ("pir", "json"):
            with contextlib.suppress(paddle_mlir.Error):
                paddle_mlir.dumps(program, format)
        with fenced_buffers(at_start):
            stage = "compile"
            model = paddle_mlir.compile(program, threads=1)
            stage = "run"
            # A loop may now be endless, and then Ctrl-C must stop it.
            loops = (deadline(0.3), contextlib.suppress(KeyboardInterrupt))
            with contextlib.ExitStack() as stack:
                for each in reversed(loops * ("scf.while" in text)):
                    stack.enter_context(each)
                model.run({name: fenced(array, at_start) for name, array in inputs.items()})
        stage = "the end"
    return stage


def work(seeds, folders, results):
    # A size that is merely large then fails at once, as it would on a small machine.
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    # Loading the dialects would take most of the time.
    shared = functools.cache(context.new_context)
    for module in ("ir.program", "formats.mlir.reader"):
        mock.patch(f"paddle_mlir.{module}.new_context", shared).start()
    for seed in seeds:
        try:
            results.send(attempt(seed, folders=folders))
        except Exception:
            print(f"seed {seed}:", traceback.format_exc(-3), flush=True)
            results.send("a failure")


def search(seed, last, folders):
    outcomes = Counter()
    while seed < last:
        seeds, (results, sender) = range(seed, min(seed + 2000, last)), multiprocessing.Pipe(False)
        worker = multiprocessing.Process(target=work, args=(seeds, folders, sender))
        worker.start(), sender.close()
        with contextlib.suppress(EOFError):
            while results.poll(SECONDS):
                outcomes[results.recv()] += 1
                seed += 1
        worker.join(1), worker.kill(), worker.join()
        if seed < seeds.stop:
            print(f"seed {seed}: it hung or crashed, with status {worker.exitcode}", flush=True)
            outcomes["a failure"] += 1
            seed += 1
        print(f"up to seed {seed}: {dict(outcomes)}", flush=True)
    return outcomes["a failure"]


if __name__ == "__main__":
    first, last, *given = sys.argv[1:]
    sys.exit(bool(search(int(first), int(last), list(map(Path, given)) or FOLDERS)))
