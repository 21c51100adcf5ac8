"""`vars`, `__dict__`, `globals` and `locals`, as views of what the heap holds for each name."""

from __future__ import annotations

import builtins
from functools import partial
from types import SimpleNamespace
from typing import Any

from ....frontend import containers
from ....frontend.containers import outside_fields as outside
from ....frontend.inputs import reads
from ....frontend.objects import fields
from ....frontend.registry import helper, intrinsic, intrinsic_property, is_users
from ....frontend.state import Trace
from ....frontend.state.places import Variable
from ....frontend.values import Absent, External, Instance, Maybe, Value, kind_of, sample_of, scalar
from ...stand_ins import with_methods


@with_methods
class _Namespace:
    STANDS_FOR, POSES_AS = "namespace", dict

    def __contains__(self, name: Any) -> Any:
        return _has(self, name)

    def __getitem__(self, name: Any) -> Any:
        if not _has(self, name):
            raise KeyError(name)
        return _get(self, name)

    def __setitem__(self, name: Any, value: Any) -> None:
        _set(self, name, (value,))

    def get(self, name: Any, default: Any = None) -> Any:
        return _get(self, name) if _has(self, name) else default

    def setdefault(self, name: Any, default: Any = None) -> Any:
        if not _has(self, name):
            self[name] = default
        return _get(self, name)

    def update(self, other: Any = (), /, **more: Any) -> None:
        for name, value in dict(other, **more).items():
            self[name] = value


def _of_copy(method: str, cx: Trace, view: Instance) -> Value:
    owner, is_global = containers.fields(cx, view).values()
    kind = kind_of(owner)
    if is_global or any(reads.is_cached(kind, name) for name in dir(kind)):
        cx.refuse("Not all of this namespace can be listed.", "Ask for each name by itself.")
    if isinstance(owner, External):
        held = outside.attributes_of(cx, owner)
    else:
        held = containers.fields(cx, owner)  # type: ignore[arg-type]
    if any(isinstance(x, Maybe) and x.otherwise is Absent.UNBOUND for x in held.values()):
        cx.refuse("Which names are set here depends on data.", "Set each before the branch.")
    copy = containers.new(cx, dict, {k: x for k, x in held.items() if x is not Absent.UNBOUND})
    if method in ("__iter__", "__len__"):
        return cx.call(getattr(builtins, method.strip("_")), copy)
    return cx.call(cx.attribute(copy, method))


for _method in ("copy", "keys", "values", "items", "__iter__", "__len__"):
    intrinsic((_Namespace, _method))(partial(_of_copy, _method))


def _is_global(function: Any, name: str) -> bool:
    return name in function.__globals__


def _look_up(cx: Trace, view: Instance, name: Value) -> Value:
    owner: Any
    owner, is_global = containers.fields(cx, view).values()
    name = containers.key(cx, name, "A name")
    if not is_global:
        return fields.own_attribute(cx, owner, name)
    place = outside.global_field(owner, name)
    if hasattr(builtins, name) and not (
        place in cx.heap or cx.inputs.read(owner, _is_global, name)
    ):
        return reads.Missing
    return outside.read_field(cx.inputs, cx.heap, place)


@helper
def _has(cx: Trace, view: Instance, name: Value) -> Value:
    found = _look_up(cx, view, name)
    if isinstance(found, Maybe) and found.otherwise is Absent.UNBOUND:
        return scalar(found.is_present, True)
    return found is not reads.Missing and found is not Absent.UNBOUND


@helper
def _get(cx: Trace, view: Instance, name: Value) -> Value:
    return fields.if_bound(cx, _look_up(cx, view, name), KeyError, str(name))


@helper
def _set(cx: Trace, view: Instance, name: Value, held: tuple[Value]) -> None:
    owner: Any
    owner, is_global = containers.fields(cx, view).values()
    name = containers.key(cx, name, "A name")
    if is_global:
        outside.write_field(cx.inputs, cx.heap, outside.global_field(owner, name), *held)
    else:
        fields.store_attribute(cx, owner, name, *held)


def _view(cx: Trace, owner: Value, is_global: bool = False) -> Value:
    return containers.new(cx, _Namespace, {"owner": owner, "is_global": is_global})


@intrinsic_property((object, "__dict__"))
def own_dict(cx: Trace, owner: Value) -> Value:
    kind = kind_of(owner)
    if not kind.__dictoffset__:
        return reads.Missing
    if isinstance(owner, External) and not is_users(kind) and kind is not SimpleNamespace:
        return cx.inputs.read(owner, reads.attribute, "__dict__")
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    if has_slots or not isinstance(owner, External | Instance):
        cx.refuse(f"`__dict__` of this {kind.__name__} is not supported.", "Use `getattr`.")
    return _view(cx, owner)


@intrinsic(vars)
def vars_(cx: Trace, *owner: Value) -> Value:
    if not owner:
        cx.refuse("`vars` needs an argument here.", "Write `locals()`.")
    message = "vars() argument must have __dict__ attribute"
    return fields.if_bound(cx, own_dict(cx, *owner), TypeError, message)


@intrinsic(globals)
def globals_(cx: Trace) -> Value:
    if not isinstance(function := cx.frames[-1].function, External):
        cx.refuse("`globals` is not supported here.", "Name the variable.")
    return _view(cx, function, True)


@intrinsic(locals)
def locals_(cx: Trace) -> Value:
    frame = cx.frames[-1]
    code = sample_of(frame.function).__code__
    if frame.parent or code.co_freevars or "locals" not in frame.definition.calls:
        cx.refuse("`locals` is not supported in an inner function.", "Write the dict out.")
    names = dict.fromkeys((*code.co_varnames, *code.co_cellvars))
    held = {name: cx.load(Variable(frame, name)) for name in names}
    return _view(cx, containers.new(cx, SimpleNamespace, held))
