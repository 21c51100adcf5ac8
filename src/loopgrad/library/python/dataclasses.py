"""`dataclasses`."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any

from ...frontend.registry import helper, intrinsic, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value, kind_of


@intrinsic(dataclasses.replace)
def replace(cx: Trace, record: Value, /, **changes: Value) -> Value:
    fields = cx.run_now(dataclasses.fields, kind_of(record))
    if any(field.name in changes and not field.init for field in fields):
        cx.fail(ValueError, "a field with init=False cannot be given to replace()")
    kept = [field.name for field in fields if field.init and field.name not in changes]
    old = {name: cx.attribute(record, name) for name in kept}
    return cx.call(cx.call(type, record), **old, **changes)


@helper
def _field_names(cx: Trace, x: Value) -> Value:
    """Or None, if it is no instance of a dataclass."""
    kind = kind_of(x)
    return (
        tuple(f.name for f in dataclasses.fields(kind)) if dataclasses.is_dataclass(kind) else None
    )


def _converted(x: Any, of_record: Any) -> Any:
    if _field_names(x) is not None:
        return of_record(
            [(name, _converted(getattr(x, name), of_record)) for name in _field_names(x)]
        )
    if isinstance(x, (list, tuple)):
        items = [_converted(item, of_record) for item in x]
        return type(x)(*items) if hasattr(x, "_fields") else type(x)(items)
    if isinstance(x, dict):
        return type(x)([(key, _converted(item, of_record)) for key, item in x.items()])
    return copy.deepcopy(x)


@written_in_numpy(dataclasses.asdict)
def asdict(obj: Any, *, dict_factory: Any = dict) -> Any:
    if _field_names(obj) is None:
        raise TypeError("asdict() should be called on dataclass instances")
    return _converted(obj, dict_factory)


@written_in_numpy(dataclasses.astuple)
def astuple(obj: Any, *, tuple_factory: Any = tuple) -> Any:
    if _field_names(obj) is None:
        raise TypeError("astuple() should be called on dataclass instances")
    return _converted(obj, lambda pairs: tuple_factory([value for _, value in pairs]))
