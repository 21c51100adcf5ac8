"""The derivatives of a minimum: of where it is, and of its value.

A minimum is a root of the Lagrangian's gradient, in the point and in the multipliers of the
constraints that bind. Its value is the Lagrangian's, whose first derivative needs neither's.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ...api.autodiff import linear
from ...api.autodiff.derivatives import grad, hessian, jacfwd, jvp
from ...library.compile_time import derivative_order, held, is_settled, with_slope_of
from ...library.quiet_calls import as_constant, unseen
from ..calling import compiled, run_solver, some
from ..implicit import reach_of, stepped
from ..inverses import factored, largest, regular_inverse, solved, solver_at
from ..sparse.operands import scipys

# A constraint that is this near, as a part of the point's size, is first taken to bind.
_NEAR = 1e-4
# Each constraint gives way by this much, so that some may repeat what others say.
_GIVE = 1e-11
# With more unknowns, products with the Hessian cost far less than the matrix would.
_MOST_FACTORED = 2000


def at_minimum(f: Any, x: Any, value: Any, has_succeeded: Any, box: Any = None) -> Any:
    """The vector `x` and `f`'s value there, with their slopes.

    `box(x)` gives three vectors: `x`, and the least and the most that it may be.
    """
    if not derivative_order():
        return x, value
    x = held(x)
    if is_settled(len(x) > _MOST_FACTORED):
        sides = np.zeros(len(x), int) if box is None else as_constant(_plain_sides, f, *box(x))
        solve = _iterative_solver(f, x, sides == 0)
    elif box is None:
        sides, solve = 0, solver_at(grad(f), x)
    else:
        sides, factors = as_constant(_sides, f, *box(x))
        solve = partial(solved, factors)

    def on_bounds(x: Any) -> Any:
        _, least, most = box(x)
        return np.where(sides < 0, least, np.where(sides > 0, most, x))

    def residual(x: Any) -> Any:
        if box is None:
            return grad(f)(x)
        return np.where(sides == 0, grad(f)(on_bounds(x)), x - on_bounds(x))

    point = x if box is None else with_slope_of(on_bounds(x), x)
    moving, is_near = stepped(residual, x, reach_of(x, has_succeeded), solve)
    return moving, _with_value_of(f, point, moving, value, has_succeeded, is_near)


def _with_value_of(
    f: Any, point: Any, moving: Any, value: Any, has_succeeded: Any, is_near: Any
) -> Any:
    formula = unseen(f, (point if derivative_order() == 1 else moving).copy())
    return with_slope_of(formula * (1.0 if has_succeeded or is_near else np.nan), value)


def _sides(f: Any, x: Any, least: Any, most: Any) -> Any:
    """-1 or 1 where a bound binds and else 0, and the factors of the residual's Jacobian.

    The minimum of the quadratic model decides, as in `_binding`.
    """
    slope, curvature = grad(f)(x.copy()), hessian(f)(x.copy())
    stiffness, slack = np.abs(np.diagonal(curvature)), 1e-9 * (np.abs(x) + _NEAR)
    aim, trips = x - slope / stiffness, 0
    sides = np.where(aim <= least, -1, np.where(aim >= most, 1, 0))
    while True:
        is_free, jump = sides == 0, np.where(sides < 0, least, np.where(sides > 0, most, x)) - x
        factors = factored(np.where(is_free[:, None] & is_free, curvature, np.eye(len(x))))
        step = solved(factors, np.where(is_free, -slope - curvature @ jump, jump))
        aim = x + step - np.where(is_free, 0, (slope + curvature @ step) / stiffness)
        is_wrong = (aim < least - slack) & (sides >= 0) | (aim > least + slack) & (sides < 0)
        is_wrong |= (aim > most + slack) & (sides <= 0) | (aim < most - slack) & (sides > 0)
        if not is_wrong.any():
            return sides, factors
        first, trips = np.argmax(is_wrong), trips + 1
        if trips > 10 * len(x):
            return sides, (factors[0] * np.nan, *factors[1:])
        sides[first] = -1 if aim[first] < least[first] else int(aim[first] > most[first])


def _plain_sides(f: Any, x: Any, least: Any, most: Any) -> Any:
    """`_sides` with no Hessian: a bound binds if the slope presses `x` against it."""
    slope, near = grad(f)(x.copy()), 1e-6 * (np.abs(x) + _NEAR)
    is_low, is_high = (x <= least + near) & (slope >= 0), (x >= most - near) & (slope <= 0)
    return np.where(is_low, -1, is_high.astype(int))


def _iterative_solver(f: Any, x: Any, is_free: Any) -> Any:
    """Where it is free, the Hessian is positive definite, and so conjugate gradients apply."""

    def product(v: Any) -> Any:
        return np.where(is_free, jvp(grad(f), (x.copy(),), (np.where(is_free, v, 0),))[1], v)

    def solve(b: Any, _: Any) -> Any:
        operator = scipys("LinearOperator")((len(x), len(x)), product, dtype=float)
        found, info = scipys("cg")(operator, b, rtol=1e-10)
        return found * (1.0 if info == 0 else np.nan)

    return partial(linear.inverse, solve, False)


def at_constrained_minimum(
    f: Any, x: Any, value: Any, has_succeeded: Any, limits: Any, weights: Any = None
) -> Any:
    """`at_minimum`, where `limits(x)` gives any values, with the least and the most of each.

    `weights` are the multipliers of the least and then of the most, if the solver knows them.
    """
    if not derivative_order():
        return x, value
    x, count = held(x), len(x)
    rows, weights, inverse = as_constant(_quadratic_model, f, limits, x, weights)

    def lagrangian(z: Any) -> Any:
        values, least, most = limits(z[:count].copy())
        gaps = np.concatenate((values - least, most - values))
        return f(z[:count].copy()) - z[count:] @ gaps[rows]

    point = np.concatenate((x, weights))
    reach = np.where(np.arange(len(point)) < count, reach_of(x, has_succeeded), np.inf)
    moving, is_near = stepped(grad(lagrangian), point, reach, lambda b: inverse @ b)
    value = _with_value_of(lagrangian, point, moving, value, has_succeeded, is_near)
    return moving[:count].copy(), value


def _quadratic_model(f: Any, limits: Any, x: Any, known: Any) -> Any:
    """The gaps that are closed, their multipliers, and the inverse of the Lagrangian's Hessian."""

    def lagrangian(x: Any, weights: Any) -> Any:
        return f(x.copy()) - weights @ limits(x)[0]

    ends = limits(x.copy())
    curvature = compiled(lambda weights: unseen(hessian(lagrangian), x.copy(), weights), ends[0])
    slopes = grad(f)(x.copy()), jacfwd(lambda x: limits(x)[0])(x.copy())
    like = some(np.ndarray, 1), some(np.ndarray, 1), some(np.ndarray, 2)
    given = curvature, largest(x) + _NEAR, *slopes, *ends, known
    rows, weights, inverse = run_solver(_binding, like, *given, name="the binding constraints")
    return rows.astype(int), weights, inverse


