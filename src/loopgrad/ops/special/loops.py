"""Names one of the inner loops of a ufunc of `scipy.special`, and runs it under NumPy."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from . import differences

# It has the private ufuncs too.
HOME = "scipy.special._ufuncs"
# Boost's distributions. Where they overflow, they set an OverflowError and go on with a zero.
_BOOST = "beta binom cauchy hypergeom invgauss landau nbinom ncf nct ncx2 skewnorm"
_RAISING = tuple(f"_{name}_" for name in _BOOST.split())


class Loop(NamedTuple):
    """Each argument and result is a float64, or two if it is complex."""

    name: str
    # As in `ufunc.types`: "d" is a float, "D" a complex number and "l" an integer.
    takes: str
    gives: str
    # Which of the floats of the results is meant.
    result: int = 0
    # The arguments by which that is differentiated, by differences.
    by: tuple[int, ...] = ()

    def __str__(self) -> str:
        return self.name + f"[{self.result}]" * (self.gives != "d") + "'" * len(self.by)

    @property
    def ufunc(self) -> np.ufunc:
        return ufunc_named(self.name)

    @property
    def may_raise(self) -> bool:
        """Even under the default `special.errstate`."""
        return self.name.startswith(_RAISING)

    @property
    def inner(self) -> Loop:
        """What its differences are taken of."""
        return self._replace(by=self.by[:-1])

    @property
    def moved(self) -> int:
        """The float that they move."""
        return parts_of(self.takes).index((self.by[-1], 0))


def ufunc_named(name: str) -> np.ufunc:
    return getattr(importlib.import_module(HOME), name)


def parts_of(codes: str) -> list[tuple[int, int]]:
    """For each float: its value's position, and 1 if it is an imaginary part."""
    return [(i, part) for i, code in enumerate(codes) for part in range(1 + (code == "D"))]


@cache
def closest_loop(name: str, codes: str) -> Loop:
    """In double precision, for arguments of these types."""
    sides = (types.split("->") for types in ufunc_named(name).types)
    loops = [Loop(name, takes, gives) for takes, gives in sides]
    wide = [loop for loop in loops if set(loop.takes + loop.gives) <= set("ldD")]
    fitting = [loop for loop in wide if "D" in loop.takes or "D" not in codes]
    return max(fitting, key=lambda loop: sum(map(str.__eq__, loop.takes, codes)))


def evaluate(loop: Loop, floats: Sequence[Any]) -> Any:
    if loop.by:

        def at(value: Any) -> Any:
            return evaluate(loop.inner, [*floats[: loop.moved], value, *floats[loop.moved + 1 :]])

        return differences.slope(at, np.broadcast_arrays(*floats)[loop.moved], len(loop.by))
    args = [np.zeros(np.broadcast(*floats).shape, code) for code in loop.takes]
    for (position, is_imaginary), x in zip(parts_of(loop.takes), floats, strict=True):
        (args[position].imag if is_imaginary else args[position].real)[...] = x
    found = loop.ufunc(*args, signature=f"{loop.takes}->{loop.gives}")
    position, is_imaginary = parts_of(loop.gives)[loop.result]
    value = found[position] if isinstance(found, tuple) else found
    return np.array(value.imag if is_imaginary else value.real, float)
