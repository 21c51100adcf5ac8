"""What an instance or a module itself holds, as against its class."""

from __future__ import annotations

import enum
import inspect
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace

from .. import containers, linked
from ..containers.contents import set_field
from ..containers.outside_fields import attribute_field, read_field, write_field
from ..inputs import reads
from ..registry import is_users
from ..state import Retrace, Trace
from ..state.places import FunctionAttribute
from ..values import (
    Absent,
    Array,
    Closure,
    Container,
    Exception_,
    External,
    Maybe,
    Opaque,
    Partial,
    Reference,
    Value,
    is_caught,
    is_object,
    kind_of,
)

_HOLDERS = (SimpleNamespace, ModuleType, FunctionType, BaseException)


def open_exceptions(cx: Trace) -> None:
    """See Note [Exceptions] in control/catching.py."""
    if not cx.strategy.opens_exceptions:
        cx.strategy.opens_exceptions = True
        raise Retrace


def _is_class_variable(owner: Value, name: str) -> bool:
    """Whether it is plain data that a class of the user's holds itself."""
    kind = owner.sample if isinstance(owner, External) else None
    if not isinstance(kind, type) or isinstance(kind, enum.EnumType) or name not in vars(kind):
        return False
    return is_users(kind) and not hasattr(type(vars(kind)[name]), "__get__")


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
    if isinstance(owner, Closure | Partial) and owner.attributes:
        held = cx.load(FunctionAttribute(owner.attributes, name))
        return reads.Missing if held is Absent.UNBOUND else cx.usable(held)
    if isinstance(owner, External):
        linked.note_visit(cx, owner)
        return read_field(cx.inputs, cx.heap, attribute_field(owner, name))
    held = containers.fields(cx, owner) if isinstance(owner, Container) else {}
    return held.get(name, reads.Missing)


def store_attribute(cx: Trace, owner: Value, name: str, value: Value) -> None:
    """Set an attribute of the instance itself."""
    is_special = name.startswith("__") or (
        type(owner) is Closure and owner in cx.log.stored_functions
    )
    if isinstance(owner, Closure | Partial) and owner.attributes and not is_special:
        owner.attributes.names += [name] * (name not in owner.attributes.names)
        cx.heap[FunctionAttribute(owner.attributes, name)] = value
        return
    kind = kind_of(owner)
    is_slot = isinstance(inspect.getattr_static(kind, name, None), MemberDescriptorType)
    # A class of ours only stands in for the real one, which may take attributes.
    is_real = not kind.__module__.startswith("loopgrad") and not (
        isinstance(owner, Array) and owner in cx.inputs.givers
    )
    if is_real and not (is_slot or kind.__dictoffset__):
        cx.fail(AttributeError, f"'{kind.__name__}' object has no attribute '{name}'")
    if isinstance(owner, Exception_) or is_caught(owner):
        open_exceptions(cx)
    can_hold = is_users(kind) or issubclass(kind, _HOLDERS)
    can_hold &= is_object(owner) and not isinstance(owner, Opaque | tuple)
    if not (can_hold or _is_class_variable(owner, name)):
        cx.refuse(
            f"Setting `{name}` on a {kind.__name__} is not supported.",
            "Keep what changes in an instance of your own class, a dict or an array.",
        )
    if isinstance(owner := linked.followed(cx, owner), Reference):
        linked.set_attribute(cx, owner, name, value)
    elif isinstance(owner, Container):
        set_field(cx, owner, name, value)
    elif isinstance(owner, External):
        write_field(cx.inputs, cx.heap, attribute_field(owner, name), value)
