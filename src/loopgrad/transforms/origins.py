"""Makes a program tell where the NaNs and infinities in its results come from.

Note [Origins]
A clock counts the floating elements that the program has computed, so a time names one of them.
Each float gets a shadow: infinity if it is sound, else the least time among the unsound values that
it was made from, or its own if there are none. The program returns its results' least shadow. Given
that time as its `target`, it runs again and raises `Met` there, with all that is known of it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from typing import Any

import numpy as np

from .. import ops, passes
from ..ir import (
    FALSE,
    FLOAT,
    INT,
    Atom,
    Block,
    Builder,
    Const,
    Failure,
    Location,
    Op,
    Program,
    Type,
    Var,
    as_size,
    constant,
)
from ..ops import Term

_SOUND = constant(math.inf, FLOAT)
# The last parameter of a program with origins says what is unsound: `x * that` is then NaN.
NANS, NANS_AND_INFINITIES = 1.0, 0.0
# Added to the time of a poison, which says less than an infinite slope at the same point does.
LATE = 2.0**52
# A branch that shows a counter of this name is taken to give only sound values.
UNWATCHED = "<unwatched>"
_NAMES = {"scale": "multiply", "dot": "a sum of products", "increase": "a sum", "fourier": "an FFT"}


@dataclass
class Met(BaseException):
    location: Location | None
    operation: str
    counters: dict[str, int]
    index: tuple[int, ...]
    operands: tuple[Any, ...]
    value: float
    # The least shadow of what it was made from.
    inherited: float


def with_origins(program: Program) -> Program:
    """It also takes the target and what is unsound, and gives the origin last."""
    b, body = Builder(), passes.rebuild(program.body, _LaneShower)
    follower = _Follower(b)
    b.location = program.location()
    for param in filter(_is_float, body.params):
        follower.event(param, f"`{param.name}`" if param.name else "an input", _SOUND, param)
    results = follower.inline(body, [param.atom for param in body.params])
    made = (x for x in body.results if _is_float(x))
    shadows = [follower.event(x, "memory that was never written", follower.of(x)) for x in made]
    origin = follower.least([ops.reduce(b, "minimum", x) for x in shadows])
    body = b.scope.finish((*results, origin), (*body.params, follower.target, follower.test))
    return replace(program, body=passes.run(body, passes.remove_dead_code), if_undefined=None)


def counters_shown(block: Block) -> dict[Op, list[Op]]:
    """For each operation, the latest check of its block that shows each counter."""
    latest: dict[Any, Op] = {}
    found = {}
    for op in block.ops:
        if ops.shows_counter(op):
            latest[op.location, op.param.message] = op
        elif latest:
            found[op] = list(latest.values())
    return found


def _is_float(x: Atom) -> bool:
    return x.type.dtype.kind == "f"


def _is_in_loop(location: Location | None, shown: Op) -> bool:
    """The counter of an unrolled loop stays behind in the block."""
    loop, last = shown.location, shown.param.message.last_line
    while loop and last and location:
        if (location.file, location.caller) == (loop.file, loop.caller):
            return loop.line <= location.line <= last
        location = location.caller
    return True


class _LaneShower(passes.MapExpander):
    def call(self, op: Op) -> None:
        (body,), b = op.regions, Builder()
        b.location = op.location
        ops.show_counter(b, "lane", body.params[0].atom)
        super().call(replace(op, regions=(replace(body, ops=[*b.scope.ops, *body.ops]),)))


class _Follower(passes.Copier):
    """The clock and the shadows are in no program. Their copies are their values."""

    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        self.target, self.test, self.clock = (Var(Type(FLOAT)) for _ in range(3))
        self.copies[self.clock] = constant(0, FLOAT)
        self._shadows: dict[Atom, Var] = {}
        self._owners: dict[Var, Atom] = {}
        # For each counter, the check that shows it and its value.
        self._counters: dict[Any, tuple[Op, Atom]] = {}

    def shadow(self, x: Atom) -> Var:
        if x not in self._shadows:
            self._shadows[x] = Var(Type(FLOAT, x.type.shape), "origin")
            self._owners[self._shadows[x]] = x
        return self._shadows[x]

    def of(self, x: Atom) -> Atom:
        return self.copy_of(self.shadow(x))

    def copy_of(self, var: Var) -> Atom:
        if isinstance(x := self._owners.get(var), Const):
            if np.isnan(x.value) and self.b.location and self.b.location.is_derivative:
                time = self.event(x, "a point that is not smooth", _SOUND)
                return ops.apply(self.b, "add", time, LATE)
            return _SOUND if np.isfinite(x.value) else self.event(x, "a constant", _SOUND)
        return super().copy_of(var)

    def least(self, shadows: Sequence[Atom]) -> Atom:
        others = [x for x in shadows if x != _SOUND]
        return reduce(partial(ops.apply, self.b, "first_minimum"), others) if others else _SOUND

    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        outer, results = dict(self._counters), super().inline(block, arguments)
        self._counters = outer
        return results

    def branch(self, op: Op) -> None:
        if any(ops.shows_counter(x) and x.param.message == UNWATCHED for x in op.regions[0].ops):
            self.plain().branch(op)
            for x in filter(_is_float, op.results):
                self.copies[self.shadow(x)] = ops.fill(self.b, _SOUND, self.shape(x))
            return
        rows: list[Any] = [tuple(map(self.shadow, x)) for x in ops.phis(op) if _is_float(x[0])]
        self.copy_branch(op, [*rows, (self.clock,) * 3])

    def loop(self, op: Op) -> None:
        carried = ops.carries(op)
        shadows = [ops.Carry(*map(self.shadow, x)) for x in carried if _is_float(x.param)]
        self.copy_loop(op, [*carried, *shadows, ops.Carry(*(self.clock,) * 4)])

    def op(self, op: Op) -> None:
        if ops.shows_counter(op):
            where = op.location and replace(op.location, is_derivative=False)
            self._counters[where, op.param.message] = op, self.atom(op.operands[1])
            return
        super().op(op)
        for result in () if op.regions else filter(_is_float, op.results):
            if (moved := self._moved(op)) is not None:
                self.copies[self.shadow(result)] = moved
            else:
                shown = op.operands if isinstance(op.primitive, ops.Elementwise) else ()
                self.event(result, _name_of(op), self._inherited(op), result, shown)

    def _moved(self, op: Op) -> Atom | None:
        """The shadow, if the operation only chooses among its operands."""
        b, primitive = self.b, op.primitive
        if primitive is ops.EMPTY:
            return ops.fill(b, _SOUND, self.shape(op.result))
        if primitive.name in ("negative", "absolute"):
            return self.of(op.operands[0])
        if primitive in (*ops.VIEWS, ops.SET, ops.APPEND) or primitive.name == "select":
            operands = [self.of(x) if _is_float(x) else self.atom(x) for x in op.operands]
            return ops.fill(b, b.emit(primitive, operands, op.param), self.shape(op.result))
        return None

    def _inherited(self, op: Op) -> Atom:
        b, shadows = self.b, [self.of(x) for x in op.operands if _is_float(x)]
        if isinstance(op.primitive, ops.Elementwise):
            return self.least(shadows)
        if op.primitive is ops.REDUCE:
            return ops.reduce(b, "minimum", shadows[0], op.param[1])
        if op.primitive is ops.DOT:
            pairs = zip(shadows, (op.param.left, op.param.right), strict=True)
            return self.least([self._along(x, own, op) for x, own in pairs])
        if op.primitive is ops.INCREASE:
            index, (base, part) = ops.map_index(ops.index_of(op), self.atom), shadows
            if ops.listed_shape(index):  # Of several terms for one place, only the last is written.
                is_sound = Term(b, part).equal(math.inf)
                part = is_sound.select(Term(b, ops.reduce(b, "minimum", part)), Term(b, part)).atom
            return ops.update(b, base, index, self.least([ops.read(b, base, index), part]))
        return self.least([ops.reduce(b, "minimum", x) for x in shadows])

    def _along(self, shadow: Atom, letters: str, dot: Op) -> Atom:
        """That of one factor, for each element of the product."""
        out = dot.param.out
        summed = [axis for axis, letter in enumerate(letters) if letter not in out]
        kept = [out.index(letter) for letter in letters if letter in out]
        least = ops.reduce(self.b, "minimum", shadow, summed)
        return ops.broadcast(self.b, least, self.shape(dot.result), kept)

    def event(
        self,
        x: Atom,
        name: str,
        inherited: Atom,
        owner: Var | None = None,
        shown: Sequence[Atom] = (),
    ) -> Atom:
        """Gives the elements of `x` their times. Returns its shadow, which is the `owner`'s too."""
        b, x, start = self.b, self.atom(x), Term(self.b, self.copies[self.clock])
        shape, values = x.type.shape, [x, inherited, *self.atoms(shown)]
        count, ahead = ops.times(b, *shape), Term(b, self.target) - start
        self.copies[self.clock] = (start + Term(b, ops.cast(b, count, FLOAT))).atom
        if shape:
            is_here = ahead.like(0).less_equal(ahead) & ahead.less(
                Term(b, ops.cast(b, count, FLOAT))
            )
            with b.inside() as scope:
                place = as_size(ops.cast(b, ahead.atom, INT))
                flat = (ops.reshape(b, v, (count,)) if v.type.shape else v for v in values)
                values = [ops.read(b, v, (place,)) if v.type.shape else v for v in flat]
                self._meet(FALSE, name, (place, *shape), values)
            ops.branch(b, is_here.atom, scope.finish(()), Block((), (), ()))
            start += Term(b, ops.reshape(b, ops.cast(b, ops.iota(b, count), FLOAT), shape))
        else:
            self._meet(start.not_equal(Term(b, self.target)).atom, name, (), values)
        tested = Term(b, x) * Term(b, ops.cast(b, self.test, x.type.dtype))
        if inherited != _SOUND:
            start = Term(b, inherited).less(math.inf).select(Term(b, inherited), start)
        shadow = tested.equal(tested).select(math.inf, start)
        if owner:
            self.copies[self.shadow(owner)] = shadow.atom
        return shadow.atom

    def _meet(self, goes_on: Atom, name: str, place: Sequence[Atom], values: list[Atom]) -> None:
        where = self.b.location
        counters = [pair for pair in self._counters.values() if _is_in_loop(where, pair[0])]
        names = [
            str(op.param.message) or f"trip of line {op.location and op.location.line}"
            for op, _ in counters
        ]
        failure = Failure(Met, partial(_met, where, name, names, len(place)))
        self.b.append(ops.CHECK, (goes_on, *(x for _, x in counters), *place, *values), (), failure)


def _met(where: Location | None, name: str, names: list[str], count: int, values: Any) -> Met:
    rest = iter(values)
    counters, place = dict(zip(names, rest, strict=False)), list(islice(rest, count))
    index = tuple(map(int, np.unravel_index(place[0], place[1:]))) if place else ()
    value, inherited, *operands = rest
    return Met(where, name, counters, index, tuple(operands), value, inherited)


def _name_of(op: Op) -> str:
    if op.primitive is ops.REDUCE:
        return "a sum" if op.param[0] == "add" else f"a {op.param[0]}"
    if isinstance(op.primitive, ops.Host):
        return f"a call of {op.param.name}"
    return (
        op.param[0]
        if op.primitive is ops.SPECIAL
        else _NAMES.get(str(op.primitive), op.primitive.name)
    )
