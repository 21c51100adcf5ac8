"""Functions that compiled code makes, binds or transforms, and the library's intrinsics."""

from __future__ import annotations

from functools import WRAPPER_ASSIGNMENTS, partial
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

from ...ir import TRUE, Atom
from .. import containers
from ..control.branches import each_case
from ..inputs import reads
from ..interp import memoising
from ..interp.inlining import closure_source, inline, refuse_arguments
from ..objects.fields import own_attribute
from ..registry import Intrinsic
from ..state import Behaviour, behaviour, behaviour_of
from ..state.places import attribute_places
from ..state.recipes import Applied, Recipe, RecipeWriter
from ..values import Binding, Closure, Container, Items, Iterator_, Partial, Transformed, Value
from .constants import Constants

V = TypeVar("V")


class _Functions(Behaviour[V]):
    def truth(self) -> Atom:
        return TRUE

    def attribute(self, name: str) -> Value:
        own = own_attribute(self.cx, cast(Value, self.value), name)
        return super().attribute(name) if own is reads.Missing else own


@behaviour_of(Closure)
class Closures(_Functions[Closure]):
    def other_attribute(self, name: str) -> Value:
        definition, wrapped = self.value.definition, dict(self.value.defaults).get("__wrapped__")
        if wrapped and name in ("__wrapped__", *WRAPPER_ASSIGNMENTS):
            return wrapped if name == "__wrapped__" else self.cx.attribute(wrapped, name)
        if wrapped and not hasattr(FunctionType, name):  # It has a copy of the other's `__dict__`.
            return behaviour(self.cx, wrapped).attribute(name)
        return definition.name if name == "__name__" else super().other_attribute(name)

    def call(self, args: tuple, kwargs: dict[str, Value]) -> Value:
        return inline(self.cx, closure_source(self.value), args, kwargs)


@behaviour_of(Partial)
class Partials(_Functions[Partial]):
    def other_attribute(self, name: str) -> Value:
        x = self.value
        if x.attributes and not hasattr(partial, name):
            return reads.Missing
        if not isinstance(x.keywords, Binding):
            return super().other_attribute(name)
        own = {"__func__": x.function, "__self__": x.arguments[0]}
        return own[name] if name in own else behaviour(self.cx, x.function).attribute(name)

    def call(self, args: tuple, kwargs: dict[str, Value]) -> Value:
        x = self.value
        return self.cx.call(x.function, *x.arguments, *args, **dict(x.keywords) | kwargs)

    def recipe(self, writer: RecipeWriter) -> Recipe:
        x = self.value
        if len(x.arguments) == 1 and not x.keywords and isinstance(x.arguments[0], Container):
            # A stand-in leaves as the real object, which has a method of its own by that name.
            kind, name = x.arguments[0].kind, getattr(x.function, "__name__", "")
            if hasattr(kind, "LEAVES_AS") and getattr(kind, name, None) is x.function:
                return Applied(getattr, writer.recipe((x.arguments[0], name)))
        own = attribute_places(x)
        held = tuple((place.name, self.cx.attribute(x, place.name)) for place in own)
        return Applied(_real_partial, writer.recipe((x.function, x.arguments, x.keywords, held)))


def _real_partial(function: Any, arguments: tuple, keywords: tuple, attributes: tuple) -> Any:
    if isinstance(keywords, Binding):
        return MethodType(function, *arguments)
    made = partial(function, *arguments, **dict(keywords))
    vars(made).update(attributes)
    return made


@behaviour_of(Transformed)
class TransformedFunctions(_Functions[Transformed]):
    def call(self, args: tuple, kwargs: dict[str, Value]) -> Value:
        return self.value.transformation.stage(self.cx, self.value.parts, args, kwargs)


@behaviour_of(Intrinsic)
class Intrinsics(Constants[Intrinsic]):
    def call(self, args: tuple, kwargs: dict[str, Value]) -> Value:
        cx, function = self.cx, self.value
        try:
            function.signature.bind(cx, *args, **kwargs)
        except TypeError as error:
            refuse_arguments(cx, function.name, error)

        def run(*values: Value) -> Value:
            first = len(cx.loops.iterated)
            result = function.run(
                cx, *values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True))
            )
            if isinstance(result, Iterator_) and isinstance(result.source, Items):
                result.watched |= {x: containers.count(cx, x) for x in cx.loops.iterated[first:]}
            return result

        return each_case(cx, run, *args, *kwargs.values())


@behaviour_of(memoising.Cached)
class CachedFunctions(_Functions[memoising.Cached]):
    def other_attribute(self, name: str) -> Value:
        if name == "cache_clear":
            return self.cx.attribute(self.value.memo, "clear")
        return self.value.function if name == "__wrapped__" else self.refuse_attribute(name)

    def call(self, args: tuple, kwargs: dict[str, Value]) -> Value:
        return memoising.call_cached(self.cx, self.value, args, kwargs)
