"""Saving harms no other file, and leaves the old pair of files or the new pair."""

import errno
import itertools
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddle_mlir
from paddle_mlir import Error, pd_op
from paddle_mlir.core.output import replacing
from paddle_mlir_tools import translate

PAIR = ("inference.json", "inference.pdiparams")


def small(op, value):
    with paddle_mlir.build() as program:
        pd_op.fetch(op(pd_op.data("x", [1]), pd_op.get_parameter("w", "float32", [1])))
    program.parameters["w"] = np.float32([value])
    return program


@pytest.fixture(scope="module")
def old():
    return small(pd_op.add, 1)


@pytest.fixture(scope="module")
def new():
    return small(pd_op.multiply, 5)


def pair_in(folder):
    return tuple((folder / x).read_bytes() if (folder / x).exists() else None for x in PAIR)


def names_in(folder):
    return sorted(each.name for each in folder.iterdir())


def saved(program, folder):
    paddle_mlir.save(program, folder)
    return pair_in(folder)


def fail_at(patch, step, failure):
    """Count the calls that change the file system, and fail in place of one."""
    steps = itertools.count()

    def counted(function):
        def call(*arguments, **named):
            if next(steps) == step:
                failure()
            return function(*arguments, **named)

        return call

    for name in ("replace", "symlink", "link", "fsync", "mkdir", "unlink"):
        patch.setattr(os, name, counted(getattr(os, name)))
    return steps


def no_space():
    raise OSError(errno.ENOSPC, "No space left on device")


def link_pair(folder, blobs, link):
    folder.mkdir()
    for name in PAIR:
        link(blobs / name, folder / name)


def relative_link(file, link):
    link.symlink_to(os.path.relpath(file, link.parent))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", ["files", "links", "nothing"])
@pytest.mark.parametrize("is_killed", [False, True], ids=["error", "kill"])
def test_a_save_that_stops_at_any_step(tmp_path, monkeypatch, old, new, start, is_killed):
    blobs = saved(old, tmp_path / "blobs")
    with monkeypatch.context() as patch:
        steps = fail_at(patch, None, None)
        after = saved(new, tmp_path / "new")
    before, seen = (None, None) if start == "nothing" else blobs, set()
    for step in range(next(steps) + 4):
        folder = tmp_path / str(step)
        if start == "files":
            paddle_mlir.save(old, folder)
        elif start == "links":
            link_pair(folder, tmp_path / "blobs", relative_link)
        if not is_killed:
            with monkeypatch.context() as patch:
                fail_at(patch, step, no_space)
                try:
                    assert saved(new, folder) == after
                except Error as error:
                    assert "No space" in str(error)
        elif child := os.fork():
            os.waitpid(child, 0)
        else:
            try:
                fail_at(monkeypatch, step, lambda: os._exit(0))
                paddle_mlir.save(new, folder)
            finally:
                os._exit(0)
        seen.add(pair_in(folder))
        assert saved(new, folder) == after
        assert names_in(folder) == list(PAIR)
        assert not any(each.is_symlink() for each in folder.iterdir())
    assert seen == {before, after}
    assert pair_in(tmp_path / "blobs") == blobs


def test_a_file_system_with_no_links(tmp_path, monkeypatch, old, new):
    def refuse(*_):
        raise PermissionError

    def replace_only_the_program(source, target, replace=os.replace):
        if str(source).endswith("new/inference.pdiparams"):
            no_space()
        replace(source, target)

    after, before = saved(new, tmp_path), saved(old, tmp_path)
    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setattr(os, "link", refuse)
    with monkeypatch.context() as patch, pytest.raises(Error, match="No space"):
        patch.setattr(os, "replace", replace_only_the_program)
        paddle_mlir.save(new, tmp_path)
    assert pair_in(tmp_path) == before
    assert saved(new, tmp_path) == after


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_what_a_link_leads_to_is_not_changed(tmp_path, old, new, link):
    before = saved(old, tmp_path / "blobs")
    for name in ("pair", "single"):
        link_pair(tmp_path / name, tmp_path / "blobs", link)
    assert saved(new, tmp_path / "pair") == saved(new, tmp_path / "plain")
    with replacing(tmp_path / "single" / PAIR[0]) as file:
        file.write(b"other")
    assert pair_in(tmp_path / "blobs") == before


