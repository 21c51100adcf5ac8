"""Reads a scheduled plan for `explain`: what became of each line's array operations and loops."""

from __future__ import annotations

import linecache
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...ir import Location, Program, Var
from ..complex_pairs import real_form
from ..loop_ir import target
from ..loop_ir.expressions import LANE, Expr, library_calls, loads, static_step, walk
from ..loop_ir.statements import (
    Assign,
    For,
    Gemm,
    If,
    Nest,
    Parallel,
    Scheduled,
    Statement,
    expressions_in,
    walk_statements,
)
from ..notes import Amount, Line, Note, line_of, name_lines
from .compiling import plan_for

# A copy of no more than this is a few moves between registers.
_TRIVIAL_BYTES = 128


def notes_on(program: Program) -> list[Note]:
    body = plan_for(real_form(program), target.host()).body
    nests = [s.nest for s in walk_statements(body) if isinstance(s, Scheduled) and _has_loop(s)]
    return [*_fusions(nests), *_Reader().notes(body)]


def _fusions(nests: Sequence[Nest]) -> Iterator[Note]:
    places: dict[Line, Location] = {}
    hosts: dict[Line, set[Line]] = defaultdict(set)
    for nest in filter(_is_worth_telling, nests):
        for location in nest.locations:
            if (line := line_of(location)) != line_of(nest.location):
                places[line] = location
                hosts[line].add(line_of(nest.location))
    for line, location in places.items():
        yield Note(location, "fused", f"into {name_lines(hosts[line], location.file)}")


def _has_loop(scheduled: Scheduled) -> bool:
    return any(isinstance(s, For | Parallel) for s in walk_statements(scheduled.body))


def _is_worth_telling(nest: Nest) -> bool:
    """Not the search of a sum for NaN, nor the second try that follows if there is one."""
    values = (output.value for output in nest.outputs)
    is_search = all(x.op == "not_equal" and x.args[0] is x.args[1] for x in values)
    return not (nest.is_cold or is_search)


class _Reader:
    def __init__(self) -> None:
        # A line's passes over arrays, by how they run. Those that are alike get one note.
        self.passes: dict[tuple[Line, str, str, str], list[tuple[Amount, Nest]]] = defaultdict(list)

    def notes(self, body: Sequence[Statement]) -> Iterator[Note]:
        yield from self._body(body, is_repeated=False)
        for (_, topic, manner, remarks), alike in self.passes.items():
            longest, nest = max(alike, key=lambda found: found[0])
            if len({count for count, _ in alike}) > 1:
                longest = longest._replace(is_exact=False)
            passes = f"{len(alike)} passes over " if len(alike) > 1 else ""
            detail = f"{manner}, {passes}{longest.counting('element')}{remarks}"
            yield Note(nest.location, topic, detail)

    def _body(self, body: Sequence[Statement], is_repeated: bool) -> Iterator[Note]:
        # An array that a loop carries is first stored at the loop's own line.
        loops = {
            s.location: i
            for i, s in enumerate(body)
            if isinstance(s, For | Parallel) and _is_loop_statement(s)
        }
        for position, statement in enumerate(body):
            match statement:
                case Scheduled(nest) if _is_worth_telling(nest):
                    is_before = position < loops.get(nest.location, 0)
                    yield from self._nest(statement, is_repeated, ", before the loop" * is_before)
                case Gemm():
                    yield _product(statement, "")
                case If(_, [first, *_], [*_, Scheduled()]) if gemm := _only_product(first):
                    yield _product(gemm, ", if large enough")
                case If(_, then, otherwise):
                    yield from self._body([*then, *otherwise], is_repeated)
                case For() | Parallel():
                    yield from _loop(statement) if statement.location else ()
                    is_blocks = isinstance(statement, Parallel) and bool(statement.nanoseconds)
                    yield from self._body(statement.body, is_repeated or not is_blocks)

    def _nest(self, scheduled: Scheduled, is_repeated: bool, when: str) -> Iterator[Note]:
        nest, inside = scheduled.nest, list(walk_statements(scheduled.body))
        where, count = nest.location, Amount.of(axis.extent.size for axis in nest.axes)
        assignments = [s for s in inside if isinstance(s, Assign)]
        width, loops = _width(assignments), [s for s in inside if isinstance(s, For)]
        remarks = when + _access(assignments, loops[-1].var if loops and width == 1 else LANE)
        if nest.is_copy:
            size = count.times(Amount(sum(o.value.dtype.itemsize for o in nest.outputs)))
            if size.most > _TRIVIAL_BYTES:
                yield Note(where, "copied", size.in_bytes() + " per trip" * is_repeated + remarks)
        elif not _has_loop(scheduled):
            yield Note(where, "unrolled", "small arrays, with no loop")
        else:
            manner = "in the order of an index array" if nest.sequential else "one at a time"
            topic, manner = ("vectorised", f"{width} wide") if width > 1 else ("scalar", manner)
            self.passes[line_of(where), topic, manner, remarks].append((count, nest))
        yield from _library_calls(where, nest.expressions)
        for statement in inside:
            if isinstance(statement, Parallel):
                yield from _threads(statement)


