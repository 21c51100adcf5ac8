"""Functions that linked objects hold. Each is an object too, of the variables that it captures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from ..containers import contents
from ..state import Trace
from ..state.places import Variable, attribute_places
from ..values import Absent, Closure, Container, Frame, Value

# Starts the name of an attribute, which no code can then ask for.
_VARIABLE, _DEFAULT = "<variable> ", "<default> "


class StoredFunction:
    """Each `def` or `lambda` has a subclass."""

    # One of its functions, for its source and the frames around it.
    sample: ClassVar[Closure]


def _captured(closure: Closure) -> Iterator[Variable]:
    names, frame = set(closure.definition.outer_names), closure.frame
    while frame:
        yield from (Variable(frame, name) for name in sorted(names & frame.definition.locals))
        names, frame = names - frame.definition.locals, frame.parent  # type: ignore[assignment]


def as_object(cx: Trace, closure: Closure) -> Container:
    """It has copies of the variables, which may therefore not be set again."""
    if attribute_places(closure):
        cx.refuse("A linked object holds a function with attributes.", "Keep them in the object.")
    stored, classes = cx.log.stored_functions, cx.strategy.links.functions
    if closure in stored and stored[closure] in cx.heap:
        return stored[closure]
    definition, key = closure.definition, (closure.definition, closure.frame.function)
    name = f"function `{definition.name}` at line {definition.node.lineno}, number {len(classes)}"
    kind = classes.setdefault(key, type(name, (StoredFunction,), {}))
    kind.sample = closure  # type: ignore[attr-defined]
    variables = list(_captured(closure))
    cx.log.captured.update(variables)
    fields = {_VARIABLE + x.name: cx.load(x) for x in variables}
    fields |= {_DEFAULT + name: value for name, value in closure.defaults}
    stored[closure] = contents.new(cx, kind, fields)
    return stored[closure]


def as_closure(cx: Trace, kind: type[StoredFunction], fields: dict[str, Value]) -> Closure:
    """In frames of its own."""

    def copied(frame: Frame) -> Frame:
        return Frame(frame.definition, frame.function, frame.parent and copied(frame.parent))

    sample = kind.sample
    defaults = tuple((name, fields[_DEFAULT + name]) for name, _ in sample.defaults)
    closure = Closure(sample.definition, copied(sample.frame), defaults)
    for variable in _captured(closure):
        cx.heap[variable] = fields.get(_VARIABLE + variable.name, Absent.UNBOUND)
        cx.log.captured.add(variable)
    return closure
