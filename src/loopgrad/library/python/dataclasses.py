"""`dataclasses`."""

from __future__ import annotations

import dataclasses

from ...frontend.registry import intrinsic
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
