"""Real objects: those from outside the call, and those that host calls make."""

from __future__ import annotations

import enum
import sys
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from ...ir import Atom, CompileError
from .. import host
from ..containers.outside_fields import attribute_field
from ..host import fallback
from ..host.materialising import require_current
from ..host.reaching import reach_of
from ..inputs import reads
from ..interp import memoising, sourceless
from ..interp.inlining import inline, source_of_function
from ..objects import construction
from ..objects.classes import from_class, holder_of, on_host
from ..objects.iteration import listed
from ..registry import is_users
from ..state import behaviour, behaviour_of
from ..state.behaviours import Merger
from ..syntax.packages import is_installed
from ..syntax.source import NoSource, definition_of
from ..values import Absent, Array, External, Items, Opaque, Value
from .instances import Objects, foreign_attribute

R = TypeVar("R", External, Opaque)


class _RealObjects(Objects[R]):
    def attribute(self, name: str) -> Value:
        if self.kind is np.ndarray and name != "__class__":  # of raw bytes
            return foreign_attribute(self.cx, self.value, name)
        return super().attribute(name)

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        if self.kind is not np.ndarray:
            return super().as_atom(dtype)
        self.cx.refuse(
            f"Only host calls can take this array of {self.value.sample.dtype}.",
            "Make it outside the compiled function, and pass it in.",
        )


@behaviour_of(External)
class Externals(_RealObjects[External]):
    def other_attribute(self, name: str) -> Value:
        if isinstance(self.value.sample, type):
            return self._of_class(name)
        return super().other_attribute(name)

    def _of_class(self, name: str) -> Value:
        """Python looks it up before each call, unless compiled code has set it, or must run."""
        cx, owner = self.cx, self.value
        holder = holder_of(owner.sample.__mro__, name)
        if holder and is_users(holder) and not isinstance(holder, enum.EnumType):
            found = vars(holder)[name]
            place = attribute_field(External(owner.leaf, holder), name)
            if place in cx.heap or (is_users(type(found)) and hasattr(type(found), "__get__")):
                return from_class(cx, holder, name, owner)
            if name == "__new__":
                return construction.allocator(cx, holder)
        return cx.inputs.read(owner, reads.attribute, name)

    def call(self, args: tuple, kwargs: dict[str, Value]) -> Value:
        cx, function = self.cx, self.value
        match sample := function.sample:
            case _ if construction.is_dataclass_initialiser(function, args):
                construction.initialise_dataclass(cx, function, args, kwargs)
                return None
            case FunctionType() | type() if fallback.is_never_inlined(sample):
                return on_host(cx, function, *args, **kwargs)
            case FunctionType() if _needs_staging(sample):
                return sourceless.call(cx, function, args, kwargs)
            case _ if source := source_of_function(cx.b, cx.inputs, function):
                return inline(cx, source, args, kwargs)
            case enum.EnumType() if len(args) == 1 and not kwargs:
                return construction.member_of(cx, function, *args)
            case type():
                return construction.construct(cx, function, args, kwargs)
            case _ if hasattr(sample, "cache_info"):
                return memoising.call(cx, function, args, kwargs)
        return super().call(args, kwargs)

    def _registered(self, key: Value) -> Value:
        """What a package's mapping holds under a constant name, or else Missing.

        Python looks it up before each call. Such a class may search all its keys for a spelling.
        """
        cx, mapping = self.cx, self.value.sample
        if not (type(key) is str and isinstance(mapping, Mapping) and is_users(self.kind)):
            return reads.Missing
        home = getattr(sys.modules.get(self.kind.__module__), "__file__", None)
        if not (home and is_installed(home)) or id(mapping) in cx.strategy.volatile:
            return reads.Missing
        try:
            require_current(cx, lambda: reach_of([mapping]), "It")
        except CompileError:
            return reads.Missing
        found = _stored_in(mapping, key)
        is_stored = found is not reads.Missing and found is _stored_in(mapping, key)
        return cx.inputs.read(self.value, _stored_in, key) if is_stored else reads.Missing

    def get_item(self, index: Value) -> Value:
        found = self._registered(index)
        return super().get_item(index) if found is reads.Missing else found

    def contains(self, item: Value) -> Atom:
        if isinstance(self.value.sample, set):
            return behaviour(self.cx, self.cx.call(frozenset, self.value)).contains(item)
        return super().contains(item)

    def length(self) -> Value:
        if isinstance(self.value.sample, np.ndarray):
            return self.cx.inputs.read(self.value, reads.length, "length")
        return super().length()

    def items(self) -> Items:
        members = self.value.sample
        return listed(list(members)) if isinstance(members, enum.EnumType) else super().items()


def _stored_in(mapping: Any, key: str) -> Any:
    try:
        return mapping[key]
    except Exception:
        return reads.Missing


def _needs_staging(function: FunctionType) -> bool:
    try:
        definition_of(function)
    except CompileError as error:
        return isinstance(error, NoSource) and sourceless.can_be_staged(function)
    return False


@behaviour_of(Opaque)
class Opaques(_RealObjects[Opaque]):
    def other_attribute(self, name: str) -> Value:
        if not isinstance(self.value.sample, type):
            return super().other_attribute(name)
        if name != "__name__":
            self.refuse_attribute(name)
        return host.call(self.cx, getattr, (self.value, name), {}, host.TEXT, is_routine=True)

    def join(self, sides: Sequence[Opaque | None], merger: Merger) -> Value:
        handle = merger.atom([side.handle if side else None for side in sides])
        kept = merger.value([(side and side.kept) or Absent.IRRELEVANT for side in sides])
        return Opaque(handle, self.value.sample, kept=kept if isinstance(kept, Array) else None)
