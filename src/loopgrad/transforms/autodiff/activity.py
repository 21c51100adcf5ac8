"""Finds the values that a derivative passes through."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ... import ops
from ...ir import Atom, Block, CompileError, Op, Var
from ...passes import reachable


def is_floating(atom: Atom) -> bool:
    return atom.type.dtype.kind in "fc"


def floating(atoms: Iterable[Atom]) -> list[Atom]:
    return [atom for atom in atoms if is_floating(atom)]


def with_floating(atoms: Iterable[Atom], replacements: Iterable[Atom]) -> list[Atom]:
    """The atoms, with these in the places of the floating ones."""
    rest = iter(replacements)
    return [next(rest) if is_floating(atom) else atom for atom in atoms]


def active_values(block: Block, inputs: Iterable[Var], outputs: Iterable[Atom]) -> set[Var]:
    """The values that vary with `inputs`, and that `outputs` vary with."""
    onward, back = _graphs(block)
    varying = reachable(inputs, onward)
    useful = reachable(outputs, back)
    active, keeper = varying & useful, None
    for outer in block.ops:
        calls = [op for op in outer.walk() if isinstance(op.primitive, ops.Host)]
        keepers = (x for x in calls if x.param.may_keep and not varying.isdisjoint(x.operands))
        keeper = keeper or next(keepers, None)  # In a loop, it may come before any of the others.
        for op in calls:
            if not active.isdisjoint(op.results):
                raise _without_derivative(op)
            if keeper and op.param.may_recall and not useful.isdisjoint(floating(op.results)):
                raise _without_derivative(keeper)
    return active


def _without_derivative(op: Op) -> CompileError:
    why = op.param.why
    problem = f"A derivative passes through `{op.param}`, which runs on the host and has none."
    rewrite = "give it a rule with `lg.custom_vjp`, or pass it `lg.stop_gradient` of its inputs."
    problem += f" It does not compile: {why.problem}" if why else ""
    rewrite = f"{why.rewrite} Or {rewrite}" if why and why.rewrite else rewrite.capitalize()
    return CompileError(problem, rewrite, (why and why.location) or op.location)


def slope_graphs(block: Block) -> tuple[dict[Atom, list[Atom]], dict[Atom, list[Atom]]]:
    """Where slopes go and where they come from: roughly, but inside maps and checkpoints too."""
    onward, back = _graphs(block)
    for op in block.walk():
        if op.primitive in (ops.MAP, ops.CHECKPOINT):
            for result in op.results:
                back[result] += op.regions[0].results
    return onward, back


def varies_with(block: Block, inputs: Iterable[Var]) -> bool:
    """Whether a result may, counting a host call that might keep one of the values."""
    varying = reachable(inputs, _graphs(block)[0])
    hosted = (op for op in block.walk() if isinstance(op.primitive, ops.Host))
    kept = [x for op in hosted if op.param.may_keep for x in op.operands]
    return not varying.isdisjoint((*block.results, *kept))


def _graphs(block: Block) -> tuple[dict[Atom, list[Atom]], dict[Atom, list[Atom]]]:
    """Where each value's slope goes, and where it comes from."""
    onward: dict[Atom, list[Atom]] = defaultdict(list)
    back: dict[Atom, list[Atom]] = defaultdict(list)
    for op in block.walk():
        for source, target in _flows(op):
            if isinstance(source, Var) and is_floating(source) and is_floating(target):
                onward[source].append(target)
                back[target].append(source)
    return onward, back


def _flows(op: Op) -> Iterator[tuple[Atom, Atom]]:
    if op.primitive in (ops.LOOP, ops.IF):
        yield from ((source, var) for var, *sources in ops.phis(op) for source in sources)
    elif op.primitive is ops.PULLBACK:
        inputs = op.operands[len(op.regions[0].params) :]
        yield from ((source, result) for source in inputs for result in op.results)
    elif isinstance(op.primitive, ops.Host) or op.primitive is ops.LINEAR:
        yield from ((source, result) for source in op.operands for result in op.results)
    elif op.regions:
        sources = (*op.operands, *op.regions[0].free)
        yield from ((source, result) for source in sources for result in op.results)
    elif isinstance(op.primitive, ops.Differentiable):
        for position, operand in enumerate(op.operands):
            if op.primitive.passes_derivative(position):
                yield operand, op.result


def nonlinear_use(block: Block, inputs: Iterable[Var]) -> Op | None:
    """An operation that is plainly not linear in `inputs`.

    What passes through memory is trusted.
    """
    linear = set(inputs)
    for op in block.walk():
        given = [position for position, atom in enumerate(op.operands) if atom in linear]
        is_elementwise = isinstance(op.primitive, ops.Elementwise)
        if not given or not (is_elementwise or op.primitive in _REARRANGING):
            continue
        name = op.param[0] if op.primitive is ops.REDUCE else op.primitive.name
        if is_elementwise or op.primitive in (ops.REDUCE, ops.DOT):
            is_product = name in ("multiply", "scale", "dot") and len(given) == 1
            if not (name in _ADDITIVE or is_product or (name, given) == ("divide", [0])):
                return op
        linear.add(op.result)
    return None


# Not `stop_gradient`: transposing is differentiating, so it would make the whole slope zero.
_ADDITIVE = (
    *("add", "subtract", "negative", "cast", "select"),
    *("complex", "real", "imag", "with_slope", "aside"),
)
_REARRANGING = (*ops.VIEWS, ops.REDUCE, ops.DOT)
