"""`check_grads`: derivatives against finite differences."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...ragged import Ragged
from ...sharding import ShardedArray
from ..object_trees import tree_map
from .derivatives import jvp, vjp

_LEAVES = (np.ndarray, np.generic, int, float, complex, Ragged, ShardedArray)


def check_grads(
    f: Callable[..., Any],
    args: Sequence[Any],
    order: int,
    modes: Sequence[str] = ("fwd", "rev"),
    atol: float | None = None,
    rtol: float | None = None,
    eps: float | None = None,
) -> None:
    """Raise AssertionError unless the derivatives of `f` at `args` match central differences.

    Every nesting of `modes` is tried, up to `order`, along seeded random directions.
    """
    if not set(modes) <= {"fwd", "rev"}:
        raise ValueError(f'the modes are "fwd" and "rev", not {modes}')
    if order < 1:
        raise ValueError(f"the order must be at least 1, not {order}")
    args, random = tuple(args), np.random.default_rng(0)
    is_single = any(np.asarray(leaf).dtype.char in "fF" for leaf in _leaves(args))
    step = eps or (1e-2 if is_single else 1e-5)
    tolerance = 2e-2 if is_single else 1e-5
    close = partial(
        np.testing.assert_allclose,
        atol=tolerance if atol is None else atol,
        rtol=tolerance if rtol is None else rtol,
        equal_nan=False,
    )

    def noise(x: Any) -> Any:
        real, imaginary = random.standard_normal((2, *np.shape(x)))
        values = real + 1j * imaginary if np.iscomplexobj(x) else real
        return np.asarray(values, np.result_type(x, 1.0))[()]

    like = partial(_map, noise)

    def check(f: Callable[..., Any], remaining: int, path: tuple[str, ...]) -> None:
        direction = like(args)
        above, below = (
            vjp(f, *_map(lambda x, t, h=h: x + h * t, args, direction))[0] for h in (step, -step)
        )
        slope = _map(lambda x, y: (np.multiply(x, np.float64(1)) - y) / (2 * step), above, below)
        for mode in modes:
            name = f"{' of '.join((mode, *path))} disagrees with a central difference"
            if mode == "fwd":
                derivative = partial(_pushed, f, direction)
                pushed = _leaves(derivative(*args))
                for found, wanted in zip(pushed, _leaves(slope), strict=True):
                    close(found, wanted, err_msg=name)
            else:
                cotangent = like(above)
                derivative = partial(_pulled, f, cotangent)
                close(_inner(derivative(*args), direction), _inner(cotangent, slope), err_msg=name)
            if remaining > 1:
                check(derivative, remaining - 1, (mode, *path))

    check(f, order, ())


def _pushed(f: Callable[..., Any], tangents: tuple, *args: Any) -> Any:
    return jvp(f, args, tangents)[1]


def _pulled(f: Callable[..., Any], cotangent: Any, *args: Any) -> Any:
    return vjp(f, *args)[1](cotangent)


def _map(change: Callable[..., Any], *trees: Any) -> Any:
    def leaf(x: Any, *others: Any) -> Any:
        if not _is_floating(x):
            return x
        new = change(*map(_numbers, (x, *others)))
        if isinstance(x, ShardedArray):
            return ShardedArray.from_global(new, x.mesh, x.spec)
        if type(x) in _labelled():
            return type(x)(new, *x.axes)
        return Ragged(new, x.offsets) if isinstance(x, Ragged) else new

    return tree_map(_LEAVES + _labelled(), leaf, *trees, opens_objects=True)


def _labelled() -> tuple[Any, ...]:
    pandas = sys.modules.get("pandas")
    return (pandas.Series, pandas.DataFrame) if pandas else ()


def _numbers(x: Any) -> Any:
    if isinstance(x, (ShardedArray, *_labelled())):
        return np.asarray(x)
    return x.values if isinstance(x, Ragged) else x


def _is_floating(x: Any) -> bool:
    return np.asarray(_numbers(x)).dtype.kind in "fc"


def _leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    tree_map(_LEAVES + _labelled(), found.append, tree, opens_objects=True)
    return [_numbers(x) for x in found if _is_floating(x)]


def _inner(x: Any, y: Any) -> float:
    pairs = zip(_leaves(x), _leaves(y), strict=True)
    return sum(float(np.sum(np.multiply(a, b)).real) for a, b in pairs)
