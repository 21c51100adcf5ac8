"""What the IR shows on any back end: checks, calls, collectives, and what a gradient saves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from ... import ops
from ...backends.fourier_routines import long_lines
from ...backends.notes import Amount, Line, Note, line_of, name_lines
from ...ir import Block, Location, Op, Program, as_size
from ...transforms.autodiff.recording import is_save


class _Site(NamedTuple):
    op: Op
    # The innermost loop around the operation.
    loop: Op | None
    # How often the operation runs in one call.
    runs: Amount


def _sites(block: Block, loop: Op | None, runs: Amount) -> Iterator[_Site]:
    for op in block.ops:
        yield _Site(op, loop, runs)
        is_loop = op.primitive in (ops.LOOP, ops.MAP)
        trips = Amount.of([as_size(op.operands[0])]) if is_loop else Amount(1, False)
        if op.primitive is ops.LOOP and not ops.is_counted(op):
            trips = trips._replace(is_exact=False)
        for region in op.regions:
            yield from _sites(region, op if is_loop else loop, runs.times(trips))


def _all_sites(program: Program) -> list[_Site]:
    return list(_sites(program.body, None, Amount(1)))


def notes_on(program: Program) -> list[Note]:
    sites = _all_sites(program)
    calls = _host_calls(sites, long_lines(program.body))
    return [*calls, *_collectives(sites), *_saves(sites), *_checks(sites)]


def _how_often(loop: Op | None) -> str:
    return "" if loop is None else " per lane" if loop.primitive is ops.MAP else " per trip"


def _host_calls(sites: list[_Site], in_python: set[Op]) -> Iterator[Note]:
    for op, loop, _ in sites:
        if op.primitive is ops.FOURIER:
            name, way = op.param[1], "through Python" if op in in_python else "in C"
        elif op.primitive in (ops.HOST, ops.ROUTINE):
            name = op.param.name.lstrip("_")
            way = "in C" if op.param.native else "through Python"
            way += ". What follows is compiled once it has run" * op.param.is_unforeseen
        else:
            continue
        yield Note(op.location, "host", f"a call of {name}{_how_often(loop)}, {way}")


def notes_on_prelude(calls: Iterable[Any]) -> list[Note]:
    return [Note(x.location, "prelude", f"a call of {x.name}, by Python") for x in calls]


def _collectives(sites: list[_Site]) -> Iterator[Note]:
    for op, loop, _ in sites:
        if ops.waits(op):
            sent = op.operands[0].type
            amount = Amount.of(sent.shape, sent.dtype.itemsize).in_bytes() + _how_often(loop)
            topic = "gathered" if op.primitive is ops.ALL_GATHER else "sent"
            yield Note(op.location, topic, f"{op.param.what}: {amount} from each along {op.param}")


def _checks(sites: list[_Site]) -> Iterator[Note]:
    places: dict[Line, Location | None] = {}
    kinds: dict[tuple[Line, str], set[str]] = defaultdict(set)
    for op, loop, _ in sites:
        if op.primitive is ops.CHECK:
            line = line_of(op.location)
            places[line] = op.location
            kinds[line, _how_often(loop)].add(op.param.kind.__name__)
    for (line, often), names in kinds.items():
        yield Note(places[line], "checked", f"for {', '.join(sorted(names))}{often and ','}{often}")


def _is_save(site: _Site) -> bool:
    return is_save(site.op)


def _bytes(site: _Site) -> Amount:
    part = site.op.operands[1].type
    return Amount.of(part.shape, part.dtype.itemsize)


def _total(saves: list[_Site]) -> Amount:
    return reduce(Amount.plus, (_bytes(site).times(site.runs) for site in saves))


def _saves(sites: list[_Site]) -> Iterator[Note]:
    groups: dict[tuple[Line, Op | None], list[_Site]] = defaultdict(list)
    for site in filter(_is_save, sites):
        groups[line_of(site.op.location), site.loop].append(site)
    for (line, loop), saves in groups.items():
        detail = reduce(Amount.plus, map(_bytes, saves)).in_bytes() + _how_often(loop)
        if loop and loop.location and line_of(loop.location) != line:
            detail += f" of {name_lines([line_of(loop.location)], line[0])}"
        if loop and (total := _total(saves)).is_bounded:
            detail += f", {total.in_bytes()} in all"
        yield Note(saves[0].op.location, "saved", detail)


def saved_in_all(program: Program) -> str:
    """A sentence, if anything is saved and its size has a bound."""
    saves = list(filter(_is_save, _all_sites(program)))
    if not saves or not (total := _total(saves)).is_bounded:
        return ""
    return f"Its loops save {total.in_bytes()} for the gradient."
