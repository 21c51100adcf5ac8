"""tqdm's progress bars.

Note [Progress bars]
The bar is a real one, but compiled code keeps its count and its latest description itself, and
hands them over about ten times a second. Each hand-over says how many updates may pass before the
next. A loop over a bar runs in chunks of that many trips, each of which is the user's loop unchanged.
What is left is handed over when the bar closes, a check fails, or the function that made it returns.
"""

from __future__ import annotations

import pkgutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from .. import ops
from ..frontend import containers, host
from ..frontend.arrays.conversion import as_index
from ..frontend.containers.contents import set_field
from ..frontend.host import fallback
from ..frontend.host.materialising import Materialiser
from ..frontend.inputs.reads import ByIdentity
from ..frontend.objects import iteration
from ..frontend.registry import helper, intrinsic, intrinsic_property, written_in_numpy
from ..frontend.state import Trace
from ..frontend.values import (
    ByValue,
    Container,
    Deferring,
    External,
    Generate,
    Instance,
    Items,
    Scalar,
    Scratch,
    Value,
    scalar,
)
from ..ir import ZERO, Atom, CompileError, Failure
from .compile_time import held as constant

_BASE = "tqdm.std.tqdm"
_CLASSES = (_BASE, "tqdm.asyncio.tqdm_asyncio", "tqdm.auto.tqdm", "tqdm.notebook.tqdm_notebook")
# tqdm's own default for `mininterval`, with a little over so that it draws each time.
_INTERVAL = 0.11
_MOST_GROWTH = 8
# A timer: the calls left until the next hand-over, the calls between two, and the time of the last.
_NEW_TIMER = (0, 1, 0.0)
# Each has a field, with the number among the recipes of its last call since a hand-over, or -1.
_NOTES = ("set_description", "set_description_str", "set_postfix", "set_postfix_str")
_NO_NOTES = dict.fromkeys(_NOTES, -1)


# What Python runs.


def _hand_over(real: Any, count: Any, notes: Any, recipes: _Recipes) -> None:
    made = {name: recipes.made[n] for name in _NOTES if (n := getattr(notes, name)) >= 0}
    for name, (place, make) in made.items():
        args, named = make(getattr(notes, place))
        getattr(real, name)(*args, **dict(named))
    if not real.update(count) and made:
        real.refresh()


def _hand_over_and_rewind(timer: tuple, *owed: Any) -> tuple:
    _hand_over(*owed)
    (_, step, since), now = timer, time.perf_counter()
    growth = min(_INTERVAL / max(now - since, 1e-9), _MOST_GROWTH)
    step = min(max(1, round(step * growth)), 2**40)
    return step, step, now


def _at_failure(make: Callable[[Sequence[Any]], Any], closes: bool, values: Sequence[Any]) -> None:
    real, *rest = make(values)
    _hand_over(real, *rest)
    if closes:
        real.close()


