"""Python ints that may pass 64 bits on their way to something smaller.

Note [Wide ints]
A result that may overflow remembers how it was computed. Its check is emitted asleep, and woken by
whatever takes its `atom`. What can do without the 64 bits leaves the check alone:

- `&`, and `%` by a power of two, need only the low word, which wrapping arithmetic gives.
- `%` reduces each term, if something has overflowed.
- `>>` finds the high word in floats.
- Anything else then has Python work the value out.

A state such as `x & (2**64 - 1)` is kept as a word: its low 64 bits, and whether it is negative.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...ir import (
    BOOL,
    FALSE,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    TRUE,
    ZERO,
    Atom,
    Builder,
    Departure,
    Failure,
    Op,
    Size,
    as_size,
    constant,
)
from ...ops import Term
from ..inputs.parameters import WIDE_INT
from ..state import Trace
from ..state.strategy import Restart, Strategy
from ..values import Scalar, Value, scalar

TOO_LARGE = Departure("Python int too large for the 64 bits that loopgrad gives it")
_BEYOND_FLOATS = Departure("int too large to convert to float")
UINT = np.dtype(np.uint64)
VAST = 2**200
# Below this, only operands that are near the limit themselves can overflow.
_LIKELY = 2**66
_MOST_MODULUS, _HALF = 2**62, 31
_RING = {
    operator.add: "add",
    operator.sub: "subtract",
    operator.mul: "multiply",
    operator.neg: "negative",
    operator.invert: "invert",
}
_BITWISE = {operator.and_: "bitwise_and", operator.or_: "bitwise_or", operator.xor: "bitwise_xor"}


class Word(NamedTuple):
    """The int `low - 2**64 * is_negative`."""

    low: Term
    is_negative: Term


@dataclass(eq=False)
class Exact:
    """`function(*operands)`, or with no function a number that is at hand."""

    # Its value, if it `fits`. That may be false even so.
    size: Size
    fits: Term
    # No magnitude is greater.
    bound: int
    function: Callable[..., Any] | None = None
    operands: Sequence[Exact] = ()
    word: Word | None = None
    # Whether it is made from a word or a large constant, and so is wide as a matter of course.
    is_large: bool = False
    constant: int | None = None
    # After a branch, the atoms whose values `function` takes in the place of operands.
    joined: Sequence[Atom] = ()


class Wide(Scalar):
    is_python = True

    def __init__(self, cx: Trace, source: Exact | Word) -> None:
        """Nothing is emitted for what a join makes, which is not yet in scope."""
        self.cx, self._source = cx, source
        self._check: Op | None = None
        if isinstance(source, Exact) and not (source.is_large or source.joined):
            if cx.is_in_users_code:
                cx.write_backs.renew()
            cx.b.append(ops.CHECK, (TRUE,), (), Failure(OverflowError, TOO_LARGE))
            self._check = cx.b.scope.ops[-1]

    @property
    def exact(self) -> Exact:
        return self._source if isinstance(self._source, Exact) else from_word(self._source)

    @property
    def atom(self) -> Atom:
        exact = self.exact
        if not self._check:
            ops.check(self.cx.b, exact.fits.atom, Failure(OverflowError, TOO_LARGE))
        elif exact.fits.atom != TRUE:
            self.cx.log.undoings.append(partial(self._guard, self._check, TRUE, exact))
            self._guard(self._check, exact.fits.atom, _plain(self.cx.b, exact.size))
        return exact.size

    def _guard(self, check: Op, condition: Atom, source: Exact) -> None:
        check.operands, self._source = (condition,), source
        vars(check).pop("uses", None)

    @property
    def python_class(self) -> type:
        return int

    __eq__, __hash__, __repr__ = object.__eq__, object.__hash__, object.__repr__


def is_large(value: Value) -> bool:
    if isinstance(value, Wide):
        return isinstance(value._source, Word) or value._source.is_large
    return type(value) is int and not INT_MIN <= value <= INT_MAX


def is_likely_wide(value: Value) -> bool:
    exact = value._source if isinstance(value, Wide) else None
    return isinstance(exact, Exact) and exact.fits.atom != TRUE and exact.bound >= _LIKELY


def after_branch(cx: Trace, sides: Sequence[Exact | None], meet: Callable[..., Atom]) -> Wide:
    """`meet` joins an atom from each side. None stands for a side on which it does not matter."""
    atoms = [meet([side and Size(i) for i, side in enumerate(sides)])]

    def slot(own: int, atom: Atom) -> int:
        return _appended(atoms, meet([atom if i == own else None for i in range(len(sides))]))

    recipes = [side and recipe(side, partial(slot, i)) for i, side in enumerate(sides)]
    size = as_size(meet([side and side.size for side in sides]))
    fits = Term(cx.b, meet([side and side.fits.atom for side in sides]))
    bound = max(side.bound for side in sides if side)
    return Wide(cx, Exact(size, fits, bound, partial(_of_side, recipes), joined=atoms))


def _of_side(recipes: Sequence[Any], values: Sequence[Any]) -> Any:
    return recipes[values[0]](values)


def value_of(cx: Trace, exact: Exact) -> Value:
    return scalar(exact.size, True) if exact.fits.atom == TRUE else Wide(cx, exact)


def exact_of(b: Builder, value: Value) -> Exact:
    """Of a Python int or bool."""
    if isinstance(value, Wide):
        return value.exact
    if isinstance(value, Scalar):
        return _plain(b, as_size(ops.cast(b, value.atom, INT)))
    assert isinstance(value, int)
    if not is_large(value):
        return _plain(b, Size(int(value)))
    parts = constant(value % 2**64, UINT), constant(value < 0, BOOL)
    word = Word(*(Term(b, x) for x in parts)) if -(2**64) <= value < 2**64 else None
    return Exact(ZERO, Term(b, FALSE), abs(value), word=word, is_large=True, constant=value)


def _plain(b: Builder, size: Size) -> Exact:
    bound = min(max(-size.low, size.high), 2**63)
    return Exact(size, Term(b, TRUE), bound, constant=size.constant)


def from_word(word: Word, bound: int = 2**64) -> Exact:
    signed = word.low.cast(INT)
    if bound <= INT_MAX:
        return Exact(as_size(signed.atom), word.is_negative.like(True), bound)
    fits = signed.less(0).equal(word.is_negative)
    return Exact(as_size(signed.atom), fits, bound, word=word, is_large=True)


def word_at_hand(b: Builder, x: Exact) -> Word | None:
    if x.fits.atom != TRUE:
        return x.word
    return Word(Term(b, x.size).cast(UINT), Term(b, x.size).less(0))


def as_word(cx: Trace, x: Exact) -> Word:
    """It must fit in one."""
    if word := word_at_hand(cx.b, x):
        return word
    sign = Term(cx.b, worked_out(cx, x, lambda n: min(max(n >> 64, -2), 1), INT, _sign(cx.b, x)))
    cx.require((sign.equal(0) | sign.equal(-1)).atom, OverflowError, TOO_LARGE)
    return Word(low_word(cx, x), sign.less(0))


def _sign(b: Builder, x: Exact) -> Atom:
    return Term(b, x.size).right_shift(63).atom


def low_word(cx: Trace, root: Exact) -> Term:
    @cache
    def low(x: Exact) -> Term:
        if x.constant is not None:
            return Term(cx.b, constant(x.constant % 2**64, UINT))
        if word := word_at_hand(cx.b, x):
            return word.low
        name = _RING.get(x.function) or _BITWISE.get(x.function)  # type: ignore[arg-type]
        if name or x.function is operator.lshift:
            parts = [low(operand).atom for operand in x.operands]
            return Term(cx.b, ops.apply(cx.b, name or "left_shift", *parts))
        if x.function is operator.pow:
            return low(x.operands[0]).cast(INT).power(x.operands[1].size).cast(UINT)
        narrow = ops.cast(cx.b, x.size, UINT)
        return Term(cx.b, worked_out(cx, x, lambda n: n % 2**64, UINT, narrow))

    return low(root)


def as_float(cx: Trace, x: Exact) -> Atom:
    if x.constant is not None:
        return constant(float(x.constant), FLOAT)
    if x.word:
        low, is_negative = x.word
        magnitude = low.equal(0).select(constant(2**64, FLOAT), (-low).cast(FLOAT))
        return is_negative.select(-magnitude, low.cast(FLOAT)).atom
    return worked_out(cx, x, float, FLOAT, ops.cast(cx.b, x.size, FLOAT))


def reduced(cx: Trace, x: Exact, modulus: Size) -> Size | None:
    """An int that leaves the same remainder, if that can be found without Python."""
    if not _is_polynomial(x):
        return None
    if not _provides(cx, x, x.bound >= _LIKELY):
        return x.size
    m = Term(cx.b, modulus)
    is_modest = m.like(0).less(m) & m.less(_MOST_MODULUS)
    whole = Exact(ZERO, is_modest, 0, operator.mod, (x, _plain(cx.b, modulus)))
    by_python = partial(worked_out, cx, whole, int, INT, ZERO)
    slowly = partial(_unless, cx.b, is_modest, partial(_residue, cx.b, x, m), by_python)
    return as_size(_unless(cx.b, x.fits, lambda: x.size, slowly))


def shifted(cx: Trace, x: Exact, count: int) -> tuple[Size, Term] | None:
    """`x >> count` and whether it is right, if that can be found without Python.

    In floats the value is found to well within 2**63, and the low word supplies the rest.
    """
    if not (_is_polynomial(x) and 0 < count < 2 * 64 and x.bound < VAST):
        return None

    @cache
    def rough(y: Exact) -> tuple[Term, Term]:
        """Its value, and that of its greatest term."""
        if y.word or not y.function:
            value = Term(cx.b, as_float(cx, y))
            return value, value.absolute()
        values, sizes = zip(*map(rough, y.operands), strict=True)
        value = -values[0] - 1 if y.function is operator.invert else y.function(*values)
        return value, reduce(operator.mul if y.function is operator.mul else operator.add, sizes)

    (value, size), low = rough(x), low_word(cx, x)
    high = ((value - low.cast(FLOAT)) * 2.0**-64).rint().cast(INT)
    if count < 64:
        result = low.right_shift(count).cast(INT) | high.left_shift(64 - count)
    else:
        result = high.right_shift(count - 64)
    fits = high.right_shift(min(count, 63)).equal(result.right_shift(63))
    return as_size(result.atom), fits & size.less(2.0**104)


def _is_polynomial(root: Exact) -> bool:
    @cache
    def holds(x: Exact) -> bool:
        return (
            not x.function or bool(x.word) or (x.function in _RING and all(map(holds, x.operands)))
        )

    return holds(root)


def _residue(b: Builder, root: Exact, m: Term) -> Atom:
    def step(x: Term, y: Term) -> Term:
        """The quotient has 32 bits, so floats find it to within 1, and the rest may wrap."""
        quotient = (x.cast(FLOAT) * y.cast(FLOAT) / m.cast(FLOAT)).cast(UINT)
        return (x.cast(UINT) * y.cast(UINT) - quotient * m.cast(UINT)).cast(INT).remainder(m)

    def product(x: Term, y: Term) -> Term:
        high = step(step(x, y.right_shift(_HALF)), m.like(2**_HALF))
        return high + step(x, y & (2**_HALF - 1))

    @cache
    def residue(x: Exact) -> Term:
        if x.fits.atom == TRUE:
            return Term(b, x.size).remainder(m)
        if x.word:
            low, is_negative = x.word
            rest = is_negative.select(~low, low).remainder(m.cast(UINT)).cast(INT)
            return is_negative.select(m - 1 - rest, rest)
        if x.constant is not None:
            high, rest = divmod(x.constant, 2**_HALF)
            shifted = step(residue(exact_of(b, high)), m.like(2**_HALF))
            return (shifted + rest).remainder(m)
        parts = list(map(residue, x.operands))
        assert x.function
        return (product if x.function is operator.mul else x.function)(*parts).remainder(m)

    return residue(root).atom


def recipe(root: Exact, slot: Callable[[Atom], int]) -> Callable[[Sequence[Any]], Any]:
    """How Python finds its value from those of some atoms, each of which is given a slot."""
    steps: list[Callable[[Sequence[Any], list[Any]], Any]] = []

    @cache
    def place(x: Exact) -> int:
        if x.constant is not None:
            steps.append(partial(_fixed, x.constant))
        elif x.word:
            steps.append(partial(_given, slot(x.word.low.atom), slot(x.word.is_negative.atom)))
        elif x.joined:
            steps.append(partial(_joined, x.function, list(map(slot, x.joined))))
        elif x.function:
            steps.append(partial(_applied, x.function, list(map(place, x.operands))))
        else:
            steps.append(partial(_given, slot(x.size), None))
        return len(steps) - 1

    place(root)

    def run(values: Sequence[Any]) -> Any:
        found: list[Any] = []
        for step in steps:
            found.append(step(values, found))
        return found[-1]

    return run


def _fixed(number: int, *_: Any) -> int:
    return number


def _given(low: int, sign: int | None, values: Sequence[Any], _: Any) -> int:
    return int(values[low]) - (sign is not None and int(values[sign]) << 64)


def _joined(function: Any, slots: list[int], values: Sequence[Any], _: Any) -> Any:
    return function([values[slot] for slot in slots])


def _applied(function: Any, places: list[int], _: Any, found: list[Any]) -> Any:
    return function(*[found[place] for place in places])


def worked_out(
    cx: Trace,
    x: Exact,
    finish: Callable[[Any], Any],
    dtype: np.dtype,
    if_it_fits: Atom,
    is_everyday: bool = False,
) -> Atom:
    """`finish` of the exact value. An everyday use, as in an index, is not likely to overflow."""
    if not cx.backend.calls_python:
        cx.require(x.fits.atom, OverflowError, TOO_LARGE)
    is_likely = not is_everyday and any(y.bound >= _LIKELY for y in (x, *x.operands))
    if not (cx.backend.calls_python and _provides(cx, x, is_likely)):
        return if_it_fits

    def by_python() -> Atom:
        atoms: list[Atom] = []
        make = recipe(x, partial(_appended, atoms))

        def run(values: Sequence[Any]) -> list[Any]:
            try:
                return [dtype.type(finish(make(values)))]
            except OverflowError:
                return [np.float64(np.inf)]

        promise = [(dtype, ())]
        (found,) = ops.call_host(
            cx.b, ops.ROUTINE, "a large int", run, atoms, promise, is_harmless=True
        )
        if dtype == FLOAT:
            is_finite = Term(cx.b, found).absolute().less(np.inf).atom
            ops.check(cx.b, is_finite, Failure(OverflowError, _BEYOND_FLOATS))
        return found

    return _unless(cx.b, x.fits, lambda: if_it_fits, by_python)


def _appended(atoms: list[Atom], atom: Atom) -> int:
    atoms.append(atom)
    return len(atoms) - 1


def _unless(b: Builder, holds: Term, usual: Callable[[], Atom], rare: Callable[[], Atom]) -> Atom:
    if holds.atom in (TRUE, FALSE):
        return usual() if holds.atom == TRUE else rare()
    return ops.either(b, holds.atom, usual, rare)


class Unlikely:
    """An overflow that is not worth providing for in a program that cannot start again."""

    is_final = False

    def __call__(self, _: Any) -> Exception:
        return OverflowError(TOO_LARGE) if self.is_final else Restart(WIDE_INT)


def is_expected(strategy: Strategy, x: Exact) -> bool:
    return x.is_large or WIDE_INT in strategy.provisions


def _provides(cx: Trace, x: Exact, is_likely: bool) -> bool:
    fits = x.fits.atom
    if x.is_large or fits == TRUE:
        return fits != TRUE
    if is_likely or (WIDE_INT in cx.strategy.provisions and cx.strategy.can_restart):
        return cx.provides_for(WIDE_INT, fits)
    ops.check(cx.b, fits, Failure(Restart, Unlikely()))
    return False
