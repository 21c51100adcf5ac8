"""`collections.UserList`, which is written in Python, as a base of the user's classes."""

from __future__ import annotations

from collections import UserList
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from ....frontend.registry import from_source, written_in_numpy

for _name, _method in vars(UserList).items():
    if isinstance(_method, FunctionType):
        from_source(written_in_numpy((UserList, _name))(_method))


@written_in_numpy((UserList, "__iter__"))
def each(self: Any) -> Iterator[Any]:
    """Python's own has no source, and asks for items until one raises."""
    for position in range(len(self.data)):
        yield self[position]
