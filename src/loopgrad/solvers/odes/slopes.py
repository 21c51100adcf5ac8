"""The derivatives of a solution, whichever method found its values.

Note [Slopes of differential equations]
Steps that suit the state need not suit its derivative: at a steady state they outgrow the limit of
stability. So a derivative takes two more passes. The first only chooses times. It solves for the
state together with a few of its tangents, along irregular directions of the arguments, and holds
each to the tolerance. The second takes those steps again with no control, and is what either mode
differentiates. It runs in checkpointed stretches, and keeps only the polynomials that are sampled.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...api.autodiff.checkpoints import checkpoint
from ...library.compile_time import derivative_order, held, marked, with_slope_of
from ...transforms.autodiff.probing import WITH_PROBE
from . import explicit, newton, radau
from .jumps import with_jumps
from .pieces import Curve, Piece, along
from .system import way_of

# Rounding keeps tangents from being much more accurate than this.
_TIGHTEST = 1e-12


class Slopes(NamedTuple):
    curve: Any
    # Beyond this time, times the curve's `way`, they are NaN.
    edge: Any


def _tangents(x: Any, level: Any, is_relative: Any) -> Any:
    """`x`, and its probes for each subset of the derivatives from this level inward."""
    if level > derivative_order():
        return (x,)
    inner = _tangents(x, level + 1, is_relative)
    return inner + tuple([marked(ops.PROBE, y, param=(level, is_relative)) for y in inner])


def _seeded(rows: Any, level: Any, is_relative: Any) -> Any:
    """The first of the rows, with the others as its `_tangents`."""
    if level > derivative_order():
        return rows[0]
    half = len(rows) // 2
    pairs = zip(rows[:half], rows[half:])  # noqa: B905
    inner = tuple([marked(WITH_PROBE, x, y, param=(level, is_relative)) for x, y in pairs])
    return _seeded(inner, level + 1, is_relative)


def _with_tangents(x: Any) -> Any:
    # No step would mend a tangent that is not finite.
    probes = _tangents(x, 1, False)[1:] + _tangents(x, 1, True)[1:]
    return held(np.concatenate((x, *[np.where(np.isfinite(y), y, 0) for y in probes])))


def _mesh(system: Any, method: Any, guide: Any) -> Any:
    """The times of the steps, and their counts of Newton's iterations. It may fall short."""
    count = 2 ** derivative_order()

    def rate(t: Any, state: Any) -> Any:
        table = state.reshape(2 * count - 1, -1)
        rows = tuple([table[i].copy() for i in tuple(range(2 * count - 1))])
        y = _seeded((_seeded(rows[:count], 1, False), *rows[count:]), 1, True)
        return _with_tangents(system.rate(np.float64(t), y))

    way, start, end = way_of(system), held(system.start), held(system.end)
    probed = system._replace(
        rate=rate,
        first_rate=rate,
        start=start,
        end=end,
        y0=_with_tangents(system.y0),
        rtol=held(np.maximum(system.rtol, _TIGHTEST)),
        atol=held(system.atol),
        first_step=1e-6 * abs(end - start),
        max_step=held(system.max_step),
        counts=np.zeros(3, np.int64),
        rows=2 * count - 1,
        guide=np.append(np.minimum(way * held(guide), way * end), way * end),
    )
    times, iterations = [start], [0]
    for step in radau.steps(probed) if method == "Radau" else explicit.steps(probed, method):
        times.append(step.t)
        iterations.append(step.iterations)
    return np.array(times), np.array(iterations)


