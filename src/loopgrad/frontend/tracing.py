"""Traces a call from its start to its end, in each way that may succeed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

from .. import ops
from ..ir import (
    FALSE,
    Backend,
    Block,
    CompileError,
    Fault,
    Location,
    Program,
    Shape,
    Size,
    Var,
    reporting_faults,
)
from ..passes.evaluation import Guard
from ..transforms.calls import link
from . import interp, kinds, linked  # noqa: F401  (the kinds register themselves)
from .arrays.placement import Placed
from .arrays.wide_ints import Unlikely, Wide, Word
from .containers import settings
from .containers.given_lists import open_packed_lists
from .control.branches import choose
from .host.fallback.prelude import keep_out_written
from .host.journal import WARNINGS
from .host.notices import warn_once
from .inputs.parameters import PROVISIONS, Inputs, Symbolic
from .inputs.signatures import Key, Leaves, Read, essence
from .operators import traps
from .outputs.results import Outputs, Wrap, changed_places
from .outputs.write_backs import WriteBacks
from .state import Raised, Retrace, Trace
from .state.context import Notice
from .state.recipes import Plan
from .state.strategy import Linking, Restart, Strategy
from .state.trace import TextIsRead

# See Note [Boxes].
_WITH_BOXES = [{"boxes": True, "pools_lists": True, "defers_conflicts": x} for x in (False, True)]


@dataclass
class Traced:
    """A function's IR, and the calls for which it is right."""

    program: Program
    # Where each parameter comes from: a leaf, or an array's number and one of its axes.
    params: dict[Var, int | tuple[int, int]]
    shapes: list[tuple[Size, ...]]
    # By their leaves. See Note [Strided arguments] in dispatch/in_place.py.
    steps: dict[int, Shape]
    reads: list[Read]
    guards: list[Guard]
    # The objects that keys name by their ids, which must not be given to others.
    essences: list[Any]
    # The leaves that hold arrays of which the program has copies.
    originals: list[int]
    # Those whose memory it reaches through another leaf, which covers them.
    placed: list[int]
    # Those that it writes to only under a derivative. They too must overlap no other.
    scratch: list[int]
    make_result: Plan
    # The functions that are called through Python, of which the user has been warned.
    host_calls: dict[str, Location | None]
    notices: list[Notice]
    # Whether it may have to start again after an effect, and whether it can. See Note [Learning].
    needs_journal: bool
    can_replay: bool

    def with_reads(self, arguments: Leaves) -> Leaves:
        """The leaves of the traced call's arguments, and then of all that it read."""
        leaves = arguments.copy()
        for read in self.reads:
            leaves.add(read.value(leaves), read.fixed)
        return leaves


def trace_call(
    name: str, key: Key, leaves: Leaves, symbolic: Symbolic, backend: Backend, wrap: Wrap
) -> Traced:
    """`key` and `leaves` are from `describe_call`.

    `wrap` makes a callable of a transformed function that the traced one returns.
    """

    def attempt(strategy: Strategy) -> Traced:
        while True:
            cx = Trace(
                Inputs(leaves.copy(), symbolic, strategy.links.given), strategy, backend, interp
            )
            cx.inputs.opened = strategy.decided
            if not (outputs := _run(cx, key, wrap)):
                continue
            if not (needed := _needed_provisions(cx.b.scope.finish(()), outputs)):
                if strategy.hosts_packages:
                    leaves.memo[Strategy] = strategy.hosted
                return _finish(name, cx, outputs)
            strategy.provisions, strategy.can_restart = strategy.provisions | needed, False

    def fresh(
        avoids_links: bool = False, links_eagerly: bool = False, boxes: bool = False, **options: Any
    ) -> Strategy:
        links = Linking(
            not (avoids_links or options.get("avoids_packing")), links_eagerly, boxes=boxes
        )
        return Strategy(provisions=symbolic.keys() & PROVISIONS, links=links, **options)

    # A call that has started again need not try all that it has seen fail.
    hosted = leaves.memo.get(Strategy)
    strategy = fresh(hosts_packages=True, hosted=hosted, avoids_sharing=True) if hosted else fresh()
    try:
        return attempt(strategy)
    except Fault:
        raise
    except CompileError as error:
        first, furthest = error, strategy
    others = {
        "links_eagerly": strategy.links.has_candidates,
        "pools_lists": strategy.has_nested_lists,
        "avoids_links": strategy.links.made or strategy.links.given,
        "avoids_packing": strategy.has_packed,
        "pools_aliases": strategy.has_aliases,
    }
    ways = [{}, *({option: True} for option in others if others[option])]
    last_resorts: list[dict[str, bool]] = [{}] if strategy.has_conflicts else []
    other = strategy

    def may_end(way: dict[str, bool]) -> bool:
        """Once inlining has gone too deep, only constants that packing hid can end it sooner."""
        has_failed = other.inlines_recursion and other.is_too_deep
        return not has_failed or ("avoids_packing" in way and other.has_packed)

    for way in chain(
        ways if strategy.shared or any(strategy.foreseen.values()) else ways[1:],
        (x | {"defers_conflicts": True} for x in last_resorts),
        (x for x in _WITH_BOXES if strategy.links.has_trees),
        (x | {"inlines_recursion": True} for x in ways if strategy.recursive and may_end(x)),
        (x | {"hosts_packages": True} for x in ways if strategy.has_failed_in_package),
    ):
        try:
            return attempt(other := fresh(avoids_sharing=True, **way))
        except Fault:
            raise
        except CompileError as error:
            if way == {"hosts_packages": True} or (way == _WITH_BOXES[0] and strategy.recursive):
                first, furthest = error, other
            strategy.has_failed_in_package |= other.has_failed_in_package
            strategy.links.has_trees |= other.links.has_trees
            if other.has_conflicts and not other.defers_conflicts:
                last_resorts.append(way)
    blockers: dict[Any, CompileError] = {}
    strategy = replace(furthest, blockers=blockers, first_serial=Strategy().first_serial)
    strategy.report(first)
    with suppress(CompileError):  # whatever it finds, it does not get to the end
        attempt(strategy)
    first.others = [error for error in blockers.values() if error is not first]
    raise first


