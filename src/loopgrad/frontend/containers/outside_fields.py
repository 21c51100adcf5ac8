"""The attributes and globals of objects from outside the call, as compiled code has left them."""

from __future__ import annotations

from types import ModuleType

from ..inputs import reads
from ..inputs.parameters import Inputs
from ..state import Retrace, Trace
from ..state.context import Heap
from ..state.places import Field
from ..values import Absent, External, Value, kind_of


def global_field(function: External, name: str) -> Field:
    return Field(id(function.sample.__globals__), name, function, True)


def attribute_field(owner: External, name: str) -> Field:
    home = vars(owner.sample) if isinstance(owner.sample, ModuleType) else owner.sample
    return Field(id(home), name, owner, False)


def read_field(inputs: Inputs, heap: Heap, place: Field) -> Value:
    getter = reads.global_name if place.is_global else reads.own_attribute
    return heap[place] if place in heap else inputs.read(place.owner, getter, place.name)


def write_field(inputs: Inputs, heap: Heap, place: Field, value: Value) -> None:
    if place not in inputs.initial:
        old = read_field(inputs, heap, place)
        if type(old) is int and place.name not in inputs.symbolic:
            inputs.symbolic[place.name] = None  # a counter would compile again at each call
            raise Retrace
        inputs.initial[place] = Absent.UNBOUND if old is reads.Missing else old
    heap[place] = value


def attributes_of(cx: Trace, owner: External) -> dict[str, Value]:
    """All that the object itself holds."""
    names = cx.inputs.read(owner, reads.attribute_names, "").splitlines()
    names += (x.name for x in cx.heap if isinstance(x, Field) and x.owner == owner)
    held = {name: read_field(cx.inputs, cx.heap, attribute_field(owner, name)) for name in names}
    return {
        name: value
        for name, value in held.items()
        if value is not Absent.UNBOUND and not reads.is_cached(kind_of(owner), name)
    }
