"""The heap's places and contents that are not values themselves."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...ir import Atom, Size
from ..values import Attributes, Cell, Closure, External, Frame, Partial, Value


class Variable(NamedTuple):
    frame: Frame
    name: str


@dataclass(frozen=True)
class Field:
    """The heap's place for an External's attribute, or for a global of an External function."""

    # The id of the object or the namespace that holds it.
    home: int
    name: str
    owner: External = field(compare=False)
    is_global: bool = field(compare=False)
    # What gives the object its new value, if that is not to set an attribute.
    setter: Any = field(default=None, compare=False)


class FunctionAttribute(NamedTuple):
    owner: Attributes
    name: str


def attribute_places(function: Value) -> list[FunctionAttribute]:
    """Those that have been set on some path."""
    own = function.attributes if isinstance(function, Closure | Partial) else None
    return [FunctionAttribute(own, name) for name in own.names] if own else []


@dataclass(frozen=True)
class Shadowed:
    """A cell's contents, unless it is the same array as one of `by`, which were written since."""

    own: Atom
    by: tuple[Cell, ...]


@dataclass(frozen=True)
class Pool:
    """The heap's place for a packed list of the fields of objects, or of dicts' values."""

    kind: type
    keys: tuple[Any, ...]
    # The leaf of the caller's own objects, which come first, if it starts with any.
    originals: int | None = None

    @property
    def items(self) -> Pool:
        """For a pool of lists, the place of their items. See containers/nested_lists.py."""
        return Pool(tuple, self.keys)


@dataclass(frozen=True)
class Pooled:
    """The contents of a dict or an object that has moved to a pool."""

    pool: Pool
    index: Size


class AttributeLists(Pool):
    """A pool of what linked objects hold. `keys` has an attribute's name, and list or tuple."""

    @property
    def items(self) -> Pool:
        return AttributeLists(tuple, self.keys)


@dataclass(frozen=True)
class Instances:
    """The heap's place for the roster of a class's linked objects. See linked/rows.py."""

    kind: type


@dataclass(frozen=True)
class Attribute:
    """The heap's place for the column of one attribute of a class's linked objects."""

    kind: type
    name: str


# The places that hold linked objects, and what those hold.
Linked = Instances | Attribute | AttributeLists


@dataclass(frozen=True)
class GivenLists(Pool):
    """The lists in a long list or dict that the caller gave."""

    @property
    def items(self) -> Pool:
        return replace(self, kind=tuple)


@dataclass(frozen=True)
class TablePool(Pool):
    """The place for the Tables of dicts or sets whose keys may differ from one to the next."""

    factory: Value = field(default=None, compare=False)

    @staticmethod
    def of(kind: type, factory: Value, name: Any, originals: int | None = None) -> TablePool:
        return TablePool(kind, (essence_of(factory), name), originals, factory)


def essence_of(factory: Value) -> Any:
    """Equal for functions that do the same, though other calls of one function made them."""
    if not isinstance(factory, Closure):
        return factory
    frame: Frame | None = factory.frame
    names = {x.id for x in ast.walk(factory.definition.node) if isinstance(x, ast.Name)}
    while frame and names.isdisjoint(frame.definition.locals):
        frame = frame.parent
    return factory.definition, frame, factory.frame.function, factory.defaults
