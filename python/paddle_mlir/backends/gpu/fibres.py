"""The emulator's native half: a scheduler of threads, and the GPU's instructions as functions.

Blocks take turns, and each thread of a block is a fibre that runs until it must wait for others.
The order of blocks and of threads keeps flipping, so a missing barrier shows however it races.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import NoReturn

from mlir import ir
from mlir.dialects import arith, func, llvm

from paddle_mlir.backends.gpu.threads import i32
from paddle_mlir.codegen.emitter import Carried, Emitter, i64, pointer_type
from paddle_mlir.core.dims import Dim
from paddle_mlir.ir.context import upstream_context
from paddle_mlir.target.gpu import WARP

SERVICES = (
    *("thread_id", "block_id", "shared_memory", "shared_bytes", "barrier", "check_access"),
    *("shuffle_idx", "shuffle_xor", "shuffle_up", "post_fragments", "multiply_fragments"),
    *("start_copy", "commit_copies", "await_copies"),
)
"""What kernels call, through a table in this order. Each takes and returns 64-bit words."""

FIBRE_BYTES = 1 << 16
DIVERGED, MISALIGNED, OUT_OF_BOUNDS = 1, 2, 3

# The states of a thread are bits, so that a mix of them shows.
_AT_BARRIER, _IN_EXCHANGE, _DONE = 1, 2, 4
_COPY_WORDS, _PENDING_COPIES = 5, 256

_Launch = IntEnum(
    "_Launch",
    "kernel arguments services threads shared shared_bytes fibres block thread scheduler fault",
    start=0,
)


class _Fibre(IntEnum):
    """The words at the start of a fibre's memory. Its stack is at the end."""

    stack = 0
    state = 1
    exchanges = 2
    copies_started = 3
    copies_done = 4
    groups = 5
    posted = 6  # For each of the last two exchanges, eight words.
    copies = 22


_PRELUDE = """
llvm.mlir.global external @launch_words(dense<0> : tensor<16xi64>) : !llvm.array<16 x i64>

llvm.func @switch(%save: i64, %load: i64) attributes {passthrough = ["naked", "noinline"]} {
  llvm.inline_asm has_side_effects "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15; mov %rsp, (%rdi); mov (%rsi), %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret", "~{memory}" : () -> ()
  llvm.unreachable
}
"""  # noqa: E501


def call_address(address: ir.Value, words: list[ir.Value]) -> ir.Value:
    """Call a function that takes and returns 64-bit words."""
    return llvm.call(i64(), [llvm.inttoptr(pointer_type(), address), *words], [], [])


def scheduler() -> ir.Module:
    """Its function `launch` returns 0, or the number of a fault."""
    with upstream_context(), ir.Location.unknown():
        module = ir.Module.parse(_PRELUDE)
        for name in ("start", "launch", *SERVICES):
            count = getattr(_Function, name).__code__.co_argcount - 1
            with ir.InsertionPoint(module.body):
                function = func.FuncOp(name, ([i64()] * count, [i64()]))
            with ir.InsertionPoint(entry := function.add_entry_block()):
                body = _Function()
                result = getattr(body, name)(*map(body.code.variable, entry.arguments))
                func.ReturnOp([body.code.index(0 if result is None else result)])
        return module


def _no_sizes(size: Dim) -> NoReturn:
    raise AssertionError(f"the scheduler has no size {size}")


