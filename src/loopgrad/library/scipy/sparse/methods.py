"""Registers our versions of SciPy's functions and methods, each with a way back to the real one."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

from ....frontend.control.branches import each_case
from ....frontend.objects.classes import host_method, on_host
from ....frontend.registry import F, intrinsic
from ....frontend.state import Trace
from ....frontend.values import Instance, Value, kind_of
from .storage import LeftToScipy, is_sparse, leave_all_to_scipy

FAMILIES = ("scipy.sparse.spmatrix", "scipy.sparse.sparray")
# They derive from `dict`, whose methods would be found before their families'.
_DICTS = ("scipy.sparse.dok_matrix", "scipy.sparse.dok_array")
CHANGING = frozenset(
    """__setitem__ __delitem__ __imul__ __itruediv__ __ior__ clear eliminate_zeros getrowview pop
    popitem prune resize set_shape setdefault setdiag sort_indices sum_duplicates update""".split()  # noqa: SIM905
)


def _attempt(version: Any, cx: Trace, args: tuple, kwargs: dict[str, Value]) -> Value:
    try:
        inspect.signature(version).bind(cx, *args, **kwargs)
    except TypeError:
        raise LeftToScipy from None
    return version(cx, *args, **kwargs)


def function(*names: str) -> Callable[[F], F]:
    """For functions and classes of `scipy.sparse`. The version is given the real one first."""

    def run(version: Any, name: str, cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
        real = pkgutil.resolve_name(name)
        try:
            return _attempt(version, cx, (real, *args), kwargs)
        except LeftToScipy:
            return on_host(cx, real, *args, **kwargs)

    def register(version: F) -> F:
        for name in names:
            intrinsic(f"scipy.sparse.{name}")(partial(run, version, f"scipy.sparse.{name}"))
        return version

    return register


def in_scipy(cx: Trace, matrix: Value, name: str, /, *args: Value, **kwargs: Value) -> Value:
    if name in CHANGING and isinstance(matrix, Instance):
        leave_all_to_scipy(cx)
    return cx.call(host_method(matrix, name), *args, **kwargs)


def method(*names: str, families: tuple[str, ...] = FAMILIES) -> Callable[[F], F]:
    """A version changes only the matrices that compiled code has made."""

    def run(
        version: Any, name: str, cx: Trace, matrix: Value, /, *args: Value, **kwargs: Value
    ) -> Value:
        def case(*given: Value) -> Value:
            is_ours = isinstance(matrix, Instance) or name not in CHANGING
            try:
                if not (is_ours and is_sparse(matrix) and hasattr(kind_of(matrix), name)):
                    raise LeftToScipy
                return _attempt(version, cx, (matrix, *given), kwargs)
            except LeftToScipy:
                return in_scipy(cx, matrix, name, *given, **kwargs)

        return each_case(cx, case, *args)

    def register(version: F) -> F:
        for name in names:
            # A class with a length of its own would be iterated by position.
            kinds = families + _DICTS * (name in vars(dict) and name != "__len__")
            intrinsic(*((kind, name) for kind in kinds))(partial(run, version, name))
        return version

    return register
