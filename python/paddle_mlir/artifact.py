"""A compiled model as data: from the compiler, the cache or a file. Only the first needs MLIR."""

import hashlib
import io
import logging
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, exhaustion, located
from paddle_mlir.core.platforms import require_compiler
from paddle_mlir.formats.bundle import read_bundle, write_bundle
from paddle_mlir.formats.contents import Stream, os_errors, snapshot
from paddle_mlir.formats.source import Source
from paddle_mlir.formats.weight_files import WeightFiles
from paddle_mlir.runtime import archive
from paddle_mlir.runtime.cache import Cache
from paddle_mlir.runtime.executable import Compiled
from paddle_mlir.target.options import Options

if TYPE_CHECKING:
    from paddle_mlir.ir.program import Program

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Artifact:
    text: str
    """The program, which a later version can compile again."""
    options: Options
    compiled: Compiled
    parameters: Mapping[str, Array]
    folder: Path | None = None
    """Where the files lie that a run reads. It is neither cached nor saved."""

    @staticmethod
    def from_source(source: Source, options: Options) -> "Artifact":
        @cache
        def program() -> "Program":
            from paddle_mlir.formats.files import parse

            return parse(source)

        def digest() -> str:
            if not isinstance(source.params, WeightFiles):
                return source.digest()
            return source.digest() + source.params.digest(_parameter_names(source, program))

        compiled = _cached(source.name, program, digest, options)
        weights = source.weights(compiled.parameters)
        return Artifact(source.text, options, compiled, weights, source.folder)

    @staticmethod
    def from_program(program: "Program", options: Options) -> "Artifact":
        from paddle_mlir.ir.program import Program
        from paddle_mlir.ir.verifier import verify

        if not isinstance(program, Program):
            raise Error(f"{program!r:.80} is not a path")
        verify(program)  # A script may have edited it.
        text = program.module.operation.get_asm(enable_debug_info=True, print_generic_op_form=True)
        # The caller still owns its arrays, and may change them at any time.
        weights = {name: snapshot(value) for name, value in program.parameters.items()}
        digest = partial(_digest, f"{program.source!a}{text}", weights)
        compiled = _cached(
            program.source, replace(program, parameters=weights).copy, digest, options
        )
        return Artifact(text, options, compiled, weights, program.folder)

    @staticmethod
    def read(file: Stream) -> "Artifact":
        bundle = read_bundle(file)
        with located(file.name):
            options = Options.from_fields(bundle.options)
            if not options.has_machine_code:
                return Artifact.from_source(bundle.source, options)
            if archive.version(bundle.code.head(64)) == archive.VERSION:
                bundle.code.seek(0)
                with os_errors():
                    compiled = archive.read(bundle.code)
                weights = bundle.source.weights(compiled.parameters)
                return Artifact(bundle.source.text, options, compiled, weights)
        warnings.warn(
            f"{file.name}: its machine code is for another version of paddle-mlir, so its program "
            "is compiled again; save the model again to avoid that",
            stacklevel=3,
        )
        return Artifact.from_source(bundle.source, options)

    def write(self, file: BinaryIO) -> None:
        if missing := self.compiled.parameters.keys() - self.parameters.keys():
            raise Error(f"there are no weights for {min(missing)!r}")
        weights = {name: self.parameters[name] for name in self.compiled.parameters}
        code = io.BytesIO()
        if self.options.has_machine_code:
            archive.write(code, self.compiled)
        write_bundle(file, self.text, weights, asdict(self.options), code.getvalue())


def _cached(
    name: str, read: Callable[[], "Program"], digest: Callable[[], str], options: Options
) -> Compiled:
    require_compiler()
    kept = Cache.from_environment()
    key = f"{digest()} {options.key}" if kept.folder and options.has_machine_code else ""
    if key and (compiled := kept.get(key, Compiled, name)):
        _log.info("%s: the model came from the cache in %s", name, kept.folder)
        return compiled
    from paddle_mlir.compiler import compile_program, has_extensions

    program, start = read(), time.perf_counter()
    is_kept = bool(key) and not has_extensions(program)
    if is_kept:
        cause = "the cache has none for this program, weights, options and version"
    else:
        cause = "it has a custom op or a py_func" if key else "the cache is not in use"
    _log.info("%s: compiling the model, as %s", name, cause)
    with exhaustion(program.source):
        compiled = compile_program(program, options, kept)
    _log.info("%s: compiled in %.1f s", name, time.perf_counter() - start)
    if is_kept:
        kept.put(key, compiled, name)
    return compiled


def _parameter_names(source: Source, read: Callable[[], "Program"]) -> list[str]:
    """They name the files of weights. The cache has them, so that a warm start parses nothing."""
    kept, key = Cache.from_environment(), f"parameters {source.digest()}"
    if (names := kept.get(key, list)) is None:
        from paddle_mlir.formats.files import parameter_names

        kept.put(key, names := parameter_names(read()))
    return names


def _digest(text: str, weights: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in weights.items():
        digest.update(ascii((name, array.dtype, array.shape)).encode() + array.tobytes())
    return digest.hexdigest()
