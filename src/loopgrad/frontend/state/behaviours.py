"""What Python's operations do to one kind of value.

Each kind has a subclass in `kinds/`, and `behaviour(cx, value)` finds it. What a subclass leaves
out is refused, or raises as under Python. Operators are special methods in the registry.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import Any, Generic, NoReturn, Protocol, TypeVar, cast

import numpy as np

from ...ir import Atom
from .. import registry
from ..inputs import reads
from ..registry import own_version
from ..values import Generate, Instance, Items, Staged, Value, is_object, kind_of, scalar
from .places import Pooled, TablePool
from .recipes import Recipe, RecipeWriter
from .trace import Trace

V = TypeVar("V")
B = TypeVar("B", bound="type[Behaviour]")


class Merger(Protocol):
    """Makes one of what the sides of a join hold. None stands for an atom that does not matter."""

    @property
    def atom(self) -> Callable[[Sequence[Atom | None]], Atom]: ...
    def value(self, values: Sequence[Value]) -> Value: ...


class Behaviour(Generic[V]):
    def __init__(self, cx: Trace, value: V) -> None:
        self.cx, self.value = cx, value
        self.kind = kind_of(cast(Value, value))

    def attribute(self, name: str) -> Value:
        """Or Missing. The library's properties and methods come before all else."""
        value = cast(Value, self.value)
        if name == "__class__":
            return self.cx.call(type, value)
        for kind in self.kind.__mro__:
            if getter := registry.PROPERTIES.get((kind, name)):
                return getter.run(self.cx, value)
        return own_version(value, name) or self.other_attribute(name)

    def other_attribute(self, name: str) -> Value:
        return self.refuse_attribute(name) if self._may_have(name) else reads.Missing

    def _may_have(self, name: str) -> bool:
        """A class of ours only stands in for the real one, which may have more."""
        is_ours = self.kind.__module__.startswith("loopgrad")
        return is_ours or any(name in vars(kind) for kind in self.kind.__mro__)

    def refuse_attribute(self, name: str) -> NoReturn:
        self.cx.refuse(
            f"`{self.kind.__name__}.{name}` is not supported.",
            "Write it with the functions in loopgrad's docs/functions.md, or use `lg.callback`.",
        )

    def get_item(self, index: Value) -> Value:
        self.cx.refuse(
            f"Indexing a {self.kind.__name__} is not supported.", "Make it an array or a list."
        )

    def set_item(self, index: Value, item: Value) -> None:
        self.cx.refuse(f"Writing into a {self.kind.__name__} is not supported.", "Use an array.")

    def delete_item(self, index: Value) -> None:
        self.cx.refuse(
            "`del` is not supported in compiled code.", "Move it out of the compiled function."
        )

    def call(self, args: tuple, kwargs: dict[str, Value]) -> Value:
        if not self._may_have("__call__"):
            self.fail("is not callable")
        refuse_call(self.cx, self.kind.__name__)

    def truth(self) -> Atom:
        refuse_operands(self.cx, (cast(Value, self.value),))

    def contains(self, item: Value) -> Atom:
        refuse_operands(self.cx, (item, cast(Value, self.value)))

    def length(self) -> Value:
        return scalar(self.items().length, True)

    def items(self) -> Items:
        self.cx.refuse(
            f"A loop over a {self.kind.__name__} is not supported.", "Make it a list or an array."
        )

    def iterate(self) -> Items | Generate:
        """What a loop runs over, which may use the value up."""
        return self.items()

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        """The contents of `np.asarray(value, dtype)`."""
        self.cx.refuse(
            f"A value of type {self.kind.__name__} cannot be used as an array or a number.",
            "Convert it to a real NumPy array outside the compiled function.",
        )

    def recipe(self, writer: RecipeWriter) -> Recipe | None:
        """How to make the real object, for the caller or for a host call. None if it cannot be."""
        return None

    def join(self, sides: Sequence[V | None], merger: Merger) -> Value:
        """One value for those that the sides of a join hold, or None if they cannot be merged.

        A side is None if nothing will read its value.
        """
        return None

    def for_join(self) -> Value:
        """The same value, in the form that the other sides of a join may hold it in."""
        return cast(Value, self.value)

    def moved_to(self, pool: TablePool) -> Pooled:
        """The contents of a dict or a set, once the pool has its entries."""
        raise NotImplementedError

    def fail(self, complaint: str) -> NoReturn:
        """With the TypeError that Python has for what this class lacks."""
        self.cx.fail(TypeError, f"'{self.kind.__name__}' object {complaint}")


_by_class: Any = singledispatch(Behaviour)
_by_class.register(Staged, Behaviour)
_by_package: dict[str, type[Behaviour]] = {}
_by_made_class: dict[tuple[str, str], type[Behaviour]] = {}


def behaviour_of(*classes: type) -> Callable[[B], B]:
    """Registers a Behaviour for the values of these classes, and of their subclasses."""

    def register(subclass: B) -> B:
        for kind in classes:
            _by_class.register(kind, subclass)
        return subclass

    return register


def behaviour_of_packages(*packages: str) -> Callable[[B], B]:
    """The same for all the objects of these packages' classes, real or made by compiled code."""

    def register(subclass: B) -> B:
        _by_package.update(dict.fromkeys(packages, subclass))
        return subclass

    return register


def behaviour_of_made(package: str, *names: str) -> Callable[[B], B]:
    """The same for the instances of a package's classes that compiled code has made."""

    def register(subclass: B) -> B:
        _by_made_class.update({(package, name): subclass for name in names})
        return subclass

    return register


def behaviour(cx: Trace, value: Value) -> Behaviour:
    own = is_object(value) and _by_package.get(registry.package_of(kind_of(value)))
    if not own and isinstance(value, Instance):
        own = _by_made_class.get((registry.package_of(value.kind), value.kind.__name__))
    if own and not issubclass(kind_of(value), BaseException | tuple):
        return own(cx, value)
    return _by_class.dispatch(type(value))(cx, cx.usable(value))


def refuse_call(cx: Trace, name: str) -> NoReturn:
    cx.refuse(
        f"`{name}` is not supported in compiled code.",
        "Call it outside the compiled function and pass its result in, or call it through"
        " `lg.callback`.",
    )


def refuse_operands(cx: Trace, operands: tuple[Value, ...]) -> NoReturn:
    names = " and ".join(kind_of(x).__name__ for x in operands)
    cx.refuse(f"This operator is not supported for {names}.", "Use it on arrays or numbers.")