def _call(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> None:
    getattr(owner, name)(*args, **kwargs)


# What compiled code holds.


@dataclass(eq=False, repr=False)  # A loop compares its constants by their text.
class _Recipes(ByValue):
    """For each call of `set_postfix` and its kin in the source: its field, and its arguments."""

    made: list[tuple[str, Callable[[Sequence[Any]], Any]]] = field(default_factory=list)


@dataclass(frozen=True)
class _Block(ByValue):
    """A `with` or a loop that closes the bar, and what the `try` statements around it catch."""

    caught: tuple[type, ...]


class _Bar(Deferring):
    STANDS_FOR = "progress bar"

    @staticmethod
    def at_return(cx: Trace, own: Container) -> None:
        cx.call(_flush_if_behind, own)

    @staticmethod
    def at_failure(
        cx: Trace, own: Container, failure: Failure, values: tuple
    ) -> tuple[Failure, tuple]:
        held, caught = containers.fields(cx, own), cx.handlers.caught
        # A block or a loop over the bar closes it, unless a `try` inside that catches the failure.
        closes = (outside := held["block"]) is not None
        inside = caught[: len(caught) - len(outside.caught)] if closes else caught  # type: ignore[union-attr]
        if held["is_off"] or failure.is_caught_by(inside) or issubclass(failure.kind, CompileError):
            return failure, values
        passed = Materialiser(cx)
        call = partial(_at_failure, passed.callable_for(_to_hand_over(cx, own)), closes)
        last = call, len(values), len(values) + len(passed.atoms)
        return replace(failure, last_calls=(*failure.last_calls, last)), (*values, *passed.atoms)


@cache
def _posing_as(kind: type) -> type:
    return type(kind.__name__, (_Bar,), {"POSES_AS": kind})


def _fields(cx: Trace, real: Value, **own: Value) -> dict[str, Value]:
    cx.log.defers = True
    counts = {"handed": 0, "pending": 0, "is_behind": False, **_NO_NOTES}
    timers = {"update timer": _NEW_TIMER, "note timer": _NEW_TIMER}
    home = ByIdentity(cx.enclosing.calls)
    return {
        "real": real,
        "home": home,
        "recipes": _Recipes(),
        "is_off": False,
        "block": None,
        **counts,
        **timers,
        **own,
    }


def _new(name: str, cx: Trace, iterable: Value = None, /, *args: Value, **options: Value) -> Value:
    kind, iterable = pkgutil.resolve_name(name), options.pop("iterable", iterable)
    options |= dict(zip(("desc", "total", "leave", "file"), args, strict=False))
    if options.get("total") is None and cx.call(hasattr, iterable, "__len__") is True:
        options["total"] = cx.call(len, iterable)
    is_off = options.get("disable") is True
    # A bar that is off needs no Python at all.
    real = (
        None if is_off else host.call(cx, kind, (), options, host.opaque(SimpleNamespace(), kind))
    )
    own = {"iterable": iterable, "total": options.get("total"), "handed": options.get("initial", 0)}
    return containers.new(cx, _posing_as(kind), _fields(cx, real, is_off=is_off, **own))


for _name in _CLASSES:
    intrinsic(_name)(partial(_new, _name))


def _state(cx: Trace, bar: Any) -> Instance:
    """A bar from outside the call, or outside the transformation, gets a second count in it."""
    held = containers.fields(cx, bar) if isinstance(bar, Instance) else {"real": bar}
    home = ByIdentity(cx.enclosing.calls)
    if held.get("home") == home or held.get("is_off"):
        return bar
    for place in _borrowers(cx, held["real"]):
        if cx.inputs.initial[place]["home"] == home:
            return place
    cx.inputs.initial[place := Scratch(_Bar, ZERO)] = _fields(cx, held["real"])
    return place


def _borrowers(cx: Trace, real: Value) -> list[Scratch]:
    initial = cx.inputs.initial
    return [x for x in initial if isinstance(x, Scratch) and initial[x]["real"] == real]


def _method(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For our bars and real ones. It gets the method's name, and the bar's state."""

    def register(run: Callable[..., Any]) -> Callable[..., Any]:
        def on_state(name: str, cx: Trace, bar: Value, /, *args: Value, **kwargs: Value) -> Value:
            return run(cx, name, _state(cx, bar), *args, **kwargs)

        for name in names:
            intrinsic((_Bar, name), *((kind, name) for kind in _CLASSES))(partial(on_state, name))
        return run

    return register


@helper
def _get(cx: Trace, state: Instance, name: str) -> Value:
    return containers.fields(cx, state)[name]


@helper
def _set(cx: Trace, state: Instance, **values: Value) -> None:
    for name, value in values.items():
        set_field(cx, state, name, value)


# Handing over.


def _to_hand_over(cx: Trace, state: Instance) -> tuple[Value, ...]:
    held = containers.fields(cx, state)
    notes = {name: x for name, x in held.items() if name.startswith(_NOTES)}
    namespace = containers.new(cx, SimpleNamespace, notes)
    return held["real"], held["pending"], namespace, held["recipes"]


@helper
def _flush(cx: Trace, state: Instance, timer: Value) -> Value:
    """Returns the timer, wound again."""
    arguments, form = (timer, *_to_hand_over(cx, state)), host.form_of(cx, _NEW_TIMER)
    wound = host.call(cx, _hand_over_and_rewind, arguments, {}, form, name="tqdm")
    cx.call(
        _set, state, handed=cx.call(_sum_of_counts, state), pending=0, is_behind=False, **_NO_NOTES
    )
    return wound


def _flush_if_behind(state: Any) -> None:
    if _get(state, "is_behind"):
        _flush(state, _NEW_TIMER)


def _tick(state: Any, count: Any, name: str) -> None:
    if not _get(state, "is_off"):
        _set(state, pending=_get(state, "pending") + count, is_behind=True)
        left, step, since = _get(state, name)
        timer = (left - 1, step, since)
        _set(state, **{name: _flush(state, timer) if left <= 1 else timer})


# Methods.


@_method("update")
def update(cx: Trace, _: str, state: Instance, n: Value = 1) -> None:
    cx.call(_tick, state, n, "update timer")


@_method("refresh")
def refresh(cx: Trace, _: str, state: Instance) -> None:
    cx.call(_tick, state, 0, "note timer")


@_method("close", "reset", "clear", "unpause", "display", "__setattr__")
def at_once(cx: Trace, name: str, state: Instance, /, *args: Value, **kwargs: Value) -> None:
    held = containers.fields(cx, state)
    if not held["is_off"]:
        cx.call(_flush_if_behind, state)
        host.call(cx, _call, (held["real"], name, *args), kwargs, host.NOTHING, name="tqdm")
    if name == "reset":
        total = next(iter((*args, *kwargs.values())), None)
        cx.call(_set, state, handed=0, **{} if total is None else {"total": total})
    elif name == "__setattr__" and args[0] in ("n", "total"):
        set_field(cx, state, "handed" if args[0] == "n" else "total", args[1])


@_method(*_NOTES)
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
    cx.call(_set, state, **{name: len(made), place: tuple(numbers)})
    made.append((place, make))
    cx.call(_tick, state, 0, "note timer")


@intrinsic((_Bar, "write"), *((kind, "write") for kind in _CLASSES))
def write(cx: Trace, _: Value, /, *args: Value, **kwargs: Value) -> None:
    arguments = (pkgutil.resolve_name(_BASE), "write", *args)
    host.call(cx, _call, arguments, kwargs, host.NOTHING, name="tqdm.write")


@intrinsic_property((_Bar, "n"), (_BASE, "n"))
def count(cx: Trace, bar: Value) -> Value:
    state = _state(cx, bar)
    held = containers.fields(cx, state)
    own = cx.call(_sum_of_counts, state)
    if not _borrowers(cx, held["real"]):
        return own
    cx.call(_flush_if_behind, state)
    like = bar.sample.n if isinstance(bar, External) else 0
    return host.call(
        cx, getattr, (held["real"], "n"), {}, host.form_of(cx, cx.call(_plus, own, like))
    )


def _sum_of_counts(state: Any) -> Any:
    return _get(state, "handed") + _get(state, "pending")


def _plus(first: Any, second: Any) -> Any:
    return first + second


def _property(name: str) -> None:
    @intrinsic_property((_Bar, name))
    def get(cx: Trace, bar: Instance) -> Value:
        held = containers.fields(cx, bar)
        if name in held or (held["is_off"] and name == "disable"):
            return held.get(name, True)
        if held["is_off"]:
            cx.refuse(f"`{name}` of a disabled bar is not supported.", "Test `.disable` first.")
        cx.call(_flush_if_behind, _state(cx, bar))
        return fallback.attribute(cx, held["real"], name)  # type: ignore[arg-type]


for _name in ("total", "iterable", "disable", "desc", "postfix", "format_dict", "last_print_n"):
    _property(_name)


@written_in_numpy((_Bar, "__len__"))
def length(bar: Any) -> Any:
    return len(bar.iterable) if hasattr(bar.iterable, "__len__") else bar.total


@written_in_numpy((_Bar, "__bool__"))
def truth(bar: Any) -> Any:
    if bar.total is None and bar.iterable is None:
        raise TypeError("bool() undefined when iterable == total == None")
    return bool(bar.iterable) if bar.total is None else bar.total > 0


@intrinsic((_Bar, "__with__"), (_BASE, "__with__"))
def with_bar(cx: Trace, bar: Value) -> Value:
    return _closing(cx, _state(cx, bar), lambda body: scalar(body(bar)))


def _closing(cx: Trace, state: Instance, run: Generate) -> Value:
    def generate(body: Callable[[Value], Atom]) -> Value:
        outer = containers.fields(cx, state)["block"]
        set_field(cx, state, "block", _Block(cx.handlers.caught))
        is_stopped = run(body)
        set_field(cx, state, "block", outer)
        at_once(cx, "close", state)
        return is_stopped

    return iteration.new_iterator(cx, generate)


# Loops.


@intrinsic((_Bar, "__iter__"))
def iterate(cx: Trace, bar: Instance) -> Value:
    state = _state(cx, bar)
    source = iteration.source_of(cx, containers.fields(cx, bar)["iterable"])
    if containers.fields(cx, state)["is_off"]:
        return iteration.new_iterator(cx, source)
    known = isinstance(source, Items) and not source.length.terms
    if (
        isinstance(source, Items)
        and source.can_roll
        and not (known and source.length.offset <= containers.SHORT)
    ):
        items = cx.call(
            _in_chunks, state, scalar(source.length, True), helper(partial(_item, source), "item")
        )
    else:
        items = cx.call(_one_by_one, state, iteration.new_iterator(cx, source))

    return _closing(cx, state, iteration.source_of(cx, items))  # type: ignore[arg-type]


def _one_by_one(state: Any, items: Any) -> Iterator[Any]:
    for item in items:
        yield item
        _tick(state, 1, "update timer")


def _in_chunks(state: Any, length: Any, item: Any) -> Iterator[Any]:
    first, start, timer = _sum_of_counts(state), 0, _NEW_TIMER
    while start < length:
        for offset in range(size := _chunk(start, timer[1], length)):
            _set(state, pending=first + start + offset - _get(state, "handed"), is_behind=True)
            yield item(start + offset)
        start += size
        _set(state, pending=first + start - _get(state, "handed"))
        timer = _flush(state, timer)


@helper
def _chunk(cx: Trace, start: Value, step: Value, length: Value) -> Value:
    """Its size, with what is known of it, so that the loop's indices need no more checks."""
    b, first = cx.b, as_index(cx, start)
    rest = as_index(cx, length) - first
    size = ops.size(b, "maximum", ops.size(b, "minimum", as_index(cx, step), rest), 1)
    for fact in (first, rest - size):
        b.learn(fact)
    return scalar(size, True)


def _item(items: Items, cx: Trace, position: Value) -> Value:
    return items.at(as_index(cx, position))
