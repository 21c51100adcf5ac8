"""`for`, `while` and `yield`."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...ir import FALSE, TRUE, Atom, CompileError, Size
from .. import containers
from ..arrays.conversion import as_atom
from ..containers.contents import UNROLL_LIMIT
from ..control.branches import branch
from ..control.loops import Loop, run_loop
from ..objects import iteration
from ..registry import SOURCES
from ..state import Retrace, setting
from ..state.places import Variable
from ..state.retrying import retrying
from ..syntax.desugaring import COMPREHENSION
from ..values import Items, Value, kind_of, scalar
from .flow import BREAK, NEXT, RETURN, Exits, Flow, LoopNode, runs

# A comprehension of no more items than this is unrolled, which keeps each a value of its own.
_FEW = 8
# An unrolled loop that would make more values than this is rolled, if its items can be packed.
_COSTLY = 1500
_RESIZED = "A container changes its length inside a loop over it."


def _as_it_changes(items: Any) -> Any:
    position = 0
    while position < len(items):
        yield items[position]
        position += 1


def _trip(
    flow: Flow, node: LoopNode, exits: Exits, start: Callable[[], None], number: Size | None
) -> Atom:
    """Run the body once, and return whether the loop may go on.

    Adds its ways out to `exits`.
    """
    flow.go_on()
    with setting(flow, loops=[*flow.loops, node]):
        flow.eval.mark(node)
        start()
        if flow.cx.backend.finds_nans and flow.eval.is_users:
            _show_counters(flow, node, number)
        ended = flow.block(node.body)
        flow.eval.mark(node)
        leaving = ended & {BREAK, RETURN}
        flow.forget_dead(ended, flow.frame.definition.liveness.between[node])
    exits |= leaving
    if not leaving:
        flow.assign("$exit", NEXT)
        return TRUE
    return FALSE if ended == leaving else flow.exit_is("less", BREAK)


def _show_counters(flow: Flow, node: LoopNode, number: Size | None) -> None:
    """The ints that the loop assigns, or else the number of the trip."""
    targets = ast.walk(node.target) if isinstance(node, ast.For) else ()
    values = {x.id: flow.load(x.id) for x in targets if isinstance(x, ast.Name)}
    atoms = {
        name: Size(x) if type(x) is int else getattr(x, "atom", None) for name, x in values.items()
    }
    counters = {name: x for name, x in atoms.items() if isinstance(x, Size)}
    for name, counter in (counters or ({"": number} if number else {})).items():
        ops.show_counter(flow.cx.b, name, counter, node.end_lineno or 0)


def run_yield(flow: Flow, node: ast.stmt, value: Value) -> Exits:
    return _yielding(flow, node, lambda: flow.consume(value))


def _passes_on(flow: Flow, node: ast.For) -> bool:
    """Whether the loop only yields its items."""
    match node:
        case ast.For(ast.Name(name), _, [ast.Expr(ast.Yield(ast.Name(item)))], []) if name == item:
            return (
                name
                not in flow.frame.definition.liveness.after[node] | flow.frame.definition.captured
            )
    return False


def _yielding(flow: Flow, node: ast.stmt, consume: Callable[[], Atom]) -> Exits:
    cx, location = flow.cx, flow.cx.b.location
    if cx.handlers.caught != flow.caught_outside and not getattr(flow.consume, "throws", False):
        cx.refuse(
            "`yield` inside `try` or `with` is not supported.",
            "Yield after the block, or collect the items in a list and return that.",
        )
    goes_on = consume()
    cx.b.location = location
    return flow.branch(goes_on, lambda: {NEXT}, lambda: flow.leave(None, is_stopped=True), node)


@runs(ast.For)
def _for(flow: Flow, node: ast.For) -> Exits:
    site, start = (node, flow.cx.b.location), len(flow.cx.b.scope.ops)
    exits = retrying(flow.cx, site, partial(_trips, flow, node, site))
    flow.eval.end_loop(node, start)
    return _after_loop(flow, node, exits)


def _trips(flow: Flow, node: ast.For, site: Any) -> Exits:
    cx, exits = flow.cx, {NEXT}
    with setting(cx.loops, is_rolling=site in cx.strategy.rolled):
        iterable = flow.eval.only_read(node.iter)
        if is_chasing := site in cx.strategy.chasing and kind_of(iterable) is list:
            iterable = cx.call(_as_it_changes, iterable)
        first = len(cx.loops.iterated)
        source = iteration.source_of(cx, iterable)
    flow.eval.mark(node)
    if not isinstance(source, Items) and _passes_on(flow, node):
        generate = partial(source, flow.consume)
        return _yielding(flow, node, lambda: ops.apply(cx.b, "invert", as_atom(cx, generate())))
    lengths = {watched: containers.count(cx, watched) for watched in cx.loops.iterated[first:]}
    flow.forget_dead({NEXT}, flow.frame.definition.liveness.between[node])
    # Stays a constant only if every path has a trip that leaves. The `else` is then dead code,
    # and the variables that it reads are forgotten.
    has_left = Variable(flow.frame, f"$left{len(flow.loops)}")
    if node.orelse:
        cx.heap[has_left] = False

    def trip(item: Callable[[], Value], number: Size | None = None) -> Atom:
        goes_on = _trip(flow, node, exits, lambda: flow.eval.assign(node.target, item()), number)
        if node.orelse and goes_on == FALSE:
            cx.heap[has_left] = True
        for watched, length in lengths.items():
            if (now := containers.count(cx, watched)) == length:
                continue
            if kind_of(iterable) is list and not is_chasing:
                cx.strategy.chasing.add(site)
                raise Retrace(site)
            is_fine = (~ops.Term(cx.b, goes_on) | ops.Term(cx.b, now).equal(length)).atom
            if is_fine == FALSE:
                cx.refuse(_RESIZED, "Loop over a copy.")
            cx.require(is_fine, CompileError, f"{_RESIZED} Loop over a copy.")
        return goes_on

    def in_own_frame(item: Value) -> Atom:
        with setting(cx, frames=(*cx.frames, flow.frame)):
            return trip(lambda: item)

    if isinstance(source, Items):
        _count_through(flow, node, source, lambda n: trip(partial(source.at, n), n))
    else:
        source(in_own_frame)
        flow.eval.mark(node)
    if node.orelse and cx.heap.pop(has_left) is True:
        exits.remove(NEXT)
    return exits


def _count_through(flow: Flow, node: ast.For, items: Items, trip: Callable[[Size], Atom]) -> None:
    cx, site = flow.cx, (node, flow.cx.b.location)
    length = cx.evaluate(items.length)
    can_unroll = length is not None and length <= UNROLL_LIMIT
    collects = flow.frame.definition.name == COMPREHENSION
    is_few = not items.length.terms and length <= _FEW and site not in cx.strategy.rolled
    prefers_unrolling = collects and (is_few or (can_unroll and cx.strategy.avoids_packing))
    # NumPy's own short loops, as over a polynomial's coefficients, fuse once they are unrolled.
    prefers_unrolling |= is_few and flow.frame.function in SOURCES
    # A loop that was short enough to unroll on one trip of an outer loop may not be on all.
    needs_unrolling = site in cx.strategy.unrolled and (
        can_unroll or bool(cx.deciding_loops(items.length))
    )
    if items.can_roll and not needs_unrolling and not prefers_unrolling:
        name = node.target.id if isinstance(node.target, ast.Name) else ""
        try:
            run_loop(cx, Loop(site, items.length, trip, name, can_unroll, collects))
        except CompileError:
            if (
                not (flow.eval.is_users and can_unroll and length <= containers.SHORT)
                or flow.is_surveying
            ):
                raise
            cx.strategy.unrolled.add(site)  # what failed may only have needed a constant
            raise Retrace(site) from None
    else:
        _unroll(flow, site, items, trip)


def _unroll(flow: Flow, site: Any, items: Items, trip: Callable[[Size], Atom]) -> None:
    cx, strategy = flow.cx, flow.cx.strategy
    count, before = iteration.unrolled_length(cx, items), strategy.values_made()
    # A generator of the library's, such as `product`, runs the user's code at each `yield`.
    may_roll = (flow.eval.is_users or flow.frame.definition.is_generator) and not (
        strategy.avoids_packing or site in strategy.rolled | strategy.unrolled
    )

    def run(number: int) -> Value:
        return scalar(trip(Size(number)))

    go: Atom = TRUE
    with cx.loops.unrolling(count, strategy) as begin:
        for number in range(count):
            if (
                number
                and may_roll
                and (strategy.values_made() - before) * (count - 2) > _COSTLY * number
            ):
                strategy.rolled.add(site)
                strategy.has_packed = True
                raise Retrace(site)
            begin(number, cx.b.location)
            go = as_atom(cx, branch(cx, go, partial(run, number), lambda: np.False_))


@runs(ast.While)
def _while(flow: Flow, node: ast.While) -> Exits:
    cx, exits = flow.cx, set[int]()
    flow.forget_dead({NEXT}, flow.frame.definition.liveness.between[node])

    def test() -> Value:
        holds = flow.eval.test(node.test)
        if holds != TRUE:
            exits.add(NEXT)
        return scalar(holds)

    def trip(number: Size) -> Atom:
        may_go_on = _trip(flow, node, exits, lambda: None, number)
        return as_atom(cx, branch(cx, may_go_on, test, lambda: np.False_))

    go = as_atom(cx, test())
    run_loop(cx, Loop((node, cx.b.location), ops.UNBOUNDED, trip), go)
    if not exits:
        # Only an exception gets out. If none can, the loop is dead code, and this is reached.
        cx.fail(CompileError, "This loop never ends.")
    return _after_loop(flow, node, exits)


def _after_loop(flow: Flow, node: LoopNode, exits: Exits) -> Exits:
    def finished() -> Exits:
        flow.go_on()
        return flow.block(node.orelse)

    def left() -> Exits:
        if RETURN not in exits:
            flow.assign("$exit", NEXT)
        elif BREAK in exits:
            code = ops.apply(flow.cx.b, "select", flow.exit_is("equal", RETURN), Size(RETURN), NEXT)
            flow.assign("$exit", scalar(code, True))
        return {NEXT if exit == BREAK else exit for exit in exits - {NEXT}}

    if exits == {NEXT}:
        return finished()
    if NEXT not in exits:
        return left()
    return flow.branch(flow.exit_is("less", BREAK), finished, left, node)
