"""Checks, branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..ir import (
    BOOL,
    INT,
    INT_MAX,
    LONGEST,
    TRUE,
    ZERO,
    Atom,
    Block,
    Builder,
    CompileError,
    Failure,
    Op,
    Primitive,
    Shape,
    Size,
    Trip,
    Type,
    Var,
)
from .arrays.movement import empty, relabel
from .rules import require
from .scalars.elementwise import apply

# The trip limit of a loop that ends by its condition alone.
UNBOUNDED = Size(INT_MAX)
# The `param` of a loop of a backward sweep, which is linear in what it sums.
BACKWARD = "backward"


class Check(Primitive):
    """`condition, *values`: raise the Failure `param` unless the condition holds."""

    name = "check"
    is_effect = True

    def verify(self, op: Op) -> None:
        require(op.operands[0].type == Type(BOOL), "the condition is no bool", op.operands)
        require(not any(x.type.shape for x in op.operands), "values are scalars", op.operands)

    def spell(self, op: Op, name: Callable[[Atom], str]) -> str:
        return f"check {name(op.operands[0])} else {op.param.kind.__name__}"


class If(Primitive):
    """`condition`: the results of the first region if it holds, else those of the second."""

    name = "if"

    def verify(self, op: Op) -> None:
        require(op.operands[0].type == Type(BOOL), "the condition is no bool", op.operands)
        for arm in op.regions:
            _require_fit(op.results, arm.results)


class Loop(Primitive):
    """`limit, go, *initial`: run the region while `go` holds, at most `limit` times.

    The region takes `counter, *carried` and yields `go, *carried`. The loop's results are
    `trips, *carried`. A carried array's length may be another carried value.
    """

    name = "loop"

    def verify(self, op: Op) -> None:
        (body,) = op.regions
        require(op.operands[1].type == body.results[0].type == Type(BOOL), "`go` is no bool")
        for values in (op.operands[2:], body.results[1:]):
            _require_fit(body.params[1:], values)
            _require_fit(op.results[1:], values)

    def spell(self, op: Op, name: Callable[[Atom], str]) -> str:
        limit, go, *initial = op.operands
        text = "loop" if limit == UNBOUNDED else f"loop {name(limit)} times"
        if not is_counted(op):
            text += f" while {name(go)}"
        return f"{text} from {', '.join(map(name, initial))}" if initial else text


class Carry(NamedTuple):
    initial: Atom
    param: Var
    next: Atom
    result: Var


CHECK, IF, LOOP = Check(), If(), Loop()


def carries(loop: Op) -> list[Carry]:
    (body,) = loop.regions
    columns = loop.operands[2:], body.params[1:], body.results[1:], loop.results[1:]
    return [Carry(*row) for row in zip(*columns, strict=True)]


def phis(op: Op) -> Iterator[tuple[Var, Atom, Atom]]:
    """Each variable of a branch or a loop that takes one of two values, with those."""
    if op.primitive is IF:
        yield from zip(op.results, op.regions[0].results, op.regions[1].results, strict=True)
    for initial, param, following, result in carries(op) if op.primitive is LOOP else ():
        yield from ((param, initial, following), (result, initial, following))


def conditions(op: Op) -> tuple[Atom, ...]:
    """What decides the arm of a branch, the trips of a loop, or the lanes of a map."""
    return (*op.operands[:2], op.regions[0].results[0]) if op.primitive is LOOP else op.operands


def is_call(op: Op) -> bool:
    """Whether it has regions, and is neither a branch nor a loop."""
    return bool(op.regions) and op.primitive not in (IF, LOOP)


def is_counted(loop: Op) -> bool:
    """Whether the loop always runs to its limit."""
    return loop.operands[1] == loop.regions[0].results[0] == TRUE


def _require_fit(slots: Sequence[Var], values: Sequence[Atom]) -> None:
    require(len(slots) == len(values), "counts differ", values)
    given = dict(zip(slots, values, strict=True))
    for slot, value in given.items():
        wanted = slot.type.substitute(lambda var: given.get(var, var.atom))
        if value.type != wanted:
            raise TypeError(f"{value} is {value.type}, not {wanted}")


def assume(b: Builder, condition: Atom, truth: bool = True) -> None:
    """Take a bool scalar's value as given for the rest of the scope."""
    if not isinstance(condition, Var):
        return
    b.scope.truths[condition] = truth
    if condition.op is None:
        return
    match condition.op.primitive.name, truth, condition.op.operands:
        case "invert", _, (x,):
            assume(b, x, not truth)
        case ("bitwise_and", True, (x, y)) | ("bitwise_or", False, (x, y)):
            assume(b, x, truth)
            assume(b, y, truth)
        case "less" | "less_equal" as name, _, (Size() as x, Size() as y):
            slack = y - x - int(name == "less")
            b.learn(slack if truth else -slack - 1)
        case "equal" | "not_equal" as name, _, (Size() as x, Size() as y):
            if truth == (name == "equal"):
                b.learn(x - y)
                b.learn(y - x)
            elif b.proves(x - y):
                b.learn(x - y - 1)


def check(b: Builder, condition: Atom, failure: Failure, *values: Atom) -> None:
    is_sure = condition == TRUE or b.scope.truths.get(condition)
    if not is_sure or isinstance(failure.message, Trip):
        b.append(CHECK, (condition, *values), (), failure)
        assume(b, condition)


def show_counter(b: Builder, name: str, counter: Atom, last_line: int = 0) -> None:
    """For `find_nan`: the operations that follow are in this trip of the current line's loop."""
    trip = Trip(name)
    trip.last_line = last_line
    check(b, TRUE, Failure(CompileError, trip), counter)


