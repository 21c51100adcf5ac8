"""`check_grads`: derivatives against finite differences."""

from __future__ import annotations

import copy
import dataclasses
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...ragged import Ragged
from ...sharding import ShardedArray
from .derivatives import jvp, vjp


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
                for found, wanted in zip(
                    _leaves(jvp(f, args, direction)[1]), _leaves(slope), strict=True
                ):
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


def _map(change: Callable[..., Any], tree: Any, *others: Any) -> Any:
    def part(get: Callable[[Any], Any]) -> Any:
        return _map(change, get(tree), *map(get, others))

    if isinstance(tree, tuple | list):
        items = [part(operator.itemgetter(i)) for i in range(len(tree))]
        return tuple.__new__(type(tree), items) if isinstance(tree, tuple) else items
    if isinstance(tree, dict):
        return {key: part(operator.itemgetter(key)) for key in tree}
    if isinstance(tree, ShardedArray):
        whole = change(*map(np.asarray, (tree, *others)))
        return whole if whole is None else ShardedArray.from_global(whole, tree.mesh, tree.spec)
    if isinstance(tree, Ragged):
        values = part(operator.attrgetter("values"))
        return values if values is None else Ragged(values, tree.offsets)
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        changed = copy.copy(tree)
        for field in dataclasses.fields(tree):
            object.__setattr__(changed, field.name, part(operator.attrgetter(field.name)))
        return changed
    return (
        change(tree, *others)
        if isinstance(tree, np.ndarray | np.generic | int | float | complex)
        else tree
    )


def _leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    _map(found.append, tree)
    return found


def _inner(x: Any, y: Any) -> float:
    return sum(
        float(np.sum(np.multiply(a, b)).real) for a, b in zip(_leaves(x), _leaves(y), strict=True)
    )
