"""What an instance or a module itself holds, as against its class."""

from __future__ import annotations

import inspect
from types import MemberDescriptorType, ModuleType, SimpleNamespace

from .. import containers, linked
from ..containers.contents import set_field
from ..containers.outside_fields import attribute_field, read_field, write_field
from ..inputs import reads
from ..registry import is_users
from ..state import Trace
from ..values import (
    Absent,
    Container,
    External,
    Maybe,
    Opaque,
    Reference,
    Value,
    is_object,
    kind_of,
)


def if_bound(cx: Trace, value: Value, kind: type[Exception], message: str) -> Value:
    """The value of a name or attribute that may have none."""
    if value is Absent.UNBOUND or value is reads.Missing:
        cx.fail(kind, message)
    if isinstance(value, Maybe) and value.otherwise is Absent.UNBOUND:
        cx.require(value.is_present, kind, message)
        return value.value
    return value


def own_attribute(cx: Trace, owner: Value, name: str) -> Value:
    """What the instance itself holds, or Missing."""
    if isinstance(owner := linked.followed(cx, owner), Reference):
        return linked.attribute_of(cx, owner, name)
    if isinstance(owner, External):
        linked.note_visit(cx, owner)
        return read_field(cx.inputs, cx.heap, attribute_field(owner, name))
    held = containers.fields(cx, owner) if isinstance(owner, Container) else {}
    return held.get(name, reads.Missing)


def store_attribute(cx: Trace, owner: Value, name: str, value: Value) -> None:
    """Set an attribute of the instance itself."""
    kind = kind_of(owner)
    if owner is None:
        cx.fail(AttributeError, f"'NoneType' object has no attribute '{name}'")
    can_hold = is_users(kind) or kind in (SimpleNamespace, ModuleType)
    if not (can_hold and is_object(owner)) or isinstance(owner, Opaque):
        cx.refuse(
            f"Setting `{name}` on a {kind.__name__} is not supported.",
            "Keep what changes in an instance of your own class, a dict or an array.",
        )
    is_slot = isinstance(inspect.getattr_static(kind, name, None), MemberDescriptorType)
    if isinstance(owner, tuple) or not (is_slot or kind.__dictoffset__):
        cx.fail(AttributeError, f"'{kind.__name__}' object has no attribute '{name}' to set")
    if isinstance(owner := linked.followed(cx, owner), Reference):
        linked.set_attribute(cx, owner, name, value)
    elif isinstance(owner, Container):
        set_field(cx, owner, name, value)
    elif isinstance(owner, External):
        write_field(cx.inputs, cx.heap, attribute_field(owner, name), value)
