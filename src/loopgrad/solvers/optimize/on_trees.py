"""`lg.minimize` and `lg.least_squares`: SciPy's optimisers, given exact derivatives.

The same source runs in Python and compiles, so each also works inside a model.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...api.autodiff.derivatives import grad, hessian, jacfwd, jacrev, jvp, value_and_grad
from ...api.jit import jit
from ...frontend.registry import intrinsic, written_in_numpy
from ..vectors import from_vector, to_vector
from .constraints import listed

_WITHOUT_SLOPES = ("nelder-mead", "powell", "cobyla", "cobyqa")
_WITH_PRODUCTS = ("newton-cg", "trust-ncg", "trust-krylov", "trust-constr")
_WITH_MATRIX = ("dogleg", "trust-exact")


def _number(x: Any, f: Any, like: Any, args: Any) -> Any:
    return np.reshape(f(from_vector(x, like), *args), ()).astype(float)


def _vector(x: Any, f: Any, like: Any, args: Any, kwargs: Any) -> Any:
    return to_vector(f(from_vector(x, like), *args, **kwargs)).astype(float)


def _curvature_along(x: Any, direction: Any, *rest: Any) -> Any:
    return jvp(lambda x: grad(_number)(x, *rest), (x,), (direction * 1.0,))[1]


_TO_VECTOR, _FROM_VECTOR = jit(lambda x: to_vector(x)), jit(lambda x, like: from_vector(x, like))
_NUMBER, _WITH_SLOPE, _HESSIAN = jit(_number), value_and_grad(_number), hessian(_number)
_VECTOR, _BY_ROWS, _PRODUCT = jit(_vector), jacrev(_vector), jit(_curvature_along)
_BY_COLUMNS, _SPARSE = jacfwd(_vector), jacfwd(_vector, sparse=True)


def minimize(
    f: Callable[..., Any],
    x0: Any,
    args: Any = (),
    method: str | None = None,
    *,
    bounds: Any = None,
    constraints: Any = (),
    tol: float | None = None,
    callback: Callable[..., Any] | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """`scipy.optimize.minimize`, with exact derivatives of `f` and of the constraints.

    `x0` is an array or a number, or a tuple, list, dict or dataclass of those. `f`, the constraints
    and `callback` get that form, and the result's `x` has it. Unless `x0` is a vector, `bounds` has
    it too, with a `(least, most)` pair for each part that has bounds.
    """
    from scipy import optimize

    like, name = _as_tree(x0), (method or "").lower()
    given = {"method": method, "tol": tol, "options": options, "bounds": _bounds(like, bounds)}
    given["args"] = f, like, args if isinstance(args, tuple) else (args,)
    given["constraints"] = [_with_jacobian(x, like) for x in listed(constraints)]
    given |= {} if name in _WITHOUT_SLOPES else {"jac": True}
    given |= {"hessp": _PRODUCT} if name in _WITH_PRODUCTS else {}
    given |= {"hess": _HESSIAN} if name in _WITH_MATRIX else {}
    own, x = _NUMBER if name in _WITHOUT_SLOPES else _WITH_SLOPE, _TO_VECTOR(like).astype(float)
    found = optimize.minimize(own, x, callback=_on_trees(callback, like), **given)
    found.x = _FROM_VECTOR(found.x, like)
    return found


def least_squares(
    f: Callable[..., Any],
    x0: Any,
    *,
    args: Any = (),
    kwargs: dict[str, Any] | None = None,
    bounds: Any = None,
    sparse: bool = False,
    callback: Callable[..., Any] | None = None,
    **options: Any,
) -> Any:
    """`scipy.optimize.least_squares`, with the Jacobian of `f`, which may be `sparse`.

    `x0` and `bounds` are as for `minimize`. `f` may return a tree of residuals too.
    """
    from scipy import optimize

    like = _as_tree(x0)
    rest = f, like, tuple(args), {} if kwargs is None else kwargs
    options |= {} if bounds is None else {"bounds": _bounds(like, bounds)}
    options |= {} if callback is None else {"callback": _on_trees(callback, like)}
    x, slopes = _TO_VECTOR(like).astype(float), _SPARSE if sparse else _BY_COLUMNS
    found = optimize.least_squares(_VECTOR, x, slopes, args=rest, **options)
    found.x = _FROM_VECTOR(found.x, like)
    return found


def _as_tree(x0: Any) -> Any:
    """A list or tuple of numbers is a vector, as it is to SciPy."""
    is_vector = type(x0) in (list, tuple) and all([np.isscalar(x) for x in x0])
    return np.array(x0) if is_vector else x0


def _bounds(like: Any, bounds: Any) -> Any:
    from scipy import optimize

    if bounds is None or hasattr(bounds, "lb") or (isinstance(like, np.ndarray) and like.ndim == 1):
        return bounds
    return optimize.Bounds(_ends(like, bounds, 0), _ends(like, bounds, 1))


def _ends(like: Any, bounds: Any, side: Any) -> Any:
    """The least or the most of each number, in the order of `to_vector`."""
    if isinstance(like, np.ndarray | np.number | float | int):
        end = None if bounds is None else bounds[side]
        return np.full(
            np.shape(like), (-np.inf, np.inf)[side] if end is None else end, float
        ).ravel()
    parts, own = _parts(like), {} if bounds is None else _parts(bounds)
    for name in own:
        if name not in parts:
            raise ValueError(f"`bounds` has a part {name!r} that `x0` lacks.")
    return np.concatenate([np.zeros(0), *[_ends(parts[x], own.get(x), side) for x in parts]])


def _parts(tree: Any) -> Any:
    if isinstance(tree, tuple | list):
        return {i: tree[i] for i in range(len(tree))}
    if isinstance(tree, dict):
        return tree
    return {name: getattr(tree, name) for name in _field_names(type(tree))}


def _field_names(kind: Any) -> Any:
    return tuple(x.name for x in dataclasses.fields(kind)) if dataclasses.is_dataclass(kind) else ()


def _with_jacobian(constraint: Any, like: Any) -> Any:
    from scipy import optimize

    if isinstance(constraint, dict):
        rest: Any = constraint["fun"], like, tuple(constraint.get("args", ())), {}
        return {"type": constraint["type"], "fun": _VECTOR, "jac": _BY_ROWS, "args": rest}
    if not hasattr(constraint, "fun"):
        return constraint
    c, rest = constraint, (constraint.fun, like, (), {})
    return optimize.NonlinearConstraint(
        lambda x: _VECTOR(x, *rest),
        c.lb,
        c.ub,
        lambda x: _BY_ROWS(x, *rest),
        keep_feasible=c.keep_feasible,
    )


def _on_trees(callback: Any, like: Any) -> Any:
    if callback is None:
        return None

    def shaped(x: Any) -> Any:
        if isinstance(x, np.ndarray):
            return _FROM_VECTOR(x, like)
        x = copy.copy(x)
        x.x = _FROM_VECTOR(x.x, like)
        return x

    @functools.wraps(callback)  # SciPy reads the names of its parameters.
    def report(*args: Any, **kwargs: Any) -> Any:
        return callback(*map(shaped, args), **{name: shaped(x) for name, x in kwargs.items()})

    return report


written_in_numpy(minimize)(minimize)
written_in_numpy(least_squares)(least_squares)
intrinsic(_field_names)(lambda cx, kind: _field_names(kind))
