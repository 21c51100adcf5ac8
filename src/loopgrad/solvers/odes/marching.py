"""Drives a stepper over the span: samples, events and the dense output."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import events as crossings
from .pieces import Piece, within
from .system import way_of

FAILED, FINISHED, STOPPED = -1, 0, 1


class Run(NamedTuple):
    status: Any
    # Of the start and of each step.
    times: Any
    # A row for each time of `t_eval` that was reached, or without that for each of `times`.
    states: Any
    # For dense output, a `Piece` of stacks.
    pieces: Any
    # If there are events: for each occurrence, which one it is, its time and its state.
    occurrences: Any
    counts: Any


def march(system: Any, steps: Any, degree: Any, samples: Any, events: Any, is_dense: Any) -> Any:
    """`steps` yields nothing if there is nothing to solve."""
    way, y0, status, done = way_of(system), system.y0, FAILED, 0
    times, states, pieces = [system.start], [y0.copy()], []
    sampled = np.empty((0 if samples is None else len(samples), len(y0)), y0.dtype)
    watch = events and crossings.begin(events, system.start, y0)

    def is_due(t: Any) -> Any:
        return samples is not None and done < len(samples) and way * samples[done] <= way * t

    for step in steps:
        t, y = step.t, step.y.copy()
        status = FINISHED if t == system.end else FAILED
        has_crossed = bool(events) and crossings.look(watch, t, y)
        if is_dense or has_crossed or is_due(t):
            piece = step.piece()
            if has_crossed:
                stop = crossings.record(watch, piece, times[-1], t)
                if stop is not None:
                    status, t, y[:] = STOPPED, stop, within(piece, stop)
            while is_due(t):
                sampled[done] = within(piece, samples[done])
                done += 1
            if is_dense:
                if len(times) > 1 and t == times[-1]:
                    break
                pieces.append(tuple(piece))
        times.append(t)
        if samples is None:
            states.append(y)
        if status == STOPPED:
            break
    if status == FAILED and (system.start == system.end or len(y0) == 0):
        status, done, sampled[:] = FINISHED, len(sampled), y0
        times.append(system.end)
        states.append(y0.copy())
    states[0] = y0.copy()  # The first call may have written to it.
    if is_dense and len(pieces) == 0:
        pieces.append((system.start, 1.0, np.eye(degree + 1, 1) * y0))
    return Run(
        status,
        np.array(times),
        np.array(states) if samples is None else sampled[:done],
        Piece(*[np.array([x[i] for x in pieces]) for i in (0, 1, 2)]) if is_dense else None,
        crossings.occurrences(watch) if events else None,
        system.counts,
    )
