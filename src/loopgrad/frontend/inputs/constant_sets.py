"""Sets whose members are all known at compile time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Members:
    """The contents of such a set. The real one is never changed.

    Its order depends on every step that made it, so a copy would not do for the next step. Those
    steps are taken again instead.
    """

    real: set | frozenset
    # None for a set from outside, which is hashed before it is changed.
    remake: Callable[[], set] | None = None

    @staticmethod
    def made_by(make: Callable[[], set]) -> Members:
        return Members(make(), make)

    def __len__(self) -> int:
        return len(self.real)

    def after(self, method: str, arguments: tuple) -> tuple[Members, Any]:
        """The contents once a method has changed the set, and the method's result."""
        before = self.remake
        assert before is not None

        def remake() -> set:
            getattr(real := before(), method)(*arguments)
            return real

        result = getattr(real := before(), method)(*arguments)
        return Members(real, remake), result
