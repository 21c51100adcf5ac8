"""Arithmetic syntax over any representation of scalar operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from .table import SCALAR_RULES


class Formula:
    """`x + 1` is `x.apply("add", x, 1)`, and `x.hypot(y)` is `x.apply("hypot", x, y)`."""

    __slots__ = ()

    def apply(self, name: str, *operands: Any) -> Self:
        """Python numbers among the operands take the type of the last operand that has one."""
        raise NotImplementedError

    if TYPE_CHECKING:  # A real `__getattr__` would slow down every attribute.

        def __getattr__(self, name: str) -> Callable[..., Self]: ...

    def __add__(self, other: Any) -> Self:
        return self.apply("add", self, other)

    def __radd__(self, other: Any) -> Self:
        return self.apply("add", other, self)

    def __sub__(self, other: Any) -> Self:
        return self.apply("subtract", self, other)

    def __rsub__(self, other: Any) -> Self:
        return self.apply("subtract", other, self)

    def __mul__(self, other: Any) -> Self:
        return self.apply("multiply", self, other)

    def __rmul__(self, other: Any) -> Self:
        return self.apply("multiply", other, self)

    def __truediv__(self, other: Any) -> Self:
        return self.apply("divide", self, other)

    def __rtruediv__(self, other: Any) -> Self:
        return self.apply("divide", other, self)

    def __neg__(self) -> Self:
        return self.apply("negative", self)

    def __and__(self, other: Any) -> Self:
        return self.apply("bitwise_and", self, other)

    def __or__(self, other: Any) -> Self:
        return self.apply("bitwise_or", self, other)

    def __invert__(self) -> Self:
        return self.apply("invert", self)


def _method(name: str) -> Callable[..., Any]:
    return lambda self, *others: self.apply(name, self, *others)


for _name in SCALAR_RULES:
    setattr(Formula, _name, _method(_name))