def _is_loop_statement(loop: For | Parallel) -> bool:
    """Whether the user wrote it, and did not just call a function that has one."""
    text = linecache.getline(*line_of(loop.location))
    return loop.is_users and text.lstrip().startswith(("for ", "while "))


def _loop(loop: For | Parallel) -> Iterator[Note]:
    own = list(_assignments(loop.body))
    if isinstance(loop, Parallel):
        yield from _threads(loop)
    if (width := _width(own)) > 1:
        yield Note(loop.location, "vectorised", f"{width} trips at once{_access(own)}")
    elif isinstance(loop, For) and loop.is_users:
        trips = Amount.of([loop.stop.size]).times(Amount(1, loop.go is None))
        inside = walk_statements(loop.body)
        is_scalar = not any(isinstance(s, Scheduled | For | Parallel | Gemm) for s in inside)
        kind = " of scalar code" if is_scalar else " in order"
        yield Note(loop.location, "loop", trips.counting("trip") + kind)
    yield from _library_calls(loop.location, expressions_in(own))


def _assignments(body: Sequence[Statement]) -> Iterator[Assign]:
    """Those that are in no inner loop."""
    for statement in body:
        if isinstance(statement, Assign):
            yield statement
        elif isinstance(statement, If):
            yield from _assignments([*statement.then, *statement.otherwise])


def _width(assignments: Sequence[Assign]) -> int:
    return max((statement.width for statement in assignments), default=1)


def _access(assignments: Sequence[Assign], along: Var = LANE) -> str:
    steps = {static_step(load, along) for load in loads(*expressions_in(assignments))}
    return "" if steps <= {0, 1, -1} else ", not adjacent in memory"


def _library_calls(where: Location | None, roots: Sequence[Expr]) -> Iterator[Note]:
    if names := sorted({x.op for x in library_calls(walk(roots))}):
        yield Note(where, "scalar", f"one C call for each {', '.join(names)}")


def _threads(loop: Parallel) -> Iterator[Note]:
    took = loop.nanoseconds.static if loop.nanoseconds else None
    if took is None:
        yield Note(loop.location, "threaded", f"shared if it takes {loop.least // 1000} us or more")
    elif took >= loop.least:
        yield Note(loop.location, "threaded", "shared among the threads")


def _only_product(statement: Statement) -> Gemm | None:
    """The product, if the statement is one, or the loops over a stack of them."""
    while isinstance(statement, For) and len(statement.body) == 1:
        statement = statement.body[0]
    return statement if isinstance(statement, Gemm) else None


def _product(gemm: Gemm, condition: str) -> Note:
    m, k, n = ("?" if x.static is None else x.static for x in (gemm.rows, gemm.depth, gemm.columns))
    return Note(gemm.location, "BLAS", f"({m}, {k}) @ ({k}, {n}){condition}")
