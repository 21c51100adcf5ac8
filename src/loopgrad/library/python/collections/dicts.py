"""`defaultdict`, `OrderedDict` and `Counter`, which are dicts; and named tuples."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict, namedtuple
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, cast

from ....frontend import containers
from ....frontend.kinds.dicts import Dicts
from ....frontend.objects.lookups import require_key
from ....frontend.registry import (
    from_source,
    helper,
    intrinsic,
    intrinsic_property,
    written_in_numpy,
)
from ....frontend.state import Trace
from ....frontend.values import Dict, List, Value, is_static, kind_of, retuple, sample_of
from ..builtins import dicts


@helper
def _new(cx: Trace, kind: type, factory: Value = None) -> Value:
    return containers.new(cx, kind, {}, factory)


@written_in_numpy(defaultdict)
def new_defaultdict(default_factory: Any = None, source: Any = (), /, **more: Any) -> Any:
    if default_factory is not None and not callable(default_factory):
        raise TypeError("first argument must be callable or None")
    made = _new(defaultdict, default_factory)
    dicts.update(made, source, **more)
    return made


@intrinsic_property((defaultdict, "default_factory"))
def default_factory(cx: Trace, mapping: Dict) -> Value:
    return mapping.factory


@written_in_numpy(OrderedDict)
def new_ordered_dict(source: Any = (), /, **more: Any) -> Any:
    made = _new(OrderedDict)
    dicts.update(made, source, **more)
    return made


@written_in_numpy((OrderedDict, "popitem"))
def popitem(mapping: Any, last: Any = True) -> Any:
    return dicts.pop_end(mapping, last)


@written_in_numpy((OrderedDict, "move_to_end"))
def move_to_end(mapping: Any, key: Any, last: Any = True) -> None:
    require_key(key in mapping, key)
    _move(mapping, (key,), last)


@helper
def _move(cx: Trace, mapping: Dict, key: tuple, last: Value) -> None:
    Dicts(cx, mapping).move(key[0], bool(cx.constant(last, "`last`")))


@written_in_numpy((OrderedDict, "__eq__"))
def are_equal(ours: Any, theirs: Any, /) -> Any:
    is_ordered = isinstance(theirs, OrderedDict)
    return dicts.are_equal(ours, theirs) and (not is_ordered or list(ours) == list(theirs))


@written_in_numpy(Counter)
def new_counter(iterable: Any = None, /, **more: Any) -> Any:
    made = _new(Counter)
    update(made, iterable, **more)
    return made


@written_in_numpy((Counter, "update"))
def update(counts: Any, iterable: Any = None, /, **more: Any) -> None:
    if hasattr(iterable, "keys"):
        for item, count in iterable.items():
            counts[item] = count + counts[item]
    elif iterable is not None:
        for item in iterable:
            counts[item] += 1
    if more:
        update(counts, more)


@written_in_numpy((Counter, "most_common"))
def most_common(counts: Any, n: Any = None) -> Any:
    ranked = sorted(counts.items(), key=lambda pair: pair[1], reverse=True)
    return ranked if n is None else ranked[: max(n, 0)]


@written_in_numpy((Counter, "elements"))
def elements(counts: Any) -> Iterator[Any]:
    for item, count in counts.items():
        for _ in range(count):
            yield item


@written_in_numpy((Counter, "__eq__"))
def have_equal_counts(ours: Any, theirs: Any, /) -> Any:
    if not isinstance(theirs, Counter):
        return dicts.are_equal(ours, theirs)
    return ours <= theirs and ours >= theirs


@written_in_numpy((Counter, "__or__"))
def greater_counts(ours: Any, theirs: Any, /) -> Any:
    return _OR(ours, theirs) if isinstance(theirs, Counter) else dict(ours) | theirs


_OR, _OPERATORS = Counter.__or__, "add sub and pos neg iadd isub ior iand le lt ge gt"
from_source(_OR)
for _name in ("total", "subtract", "_keep_positive"):
    from_source(written_in_numpy((Counter, _name))(vars(Counter)[_name]))
for _name in _OPERATORS.split():
    from_source(written_in_numpy((Counter, f"__{_name}__"))(vars(Counter)[f"__{_name}__"]))


@intrinsic((tuple, "_replace"))
def replace_fields(cx: Trace, record: tuple, /, **changes: Value) -> Value:
    names = cx.run_now(getattr, kind_of(record), "_fields")
    if unknown := changes.keys() - set(names):
        cx.run_now(retuple(record, names)._replace, **dict.fromkeys(unknown))  # type: ignore[attr-defined]
    return retuple(record, map(changes.get, names, record))


@intrinsic(namedtuple)
def new_named_tuple(cx: Trace, typename: Value, field_names: Value, **options: Value) -> Value:
    """The same arguments give the same class, where Python would make another like it."""
    home = sample_of(cx.frames[-1].function).__globals__.get("__name__") if cx.frames else None
    given = (typename, field_names, *({"module": home} | options).items())
    if not is_static(known := _with_tuples(cx, given)):
        cx.refuse("A named tuple's class must be known at compile time.", "Define it outside.")
    return cx.inputs.constant(cx.run_now(_named_tuple, repr(known), *known))


def _with_tuples(cx: Trace, value: Any) -> Any:
    is_sequence = isinstance(value, tuple | List)
    return tuple(_with_tuples(cx, x) for x in cx.unpack(value)) if is_sequence else value


@lru_cache(256)
def _named_tuple(spelling: str, typename: str, names: Any, *options: tuple[str, Any]) -> type:
    """`spelling` tells a default of 1 from one of 1.0."""
    return cast(Any, namedtuple)(typename, names, **dict(options))
