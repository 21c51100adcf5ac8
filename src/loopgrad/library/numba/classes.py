"""Instances of a `jitclass`. A dataclass with the same fields and methods stands in for each."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from ...frontend import containers, linked
from ...frontend.objects.attributes import set_attribute
from ...frontend.state import Trace
from ...frontend.values import External, Transformation, Transformed, Value, kind_of
from .types import cast


@dataclass(frozen=True)
class _Method(Transformation):
    """Binds one of Numba's functions as a plain one is bound."""

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        return cx.call(parts[0], *args, **kwargs)


@dataclass(frozen=True)
class _Setter(Transformation):
    """Casts a field to its declared type."""

    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        owner, name, value = args
        declared = kind_of(owner)._numba_type_.struct.get(name)  # type: ignore[attr-defined]
        set_attribute(cx, owner, name, cast(cx, value, declared))
        return None


def _method(dispatcher: Any) -> Any:
    return dispatcher and Transformed(_Method(), (dispatcher,))


@cache
def stand_in_for(instance_type: Any) -> type:
    own = instance_type.class_type
    members = {name: _method(x) for name, x in own.jit_methods.items()}
    members |= {name: staticmethod(x) for name, x in own.jit_static_methods.items()}
    for name, ways in own.jit_props.items():
        members[name] = property(_method(ways.get("get")), _method(ways.get("set")))
    members |= {
        "__setattr__": Transformed(_Setter(), ()),
        "_numba_type_": instance_type,
        "MAKE_REAL": partial(_blank, instance_type),
    }
    kind = dataclasses.make_dataclass(
        own.class_name, list(own.struct), namespace=members, init=False, repr=False, eq=False
    )
    kind.__module__ = own.jit_methods["__init__"].__module__
    return kind


def _blank(instance_type: Any) -> Any:
    return _allocator(instance_type)()


@cache
def _allocator(instance_type: Any) -> Any:
    """Makes a real instance whose fields are zero. Numba's only public way runs `__init__`."""
    from numba import njit
    from numba.core import cgutils
    from numba.experimental.jitclass.base import imp_dtor
    from numba.extending import intrinsic

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        layout = context.get_data_type(instance_type.get_data_type())
        size = cgutils.intp_t(context.get_abi_sizeof(layout))
        made = context.make_helper(builder, instance_type)
        destructor = imp_dtor(context, builder.module, instance_type)
        made.meminfo = context.nrt.meminfo_alloc_dtor(builder, size, destructor)
        data = context.nrt.meminfo_data(builder, made.meminfo)
        made.data = builder.bitcast(data, layout.as_pointer())
        builder.store(cgutils.get_null_value(layout), made.data)
        return made._getvalue()

    blank: Any = intrinsic(lambda _: (instance_type(), generate))
    return njit(lambda: blank())


def construct(cx: Trace, owner: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    made = containers.new(cx, stand_in_for(owner.sample.class_type.instance_type), {})
    cx.call(cx.attribute(made, "__init__"), *args, **kwargs)
    return linked.made(cx, made)
