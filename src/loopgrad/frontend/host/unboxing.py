"""Makes the real values that boxes hold. See Note [Boxes]."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..state.recipes import Recipe, Run


class Link(NamedTuple):
    objects: Any
    row: int


@dataclass(eq=False)
class Unboxing:
    """The recipe for what the boxes of one class hold. Its fields may refer to it."""

    kind: Any
    # The caller's own, which come first.
    own: Recipe | None = None
    # The columns of a tuple, or else the one of the values themselves.
    is_tuple: bool = False
    fields: list[Recipe] = field(default_factory=list)

    def __call__(self, run: Run) -> _Contents:
        return _Contents(self, run)


class _Contents:
    """A tuple cannot be made before its items, so each is made when it is first asked for."""

    def __init__(self, plan: Unboxing, run: Run) -> None:
        self._plan, self._run = plan, run
        self._made = dict(enumerate(plan.own(run) if plan.own else ()))

    @cached_property
    def _rows(self) -> Sequence[tuple]:
        return list(zip(*(column(self._run) for column in self._plan.fields), strict=True))

    def __getitem__(self, row: int) -> Any:
        """Without recursion, since a chain may be long. A blank may lead to itself, or nowhere."""
        order, stack = [], [(self, row, False)]
        while stack:
            own, at, is_ready = stack.pop()
            if is_ready:
                order.append((own, at))
            elif at not in own._made and at < len(own._rows):
                own._made[at] = None
                links = (x for x in own._rows[at] if type(x) is Link)
                stack.append((own, at, True))
                stack += ((*x, False) for x in links if type(x.objects) is _Contents)
        for own, at in order:
            items = [_followed(x) if type(x) is Link else x for x in own._rows[at]]
            own._made[at] = tuple.__new__(own._plan.kind, items) if own._plan.is_tuple else items[0]
        return self._made.get(row)


def _followed(link: Link) -> Any:
    objects, row = link
    return objects._made.get(row) if type(objects) is _Contents else objects[row]
