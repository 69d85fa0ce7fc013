"""Make the random program of a seed, and compare our results with those of Paddle's executor."""

import contextlib
import tempfile
from dataclasses import dataclass, replace
from random import Random

import numpy as np
import paddle

import paddle_mlir
from fences import fenced, fenced_buffers
from fuzzing.drafts import HUGE, NAMESPACE, Draft, UnfitError, names_in
from fuzzing.inputs import FLAVOURS, random_feeds
from fuzzing.steps import STEPS
from oracle import Input, export, run_saved
from samples import feed_of

TOLERANCE = 2e-4


@dataclass(frozen=True)
class Case:
    flavour: str
    feeds: list
    statements: dict
    """The source of each variable's expression, in order."""
    outputs: list
    exact: set
    """The variables that must match exactly."""
    threads: int

    @staticmethod
    def of(seed):
        random, flavour = Random(seed), FLAVOURS[seed % len(FLAVOURS)]
        feeds = random_feeds(flavour, random)
        draft, length = Draft(feeds, random), random.randint(6, 14)
        with paddle.base.dygraph.guard(), paddle.no_grad(), np.errstate(all="ignore"):
            while len(draft.statements) < length:
                step, rounds = random.choice(STEPS)
                with contextlib.suppress(UnfitError):
                    draft.add(step(draft), rounds)
        used = names_in(" ".join(draft.statements.values()))
        outputs = [name for name in draft.statements if name not in used or random.random() < 0.2]
        exact = {name for name, variable in draft.variables.items() if variable.is_exact}
        return Case(flavour, feeds, draft.statements, outputs, exact, random.choice([1, 2, 3]))

    def __str__(self):
        lines = [f"# {self.flavour} inputs, {self.threads} threads"]
        for name, array in self.feeds[0].items():
            lines.append(f"# {name}: {array.dtype}, {[feed[name].shape for feed in self.feeds]}")
        lines += [f"{name} = {expression}" for name, expression in self.statements.items()]
        return "\n".join([*lines, f"return {', '.join(self.outputs)}"])

    def differences(self):
        """A line for each output and feed on which we differ from Paddle."""
        feeds = [feed_of([feed[name] for name in self._used_inputs]) for feed in self.feeds]
        with tempfile.TemporaryDirectory() as folder, fenced_buffers():
            try:
                export(self._program, self._inputs(), folder)
                wanted = [run_saved(folder, _copied(feed)) for feed in feeds]
            except Exception as error:
                raise NoOracleError(str(error)) from error
            model = paddle_mlir.compile(folder, threads=self.threads)
        lines = []
        for number, (feed, wants) in enumerate(zip(feeds, wanted, strict=True)):
            results = model.run({name: fenced(array) for name, array in feed.items()})
            for name, got, want in zip(self.outputs, results, wants, strict=True):
                if text := difference(got, want, name in self.exact):
                    lines.append(f"{name} on feed {number}: {text}")
        return lines

    def ending_at(self, output):
        """The part of the program that one variable needs."""
        needed = {output}
        for name in reversed(self.statements):
            if name in needed:
                needed |= names_in(self.statements[name])
        statements = {name: text for name, text in self.statements.items() if name in needed}
        return replace(self, statements=statements, outputs=[output])

    @property
    def _used_inputs(self):
        """Paddle does not export a program that ignores an input."""
        return sorted(names_in(" ".join(self.statements.values())) & self.feeds[0].keys())

    def _inputs(self):
        inputs = []
        for name in self._used_inputs:
            sizes = zip(*(feed[name].shape for feed in self.feeds), strict=True)
            shape = tuple(each if len(set(each)) > 1 else each[0] for each in sizes)
            inputs.append(Input(shape, self.feeds[0][name].dtype.name))
        return inputs

    def _program(self, *inputs):
        scope = NAMESPACE | dict(zip(self._used_inputs, inputs, strict=True))
        for name, expression in self.statements.items():
            scope[name] = eval(expression, scope)
        return [scope[name] for name in self.outputs]


class NoOracleError(Exception):
    """Paddle cannot export or run a program that its eager mode took."""


def _copied(feed):
    return {name: array.copy() for name, array in feed.items()}


def difference(got, want, is_exact):
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"{got.dtype}{list(got.shape)}, but Paddle has {want.dtype}{list(want.shape)}"
    if want.dtype.kind != "f":
        is_wrong = got != want
    else:
        # A huge element must not widen the tolerance of the others.
        scale = abs(want[abs(want) <= HUGE]).max(initial=1)
        share = 0 if is_exact else TOLERANCE
        is_wrong = ~np.isclose(got, want, 5 * share, share * scale, equal_nan=True)
    if not is_wrong.any():
        return None
    count = f"{is_wrong.sum()} of {is_wrong.size} elements"
    return f"{count}, such as {got[is_wrong][:3]}, where Paddle has {want[is_wrong][:3]}"