def shows_counter(op: Op) -> bool:
    return op.primitive is CHECK and isinstance(op.param.message, Trip)


def checked_relabel(b: Builder, x: Atom, shape: Shape, failure: Failure) -> Atom:
    """`x` under these sizes, after a check that they are its own."""
    for own, wanted in zip(x.type.shape, shape, strict=True):
        check(b, apply(b, "equal", own, wanted), failure)
    return relabel(b, x, shape)


def length_variable(name: str = "") -> Var:
    var = Var(Type(INT), name)
    var.low, var.high = 0, LONGEST
    return var


def counter(limit: Size, name: str = "") -> Var:
    """The first parameter of the region of a loop with this limit."""
    var = Var(Type(INT), name)
    var.low, var.high = 0, max(min(limit.high, INT_MAX) - 1, 0)
    if limit.terms:
        var.facts = (limit - 1 - var.size,)
    return var


def like(slots: Sequence[Var], outer: Callable[[Var], Atom] = lambda var: var.atom) -> list[Var]:
    """New variables of the same types, whose shapes refer to each other as those of `slots` do."""
    lengths = {var for slot in slots for size in slot.type.shape for var, _ in size.terms}
    fresh = {
        slot: length_variable(slot.name) if slot in lengths else Var(slot.type, slot.name)
        for slot in slots
    }
    for slot, var in fresh.items():
        var.type = slot.type.substitute(lambda v: fresh[v].atom if v in fresh else outer(v))
    return list(fresh.values())


def blanks(
    b: Builder, slots: Sequence[Var], outer: Callable[[Var], Atom] = lambda var: var.atom
) -> list[Atom]:
    """Values that fit these variables, and mean nothing."""
    return [empty(b, s.type.substitute(lambda v: ZERO if v in slots else outer(v))) for s in slots]


def fitted(b: Builder, slots: Sequence[Var], values: Sequence[Atom]) -> list[Atom]:
    """Values that are known to fit these variables, under the very sizes that that takes."""
    given = dict(zip(slots, values, strict=True))
    shapes = (slot.type.substitute(lambda var: given.get(var, var.atom)).shape for slot in slots)
    return [relabel(b, x, shape) for x, shape in zip(values, shapes, strict=True)]


def define(b: Builder, slots: Sequence[Var], block: Block) -> None:
    """Run a block, with these variables for its results. Simplifying leaves only the block."""
    with b.inside() as always:
        always.ops += block.ops
        results = fitted(b, slots, block.results)
    with b.inside() as never:
        unused = blanks(b, slots)
    b.append(IF, (TRUE,), slots, None, (always.finish(results), never.finish(unused)))


class Slots:
    """The variables in which values from several sides meet. Sides that agree need none."""

    def __init__(self) -> None:
        self.sources: dict[tuple[Atom, ...], Var] = {}

    def slot(self, values: tuple[Atom, ...], type: Type, name: str = "") -> Var:
        if values not in self.sources:
            self.sources[values] = Var(type, name)
        return self.sources[values]

    def length(self, sizes: tuple[Size, ...]) -> Size:
        var = self.slot(sizes, Type(INT))
        var.low, var.high = 0, LONGEST
        return var.size

    def side(self, position: int) -> list[Atom]:
        return [values[position] for values in self.sources]

    @property
    def variables(self) -> list[Var]:
        return list(self.sources.values())


def branch(b: Builder, condition: Atom, then: Block, otherwise: Block) -> list[Atom]:
    """An `if`. Where the arms give arrays of different lengths, the length is a result too."""
    slots = Slots()

    def join(x: Atom, y: Atom) -> Atom:
        if x == y:
            return x
        pairs = zip(x.type.shape, y.type.shape, strict=True)
        shape = tuple(m if m == n else slots.length((m, n)) for m, n in pairs)
        return slots.slot((x, y), Type(x.type.dtype, shape)).atom

    joined = [join(x, y) for x, y in zip(then.results, otherwise.results, strict=True)]
    arms = [Block((), arm.ops, tuple(slots.side(i))) for i, arm in enumerate((then, otherwise))]
    b.append(IF, (condition,), slots.variables, None, arms)
    return joined


def either(b: Builder, condition: Atom, *arms: Callable[[], Atom]) -> Atom:
    """An `if` with one result."""
    blocks = []
    for arm in arms:
        with b.inside() as scope:
            blocks.append(scope.finish([arm()]))
    return branch(b, condition, *blocks)[0]


def loop(
    b: Builder,
    limit: Size,
    go: Atom,
    initial: Sequence[Atom],
    body: Block,
    finals: Sequence[Var] | None = None,
    param: str | None = None,
) -> list[Atom]:
    """A loop. Returns the number of trips, then the carried values."""
    trips = Var(Type(INT), "trips")
    trips.low, trips.high = 0, max(min(limit.high, INT_MAX), 0)
    results = [trips, *(like(body.params[1:]) if finals is None else finals)]
    b.append(LOOP, (limit, go, *initial), results, param, (body,))
    return [result.atom for result in results]


def repeat(
    b: Builder,
    count: Size,
    initial: Sequence[Atom],
    trip: Callable[[Size, Sequence[Atom]], Iterable[Atom]],
    param: str | None = None,
) -> list[Atom]:
    """A counted loop, whose carried values keep their types. Returns those."""
    number, params = counter(count), [Var(x.type, getattr(x, "name", "")) for x in initial]
    with b.inside() as scope:
        results = tuple(trip(number.size, [x.atom for x in params]))
    body = scope.finish((TRUE, *results), (number, *params))
    return loop(b, count, TRUE, initial, body, param=param)[1:]
