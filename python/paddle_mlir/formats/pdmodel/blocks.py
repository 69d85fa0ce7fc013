"""Translate blocks: their ops in turn, and their branches and loops to `if` and `while`."""

from collections.abc import Sequence

from paddle_mlir.core.errors import Error, located
from paddle_mlir.formats.pdmodel.old_program import OldBlock, OldOp, Variable
from paddle_mlir.formats.pdmodel.site import Site, rule
from paddle_mlir.formats.pdmodel.values import Inferred
from paddle_mlir.formats.pdmodel.variables import Binding, Branch, Choice, Variables, joined
from paddle_mlir.formats.syntax import Block
from paddle_mlir.ir.paddle.types import DenseTensorArrayType

_BRANCHES = ("conditional_block", "conditional_block_infer")
CONTROL_FLOW = (*_BRANCHES, "while")

# A loop's body is translated again until its types settle, and so are the loops in that.
_MAX_REPEATS = 32
_SPARE_STEPS = 2000


class BlockTranslator:
    def __init__(self, variables: Variables, op_count: int) -> None:
        self.variables, self.emit = variables, variables.emit
        self._steps_left = _MAX_REPEATS * op_count + _SPARE_STEPS

    def translate(self, block: OldBlock) -> None:
        named = {each for op in block.walk() for each in _named_variables(op)}
        for variable in block.variables:
            # An array exists, and is empty, as soon as its block runs.
            if isinstance(variable.type, DenseTensorArrayType) and variable in named:
                self.variables.assign(variable, self.variables.new_array(variable.type))
        at = 0
        while at < len(block.ops):
            self._steps_left -= 1
            if self._steps_left < 0:
                raise Error("its loops are nested too deeply for their types to be inferred")
            op = block.ops[at]
            self.emit.position = op.number
            if _is_if_else(block.ops[at : at + 3]):
                self._plain(block.ops[at + 1])
                self._branch(op, block.ops[at + 2].block)
                at += 2
            elif op.type in _BRANCHES:
                self._branch(op, None)
            elif op.type == "while":
                self._loop(op)
            else:
                self._plain(op)
            at += 1

    def _plain(self, op: OldOp) -> None:
        with located(_place(op)):
            Site(op, self.variables).translate()

    def _branch(self, op: OldOp, otherwise: OldBlock | None) -> None:
        with located(_place(op)):
            then, condition = _body(op), _condition(Site(op, self.variables))
        blocks, arms = [Block(), Block()], []
        for block, old in zip(blocks, (then, otherwise), strict=True):
            with self.variables.inside(block) as assigned:
                if old is not None:
                    self.translate(old)
            arms.append(assigned)
        self.emit.position = op.number
        branch = new_branch(self.variables, condition, blocks)
        for variable in arms[0] | arms[1]:
            before = self.variables.find(variable)
            choice = Choice(branch, arms[0].get(variable, before), arms[1].get(variable, before))
            self.variables.assign(variable, choice)

    def _loop(self, op: OldOp) -> None:
        with located(_place(op)):
            body, site = _body(op), Site(op, self.variables)
            flag, condition = site.input_variable("Condition"), site.input("Condition")
        carried = body.assigned()
        start = [self.variables.find(each) for each in carried]
        outlines = list(map(_entry_outline, carried, start))
        rounds = 0
        while True:
            arguments = [each and joined(each, None) for each in outlines]
            with self.variables.inside(block := Block()):
                self.variables.bindings.update(zip(carried, arguments, strict=True))
                self.translate(body)
                following = [self.variables.find(each) for each in carried]
                again = self.variables.read(flag)
            outlines = [_next_outline(*x, rounds) for x in zip(arguments, following, strict=True)]
            if all(map(_is_same_outline, arguments, outlines)):
                break
            rounds += 1
        self.emit.position = op.number
        inputs, results = [condition], {}
        with self.emit.into(block.operations):
            yielded = [self.variables.fitted(again, condition)]
        for variable, first, argument, last in zip(
            carried, start, arguments, following, strict=True
        ):
            if argument is not None:
                block.arguments.append(argument)
                inputs.append(self.variables.fitted(first, argument))
                with self.emit.into(block.operations):
                    yielded.append(self.variables.fitted(last, argument))
                results[variable] = joined(argument, None)
        with self.emit.into(block.operations):
            self.emit.append("cf.yield", yielded)
        self.emit.append("pd_op.while", inputs, blocks=[block])
        self.emit.operations[-1].results += results.values()
        self.variables.bindings.update(results)