def _binding(
    curvature_for: Any,
    size: float,
    slope: np.ndarray,
    normals: np.ndarray,
    values: np.ndarray,
    least: np.ndarray,
    most: np.ndarray,
    known: np.ndarray | None,
) -> Any:
    """A solver may stop a little inside a constraint that binds, or right by one that does not. So
    the minimum of the quadratic model decides, for which one constraint at a time is changed.
    """
    count, is_equality = len(slope), np.concatenate((least == most, np.zeros(len(most), bool)))
    gaps = np.concatenate((values - least, np.where(least == most, np.inf, most - values)))
    normals = np.concatenate((normals, -normals))
    lengths, stiffness = np.linalg.norm(normals, axis=1), largest(slope) / size or 1.0
    weights = np.zeros(len(gaps)) if known is None else known
    near = size * lengths * (_NEAR if known is None else 1e-9)
    is_closed = (is_equality | (gaps <= near) | (weights != 0)) & (lengths > 0)
    for trip in range(len(gaps) + 3):
        # A guess at the multipliers comes first, as a linear `f` has no curvature without them.
        is_model, rows = bool(trip) or known is not None, np.flatnonzero(is_closed)
        net = np.subtract(*weights.reshape(2, -1))
        curvature = curvature_for(net) if is_model else np.eye(count) * stiffness
        inverse = regular_inverse(_bordered(curvature, normals[rows], stiffness))
        step = inverse @ np.concatenate((-slope, gaps[rows]))
        if known is not None or not np.all(np.isfinite(step)):
            return rows, weights[rows], inverse
        before, weights = weights, np.zeros(len(gaps))
        weights[rows] = step[count:]
        force = largest(weights * lengths) + largest(curvature) * size * 1e-6
        pulls = np.where(is_equality, 0, weights * lengths) / (force or 1.0)
        room = (gaps + normals @ step[:count]) / np.where(lengths > 0, size * lengths, 1)
        faults = np.where(is_closed, pulls, room)
        if is_model and np.min(faults, initial=0) < -1e-7:
            is_closed[np.argmin(faults)] ^= True
        elif is_model and largest((weights - before) * lengths) <= 1e-6 * force:
            return rows, weights[rows], inverse
    return rows, weights[rows] * np.nan, inverse * np.nan


def _bordered(curvature: Any, normals: Any, least_stiffness: Any) -> Any:
    count, stiffness = len(curvature), max(largest(curvature), least_stiffness) or 1.0
    matrix = np.zeros((count + len(normals), count + len(normals)))
    matrix[:count, :count] = curvature
    matrix[count:, :count], matrix[:count, count:] = -normals, -normals.T
    matrix[count:, count:] = np.diag(-_GIVE * np.sum(normals**2, 1) / stiffness)
    return matrix