class _Function:
    """Each public method emits one function. Addresses are numbers."""

    def __init__(self) -> None:
        self.code = Emitter(_no_sizes)
        self._launch = self._address_of("launch_words")

    def _address_of(self, symbol: str) -> Dim:
        return self.code.variable(llvm.ptrtoint(i64(), llvm.mlir_addressof(pointer_type(), symbol)))

    def _pointer(self, address: Dim) -> ir.Value:
        return llvm.inttoptr(pointer_type(), self.code.index(address))

    def _get(self, base: Dim, word: Dim) -> Dim:
        return self.code.variable(llvm.load(i64(), self._pointer(base + 8 * word)))

    def _put(self, base: Dim, word: Dim, value: Dim) -> None:
        llvm.store(self.code.index(value), self._pointer(base + 8 * word))

    def _count(self, base: Dim, word: Dim) -> Dim:
        """Add one to a word, and return what it was."""
        self._put(base, word, (old := self._get(base, word)) + 1)
        return old

    def _fill(self, address: Dim, byte: int, size: Dim) -> None:
        value = arith.constant(ir.IntegerType.get_signless(8), byte)
        llvm.intr_memset(self._pointer(address), value, self.code.index(size), False)

    def _apply(self, op: Callable[..., ir.Value], *operands: Dim) -> Dim:
        return self.code.variable(op(*map(self.code.index, operands)))

    def _equal(self, a: Dim, b: Dim) -> ir.Value:
        return self.code.is_below(a - b, 1)

    def _fibre(self, thread: Dim | None = None) -> Dim:
        chosen = self.thread_id() if thread is None else thread
        return self._get(self._launch, _Launch.fibres) + FIBRE_BYTES * chosen

    def _switch(self, save: Dim, load: Dim) -> None:
        """Through a variable, so that LLVM assumes nothing about what a switch reads or keeps."""
        slot = self._pointer(self._launch + 8 * len(_Launch))
        call_address(llvm.load(i64(), slot), [self.code.index(save), self.code.index(load)])

    def _pause(self, state: int) -> None:
        self._put(fibre := self._fibre(), _Fibre.state, state)
        self._switch(fibre, self._launch + 8 * _Launch.scheduler)

    def _fail(self, fault: int) -> None:
        """The first fault stands, as the later ones may only follow from it."""
        record = partial(self._put, self._launch, _Launch.fault, fault)
        self.code.branch(self._equal(self._get(self._launch, _Launch.fault), 0), record)

    # The scheduler

    def start(self) -> None:
        kernel, *words = (self.code.index(self._get(self._launch, word)) for word in range(3))
        call_address(kernel, words)
        self._pause(_DONE)

    def launch(self, words: Dim, start: Dim, blocks: Dim, order: Dim) -> Dim:
        """`words` are those of `_Launch` up to `fibres`, and `start` is that function's address."""
        code, launch = self.code, self._launch
        for word in range(_Launch.block):
            self._put(launch, word, self._get(words, word))
        self._put(launch, _Launch.fault, 0)
        self._put(launch, len(_Launch), self._address_of("switch"))
        threads = self._get(launch, _Launch.threads)

        def reset(thread: Dim) -> None:
            self._fill(fibre := self._fibre(thread), 0, 8 * _Fibre.posted)
            # The stacks start at different depths, or they would share a few sets of the cache.
            top = fibre + FIBRE_BYTES - 16 - 64 * (thread % 64)
            self._put(top, 0, start)
            self._put(fibre, _Fibre.stack, top - 48)

        def resume(warp: Dim, lane: Dim) -> Dim:
            self._put(launch, _Launch.thread, thread := warp * WARP + lane)
            self._switch(launch + 8 * _Launch.scheduler, fibre := self._fibre(thread))
            return self._get(fibre, _Fibre.state)

        def block(iteration: Dim) -> None:
            self._put(launch, _Launch.block, self._ordered(iteration, blocks, order))
            self._fill(self.shared_memory(), -1, self.shared_bytes())
            code.each(threads, reset)
            rounds = partial(self._rounds, iteration + order)
            states = rounds(
                threads // WARP,
                _AT_BARRIER,
                lambda warp: rounds(WARP, _IN_EXCHANGE, partial(resume, warp)),
            )
            code.branch(self._equal(states, _DONE), list, partial(self._fail, DIVERGED))

        code.each(blocks, block)
        return self._get(launch, _Launch.fault)

    def _ordered(self, iteration: Dim, count: Dim, flip: Dim) -> Dim:
        return self.code.variable(
            self.code.index(iteration + flip % 2 * (count - 1 - 2 * iteration))
        )

    def _rounds(self, flip: Dim, count: Dim, meeting: int, run: Callable[[Dim], Dim]) -> Dim:
        """Run all in turn for as long as all stop at this meeting. Return their last states."""
        code = self.code

        def one(iteration: Dim, states: Carried) -> Carried:
            return [arith.ori(states[0], code.index(run(self._ordered(iteration, count, flip))))]

        def round(_: Carried) -> tuple[ir.Value, Carried]:
            states = code.loop(count, one, [code.index(0)])
            return self._equal(code.variable(states[0]), meeting), states

        return code.variable(code.repeat(round, [code.index(0)])[0])

    def thread_id(self) -> Dim:
        return self._get(self._launch, _Launch.thread)

    def block_id(self) -> Dim:
        return self._get(self._launch, _Launch.block)

    def shared_memory(self) -> Dim:
        return self._get(self._launch, _Launch.shared)

    def barrier(self) -> None:
        self._pause(_AT_BARRIER)

    def shared_bytes(self) -> Dim:
        return self._get(self._launch, _Launch.shared_bytes)

    def check_access(self, address: Dim, size: Dim, alignment: Dim, base: Dim, extent: Dim) -> None:
        """A thread that fails ends here, before it does any harm."""

        def stop(fault: int) -> None:
            self._fail(fault)
            self._pause(_DONE)

        code, misfit = self.code, self._apply(arith.andi, address, alignment - 1)
        code.branch(code.is_below(0, misfit), partial(stop, MISALIGNED))
        is_inside = code.all_below([(address - base, extent), (address - base + size - 1, extent)])
        is_harmless = arith.ori(is_inside, self._equal(size, 0))
        code.branch(is_harmless, list, partial(stop, OUT_OF_BOUNDS))

    # Exchanges within a warp. A thread may post its next words before another has read its last.

    def _exchange(self, *words: Dim) -> None:
        half = (self._count(fibre := self._fibre(), _Fibre.exchanges) + 1) % 2
        for number, word in enumerate(words):
            self._put(fibre, _Fibre.posted + 8 * half + number, word)
        self._pause(_IN_EXCHANGE)

    def _posted(self, lane: Dim, word: Dim) -> Dim:
        half = self._get(self._fibre(), _Fibre.exchanges) % 2
        other = self._fibre(self.thread_id() // WARP * WARP + lane)
        return self._get(other, _Fibre.posted + 8 * half + word)

    def shuffle_idx(self, value: Dim, lane: Dim) -> Dim:
        self._exchange(value)
        return self._posted(lane, 0)

    def shuffle_xor(self, value: Dim, mask: Dim) -> Dim:
        return self.shuffle_idx(value, self._apply(arith.xori, self.thread_id() % WARP, mask))

    def shuffle_up(self, value: Dim, distance: Dim) -> Dim:
        lane = self.thread_id() % WARP
        choose = partial(arith.select, self.code.is_below(lane, distance))
        return self.shuffle_idx(value, self._apply(choose, lane, lane - distance))

    def post_fragments(self, a0: Dim, a1: Dim, a2: Dim, a3: Dim, b0: Dim, b1: Dim) -> None:
        """The first half of mma.m16n8k8 in TF32.

        Lane 4g + t holds A at (g, t), (g + 8, t), (g, t + 4) and (g + 8, t + 4), and B at (t, g)
        and (t + 4, g).
        """
        self._exchange(a0, a1, a2, a3, b0, b1)

    def multiply_fragments(self, number: Dim, start: Dim) -> Dim:
        """One of the lane's sums: (g, 2t), (g, 2t + 1), (g + 8, 2t) or (g + 8, 2t + 1)."""

        def as_float(word: Dim) -> ir.Value:
            return arith.bitcast(ir.F32Type.get(), arith.trunci(i32(), self.code.index(word)))

        lane, total = self.thread_id() % WARP, as_float(start)
        row, column = lane // 4, lane % 4 * 2 + number % 2
        for high, member in (divmod(k, 4) for k in range(8)):
            a = self._posted(4 * row + member, number // 2 + 2 * high)
            b = self._posted(4 * column + member, 4 + high)
            total = arith.addf(total, arith.mulf(*(as_float(x - x % 2**13) for x in (a, b))))
        return self.code.variable(arith.extui(i64(), arith.bitcast(i32(), total)))

    # Copies in the background. A target is NaN from the start of one until its thread waits for it.

    def _copy(self, number: Dim) -> Dim:
        return self._fibre() + 8 * (_Fibre.copies + number % _PENDING_COPIES * _COPY_WORDS)

    def start_copy(self, target: Dim, source: Dim, size: Dim, taken: Dim) -> None:
        self._fill(target, -1, size)
        copy = self._copy(self._count(fibre := self._fibre(), _Fibre.copies_started))
        for word, value in enumerate([target, source, size, taken]):
            self._put(copy, word, value)
        self._put(copy, 4, self._get(fibre, _Fibre.groups))

    def commit_copies(self) -> None:
        self._count(self._fibre(), _Fibre.groups)

    def await_copies(self, left: Dim) -> None:
        """Finish the copies of all committed groups but the last few."""
        code, fibre = self.code, self._fibre()

        def finish(number: Dim) -> None:
            copy = self._copy(number)
            target, source, size, taken, group = (self._get(copy, n) for n in range(_COPY_WORDS))

            def move() -> None:
                self._fill(target, 0, size)
                ends = self._pointer(target), self._pointer(source)
                llvm.intr_memcpy(*ends, code.index(taken), False)
                self._count(fibre, _Fibre.copies_done)

            code.branch(code.is_below(group + left, self._get(fibre, _Fibre.groups)), move)

        done = self._get(fibre, _Fibre.copies_done)
        code.each(self._get(fibre, _Fibre.copies_started), finish, start=done)