def _needed_provisions(body: Block, outputs: Outputs) -> set[str]:
    """The rare cases on meeting which the call could not simply be started again."""
    failures = (op.param for op in body.walk() if op.primitive is ops.CHECK)
    cases = {failure.message for failure in failures if failure.kind is Restart}
    # Input checks warn everywhere, and would make every such function provide for every case.
    effects = {op.param.name for op in body.walk() if op.primitive is ops.HOST} - {*WARNINGS}
    if not cases or not (effects or outputs.writes or ops.named_axes(body)):
        return set()
    for case in cases:
        if isinstance(case, Unlikely):
            case.is_final = True
    return {case for case in cases if isinstance(case, str)}


def _reads_texts(body: Block, texts: set[Var]) -> bool:
    """Whether a string that the key leaves open does more than reach a message or the caller."""
    return bool(texts) and any(
        not texts.isdisjoint((*op.operands, *(x for arm in op.regions for x in arm.results)))
        for op in body.walk()
        if op.results
    )


def _finish(name: str, cx: Trace, outputs: Outputs) -> Traced:
    if _reads_texts(cx.b.scope.finish(()), cx.inputs.texts):
        raise TextIsRead
    if cx.strategy.blockers is None:
        warn_once(cx.log.host_calls if cx.backend.calls_python else {}, cx.log.notices)
    for settle in cx.log.watches:
        settle()
    inputs = cx.inputs
    inputs.drop_unused_labels(cx.b.scope.finish(outputs.atoms), outputs.writes.values())
    position = {place: number for number, place in enumerate(inputs.params.values())}
    writes = {result: position[leaf] for result, leaf in outputs.writes.items()}
    body = link(cx.b.scope.finish(outputs.atoms, list(inputs.params)), set())
    program = Program(name, body, writes)
    scratch = {cell for cell in cx.log.scratch if cell.is_writeable}
    guards = list(cx.guards.values())
    essences = list(map(essence, inputs.leaves.values))
    return Traced(
        program,
        inputs.params,
        inputs.shapes,
        inputs.steps,
        inputs.reads,
        guards,
        essences,
        list(inputs.originals),
        [leaf for x, leaf in inputs.leaf_of.items() if isinstance(inputs.initial.get(x), Placed)],
        [leaf for x, leaf in inputs.leaf_of.items() if x in scratch],
        outputs.plan,
        cx.log.host_calls,
        cx.log.notices,
        any(op.primitive is ops.HOST and op.param.is_guess for op in body.walk()),
        not ops.named_axes(body),
    )


def _settle(cx: Trace) -> None:
    open_packed_lists(cx)
    linked.settle(cx)


def _run(cx: Trace, key: Key, wrap: Wrap) -> Outputs | None:
    """None if the strategy has changed, and the call must be traced again."""
    callee, given, named = key
    with reporting_faults(lambda: cx.b.location), suppress(Retrace):
        cx.inputs.settle, cx.write_backs = partial(_settle, cx), WriteBacks(cx, wrap)
        cx.align_links, cx.choose, cx.wrap = partial(linked.aligned, cx), partial(choose, cx), wrap
        cx.inputs.unsigned = lambda low: Wide(cx, Word(ops.Term(cx.b, low), ops.Term(cx.b, FALSE)))
        function = cx.inputs.value(callee)
        args = [cx.inputs.value(item) for item in given]
        kwargs = {name: cx.inputs.value(item, name) for name, item in named}
        cx.inputs.end_arguments()
        if settings.caller_raises(cx):
            traps.begin(cx)
        linked.open_structure(cx)
        try:
            result = cx.call(function, *args, **kwargs)
        except Raised:
            cx.heap, result = {}, None
        changed = changed_places(cx.inputs, cx.heap)
        keep_out_written(cx, (*changed, *cx.log.scratch))
        return Outputs(cx, result, wrap, changed)
    return None
