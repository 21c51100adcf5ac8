"""The imperative form between the IR and LLVM."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...ir import INT, Failure, Location, Size, Type, Var
from ...ops import Draw, Foreign, HostFunction
from .expressions import Buffer, Expr, Local, Storage, leaf, rewrite, substitute


@dataclass(frozen=True)
class Axis:
    var: Var
    extent: Expr

    @staticmethod
    def of(length: Size) -> Axis:
        return Axis(Var(Type(INT), "i"), leaf(length))

    @property
    def index(self) -> Expr:
        return leaf(0) if self.extent.static == 1 else leaf(self.var.size)


@dataclass(frozen=True)
class Output:
    """`target = value` at each point of a nest, or their reduction by any `combine`."""

    target: Expr
    value: Expr
    combine: str = ""


@dataclass
class Nest:
    """Loops in any order. A reduction runs over the axes that its target does not depend on."""

    axes: list[Axis]
    outputs: list[Output]
    # The axes that must run in order, one element at a time, outside the others.
    sequential: int = 0
    # Seldom run, so short code matters more than speed.
    is_cold: bool = False
    # Of the operations that it computes, with their costs. The first is the one that it stores.
    locations: Mapping[Location, float] = field(default_factory=dict)
    # It only copies an array, to keep it from a write or to lay it out better.
    is_copy: bool = False

    @property
    def location(self) -> Location | None:
        return next(iter(self.locations), None)

    @property
    def reduced(self) -> list[Axis]:
        targets = [output.target for output in self.outputs if output.combine]
        return [axis for axis in self.axes if targets and axis.var not in targets[0].variables]

    @property
    def kept(self) -> list[Axis]:
        """The axes that are not reduced."""
        reduced = self.reduced
        return [axis for axis in self.axes if axis not in reduced]

    @property
    def expressions(self) -> list[Expr]:
        return [expr for output in self.outputs for expr in (output.target, output.value)]

    def _changed(self, change: Callable[[Expr], Expr]) -> Nest:
        outputs = [Output(change(o.target), change(o.value), o.combine) for o in self.outputs]
        return replace(self, outputs=outputs)

    def substitute(self, values: Mapping[Var, Size]) -> Nest:
        return self._changed(lambda expr: substitute(expr, values))

    def replacing(self, old: Expr, new: Expr) -> Nest:
        return self._changed(lambda root: rewrite(root, lambda expr: new if expr is old else None))


@dataclass
class Assign:
    """Every value is computed before any target is set. A target is a variable, local or load."""

    pairs: Sequence[tuple[Expr, Expr]]
    width: int = 1
    # How many lanes may touch memory, if not all.
    active: Expr | None = None
    location: Location | None = None


@dataclass
class For:
    """`var` runs from `start` by `step` while it is below `stop`, and any `go` holds."""

    var: Var
    start: Expr
    stop: Expr
    step: int
    body: list[Statement]
    go: Local | None = None
    # One of the user's own loops, which LLVM may vectorise if its body is scalar code.
    is_users: bool = False
    location: Location | None = None
    # If it runs to its stop and carries no scalar: the storages that outlast a trip.
    lasting: set[Storage] | None = None
    # Its trips are blocks of rows, which were made for threads to share.
    is_blocks: bool = False


@dataclass
class Scheduled:
    """The loops that a nest has become. The nest is kept only to say where they come from."""

    nest: Nest
    body: list[Statement]

    @property
    def location(self) -> Location | None:
        return self.nest.location


@dataclass
class Parallel:
    """`var` runs from 0 to `count` in any order.

    Storages that are not `shared` are a thread's own.
    """

    var: Var
    count: Expr
    body: list[Statement]
    shared: set[Storage]
    location: Location | None = None
    # Threads share it only if it takes this many nanoseconds. The default is for a map, whose lanes
    # are timed as they run. schedule/parallel.py chooses for the rest.
    least: int = 25_000
    # About how many it takes. If that is not known, it is timed.
    nanoseconds: Expr | None = None
    is_users: bool = False


@dataclass
class If:
    condition: Expr
    then: list[Statement]
    otherwise: list[Statement] = field(default_factory=list)
    location: Location | None = None


@dataclass
class Check:
    condition: Expr
    failure: Failure
    values: Sequence[Expr]
    location: Location | None


@dataclass
class Reserve:
    """Make room in a slot for an array with these lengths. Usually there already is."""

    storage: Storage
    lengths: Sequence[Expr]
    location: Location | None
    keeps_contents: bool = False


@dataclass
class Swap:
    """Two slots trade their memory."""

    first: Storage
    second: Storage
    location = None


@dataclass
class Matrix:
    start: Expr
    is_transposed: bool
    pitch: Expr


@dataclass
class Gemm:
    """`out = left @ right`, by BLAS."""

    rows: Expr
    columns: Expr
    depth: Expr
    left: Matrix
    right: Matrix
    out: Matrix
    location: Location | None = None

    @property
    def is_gram(self) -> bool:
        """Whether the factors are each other's transposes. Then only the upper half is made."""
        turned = Matrix(self.right.start, not self.right.is_transposed, self.right.pitch)
        return self.rows is self.columns and self.left == turned


