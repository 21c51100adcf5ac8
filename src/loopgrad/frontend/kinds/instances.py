"""Objects whose class says what they do: the user's, and those of NumPy and SciPy."""

from __future__ import annotations

import inspect
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any, NoReturn, TypeVar

from ...ir import FALSE, TRUE, Atom
from .. import containers, registry
from ..arrays.conversion import as_index
from ..control.branches import branch
from ..host import fallback
from ..inputs import reads
from ..objects.classes import (
    find_holder,
    from_class,
    holder_of,
    host_method,
    is_in_c,
    on_host,
    special,
)
from ..objects.construction import allocator
from ..objects.fields import open_exceptions, own_attribute
from ..operators.operators import truth
from ..registry import helper, is_users
from ..state import Behaviour, Trace, behaviour, behaviour_of
from ..state.recipes import Applied, Recipe, RecipeWriter
from ..values import (
    Absent,
    Exception_,
    External,
    Generate,
    Instance,
    Items,
    Maybe,
    Opaque,
    Partial,
    Reference,
    Super,
    Value,
    is_caught,
    is_object,
    kind_of,
    sample_of,
    scalar,
)

V = TypeVar("V", bound=Value)


@behaviour_of(Instance, Reference)
class Objects(Behaviour[V]):
    """Each operation is the special method of that name, if the class has it."""

    def _method(self, name: str) -> Value:
        return special(self.cx, self.value, name)

    def _require(self, name: str, complaint: str) -> None:
        if is_object(self.value) and is_users(self.kind) and not self._may_have(name):
            find_holder(self.cx.inputs, self.kind, name)  # which sees the class gain it
            self.fail(complaint)

    def other_attribute(self, name: str) -> Value:
        cx, owner = self.cx, self.value
        if not isinstance(self.kind.__getattribute__, FunctionType) or not is_users(self.kind):
            return of_object(cx, owner, name)
        get, fallback = (
            Partial(self._method("__getattribute__"), (name,)),
            self._method("__getattr__"),
        )
        return cx.call(_or_fallback, get, fallback, name) if fallback else cx.call(get)

    def get_item(self, index: Value) -> Value:
        self._require("__getitem__", "is not subscriptable")
        method = self._method("__getitem__")
        return self.cx.call(method, index) if method else super().get_item(index)

    def set_item(self, index: Value, item: Value) -> None:
        self._require("__setitem__", "does not support item assignment")
        if not (method := self._method("__setitem__")):
            return super().set_item(index, item)
        self.cx.call(method, index, item)

    def delete_item(self, index: Value) -> None:
        if not (method := self._method("__delitem__")):
            return super().delete_item(index)
        self.cx.call(method, index)

    def call(self, args: tuple, kwargs: dict[str, Value]) -> Value:
        if inspect.isroutine(sample_of(self.value)):
            return on_host(self.cx, self.value, *args, **kwargs)
        method = self._method("__call__")
        return self.cx.call(method, *args, **kwargs) if method else super().call(args, kwargs)

    def truth(self) -> Atom:
        method = is_object(self.value) and (self._method("__bool__") or self._method("__len__"))
        if method:
            return truth(self.cx, self.cx.call(method))
        return TRUE if self.value else FALSE

    def contains(self, item: Value) -> Atom:
        method = is_object(self.value) and self._method("__contains__")
        return truth(self.cx, self.cx.call(method, item)) if method else super().contains(item)

    def length(self) -> Value:
        if not is_object(self.value):
            return super().length()
        return self.cx.call(self._method("__len__") or fail_unsized(self))

    def items(self) -> Items:
        """By position, if the library gives the class a length."""
        cx, measure = self.cx, registry.METHODS.get((self.kind, "__len__"))
        if not measure:
            return super().items()
        get, length = cx.attribute(self.value, "__getitem__"), cx.call(measure, self.value)
        return Items(as_index(cx, length), lambda i: cx.call(get, scalar(i, True)), True)

    def iterate(self) -> Items | Generate:
        own = ((self.kind, name) in registry.METHODS for name in ("__len__", "__iter__"))
        if not is_object(self.value) or list(own) == [True, False]:
            return self.items()
        found = behaviour(self.cx, self.cx.call(iter, self.value))
        return found.items() if is_object(found.value) else found.iterate()


def fail_unsized(of: Behaviour) -> NoReturn:
    of.cx.fail(TypeError, f"object of type '{of.kind.__name__}' has no len()")


def _or_fallback(get: Any, fallback: Any, name: str) -> Any:
    try:
        return get()
    except AttributeError:
        return fallback(name)


