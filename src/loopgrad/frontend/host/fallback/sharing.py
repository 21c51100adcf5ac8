"""What Python and the program each have a copy of, where plain code would have one object.

Python may keep what it is lent, or hand out an array that it keeps. A change on either side then
makes the other's copy unusable. The program's changes are seen as it is traced. Python's are found
by comparing, after each call that may make any, and are learned as the forms of results are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ....ir import ZERO, CompileError
from ...arrays import memory
from ...state import Trace
from ...values import Absent, Array, Conflict, Container, External, Opaque, Value, parts_of
from .learning import Outcome


class Share(NamedTuple):
    # The site of the call that began it, and the number that it was lent under.
    label: str
    # The function of that call.
    name: str
    place: Any
    # For what Python has kept: its contents then, and the object that has it, if that is known.
    contents: Any = None
    holder: Opaque | None = None


def after_call(
    cx: Trace, name: str, site: str, lent: Sequence[Any], outcome: Outcome, result: Value
) -> Value:
    for share in cx.log.shares:
        if share.label in outcome.spoils and cx.load(share.place) is not Absent.UNBOUND:
            problem = f"`{name}` has changed something that it shares with `{share.name}`."
            rewrite = "Take a `.copy()` of what that call is given, and of the array that it gives."
            cx.heap[share.place] = Conflict(CompileError(problem, rewrite))
    sources = [lent[number] for number in outcome.shares]
    cells = [array.cell for array in _arrays_in(cx, tuple(sources))]
    holder = result if isinstance(result, Opaque) else None
    if holder and cells and result not in lent:
        result = replace(holder, kept=memory.new_array(cx, ZERO))
    is_borrowed = not holder and any(isinstance(x, External | Opaque) for x in sources)
    for new in () if result in lent else _arrays_in(cx, result):
        if new in lent:
            continue
        if len(new.shape) > 1:  # SciPy's are often in Fortran's order, which `ravel` shows.
            new.cell.strides = None
        for cell in cells:
            memory.overlap(new.cell, cell)
        if is_borrowed:
            new.cell.is_writeable = None
            cx.log.shares.append(Share(f"{site} None", name, new.cell))
    for number in outcome.shares if holder else ():
        arrays = _arrays_in(cx, lent[number])
        cx.log.shares += (Share(f"{site} {number}", name, x.cell) for x in arrays)
    for number in outcome.kept:
        place = x.cell if isinstance(x := lent[number], Array) else x
        cx.log.shares.append(Share(f"{site} {number}", name, place, cx.load(place), holder))
    return result


def require_kept_current(cx: Trace, name: str, objects: Sequence[Value]) -> None:
    """Before a call that is given these, and may use what Python has kept."""
    kept = [share for share in cx.log.shares if share.contents is not None]
    given = [x for x in objects if isinstance(x, Opaque)]
    known = {share.holder.handle for share in kept if share.holder}
    for share in kept:
        holder, now = share.holder, cx.load(share.place)
        is_used = holder is None or any(
            x.handle == holder.handle
            if x.handle in known
            else x.python_class is holder.python_class
            for x in given
        )
        if is_used and now is not share.contents and not isinstance(now, Conflict | Absent):
            cx.refuse(
                f"`{name}` may use a copy that `{share.name}` has kept of something which has"
                " changed since.",
                "Make the object again after the change, or give it a `.copy()`.",
            )


def _arrays_in(cx: Trace, value: Any) -> list[Array]:
    if isinstance(value, Array):
        return [value]
    parts = parts_of(cx.load(value) if isinstance(value, Container) else value)
    return [array for part in parts for array in _arrays_in(cx, part)]
