"""Making a bar, and its methods and attributes."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from ...frontend import containers, host
from ...frontend.containers.contents import set_field
from ...frontend.host import fallback
from ...frontend.host.materialising import Materialiser
from ...frontend.registry import intrinsic, intrinsic_property, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import External, Instance, Scalar, Value
from ..compile_time import held as constant
from .counting import (
    BASE,
    CLASSES,
    NOTES,
    Bar,
    borrowers,
    first_fields,
    flush_if_behind,
    set_fields,
    state_of,
    sum_of_counts,
    tick,
)


@cache
def _posing_as(kind: type) -> type:
    return type(kind.__name__, (Bar,), {"POSES_AS": kind})


def _new(name: str, cx: Trace, iterable: Value = None, /, *args: Value, **options: Value) -> Value:
    kind, iterable = pkgutil.resolve_name(name), options.pop("iterable", iterable)
    names = list(inspect.signature(pkgutil.resolve_name(BASE).__init__).parameters)[2:]
    options |= dict(zip(names, args, strict=False))
    if options.get("total") is None and cx.call(hasattr, iterable, "__len__") is True:
        options["total"] = cx.call(len, iterable)
    is_off = options.get("disable") is True
    # A bar that is off needs no Python at all.
    real = (
        None if is_off else host.call(cx, kind, (), options, host.opaque(SimpleNamespace(), kind))
    )
    own = {"iterable": iterable, "total": options.get("total"), "handed": options.get("initial", 0)}
    own |= {
        "is_off": is_off,
        "may_be_off": not is_off and options.get("disable", False) is not False,
    }
    return containers.new(cx, _posing_as(kind), first_fields(cx, real, **own))


for _name in CLASSES:
    intrinsic(_name)(partial(_new, _name))


def _method(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For our bars and real ones. It gets the method's name, and the bar's state."""

    def register(run: Callable[..., Any]) -> Callable[..., Any]:
        def on_state(name: str, cx: Trace, bar: Value, /, *args: Value, **kwargs: Value) -> Value:
            return run(cx, name, state_of(cx, bar), *args, **kwargs)

        for name in names:
            intrinsic((Bar, name), *((kind, name) for kind in CLASSES))(partial(on_state, name))
        return run

    return register


def _call(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> None:
    getattr(owner, name)(*args, **kwargs)


@_method("update")
def update(cx: Trace, _: str, state: Instance, n: Value = 1) -> None:
    cx.call(tick, state, n, "update timer")


@_method("refresh")
def refresh(cx: Trace, _: str, state: Instance) -> None:
    cx.call(tick, state, 0, "note timer")


@_method("close", "reset", "clear", "unpause", "display", "__setattr__")
def at_once(cx: Trace, name: str, state: Instance, /, *args: Value, **kwargs: Value) -> None:
    held = containers.fields(cx, state)
    if not held["is_off"]:
        cx.call(flush_if_behind, state)
        host.call(cx, _call, (held["real"], name, *args), kwargs, host.NOTHING, name="tqdm")
    if name == "reset":
        total = next(iter((*args, *kwargs.values())), None)
        cx.call(set_fields, state, handed=0, total=held.get("total") if total is None else total)
    elif name == "__setattr__" and args[0] in ("n", "total"):
        set_field(cx, state, "handed" if args[0] == "n" else "total", args[1])


@_method(*NOTES)
def note(cx: Trace, name: str, state: Instance, /, *args: Value, **kwargs: Value) -> None:
    """Only the last call before a hand-over is made. Until then, its numbers are in fields."""
    held, passed = containers.fields(cx, state), Materialiser(cx)
    if held["is_off"]:
        return
    quiet = (kwargs | {"refresh": False}) if len(args) < 2 else kwargs
    make = passed.callable_for((args, tuple(quiet.items())))
    if passed.objects or any(
        atom.type.shape or atom.type.dtype.kind == "c" for atom in passed.atoms
    ):
        return at_once(cx, name, state, *args, **kwargs)
    place = " ".join([name, *(atom.type.dtype.name for atom in passed.atoms), ""])
    numbers = (cx.call(constant, Scalar(atom)) for atom in passed.atoms)
    made = held["recipes"].made  # type: ignore[union-attr]
    set_field(cx, state, name, len(made))
    set_field(cx, state, place, tuple(numbers))
    made.append((place, make))
    cx.call(tick, state, 0, "note timer")


@intrinsic((Bar, "write"), *((kind, "write") for kind in CLASSES))
def write(cx: Trace, _: Value, /, *args: Value, **kwargs: Value) -> None:
    arguments = (pkgutil.resolve_name(BASE), "write", *args)
    host.call(cx, _call, arguments, kwargs, host.NOTHING, name="tqdm.write")


@intrinsic_property((Bar, "n"), (BASE, "n"))
def count(cx: Trace, bar: Value) -> Value:
    state = state_of(cx, bar)
    held = containers.fields(cx, state)
    own = cx.call(sum_of_counts, state)
    if not (held.get("may_be_off") or borrowers(cx, held["real"])):
        return own
    cx.call(flush_if_behind, state)
    like = bar.sample.n if isinstance(bar, External) else 0
    return host.call(
        cx, getattr, (held["real"], "n"), {}, host.form_of(cx, cx.call(_plus, own, like))
    )


def _plus(first: Any, second: Any) -> Any:
    return first + second


def _property(name: str) -> None:
    @intrinsic_property((Bar, name))
    def get(cx: Trace, bar: Instance) -> Value:
        held = containers.fields(cx, bar)
        if name in held or (held["is_off"] and name == "disable"):
            return held.get(name, True)
        if held["is_off"]:
            cx.refuse(f"`{name}` of a disabled bar is not supported.", "Test `.disable` first.")
        cx.call(flush_if_behind, state_of(cx, bar))
        return fallback.attribute(cx, held["real"], name)  # type: ignore[arg-type]


for _name in ("total", "iterable", "disable", "desc", "postfix", "format_dict", "last_print_n"):
    _property(_name)


@written_in_numpy((Bar, "__len__"))
def length(bar: Any) -> Any:
    return len(bar.iterable) if hasattr(bar.iterable, "__len__") else bar.total


@written_in_numpy((Bar, "__bool__"))
def truth(bar: Any) -> Any:
    if bar.total is None and bar.iterable is None:
        raise TypeError("bool() undefined when iterable == total == None")
    return bool(bar.iterable) if bar.total is None else bar.total > 0