def of_object(cx: Trace, owner: Value, name: str, has_fallback: bool = True) -> Value:
    """As `object.__getattribute__`, and then `__getattr__`."""
    kind = kind_of(owner)
    holder = find_holder(cx.inputs, kind, name)
    found = holder and vars(holder)[name]
    is_descriptor = hasattr(found, "__get__") and not isinstance(found, MemberDescriptorType)
    if isinstance(owner, Instance) and holder is BaseException and name in ("args", "__cause__"):
        return containers.fields(cx, owner).get(name)
    if holder is object and registry.lookup(found):  # as in `self.__setattr__(name, value)`
        return Partial(found, (owner,))
    is_native = isinstance(owner, External) and is_in_c(found)
    if isinstance(owner, Opaque) or (
        holder and is_descriptor and (is_native or not is_users(holder))
    ):
        return foreign_attribute(cx, owner, name)
    if isinstance(owner, External) and holder and not is_users(holder):
        return cx.inputs.read(owner, reads.attribute, name)
    if holder and is_descriptor and hasattr(found, "__set__"):
        if not (has_fallback and hasattr(kind, "__getattr__")):
            return from_class(cx, holder, name, owner)
        get = Partial(helper(from_class), (holder, name, owner))
        return cx.call(_or_fallback, get, special(cx, owner, "__getattr__"), name)

    def inherited() -> Value:
        if holder and not isinstance(found, MemberDescriptorType):
            return from_class(cx, holder, name, owner)
        if (kind, "__getattr__") in registry.METHODS:
            return cx.call(registry.METHODS[kind, "__getattr__"], owner, name)
        if stands_for := getattr(kind, "STANDS_FOR", None):
            cx.refuse(
                f"`{stands_for}.{name}` is not supported.", "Use it outside the compiled function."
            )
        if isinstance(owner, tuple) and kind.__dictoffset__:
            cx.refuse(
                f"`{name}` is not supported on a tuple that may have attributes of its own.",
                "Make it a field, or give the class `__slots__ = ()`.",
            )
        fallback = has_fallback and special(cx, owner, "__getattr__")
        return cx.call(fallback, name) if fallback else reads.Missing

    own = own_attribute(cx, owner, name)
    if (
        isinstance(own, Maybe)
        and own.otherwise is Absent.UNBOUND
        and holder
        and not hasattr(found, "__set__")
    ):
        return branch(cx, own.is_present, lambda: own.value, inherited)
    return inherited() if own is Absent.UNBOUND or own is reads.Missing else own


def foreign_attribute(cx: Trace, owner: Value, name: str) -> Value:
    """Of an object from NumPy, SciPy or Python itself."""
    is_ours = isinstance(sample_of(owner), FunctionType | ModuleType | SimpleNamespace)
    if not isinstance(owner, Opaque) and (is_ours or not isinstance(owner, External)):
        if isinstance(owner, External) and name in ("__name__", "__qualname__", "__doc__"):
            return cx.inputs.read(owner, reads.attribute, name)
        cx.refuse(f"`{kind_of(owner).__name__}.{name}` is not supported.", "Use it outside.")
    if is_caught(owner) and name != "args":
        open_exceptions(cx)
    found = inspect.getattr_static(owner.sample, name, None)
    if (callable(found) and hasattr(found, "__get__")) or isinstance(found, classmethod):
        return host_method(owner, name)
    return fallback.attribute(cx, owner, name)


@behaviour_of(Super)
class Supers(Behaviour[Super]):
    def attribute(self, name: str) -> Value:
        owner = self.value.instance
        is_class = isinstance(owner, External) and self.value.after in getattr(
            owner.sample, "__mro__", ()
        )
        classes = (sample_of(owner) if is_class else kind_of(owner)).__mro__
        holder = holder_of(classes[classes.index(self.value.after) + 1 :], name)
        if holder is None:
            return reads.Missing
        if name == "__new__":
            return allocator(self.cx, holder)
        if is_users(holder):
            return from_class(self.cx, holder, name, owner)
        return Partial(vars(holder)[name], (owner,))


@behaviour_of(Exception_)
class NewExceptions(Behaviour[Exception_]):
    def other_attribute(self, name: str) -> Value:
        open_exceptions(self.cx)
        self.refuse_attribute(name)

    def truth(self) -> Atom:
        return TRUE

    def recipe(self, writer: RecipeWriter) -> Recipe:
        x = self.value
        return Applied(_real_exception, writer.recipe((x.kind, x.arguments, x.keywords, *x.cause)))


def _real_exception(kind: Any, arguments: tuple, keywords: tuple, *cause: Any) -> BaseException:
    error = kind(*arguments, **dict(keywords))
    if cause:
        (error.__cause__,) = cause
    return error
