"""Arithmetic syntax over any representation of scalar operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar

from .table import SCALAR_RULES

F = TypeVar("F", bound="Formula")


def _method(name: str) -> Callable[..., Any]:
    return lambda self, *others: self.apply(name, self, *others)


def _operator(name: str) -> Callable[[F, Any], F]:
    return lambda self, other: self.apply(name, self, other)


def _reflected(name: str) -> Callable[[F, Any], F]:
    return lambda self, other: self.apply(name, other, self)


class Formula:
    """`x + 1` is `x.apply("add", x, 1)`, and `x.hypot(y)` is `x.apply("hypot", x, y)`."""

    __slots__ = ()

    def apply(self, name: str, *operands: Any) -> Self:
        """Python numbers among the operands take the type of the last operand that has one."""
        raise NotImplementedError

    if TYPE_CHECKING:  # A real `__getattr__` would slow down every attribute.

        def __getattr__(self, name: str) -> Callable[..., Self]: ...

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _operator("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _operator("divide"), _reflected("divide")
    __and__, __or__ = _operator("bitwise_and"), _operator("bitwise_or")

    def __neg__(self) -> Self:
        return self.apply("negative", self)

    def __invert__(self) -> Self:
        return self.apply("invert", self)


for _name in SCALAR_RULES:
    setattr(Formula, _name, _method(_name))
