"""The most that each size can be, which is the room that an array of that length is given."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ... import ops
from ...ir import BOOL, ZERO, Atom, Block, Op, Size, Var, as_size, made_by
from .guessing import Guesser
from .lengths import limits_from_slices, row_lengths

# An interval this wide comes from a type's range, and says nothing about the program.
_MEANINGLESS = 2**31 - 1
# A true bound beats a guess, unless it is more than this.
_AFFORDABLE = 2**22
# How many variables in a row may be replaced by what defines them, in the hope that terms cancel.
_SUBSTITUTIONS = 3
# Stands for infinity in a size.
_ENDLESS = 2**100


class Bound(NamedTuple):
    most: float
    guesses: frozenset[Var] = frozenset()

    def plus(self, other: Bound, factor: int = 1) -> Bound:
        return Bound(self.most + factor * other.most, self.guesses | other.guesses)

    def times(self, other: Bound) -> Bound:
        """Of two things that are never negative."""
        if min(self.most, other.most) <= 0:
            return Bound(0, (self if self.most <= 0 else other).guesses)
        return Bound(self.most * other.most, self.guesses | other.guesses)


class _Limit(NamedTuple):
    """A variable is no further out than the furthest of these sizes, if the guesses hold."""

    sizes: tuple[Size, ...]
    guesses: frozenset[Var] = frozenset()


def _largest(bounds: list[Bound]) -> Bound:
    return Bound(max(x.most for x in bounds), frozenset().union(*(x.guesses for x in bounds)))


class Capacities:
    def __init__(self, block: Block, guesser: Guesser) -> None:
        self._guesser = guesser
        # The loop or map that each parameter of a region belongs to.
        self._owners = {p: op for op in block.walk() for r in op.regions for p in r.params}
        self._rows, self._sliced = row_lengths(block), limits_from_slices(block)
        self._memo: ChainMap[tuple, Bound] = ChainMap()
        self._open: set[Var] = set()

    def of(self, size: Size, depth: int = _SUBSTITUTIONS) -> Bound:
        found = Bound(size.offset)
        if size.terms:
            if (key := (size.terms, depth)) not in self._memo:
                self._memo[key] = self._best(self._eliminating_newest(size - size.offset, depth))
            found = found.plus(self._memo[key])
        return found if found.most < _ENDLESS // 2**10 else found._replace(most=math.inf)

    @contextmanager
    def _opening(self, var: Var) -> Iterator[None]:
        """For a variable that may depend on itself. What is found meanwhile is then forgotten."""
        self._memo = self._memo.new_child()
        self._open.add(var)
        yield
        self._open.remove(var)
        self._memo = self._memo.parents

    def _best(self, bounds: Iterator[Bound]) -> Bound:
        def cost(x: Bound) -> tuple[float, int]:
            is_blind = not x.guesses <= self._rows
            return x.most + _AFFORDABLE * is_blind, len(x.guesses)

        options = list(bounds)
        best = min(options, key=cost)
        return best if best.most < math.inf else _largest(options)

    def _eliminating_newest(self, size: Size, depth: int) -> Iterator[Bound]:
        var, factor = size.terms[-1]
        rest, sign = Size(0, size.terms[:-1]), 1 if factor > 0 else -1
        yield self.of(rest, depth).plus(self._extreme(var, sign), abs(factor))
        # A tape's length passes through any number of loops and branches.
        depth -= not (var.op and var.op.regions)
        if rest.terms and depth >= 0 and var not in self._rows:
            for limit in self._limits(var, sign):
                found = _largest([self.of(rest + x * factor, depth) for x in limit.sizes])
                yield found.plus(Bound(0, limit.guesses))

    def _extreme(self, var: Var, sign: int) -> Bound:
        """The most that `sign * var` can be."""
        if (var, sign) not in self._memo:
            found = self._best(self._extremes(var, sign))
            if sign > 0 and var in self._rows and self._guesser.size(var) < found.most:
                found = Bound(self._guesser.size(var), frozenset([var]))
            self._memo[var, sign] = found
        return self._memo[var, sign]

    def _extremes(self, var: Var, sign: int) -> Iterator[Bound]:
        end = var.high if sign > 0 else -var.low
        if end < _MEANINGLESS:
            yield Bound(end)
            if sign < 0:
                return
        if var in self._open:
            yield Bound(math.inf, frozenset([var]))
            return
        found = [
            _largest([self.of(x * sign) for x in limit.sizes]).plus(Bound(0, limit.guesses))
            for limit in self._limits(var, sign)
        ]
        found += self._computed(var, sign)
        yield from found
        if all(x.most == math.inf and self._open.isdisjoint(x.guesses) for x in found):
            guess = self._guesser.size(var)
            yield from [Bound(guess, frozenset([var]))] * (guess < math.inf or not found)

    def _limits(self, var: Var, sign: int) -> Iterator[_Limit]:
        """The upper ones if `sign` is 1, and else the lower."""
        op = var.op or self._owners.get(var)
        if op is None or var in self._open:
            return
        yield from (_Limit((most,)) for most in self._sliced.get(var, ()) if sign > 0)
        operands = tuple(x for x in op.operands if isinstance(x, Size))
        if op.primitive is ops.IF:
            position = op.results.index(var)
            yield _Limit(tuple(as_size(arm.results[position]) for arm in op.regions))
        elif op.primitive is ops.LOOP:
            yield from self._in_loop(op, var, sign)
        elif op.primitive is ops.MAP and not var.op:
            yield _Limit((operands[0] - 1 if sign > 0 else ZERO,))
        match op.primitive.name, sign:
            case ("minimum", 1) | ("maximum", -1):
                yield from (_Limit((x,)) for x in operands)
            case "minimum" | "maximum" | "select", _:
                yield _Limit(operands)
            case "floor_divide", _ if operands[1].low > 0:
                yield _Limit((operands[0], ZERO))
            case "absolute", 1:
                yield _Limit((operands[0], -operands[0]))
            case "add" | "subtract" as name, _:
                exact = operands[0] + operands[1] * (1 if name == "add" else -1)
                if self.of(exact * -sign).most < math.inf:  # or else it might wrap around
                    yield _Limit((exact,))

    def _computed(self, var: Var, sign: int) -> Iterator[Bound]:
        """The bounds that are not affine in other sizes."""
        if (op := var.op) is None:
            return
        operands = [x for x in op.operands if isinstance(x, Size)]
        if op.primitive.name == "multiply":
            yield _largest(
                [
                    self.of(operands[0] * side).times(self.of(operands[1] * side * sign))
                    for side in (1, -1)
                ]
            )
        elif op.primitive.name == "floor_divide" and operands[1].low > 0:
            most, guesses = self.of(operands[0] * sign)
            divisor = operands[1].low if most > 0 else min(operands[1].high, 2**63)
            yield Bound(most if most == math.inf else sign * (sign * most // divisor), guesses)
        elif op.primitive.name == "remainder":
            yield _largest([self.of(operands[1] * sign - 1), Bound(0)])
        elif op.primitive is ops.REDUCE and op.param[0] == "add":
            flags = made_by(op.operands[0], ops.CAST)
            if flags and flags.operands[0].type.dtype == BOOL:
                yield self.count(*flags.result.type.shape) if sign > 0 else Bound(0)
        elif op.primitive is ops.READ and (stored := self._stored_in(op.operands[0])):
            with self._opening(var):
                found = _largest([self.of(x * sign) for x in stored])
            yield found
        elif op.primitive is ops.MAP:
            (body,), position = op.regions, op.results.index(var)
            yield self.count(operands[0], *body.results[position].type.shape)

    def _stored_in(self, tape: Atom) -> list[Size]:
        """All that a vector may hold, if it was built by appending sizes. Else none."""
        versions, stored = [tape], []
        for x in versions:
            assert isinstance(x, Var)
            op = x.op or self._owners.get(x)
            if op and op.primitive is ops.APPEND and isinstance(op.operands[1], Size):
                earlier = [op.operands[0]]
                stored.append(op.operands[1])
            elif op and op.primitive is ops.LOOP:
                carry = next(c for c in ops.carries(op) if x in (c.param, c.result))
                earlier = [carry.initial, carry.next]
            elif op and op.primitive is ops.IF:
                earlier = [arm.results[op.results.index(x)] for arm in op.regions]
            elif x.type.count == 0:
                earlier = []
            else:
                return []
            versions += [version for version in earlier if version not in versions]
        return stored

    def count(self, *lengths: Size) -> Bound:
        total = Bound(1)
        for length in lengths:
            total = total.times(self.of(length))
        return total

    # Loops.

    def _trips(self, loop: Op) -> Bound:
        limit = as_size(loop.operands[0])
        found = Bound(math.inf) if limit == ops.UNBOUNDED else self.of(limit)
        if found.most == math.inf or not ops.is_counted(loop):
            guess = Bound(self._guesser.trips(loop), frozenset(loop.results[:1]))
            return found if found.most <= guess.most and found.most < math.inf else guess
        return found

    def _in_loop(self, loop: Op, var: Var, sign: int) -> Iterator[_Limit]:
        is_inside = var.op is None
        trips = self._trips(loop).plus(Bound(-is_inside))
        position = (loop.regions[0].params if is_inside else loop.results).index(var)
        start, gain = ZERO, Bound(sign > 0)
        if position:
            carry = ops.carries(loop)[position - 1]
            start, following = as_size(carry.initial), as_size(carry.next)
            gain, reach = self._within_a_trip(carry.param, following, sign)
            yield self._limit([start], ZERO, reach, sign)
        elif is_inside and sign > 0 and loop.operands[0] != ops.UNBOUNDED and not trips.guesses:
            yield _Limit((as_size(loop.operands[0]) - 1,))
        reach = trips.times(gain)
        if position and not start.terms and gain.most < math.inf:
            room = max(self._guesser.total(carry.param), gain.most)
            if room < self._trips(loop).times(gain).most:
                reach = Bound(room - gain.most * is_inside, gain.guesses | {carry.param})
        yield self._limit([], start, reach, sign)

    @staticmethod
    def _limit(others: list[Size], start: Size, reach: Bound, sign: int) -> _Limit:
        distance = int(min(reach.most, _ENDLESS))
        return _Limit((*others, start + sign * distance), reach.guesses)

    def _within_a_trip(self, param: Var, following: Size, sign: int) -> tuple[Bound, Bound]:
        """How far a carried integer can move in one trip, and where to, whatever it was before."""
        keys = [(param, sign, "gain"), (param, sign, "reach")]
        if keys[0] not in self._memo:
            with self._opening(param):
                found = self.of((following - param.size) * sign), self.of(following * sign)
            self._memo.update(zip(keys, found, strict=True))
        return self._memo[keys[0]], self._memo[keys[1]]
