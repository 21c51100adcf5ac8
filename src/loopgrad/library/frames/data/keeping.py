"""Makes the early calls, before each run, and keeps their results while the inputs stay the same.

Note [Kept results]
A call's operands are `Kept` objects, which never change, so its result is remembered by their
identities. The caller's own series may change at any time, even through a NumPy view. So it is
*watched*: calls get a private copy, and at each run its bytes are compared with those that it had.
That is done only once the calls have been seen to cost more than the comparison would.
"""

from __future__ import annotations

import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ....frontend.inputs.signatures import Leaves
from .records import is_pandas, pandas

_SECONDS_PER_BYTE, _SECONDS_PER_COLUMN = 2e-10, 1e-6
# A shorter index is known by its labels, since parameters often come with a new one at each call.
_SHORT_INDEX = 10_000
# Where pandas's arrays have their contents. Arrow's cannot change, so their identity is enough.
_BUFFERS = ("_ndarray", "_data", "_mask")
_IMMUTABLE_CELLS = ("string", "bytes", "boolean", "integer", "floating", "date", "empty")


class Kept:
    """A real object or an exception. Only if it `lasts` may a later run meet it again."""

    __slots__ = ("derived", "error", "lasts", "size", "value", "watches")

    def __init__(
        self, value: Any, lasts: bool, watches: tuple = (), size: int = 0, error: Any = None
    ) -> None:
        self.value, self.lasts, self.error = value, lasts, error
        # The accounts of the inputs that it comes from, and roughly how large the largest is.
        self.watches, self.size = watches, size
        self.derived: dict[Any, Any] = {}


@dataclass(frozen=True)
class Slot:
    """The place of an operand among a call's arguments."""

    number: int


@dataclass(frozen=True)
class Step:
    """A call, with the leaves that hold its operands."""

    digest: str
    leaves: tuple[int, ...]
    function: Callable[..., Any] = field(compare=False)
    arguments: tuple[tuple, dict] = field(compare=False)

    def __call__(self, leaves: Sequence[Any]) -> Kept:
        return _remembered(self, [leaves[leaf] for leaf in self.leaves])


def filled(template: Any, operands: Sequence[Any]) -> Any:
    kind = type(template)
    if kind is Slot:
        return operands[template.number]
    if kind is dict:
        return {key: filled(x, operands) for key, x in template.items()}
    if kind is slice:
        return slice(*filled((template.start, template.stop, template.step), operands))
    return kind(filled(x, operands) for x in template) if kind in (tuple, list) else template


def step_on_leaves(leaves: Leaves, step: Step) -> Kept:
    return step(leaves.values)


def step_on_one(operand: Any, step: Step) -> Kept:
    if type(operand) is Kept and (found := operand.derived.get(step.digest)) and len(found[0]) < 2:
        return found[1]
    return _remembered(step, [operand] * len(step.leaves))


def _remembered(step: Step, operands: list[Any]) -> Kept:
    """A result stays with its largest operand, and so goes when that does."""
    home, lasts = None, True
    key: list[Any] = []
    for x in operands:
        if type(x) is not Kept:
            key.append((type(x), repr(x)))
            continue
        key.append(x)
        lasts &= x.lasts
        home = x if home is None or x.size > home.size else home
    home = home or _home_of_constant(step.digest)
    if (found := home.derived.get(step.digest)) and found[0] == key:
        return found[1]
    result = _made(step, operands, lasts, home.size)
    if lasts:
        home.derived[step.digest] = key, result
    return result


@lru_cache(256)
def _home_of_constant(_: str) -> Kept:
    return Kept(None, True)


def _made(step: Step, operands: Sequence[Any], lasts: bool, size: int) -> Kept:
    kept = [x for x in operands if type(x) is Kept]
    if failed := next((x for x in kept if x.error), None):
        return Kept(None, lasts, error=failed.error)
    watches, start = tuple({watch for x in kept for watch in x.watches}), time.perf_counter()
    args, kwargs = filled(step.arguments, [x.value if type(x) is Kept else x for x in operands])
    try:
        with np.errstate(all="ignore"):
            result = Kept(step.function(*args, **kwargs), lasts, watches, size)
    except Exception as error:  # The program raises it, if it gets that far.
        result = Kept(None, lasts, error=error.with_traceback(None))
    for watch in watches:
        watch.seconds += time.perf_counter() - start
    return result


# The caller's objects.


class _Account:
    """How long the calls on an input have taken, since it was last found to be new."""

    seconds = 0.0


@dataclass
class _Watch:
    account: _Account = field(default_factory=_Account)
    # Its labels and types, a copy of each buffer, and the private copy of the object.
    last: tuple[list, list[bytearray], Kept] | None = None


