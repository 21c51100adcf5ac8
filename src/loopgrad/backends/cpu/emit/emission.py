"""Statements to an LLVM module."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from ....ir import INT, Failure, Type, Var
from ...llvm.builder import C_INT, POINTER, Operand, Place, Value
from ...llvm.computation import Computation
from ...llvm.units import Effort, Unit, units_of
from ...loop_ir.expressions import Buffer, Expr, Kind, Storage, leaf, loads
from ...loop_ir.statements import (
    Assign,
    Check,
    For,
    Gemm,
    HostCall,
    If,
    Parallel,
    Plan,
    Reserve,
    Scheduled,
    Statement,
    Swap,
    Tally,
    WriteBack,
    expressions_in,
    walk_statements,
)
from ...loop_ir.target import Target
from ..runtime import pool, workspace
from ..runtime.executable import Interface, Result
from . import c_entry, outlining, outside_calls, polling
from .frames import WORDS, WORKSPACE, Common, Frame, Span


def emit(
    plan: Plan,
    target: Target,
    write_entry: Callable[[Frame], None] | None = None,
    if_too_large: Failure | None = None,
) -> tuple[list[Unit], Interface]:
    """`write_entry` defines a function that calls the program, and is then the only way in."""
    arrays = [x for x in plan.results if isinstance(x, Buffer)]
    outputs = [x for x in arrays if x.storage.kind is Kind.OUTPUT and x.storage not in plan.params]
    sent = [*plan.params, *(output.storage for output in outputs)]
    returned = [word for x in plan.results for word in _returned_for(x)]
    interface = Interface(
        [None if isinstance(param, Storage) else param for param in plan.params],
        [Type(output.storage.type.dtype, output.shape) for output in outputs],
        [word.dtype for word in returned],
        word_count=len(sent),
    )
    f = Frame(common := Common(plan.body, interface, target))
    f.lends_locks = any(isinstance(x, HostCall) and x.is_draw for x in walk_statements(plan.body))
    common.if_too_large, common.tally_count = if_too_large, plan.tally_count
    f.receive(WORDS, sent)
    _define(f, plan.body, returned, "run")

    def result(x: Expr | Buffer) -> Result:
        if isinstance(x, Expr):
            return Result(x.dtype)
        if x.storage.kind is Kind.SLOT:
            return Result(x.storage.type.dtype, len(x.shape), slot=common.slot(x.storage))
        return Result(x.storage.type.dtype, len(x.shape), position=sent.index(x.storage))

    interface.results = list(map(result, plan.results))
    interface.slot_count = len(common.slots)
    if write_entry:
        run = common.symbols["run"].replace("define", "define internal", 1)
        common.symbols["run"] = run.replace(" nounwind", " alwaysinline nounwind", 1)
        write_entry(Frame(common))
    counts = [
        f"@{x}_count = global i64 {getattr(interface, f'{x}_count')}" for x in ("word", "slot")
    ]
    root = c_entry.NAME if write_entry else "run"
    return units_of([*counts, *common.symbols.values()], common.efforts, root), interface


def _returned_for(result: Expr | Buffer) -> list[Expr]:
    if isinstance(result, Expr):
        return [result]
    return list(map(leaf, result.shape)) if result.storage.kind is Kind.SLOT else []


def _define(
    f: Frame, body: Sequence[Statement], words: Sequence[Expr] = (), name: str = ""
) -> outlining.Defined:
    f.span = whole = Span(WriteBack([]), 0)
    _body(f, body)
    f.give(words)
    f.ret(f.value(0, C_INT))
    params = (f"{kind}{' noalias' * (kind == 'ptr')} {x}" for x, kind in f.parameters.items())
    return outlining.define(f, whole.bodies[0] if body else [], ", ".join(params), name)


def _body(f: Frame, body: Sequence[Statement]) -> None:
    outer, around, spans = f.write_back, f.span, []
    for statement in body:
        if not around:
            _EMITTERS[type(statement)](f, statement)
            continue
        f.span = span = Span(statement, len(f.lines), effort=_effort(statement))
        _EMITTERS[type(statement)](f, statement)
        span.stop, around.effort = len(f.lines), max(around.effort, span.effort)
        spans.append(span)
    if around and spans:
        around.bodies.append(spans)
    f.write_back, f.span = outer, around


def _effort(statement: Statement) -> Effort:
    if isinstance(statement, For) and statement.is_users:
        is_innermost = not any(
            isinstance(x, For | Parallel) for x in walk_statements(statement.body)
        )
        return Effort.MOST if is_innermost else Effort.SOME
    loops = (x for x in walk_statements([statement]) if isinstance(x, For))
    return Effort.SOME if isinstance(statement, For | Scheduled) and any(loops) else Effort.LEAST


def _scheduled(f: Frame, scheduled: Scheduled) -> None:
    span, f.span = f.span, None
    moves = any(isinstance(x, Reserve | Swap) for x in walk_statements(scheduled.body))
    with nullcontext() if moves else f.with_steady_slots():
        _body(f, scheduled.body)
    f.span = span


def _write_back(f: Frame, write_back: WriteBack) -> None:
    f.write_back = None
    if not write_back.body:
        return
    start, end, status = f.fresh("write_back"), f.fresh("end"), f.alloca(C_INT)
    f.jump(end)
    f.label(start)
    f.is_in_write_back = True
    _body(f, write_back.body)
    f.is_in_write_back = False
    f.fail(f.load(status))
    f.label(end)
    f.write_back = start, status
    if loop := f.polls_at.pop(id(write_back), None):
        outside_calls.poll(f, loop.location)


def _if(f: Frame, branch: If) -> None:
    condition = f.scalar(branch.condition)
    f.either(condition, lambda: _body(f, branch.then), lambda: _body(f, branch.otherwise))


def _for(f: Frame, loop: For) -> None:
    stretches, polls = polling.in_stretches(loop), polling.polls(loop)
    write_back = next((x for x in loop.body if isinstance(x, WriteBack) and x.body), None)
    if write_back and (stretches or polls):
        # At the end of a trip, its arrays have moved from where its last write-back has them.
        f.polls_at[id(write_back)], stretches, polls = loop, None, False
    if stretches:
        outer, stretch = stretches
        with _trips(f, outer, True), _trips(f, stretch, False):
            _body(f, loop.body)
    else:
        with _trips(f, loop, polls):
            _body(f, loop.body)


@contextmanager
def _trips(f: Frame, loop: For, polls: bool) -> Iterator[None]:
    stop, start = f.scalar(loop.stop), f.scalar(loop.start)
    marks, go = "" if loop.is_users else ", !llvm.loop !1", f.local(loop.go) if loop.go else None
    with f.counting(start, stop, loop.step, marks, go) as f.variables[loop.var]:
        yield
        if polls:
            outside_calls.poll(f, loop.location)


def _parallel(f: Frame, loop: Parallel) -> None:
    """The body becomes a function of a range of trips, which runtime/pool.py calls."""
    inner = Frame(f.common, is_threaded=True)
    found = expressions_in(loop.body)
    used = {var for x in found for var in x.variables if var in f.variables}
    variables = sorted(used, key=lambda var: var.serial)
    storages = list({x.storage: None for x in loads(*found) if x.storage in loop.shared})
    captured = f.alloca(INT, count=len(variables) + len(storages))

    def capture(number: int, value: Value) -> Value:
        f.store(f.word(captured, number), value)
        return inner.load(inner.word(Place("%captured"), number, value.dtype))

    inner.variables = {var: capture(i, f.variables[var]) for i, var in enumerate(variables)}
    inner.bases = {x: capture(i, f.base(x)) for i, x in enumerate(storages, len(variables))}
    for swap in (x for x in walk_statements(loop.body) if isinstance(x, Swap)):
        traded = (x for x in (swap.first, swap.second) if x in inner.bases)
        inner.traded |= {x: inner.variable(inner.bases.pop(x)) for x in traded}
    start, stop = Var(Type(INT)), Var(Type(INT))
    if count := loop.count.size:
        stop.high = min(count.high, stop.high)
    inner.variables |= {start: Value(inner, "%start", INT), stop: Value(inner, "%stop", INT)}
    trips = For(loop.var, leaf(start.size), leaf(stop.size), 1, loop.body)
    trips.is_users, trips.location = loop.is_users, loop.location
    body = _define(inner, [trips])
    status = _spread(f, loop, body.name, captured)
    if body.first_status is not None:
        with f.when(status, is_rare=True):
            f.fail(status + f.status(body.first_status))


def _spread(f: Frame, loop: Parallel, name: str, captured: Place) -> Value:
    """Call the pool, or the body itself if the loop is known to be short. Gives the status."""
    count, status, memory = f.scalar(loop.count), f.alloca(C_INT), (captured, WORDS, WORKSPACE)
    body = Value(f, f"@{name}", POINTER)

    def call_body() -> None:
        f.store(status, f.call(C_INT, body, *memory, 0, count))

    def call_pool() -> None:
        sizes = [f.load(Place(f"@{x}_count")) for x in ("word", "slot")]
        args: list[Operand] = [body, took, *memory, count, loop.least, *sizes]
        f.store(status, f.call(C_INT, f.external(pool.spread.name), *args, attributes="nounwind"))

    if loop.nanoseconds:
        took, is_short = f.variable(f.scalar(loop.nanoseconds)), loop.nanoseconds.less(loop.least)
        f.either(f.scalar(is_short), call_body, call_pool)
    else:
        word = f.fresh("@took")
        f.symbols[word] = f"{word} = internal global i64 0"
        with f.at_entry():
            took = Place(f.item(Place(word), f.value(0), INT))
        call_pool()
    return f.load(status)


def _swap(f: Frame, swap: Swap) -> None:
    both = swap.first, swap.second
    for word in range(1 if swap.first in f.traded else workspace.SLOT_WORDS):
        places = [f.traded.get(storage) or f.slot_word(storage, word) for storage in both]
        for place, value in zip(places, reversed(list(map(f.load, places))), strict=True):
            f.store(place, value)


def _tally(f: Frame, tally: Tally) -> None:
    word, value = f.word(f.tallies(), tally.number), f.scalar(tally.value)
    if tally.combine:
        value = value.apply(tally.combine, f.load(word), value)
    f.lines.append(f"store volatile {value}, ptr {word.address}{f.alias_mark(_TALLIES)}")


_TALLIES = Storage(Kind.INPUT, Type(INT))
_EMITTERS: dict[type, Callable[[Frame, Any], None]] = {
    Assign: lambda f, s: Computation(f, s.width, s.active).assign(s.pairs),
    Scheduled: _scheduled,
    Check: lambda f, s: f.fail_if(f.scalar(~s.condition), s.failure, s.location, s.values),
    If: _if,
    For: _for,
    Parallel: _parallel,
    Swap: _swap,
    Tally: _tally,
    WriteBack: _write_back,
    Reserve: outside_calls.reserve,
    HostCall: outside_calls.host_call,
    Gemm: outside_calls.gemm,
}