def _place(op: OldOp) -> str:
    return f"op {op.number}: {op.type}"


def _named_variables(op: OldOp) -> list[Variable]:
    return [each for slot in (*op.inputs.values(), *op.outputs.values()) for each in slot]


def _body(op: OldOp) -> OldBlock:
    if op.block is None:
        raise Error("attribute 'sub_block' is missing")
    return op.block


def _is_if_else(ops: Sequence[OldOp]) -> bool:
    """Whether these are a block, the negation of its condition, and a block that runs on that."""
    if len(ops) != 3:
        return False
    then, negation, otherwise = ops
    for each in (then, otherwise):
        if each.type not in _BRANCHES or not each.attributes.get("is_scalar_condition"):
            return False
    if negation.type != "logical_not" or then.block is None or otherwise.block is None:
        return False
    condition, negated = then.inputs.get("Cond", []), otherwise.inputs.get("Cond", [])
    if negation.inputs.get("X") != condition or negation.outputs.get("Out") != negated:
        return False
    return condition != negated and set(then.block.assigned()).isdisjoint(condition + negated)


def _condition(site: Site) -> Inferred:
    if site.attribute("is_scalar_condition", bool, False):
        return site.input("Cond")
    # The block then runs if none of its inputs is empty.
    emit = site.emit
    condition = emit("full", shape=[], value=1, dtype="bool")
    for each in site.inputs("Input"):
        condition = emit("logical_and", condition, emit("cast", emit("numel", each), dtype="bool"))
    return condition


def new_branch(variables: Variables, condition: Inferred, blocks: Sequence[Block]) -> Branch:
    emit = variables.emit
    for block in blocks:
        with emit.into(block.operations):
            emit.append("cf.yield")
    emit.append("pd_op.if", [condition], blocks=blocks)
    return Branch(condition, emit.operations[-1])


def _entry_outline(variable: Variable, start: Inferred | None) -> Inferred | None:
    """A variable that only the loop assigns may still be read in it, after the first iteration."""
    if start is None and variable.type is not None:
        return Inferred(variable.type, is_unset=True)
    return start


def _next_outline(argument: Inferred | None, last: Inferred | None, rounds: int) -> Inferred | None:
    """What a loop's value may be after another iteration."""
    if argument is None or last is None:
        return argument or last
    # After the first rounds, types only widen, so that this ends.
    if rounds < 2 and not argument.is_used:
        return joined(last, argument)
    return joined(argument, last)


def _is_same_outline(a: Inferred | None, b: Inferred | None) -> bool:
    if a is None or b is None:
        return a is b
    return (a.type, a.item, a.is_unset) == (b.type, b.item, b.is_unset)


def _is_chosen(site: Site, mask: Inferred, index: int) -> Branch:
    number = site.emit("full", shape=[], value=index, dtype=mask.dtype)
    return new_branch(site.variables, site.emit("equal", mask, number), [Block(), Block()])


def _is_mask_of(mask: Inferred, branch: Branch) -> bool:
    source = mask.producer
    return bool(source and source.name == "pd_op.cast" and source.operands[0] is branch.condition)


@rule()
def select_input(site: Site) -> None:
    mask, variables = site.input("Mask"), site.variables
    site.ignore("X")
    sources = site.op.inputs.get("X", [])
    chosen: Binding
    match [variables.bindings.get(each) for each in sources]:
        case []:
            raise Error("its input 'X' is missing")
        case Choice() as no, Choice() as yes if no.branch is yes.branch and _is_mask_of(
            mask, yes.branch
        ):
            # This is how an `if` with an `else` gives a value, so it becomes a result of that op.
            chosen = Choice(yes.branch, yes.then, no.otherwise)
        case _:
            chosen, *others = (variables.find(each) for each in sources)
            for index, value in enumerate(others, 1):
                chosen = variables.value_of(Choice(_is_chosen(site, mask, index), value, chosen))
    variables.assign(site.output(), chosen)


@rule()
def select_output(site: Site) -> None:
    mask, x, variables = site.input("Mask"), site.input("X"), site.variables
    for index, target in enumerate(site.op.outputs.get("Out", [])):
        before = variables.find(target)
        variables.assign(target, Choice(_is_chosen(site, mask, index), x, before))
