"""A call of one of SciPy's ufuncs on each element.

It is an elementwise operation like any other, so it is fused, batched and shared among threads.
Its derivatives are the formulas of `partials.py`, and else those of `differences.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from ...ir import FLOAT, Atom, Builder, CompileError, Op
from ..rules import Sweep
from ..scalars.elementwise import Elementwise, Term, cast, join, real_parts
from ..scalars.table import CALL, ScalarRule
from .duals import COMPLEX128, Dual, Mixed, derivative
from .loops import Loop, closest_loop, evaluate, parts_of
from .partials import FLAT, NOT_HOLOMORPHIC, PARTIALS, Tail

# As a scalar operation's. Few of SciPy's functions take less, and many take ten times as much.
COST = 5 * CALL


class Special(Elementwise):
    """One float of the results of the Loop `param`. The operands are those of its arguments."""

    def evaluate(self, values: Sequence[Any], param: Loop) -> Any:
        return evaluate(param, values)[()]

    def simplify(self, b: Builder, operands: Sequence[Atom], param: Loop) -> Atom | None:
        return self.fold(b, operands, param)

    def passes_derivative(self, position: int) -> bool:
        return True

    def _times_slope(self, sweep: Sweep, op: Op, position: int, t: Atom) -> Atom:
        b, loop = sweep.b, op.param
        floats = iter(map(sweep.primal, op.operands))
        args = [
            Mixed(b, join(b, next(floats), next(floats)) if code == "D" else next(floats))
            for code in loop.takes
        ]
        argument, is_imaginary = parts_of(loop.takes)[position]
        if loop.takes[argument] == "D" and loop.name in NOT_HOLOMORPHIC:
            problem = f"`{loop.name}` has no derivative by a complex argument."
            raise CompileError(
                problem, f"Use `{loop.name[:-1]}`, which is not scaled.", op.location
            )
        saved = (lambda: (Mixed(b, sweep.primal(op.result)),)) if loop.gives == "d" else None
        output, part = parts_of(loop.gives)[loop.result]
        slope = _slopes(loop._replace(result=0), argument, args, saved)[output]
        slope = slope * 1j if is_imaginary else slope
        return Term(b, t).scale(slope.apply(("real", "imag")[part], slope)).atom


SPECIAL = Special("special", ScalarRule(evaluate, cost=COST))


def call_special(b: Builder, name: str, operands: Sequence[Atom]) -> list[Atom]:
    """The results of the ufunc, in double precision. Operands have one shape, or none."""
    codes = "".join({"f": "d", "c": "D"}.get(x.type.dtype.kind, "l") for x in operands)
    args = [Mixed(b, x) for x in operands]
    return [x.atom for x in _results(closest_loop(name, codes), args)]


def _results(loop: Loop, args: Sequence[Any]) -> tuple[Any, ...]:
    if isinstance(args[0], Dual):
        values = [x.value for x in args]
        found = [Dual(x) for x in _results(loop, values)]
        for position, x in enumerate(args):
            slopes = () if x.tangent is None else _slopes(loop, position, values)
            for result, slope in zip(found, slopes, strict=False):
                result.add_to_tangent(x.tangent.scale(slope))
        return tuple(found)
    b = args[0].b
    wide = [COMPLEX128 if code == "D" else FLOAT for code in loop.takes]
    operands = [
        y for x, to in zip(args, wide, strict=True) for y in real_parts(b, cast(b, x.atom, to))
    ]
    count = len(parts_of(loop.gives))
    floats = iter([b.emit(SPECIAL, operands, loop._replace(result=i)) for i in range(count)])
    return tuple(
        Mixed(b, join(b, next(floats), next(floats)) if code == "D" else next(floats))
        for code in loop.gives
    )


def _slopes(loop: Loop, position: int, args: Sequence[Any], saved: Any = None) -> tuple[Any, ...]:
    """Of each result, by one argument."""
    rule = PARTIALS[loop.name][position] if loop.name in PARTIALS else None
    if rule is FLAT or loop.takes[position] == "l":
        return (args[position].like(0),) * len(loop.gives)
    if rule is None or (loop.by and isinstance(rule, Tail)):
        return _results(loop._replace(by=tuple(sorted((*loop.by, position)))), args)
    plain = loop._replace(by=())

    def formula(*moved: Any) -> Any:
        found = rule(Point(plain, moved, None if loop.by else saved), *moved)
        return found if isinstance(found, tuple) else (found,)

    # Derivatives commute, so the one with a closed form is taken first.
    for earlier in loop.by:
        formula = partial(derivative, formula, earlier)
    return formula(*args)


class Point:
    """Where a partial is taken. Its other attributes are SciPy's ufuncs."""

    def __init__(self, loop: Loop, args: Sequence[Any], saved: Any = None) -> None:
        self.loop, self._args, self._saved = loop, args, saved

    @cached_property
    def out(self) -> Any:
        return _unpacked(self._saved() if self._saved else _results(self.loop, self._args))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *args: _unpacked(_results(*self._call(name, args)))

    def slope(self, name: str, position: int, *args: Any) -> Any:
        loop, given = self._call(name, args)
        return _unpacked(_slopes(loop, position, given))

    def differences(self, name: str, position: int, *args: Any) -> Any:
        loop, given = self._call(name, args)
        return _unpacked(_results(loop._replace(by=(position,)), given))

    def slope_of(self, formula: Callable[..., Any], position: int, *args: Any) -> Any:
        """`formula` takes a Point too."""

        def results(*moved: Any) -> tuple[Any, ...]:
            return (formula(Point(self.loop, moved), *moved),)

        return derivative(results, position, *args)[0]

    def _call(self, name: str, args: Sequence[Any]) -> tuple[Loop, list[Any]]:
        given = [self._args[0].like(x) if isinstance(x, int | float) else x for x in args]
        codes = "".join("D" if x.is_complex else "d" for x in given)
        # A polynomial of a whole degree has a loop of its own, which is far more accurate.
        if self.loop.takes[0] == "l" and name.startswith("eval_"):
            codes = "l" + codes[1:]
        return closest_loop(name, codes), given


def _unpacked(results: tuple[Any, ...]) -> Any:
    return results if len(results) > 1 else results[0]