def _replayed(system: Any, method: Any, times: Any, iterations: Any, is_kept: Any) -> Any:
    """The polynomials of the steps that are to be kept, of which the last must be one."""
    y, count = system.y0.copy(), len(times) - 1
    shape = ((radau.DEGREE if method == "Radau" else explicit.degree(method)) + 1, len(y))
    # A stretch's tape holds each step's matrices.
    is_heavy = method == "Radau" and not newton.is_small(len(y))
    length = 1 if is_heavy else 1 + int(math.sqrt(count)) // 4

    def stretch(first: Any, y: Any, polynomial: Any) -> Any:
        y, polynomial, found = y.copy(), polynomial.copy(), np.zeros((length, *shape), y.dtype)
        for k in range(first, min(first + length, count)):
            t, h = times[k], times[k + 1] - times[k]
            system.rate(t, y)  # Only for what it may write to the state, such as a boundary value.
            if method == "Radau":
                ratio = held(h / (t - times[k - 1]))
                # One more, since its Jacobian is not the one that the count was found with.
                both = radau.replay(system, t, h, y, polynomial, ratio, iterations[k + 1] + 1)
            else:
                both = explicit.replay(system, method, t, h, y)
            found[k - first], polynomial[:] = both[0], both[0]
            y[:] = with_jumps(system, t, y, times[k + 1], both[1])
        return y, polynomial, found

    kept, place = np.zeros((np.count_nonzero(is_kept), *shape), y.dtype), 0
    polynomial = np.zeros(shape, y.dtype)
    for first in range(0, count, length):
        y[:], polynomial[:], found = checkpoint(stretch)(first, y, polynomial)
        for k in range(first, min(first + length, count)):
            if is_kept[k]:
                kept[place] = found[k - first]
                place += 1
    return kept


def _joined(parts: Any) -> Any:
    half = parts.shape[-1] // 2
    return parts[..., :half] + 1j * parts[..., half:]


def _in_real_parts(system: Any) -> Any:
    """For Radau, which takes no complex state."""

    def split(z: Any) -> Any:
        return np.concatenate((z.real, z.imag))

    def jacobian(t: Any, y: Any) -> Any:
        matrix = system.jacobian(t, _joined(y))
        return np.concatenate((split(matrix), split(1j * matrix)), 1)

    def twice(x: Any) -> Any:
        return np.concatenate((x, x)) if np.ndim(x) else x

    return system._replace(
        rate=lambda t, y: split(system.rate(t, _joined(y))),
        jacobian=jacobian,
        y0=split(system.y0),
        rtol=twice(system.rtol),
        atol=twice(system.atol),
    )


def differentiable(system: Any, method: Any, guide: Any, samples: Any, has_failed: Any) -> Any:
    """The `Slopes` of the solution, as far as the system's end. Beyond a failure they are NaN.

    `method` is Radau or an explicit one. The curve is right at the `samples`, or if they are None,
    everywhere. `guide` has the times of the steps that gave the values, so that no short event
    that those saw is stepped over.
    """
    way, edge = way_of(system), way_of(system) * system.end if has_failed else math.inf
    if system.end == system.start:
        system = system._replace(end=system.start + 1e-9 * max(abs(system.start), 1e-6))
    is_split = method == "Radau" and system.y0.dtype.kind == "c"
    system = _in_real_parts(system) if is_split else system
    times, iterations = _mesh(system, method, guide)
    edge = edge if times[-1] == system.end else way * times[-1]
    if len(times) == 1:
        times, iterations = np.array([times[0], system.end]), np.zeros(2, np.int64)
        edge = -math.inf
    ends = way * held(times[1:])
    is_kept = np.full(len(ends), samples is None)
    if samples is not None:
        is_kept[np.minimum(np.searchsorted(ends, way * held(samples)), len(ends) - 1)] = True
        is_kept[-1] = True
    times = held(times)
    times[0] = system.start
    kept = _replayed(system, method, times, iterations, is_kept)
    places = np.flatnonzero(is_kept)
    widths = times[places + 1] - times[places]
    pieces = Piece(times[places], widths, _joined(kept) if is_split else kept)
    return Slopes(Curve(way, ends[places], pieces), held(edge))


def lent(slopes: Any, t: Any, values: Any) -> Any:
    """The solution's `values` at a time or a vector of times, with their derivatives."""
    if slopes is None:
        return values
    spoiler = np.where(slopes.curve.way * t <= slopes.edge, 1, np.nan)
    return with_slope_of(along(slopes.curve, t).reshape(values.shape) * spoiler, values)