@pytest.mark.parametrize("name", ["inference.mlir", "inference.pir"])
def test_the_weights_of_a_sibling_are_not_changed(tmp_path, old, new, name):
    before = saved(old, tmp_path)
    with pytest.raises(Error, match=r"also the weights of inference\.json"):
        paddle_mlir.save(new, tmp_path / name)
    assert names_in(tmp_path) == list(PAIR)
    paddle_mlir.save(old, tmp_path / name)
    with pytest.raises(Error, match=f"also the weights of {name}"):
        paddle_mlir.save(new, tmp_path)
    assert pair_in(tmp_path) == before


def test_a_program_with_no_weights_does_not_inherit_any(tmp_path, old):
    with paddle_mlir.build() as program:
        pd_op.fetch(pd_op.data("x", [1]))
    before = saved(old, tmp_path)
    paddle_mlir.save(program, tmp_path / "inference.mlir")
    assert pair_in(tmp_path) == before
    assert paddle_mlir.load(tmp_path / "inference.mlir").parameters == {}
    (tmp_path / "inference.mlir").unlink()
    assert saved(program, tmp_path)[1] is None


def test_linalg_weights_do_not_replace_other_arrays(tmp_path, monkeypatch, old):
    paddle_mlir.save(old, tmp_path)
    (arrays := tmp_path / "inputs.npz").write_bytes(b"mine")
    arguments = ["--to", "linalg", "--weights", "external", "-o", str(tmp_path / "inputs.mlir")]
    monkeypatch.setattr("sys.argv", ["pd-translate", str(tmp_path), *arguments])
    with pytest.raises(SystemExit):
        translate.main()
    assert arrays.read_bytes() == b"mine"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o444])
def test_permissions_are_kept_from_the_first_byte(tmp_path, old, new, mode):
    paddle_mlir.save(old, tmp_path)
    (weights := tmp_path / PAIR[1]).chmod(mode)
    paddle_mlir.save(new, tmp_path)
    with replacing(weights) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode
    assert stat.S_IMODE(weights.stat().st_mode) == mode


def test_savers_take_turns_and_a_reader_sees_whole_pairs(tmp_path, old, new):
    programs = [old, new, small(pd_op.subtract, 7)]
    pairs = {saved(each, tmp_path) for each in programs}
    whole = {(paddle_mlir.dumps(x, "json"), x.parameters["w"].item()) for x in programs}
    with ThreadPoolExecutor(len(programs)) as pool:
        for _ in range(10):
            saves = [pool.submit(paddle_mlir.save, each, tmp_path) for each in programs]
            read = paddle_mlir.load(tmp_path)
            assert (paddle_mlir.dumps(read, "json"), read.parameters["w"].item()) in whole
            for each in saves:
                each.result()
            assert pair_in(tmp_path) in pairs


def test_overlapping_writers_of_one_file(tmp_path):
    with replacing(path := tmp_path / ("m" * 255)) as first, replacing(path) as second:
        first.write(b"first")
        second.write(b"the second")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"first"]


def test_a_pipe_and_a_redirected_descriptor_are_written_through(tmp_path, old):
    text = paddle_mlir.dumps(old, "pir")
    os.mkfifo(pipe := tmp_path / "pipe.pir")
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit(pipe.read_text)
        paddle_mlir.save(old, pipe)
    assert read.result() == text
    (log := tmp_path / "log").write_text("before\n")
    with log.open("a") as file:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{file.fileno()}")
        paddle_mlir.save(old, tmp_path / "stdout", "pir")
    assert log.read_text() == f"before\n{text}"
    assert names_in(tmp_path) == ["log", "pipe.pir", "stdout"]
