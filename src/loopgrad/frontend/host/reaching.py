"""What Python can reach from a real object, and whether any of that has changed."""

from __future__ import annotations

import gc
import pickle
import random
import sys
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import is_
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..registry import NEVER_INLINED, is_trusted, package_of
from ..values import Transformed

_ATOMIC = frozenset((bool, int, float, complex, str, bytes, type(None), *np.sctypeDict.values()))
# In bytes. Comparing in place is faster from here on.
_LONG = 2**16
_MOST_MEMENTOS = 8
_HOLDERS = (dict, list, tuple, set, deque, SimpleNamespace, CellType)


@dataclass
class Reach:
    # By their ids.
    objects: dict[int, Any] = field(default_factory=dict)
    # The globals that its functions name, each with the id of its module's dict.
    names: set[tuple[int, str]] = field(default_factory=set)

    @property
    def arrays(self) -> list[np.ndarray]:
        return [x for x in self.objects.values() if isinstance(x, np.ndarray)]


def reach_of(roots: Iterable[Any], follows_code: bool = False) -> Reach:
    """These objects and their data. With `follows_code`, also what their code may name."""
    reach, queue = Reach(), list(roots)
    for x in queue:
        if type(x) in _ATOMIC or id(x) in reach.objects:
            continue
        reach.objects[id(x)] = x
        if str(type(x).__module__).startswith("numba."):  # All else there is its compiler's.
            queue.append(getattr(x, "__wrapped__", None))
        elif isinstance(x, _HOLDERS) or not _is_standard(type(x)):
            parts = gc.get_referents(x) if not isinstance(x, type) else []
            queue += () if _ATOMIC.issuperset(map(type, parts)) else parts
        if follows_code:
            queue += _named_by(x, reach.names)
    return reach


def _is_standard(kind: type) -> bool:
    package = str(kind.__module__).partition(".")[0]
    return package in sys.stdlib_module_names and package not in ("functools", "_functools")


def _is_library(module: Any) -> bool:
    """Whether its code is taken to name nothing of the user's."""
    package = str(module).partition(".")[0]
    return is_trusted(package) or package in NEVER_INLINED or package in sys.stdlib_module_names


def _named_by(x: Any, named: set[tuple[int, str]]) -> list[Any]:
    if isinstance(x, MethodType | Transformed) or type(x) in (property, staticmethod, classmethod):
        return gc.get_referents(x)
    if isinstance(x, type):
        return [] if _is_library(x.__module__) else [*x.__bases__, *vars(x).values()]
    if not isinstance(x, FunctionType):
        owner = getattr(x, "__self__", None) if isinstance(x, type(len)) else None
        return [] if isinstance(owner, ModuleType) else [owner]
    found = [*(x.__closure__ or ()), x.__defaults__, x.__kwdefaults__]
    if _is_library(x.__globals__.get("__name__")):
        return found
    codes, spaces = [x.__code__], [x.__globals__]
    for code in codes:
        codes += (const for const in code.co_consts if isinstance(const, CodeType))
    names = {name for code in codes for name in code.co_names}
    for space in spaces:
        named.update((id(space), name) for name in names)
        own = [space[name] for name in names & space.keys()]
        modules = (vars(y) for y in own if type(y) is ModuleType and not _is_library(y.__name__))
        spaces += [y for y in modules if not any(y is other for other in spaces)]
        found += own
    return found


def share_memory(first: Any, second: Any) -> bool:
    ours, theirs = reach_of([first]).arrays, reach_of([second]).arrays
    return any(np.may_share_memory(x, y) for x in ours for y in theirs)


def are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    """Bit for bit, so that a NaN is equal to itself."""
    if first.shape != second.shape or first.nbytes < _LONG or first.dtype.hasobject:
        return first.shape == second.shape and first.tobytes() == second.tobytes()
    return np.array_equal(first.ravel().view(np.uint8), second.ravel().view(np.uint8))


def shows_its_state(x: Any) -> bool:
    """Whether a Memento would see it change. It would not for a file, a lock or a generator."""
    is_opaque = type(x).__module__.startswith(("numpy.random", "_io", "_thread"))
    return not (is_opaque or hasattr(type(x), "__next__") or isinstance(x, random.Random))


def state_of_draws() -> bytes:
    """That of the generators behind `np.random` and `random`."""
    return pickle.dumps((np.random.get_state(legacy=False), random.getstate()))


class Memento:
    """What some objects hold now."""

    def __init__(self, objects: Iterable[Any]) -> None:
        self._held = [(x, _state(x)) for x in objects]

    def renewed(self) -> Memento:
        return Memento(x for x, _ in self._held)

    def is_current(self) -> bool:
        return all(_has_state(x, old) for x, old in self._held)


def _state(x: Any) -> Any:
    """A series or a frame keeps its contents several objects down, beside caches."""
    if isinstance(x, np.ndarray):
        return np.array(x)
    return x.copy() if package_of(type(x)) == "pandas" and hasattr(x, "iloc") else _parts(x)


def _has_state(x: Any, old: Any) -> bool:
    if isinstance(old, np.ndarray):
        return are_equal(np.asarray(x), old)
    return are_identical(_parts(x), old) if isinstance(old, list) else x.equals(old)


class Shares:
    """What Python has kept or handed out, by labels. See fallback/sharing.py."""

    def __init__(self) -> None:
        self._mementos: dict[str, list[Memento]] = {}
        # Those that have had too many to compare, and are taken to change at every call.
        self._untold: set[str] = set()

    def add(self, site: str, objects: list[Any]) -> None:
        if site not in self._untold:
            self._mementos.setdefault(site, []).append(Memento(objects))
            if len(self._mementos[site]) > _MOST_MEMENTOS:
                self._untold.add(site)
                del self._mementos[site]

    def changed(self) -> frozenset[str]:
        """Since this was last asked."""
        own = self._mementos
        sites = [site for site in own if not all(x.is_current() for x in own[site])]
        for site in sites:
            own[site] = [x.renewed() for x in own[site]]
        return frozenset((*sites, *self._untold))


def _parts(x: Any) -> list[Any]:
    if isinstance(x, dict):
        return [*x, *x.values()]
    if isinstance(x, list | tuple | set | deque):
        return list(x)
    return [*_parts(getattr(x, "__dict__", ())), *gc.get_referents(x)]


def are_identical(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second))
