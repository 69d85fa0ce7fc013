"""A compiled model as data: from the compiler, the cache or a file. Only the first needs MLIR."""

import hashlib
import io
import logging
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from paddle_mlir.core import container
from paddle_mlir.core.cache import Cache
from paddle_mlir.core.dtypes import Array
from paddle_mlir.core.errors import Error, UnsupportedError, located, resource_errors
from paddle_mlir.core.platforms import require_compiler
from paddle_mlir.core.tensor_type import TensorType
from paddle_mlir.core.variation import Variation
from paddle_mlir.formats.files.bundle import read_bundle, write_bundle
from paddle_mlir.formats.files.pdiparams import write_pdiparams
from paddle_mlir.formats.files.source import Source
from paddle_mlir.formats.files.streams import File, Stream, snapshot
from paddle_mlir.runtime import schema
from paddle_mlir.runtime.compiled import Compiled
from paddle_mlir.target.options import Options

if TYPE_CHECKING:
    from paddle_mlir.ir.program import Program

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Artifact:
    program: str | bytes
    """As `Source` has it, so that a later version can compile again."""
    source: str
    """The name of its file, for messages."""
    options: Options
    compiled: Compiled
    parameters: Mapping[str, Array]
    folder: Path | None = None
    """Where the files lie that a run reads. It is neither cached nor saved."""

    @staticmethod
    def from_source(source: Source, options: Options) -> "Artifact":
        def program() -> "Program":
            from paddle_mlir.formats.reading import parse

            return parse(source)

        compiled, weights = _cached(source.name, program, source.digest(), source.weights, options)
        return Artifact(source.program, source.name, options, compiled, weights, source.folder)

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
        types = [(name, np.asarray(x).dtype, np.shape(x)) for name, x in weights.items()]
        digest = hashlib.sha256(f"{(program.source, types)!a}{text}".encode()).hexdigest()
        copy = replace(program, parameters=weights).copy
        compiled, _ = _cached(program.source, copy, digest, lambda _: weights, options)
        return Artifact(text, program.source, options, compiled, weights, program.folder)

    @staticmethod
    def read(file: Stream) -> "Artifact":
        bundle = read_bundle(file)
        with located(file.name):
            options = Options.from_fields(bundle.options)
            if not options.has_machine_code:
                return Artifact.from_source(bundle.source, options)
            if container.version(bundle.code.head(64)) == container.VERSION:
                source, code = (
                    bundle.source,
                    container.Container.from_bytes(bundle.code.load().data),
                )
                compiled = schema.restore(code)
                weights = source.weights(compiled.parameters)
                return Artifact(source.program, source.name, options, compiled, weights)
        warnings.warn(
            f"{file.name}: its machine code is for another version of paddle-mlir, so its program "
            "is compiled again; save the model again to avoid that",
            stacklevel=3,
        )
        return Artifact.from_source(bundle.source, options)

    def varied(self, variation: Variation, trial: Variation | None = None) -> "Artifact":
        """Another version. Before it is compiled, the ops must be found to suit `trial`."""

        def program() -> "Program":
            from paddle_mlir.compiler import check_variation
            from paddle_mlir.passes.pd_op.vary import vary

            program = self.parse()
            if trial:
                check_variation(program.copy(), trial)
            vary(program, variation)
            return program

        types = sorted(self.compiled.parameters.items())
        named = f"{(Source(self.program, self.source).digest(), types, variation)!a}"
        digest, weights = hashlib.sha256(named.encode()).hexdigest(), dict(self.parameters)
        compiled, _ = _cached(self.source, program, digest, lambda _: weights, self.options)
        old, new = self.compiled.signature, compiled.signature
        if (old.variables, old.updates, old.journaled) != (
            new.variables,
            new.updates,
            new.journaled,
        ):
            raise UnsupportedError("that version would change other weights than the first")
        return replace(self, compiled=compiled)

    def parse(self) -> "Program":
        """The program as it was given, with these weights."""
        from paddle_mlir.formats.reading import parse

        params = None
        if isinstance(self.program, bytes):  # Paddle 2 takes the types of weights from their file.
            write_pdiparams(stored := io.BytesIO(), self._saved_weights())
            params = File(self.source, stored.getbuffer())
        program = parse(Source(self.program, self.source, params=params, folder=self.folder))
        program.parameters = dict(self.parameters)
        return program

    def _saved_weights(self) -> dict[str, Array]:
        if missing := self.compiled.parameters.keys() - self.parameters.keys():
            raise Error(f"there are no weights for {min(missing)!r}")
        return {name: self.parameters[name] for name in self.compiled.parameters}

    def write(self, file: BinaryIO) -> None:
        has_code = self.options.has_machine_code
        code = schema.store(self.compiled).to_bytes() if has_code else b""
        write_bundle(file, self.program, self._saved_weights(), asdict(self.options), code)


def _cached(
    name: str,
    read_program: Callable[[], "Program"],
    digest: str,
    read_weights: Callable[[Mapping[str, TensorType]], dict[str, Array]],
    options: Options,
) -> tuple[Compiled, dict[str, Array]]:
    require_compiler()
    kept = Cache.from_environment()
    key = f"{digest} {options.key}" if kept.folder and options.has_machine_code else ""
    cause = "the cache has none for this program, options and version"
    if key and (entry := kept.get(key)):
        # If the weights are at fault, compiling will say so.
        with suppress(Error):
            compiled = schema.restore(entry)
            if compiled.suits(weights := read_weights(compiled.parameters)):
                _log.info("%s: the model came from the cache in %s", name, kept.folder)
                return compiled, weights
        cause = "the one in the cache is for other weights"
    from paddle_mlir.compiler import compile_program, has_extensions

    program, start = read_program(), time.perf_counter()
    is_kept = bool(key) and not has_extensions(program)
    if not is_kept:
        cause = "it has a custom op or a py_func" if key else "the cache is not in use"
    _log.info("%s: compiling the model, as %s", name, cause)
    with resource_errors(program.source):
        compiled = compile_program(program, options, kept)
    _log.info("%s: compiled in %.1f s", name, time.perf_counter() - start)
    if is_kept:
        kept.put(key, schema.store(compiled))
    return compiled, program.parameters