@dataclass
class HostCall:
    """Without a function, it fetches the arrays of the last call, now that there is room."""

    function: HostFunction | None
    sent: Sequence[Expr | Buffer]
    received: Sequence[Expr | Buffer]
    location: Location | None
    # It only computes, as LAPACK does.
    is_routine: bool = False

    @property
    def is_harmless(self) -> bool:
        return bool(self.function and self.function.is_harmless)

    @property
    def is_draw(self) -> bool:
        return isinstance(self.function, Draw) and self.function.native is not None

    @property
    def spans(self) -> list[tuple[Storage, bool]]:
        """If threads may share it: the storage of each array, and whether it changes that."""
        if not (isinstance(function := self.function, Foreign) and function.is_shareable):
            return []
        return [(self.sent[i].storage, i in function.changed) for i in function.arrays]


@dataclass
class WriteBack:
    """`body` runs if a later statement of this block fails, up to the next WriteBack."""

    body: list[Statement]
    location = None


@dataclass
class Tally:
    """For `profile`: sets one of the program's tallies, or combines a value with it."""

    number: int
    value: Expr
    combine: str = ""
    location = None


Statement = (
    Nest
    | Scheduled
    | Assign
    | For
    | Parallel
    | If
    | Check
    | Reserve
    | Swap
    | Gemm
    | HostCall
    | WriteBack
    | Tally
)


@dataclass
class Plan:
    """A program as statements.

    A scalar's place is a Var or an Expr, and an array's is a Storage.
    """

    body: list[Statement]
    params: list[Var | Storage]
    results: list[Expr | Buffer]
    tally_count: int = 0


def bodies(statement: Statement) -> list[list[Statement]]:
    if isinstance(statement, If):
        return [statement.then, statement.otherwise]
    return [statement.body] if isinstance(statement, For | Parallel | Scheduled | WriteBack) else []


def walk_statements(body: Sequence[Statement]) -> Iterator[Statement]:
    pending = list(reversed(body))
    while pending:
        yield (statement := pending.pop())
        for inner in reversed(bodies(statement)):
            pending += reversed(inner)


def expressions_in(body: Sequence[Statement]) -> list[Expr]:
    """The expressions that these statements hold, at any depth."""
    found, pending = [], list[Any](body)
    while pending:
        item = pending.pop()
        if isinstance(item, Expr):
            found.append(item)
        elif isinstance(item, list | tuple):
            pending += item
        elif isinstance(item, Scheduled):
            pending += item.body
        elif isinstance(item, Statement | Matrix | Output | Axis):
            pending += vars(item).values()
    return found