_watches: dict[tuple[int, Any], _Watch] = {}
_indexes: dict[int, tuple[Any, Kept]] = {}


def watched_axis(owner: Any, name: str) -> Kept:
    return watched_index(getattr(owner, name))


def watched_index(index: Any, _: Any = None) -> Kept:
    """Its labels cannot change, but its names can."""
    found, names = _indexes.get(id(index)), _settings(index)
    if found and found[0] == names:
        return found[1]
    if not found:
        weakref.finalize(index, _indexes.pop, id(index), None)
    is_plain = index.dtype.kind == "i" or index.inferred_type == "string"
    if len(index) <= _SHORT_INDEX and is_plain and not index.hasnans:
        kept = _short_index(type(index).__name__, index.dtype, repr(names), tuple(index.tolist()))
        kept.value = index.copy() if kept.value is None else kept.value
    else:
        kept = Kept(index.copy(), True, size=len(index))
    _indexes[id(index)] = names, kept
    return kept


def _settings(index: Any) -> Any:
    if index.nlevels > 1:
        return tuple(index.names)
    return (index.name, index.freq) if hasattr(type(index), "freq") else index.name


@lru_cache(64)
def _short_index(*_: Any) -> Kept:
    return Kept(None, True)


def column_of(frame: Any, name: Any) -> Any:
    """Its array, or None. `frame[name]` would take ten times as long."""
    try:
        position = frame.columns.get_loc(name)
    except (KeyError, TypeError, pandas().errors.InvalidIndexError):
        return None
    return frame._get_column_array(position) if type(position) is int else None


def watched(owner: Any, column: tuple) -> Kept:
    """A series, a frame or an array, or with a name in `column`, that one of a frame's."""
    if (watch := _watches.get(key := (id(owner), column))) is None:
        watch = _watches[key] = _Watch()
        weakref.finalize(owner, _watches.pop, key, None)
    account, last = watch.account, watch.last
    count = 1 if column or owner.ndim < 2 or isinstance(owner, np.ndarray) else owner.shape[1]
    size = (owner.size if isinstance(owner, np.ndarray) else len(owner)) * count
    is_worthwhile = (
        last or account.seconds > 8 * size * _SECONDS_PER_BYTE + count * _SECONDS_PER_COLUMN
    )
    state = _state_of(owner, column) if is_worthwhile else None
    if last and state and last[0] == state[0] and last[1] == state[1]:
        return last[2]
    watch.last, account.seconds = None, 0.0
    if column and column_of(owner, *column) is None:
        return Kept(None, False, error=KeyError(*column))
    real = owner[column[0]] if column else owner
    if last or not state or not all(map(_has_immutable_cells, state[1])):
        return Kept(real, False, (account,), size)
    kept = Kept(real.copy(), True, (), size)
    watch.last = state[0], [bytearray(x.tobytes()) for x in state[1]], kept
    return kept


def _has_immutable_cells(x: np.ndarray) -> bool:
    return x.dtype != object or pandas().api.types.infer_dtype(x.ravel()) in _IMMUTABLE_CELLS


class _Same:
    """Equal only for the very same object."""

    def __init__(self, target: Any) -> None:
        self.target = target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.target is self.target

    __hash__ = None  # type: ignore[assignment]


def _state_of(x: Any, column: tuple) -> tuple[list, list[np.ndarray]] | None:
    """What must be equal for it to be unchanged, and its buffers. None if that cannot be told."""
    if isinstance(x, np.ndarray):
        return [x.dtype, x.shape], [np.ascontiguousarray(x)]
    form: list[Any] = [watched_index(x.index)]
    if column:
        arrays = [column_of(x, *column)]
    elif is_pandas(type(x), "Series"):
        arrays, form = [x._values], [*form, repr(x.name)]
    else:
        arrays = [x._get_column_array(i) for i in range(x.shape[1])]
        form.append(watched_index(x.columns))
    buffers: list[np.ndarray] = []
    for array in arrays:
        if isinstance(array, np.ndarray):
            own, marker = [array], array.dtype.str
        elif hasattr(array, "_pa_array"):
            own, marker = [], _Same(array._pa_array)
        elif type(array).__module__.startswith("pandas"):
            own, marker = (
                [getattr(array, n) for n in _BUFFERS if hasattr(array, n)],
                _Same(array.dtype),
            )
            if not own:
                return None
        else:
            return None
        form.append(marker)
        buffers += map(np.ascontiguousarray, own)
    return form, buffers


@lru_cache(64)
def kept_number(number: int) -> Kept:
    return Kept(number, True)


def unwatched(owner: Any, _: Any) -> Kept:
    """An object of which nothing tells whether it has changed."""
    return Kept(owner, False)
