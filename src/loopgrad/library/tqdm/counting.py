"""What compiled code keeps of a bar, and how it hands that over."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from ...frontend import containers, host
from ...frontend.containers.contents import set_field
from ...frontend.host.materialising import Materialiser
from ...frontend.inputs.reads import ByIdentity
from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import ByValue, Container, Deferring, Instance, Scratch, Value
from ...ir import ZERO, CompileError, Failure

BASE = "tqdm.std.tqdm"
CLASSES = (BASE, "tqdm.asyncio.tqdm_asyncio", "tqdm.auto.tqdm", "tqdm.notebook.tqdm_notebook")
# tqdm's own default for `mininterval`, with a little over so that it draws each time.
_INTERVAL = 0.11
_MOST_GROWTH = 8
# A timer: the calls left until the next hand-over, the calls between two, and the time of the last.
NEW_TIMER = (0, 1, 0.0)
# Each has a field, with the number among the recipes of its last call since a hand-over, or -1.
NOTES = ("set_description", "set_description_str", "set_postfix", "set_postfix_str")
_NO_NOTES = dict.fromkeys(NOTES, -1)


# What Python runs.


def _hand_over(real: Any, count: Any, notes: Any, recipes: _Recipes) -> None:
    made = {name: recipes.made[n] for name in NOTES if (n := getattr(notes, name)) >= 0}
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


# What compiled code holds.


@dataclass(eq=False, repr=False)  # A loop compares its constants by their text.
class _Recipes(ByValue):
    """For each call of `set_postfix` and its kin in the source: its field, and its arguments."""

    made: list[tuple[str, Callable[[Sequence[Any]], Any]]] = field(default_factory=list)


@dataclass(frozen=True)
class Block(ByValue):
    """A `with` or a loop that closes the bar, and what the `try` statements around it catch."""

    caught: tuple[type, ...]


class Bar(Deferring):
    STANDS_FOR = "progress bar"

    @staticmethod
    def at_return(cx: Trace, own: Container) -> None:
        cx.call(flush_if_behind, own)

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


def first_fields(cx: Trace, real: Value, **own: Value) -> dict[str, Value]:
    cx.log.defers = True
    counts: dict[str, Value] = {"handed": 0, "pending": 0, "is_behind": False, **_NO_NOTES}
    timers = {"update timer": NEW_TIMER, "note timer": NEW_TIMER}
    home = ByIdentity(cx.enclosing.calls)
    fixed: dict[str, Any] = {
        "real": real,
        "home": home,
        "recipes": _Recipes(),
        "is_off": False,
        "block": None,
    }
    return fixed | counts | timers | own


def state_of(cx: Trace, bar: Any) -> Instance:
    """A bar from outside the call, or outside the transformation, gets a second count in it."""
    held = containers.fields(cx, bar) if isinstance(bar, Instance) else {"real": bar}
    home = ByIdentity(cx.enclosing.calls)
    if held.get("home") == home or held.get("is_off"):
        return bar
    for place in borrowers(cx, held["real"]):
        if cx.inputs.initial[place]["home"] == home:
            return place
    cx.inputs.initial[place := Scratch(Bar, ZERO)] = first_fields(cx, held["real"])
    return place


def borrowers(cx: Trace, real: Value) -> list[Scratch]:
    initial = cx.inputs.initial
    return [x for x in initial if isinstance(x, Scratch) and initial[x]["real"] == real]


@helper
def get_field(cx: Trace, state: Instance, name: str) -> Value:
    return containers.fields(cx, state)[name]


@helper
def set_fields(cx: Trace, state: Instance, **values: Value) -> None:
    for name, value in values.items():
        set_field(cx, state, name, value)


# Handing over.


def _to_hand_over(cx: Trace, state: Container) -> tuple[Value, ...]:
    held = containers.fields(cx, state)
    notes = {name: x for name, x in held.items() if name.startswith(NOTES)}
    namespace = containers.new(cx, SimpleNamespace, notes)
    return held["real"], held["pending"], namespace, held["recipes"]


@helper
def flush(cx: Trace, state: Instance, timer: Value) -> Value:
    """Returns the timer, wound again."""
    arguments, form = (timer, *_to_hand_over(cx, state)), host.form_of(cx, NEW_TIMER)
    wound = host.call(cx, _hand_over_and_rewind, arguments, {}, form, name="tqdm")
    cx.call(
        set_fields,
        state,
        handed=cx.call(sum_of_counts, state),
        pending=0,
        is_behind=False,
        **_NO_NOTES,
    )
    return wound


def flush_if_behind(state: Any) -> None:
    if get_field(state, "is_behind"):
        flush(state, NEW_TIMER)


def tick(state: Any, count: Any, name: str) -> None:
    if not get_field(state, "is_off"):
        set_fields(state, pending=get_field(state, "pending") + count, is_behind=True)
        left, step, since = get_field(state, name)
        timer = (left - 1, step, since)
        set_fields(state, **{name: flush(state, timer) if left <= 1 else timer})


def sum_of_counts(state: Any) -> Any:
    return get_field(state, "handed") + get_field(state, "pending")
