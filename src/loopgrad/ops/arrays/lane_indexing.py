"""An index that may differ from lane to lane, as one index for all the lanes of a `map`."""

from __future__ import annotations

from ...ir import ZERO, Atom, Shape, Size, as_size
from ..rules import Lanes
from ..scalars.elementwise import apply
from . import movement
from .spans import Index, Span, flatten_index, listed_shape, map_index


def index_for_lanes(
    lanes: Lanes, x: Atom, index: Index, has_lanes: bool
) -> tuple[Index, list[int]]:
    """An index into `x`, which has a last axis for the lanes if `has_lanes`.

    Also returns the order that gives the selected part one lane's axes, and then the lanes.
    """
    b, every_lane = lanes.b, Span(ZERO, lanes.width)
    varying = [
        axis for axis, entry in enumerate(index) if lanes.varies(*flatten_index((entry,))[0])
    ]
    listed = tuple(as_size(lanes.atom(length)) for length in listed_shape(index))
    spans = [axis for axis, entry in enumerate(index) if isinstance(entry, Span)]
    rank = len(listed) + len(spans) + 1
    if not varying:
        return (*map_index(index, lanes.atom), every_lane), list(range(rank))
    if not has_lanes and len(varying) == 1 and (run := _as_run(lanes, x, index, varying[0])):
        entries = map_index((*index[: varying[0]], *index[varying[0] + 1 :]), lanes.atom)
        place = len(listed) + sum(axis < varying[0] for axis in spans)
        order = [axis for axis in range(rank) if axis != place]
        return (*entries[: varying[0]], run, *entries[varying[0] :]), [*order, place]

    # The spans that vary become arrays, so the listed shape gains their lengths, and the lanes.
    moving = {axis: entry for axis in varying if isinstance(entry := index[axis], Span)}
    lengths = (as_size(lanes.atom(span.length)) for span in moving.values())
    grid: Shape = (*listed, *lengths, lanes.width)

    def spread(atom: Atom) -> Atom:
        return movement.broadcast(
            b, lanes.dense(atom), grid, [*range(atom.type.rank), len(grid) - 1]
        )

    def along(axis: int) -> Atom:
        return movement.broadcast(b, movement.iota(b, grid[axis]), grid, [axis])

    def running(places: Atom) -> Atom:
        if lanes.mask is None:
            return places
        return apply(b, "select", lanes.each_lane(lanes.mask, places), places, 0)

    def convert(axis: int, entry: Atom | Span) -> Atom | Span:
        if axis not in varying and (isinstance(entry, Span) or not entry.type.shape):
            return map_index((entry,), lanes.atom)[0]
        if not isinstance(entry, Span):
            return running(spread(entry))
        positions = along(len(listed) + list(moving).index(axis))
        if entry.step == 1:  # Masking only the start leaves it plain that the places differ.
            return apply(b, "add", running(spread(entry.start)), positions)
        steps = apply(b, "multiply", spread(entry.step), positions)
        return running(apply(b, "add", spread(entry.start), steps))

    entries = tuple(convert(axis, entry) for axis, entry in enumerate(index))
    staying = [axis for axis in spans if axis not in moving]
    order = [
        len(listed) + list(moving).index(a) if a in moving else len(grid) + staying.index(a)
        for a in spans
    ]
    own_lane = (along(len(grid) - 1),) if has_lanes else ()
    return (*entries, *own_lane), [*range(len(listed)), *order, len(grid) - 1]


def _as_run(lanes: Lanes, x: Atom, index: Index, axis: int) -> Span | None:
    """The entry as a span over the lanes, if it steps with the lane and is in range for all."""
    entry, length = index[axis], as_size(lanes.atom(x.type.shape[axis]))
    if not (isinstance(entry, Size) and lanes.ordered_lane):
        return None
    step = entry.coefficient(lanes.ordered_lane)
    if lanes.varies(start := entry - lanes.ordered_lane.size * step):
        return None
    is_whole = start == ZERO and step == 1 and lanes.b.proves(length - lanes.width)
    is_in_range = lanes.mask is None or is_whole
    return Span(as_size(lanes.atom(start)), lanes.width, Size(step)) if is_in_range else None
