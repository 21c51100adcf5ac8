"""Our versions of NumPy's, `math`'s and Python's functions. `library/` fills this in."""

from __future__ import annotations

import collections
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from .values import Partial, Value, kind_of

F = TypeVar("F", bound=Callable[..., Any])

# See Note [Data frames] in library/frames/.
DATA_PACKAGES = ("pandas", "polars", "xarray")
# What these hold is taken to stay as it is, so it needs no guard.
_TRUSTED_PACKAGES = {
    "builtins",
    "cmath",
    "dataclasses",
    "functools",
    "itertools",
    "loopgrad",
    "math",
    "_operator",
    "operator",
    "numpy",
    "scipy",
    *DATA_PACKAGES,
}
# Outside those and Python's own, the packages of which we have versions.
_COVERED = {"bottleneck", "numba", "numexpr", "tqdm"}
# These modules are compiled as a user's are. Users derive from `LinearOperator`.
_AS_USERS = ("scipy.sparse.linalg._interface",)


# Python runs these packages' code, which does what compiled code cannot.
NEVER_INLINED = frozenset(
    """argparse configparser csv datetime decimal genericpath glob gzip h5py json logging matplotlib
    os pandas pathlib pickle polars posixpath pprint re shutil string subprocess tempfile textwrap
    threading traceback xarray""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Intrinsic:
    """Runs at compile time. It is given the trace, and then the call's arguments as values."""

    run: Callable[..., Any]
    # For errors.
    name: str

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"`{self.name}` can be called only in compiled code")

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.run)


# By the id of the function that each stands for, which is kept alive beside it.
_functions: dict[int, tuple[Any, Any]] = {}
# By module, how to register each version that needs no place until someone imports that module.
_awaited: dict[str, list[tuple[str, Callable[[Any], None]]]] = {}
# By the id of a method as its class holds it, which is how a bound method from outside arrives.
_unbound: dict[int, tuple[Any, Any]] = {}
# By the code that all the wrappers from one decorator share.
_wrappers: dict[CodeType, Any] = {}
# The Python behind each function that is compiled from its own source.
SOURCES: set[FunctionType] = set()
# Each is asked of a call before our version is, and returns NotImplemented to pass it on. It is
# given the trace, the function, its version or else itself, the arguments and the keywords.
OVERRIDES: list[Callable[..., Any]] = []
_ranks: dict[Callable[..., Any], int] = {}
# For a package whose classes have too many methods to list, what gives our version of one, bound.
METHODS_OF_PACKAGES: dict[str, Callable[[Value, str], Value | None]] = {}
# Those of our own functions that may call themselves to a depth that the data decide.
RECURSIVE: set[Any] = set()
# For a class whose objects enter compiled code as stand-ins: the class of those, and their fields.
STAND_INS: dict[type, tuple[type, Callable[[Any], dict[str, Any]]]] = {}


class _Members(dict[tuple[type, str], Any]):
    """By class and name. Asking for one brings in those of newly imported modules."""

    def __contains__(self, place: object) -> bool:
        _register_imported()
        return super().__contains__(place)

    def get(self, place: tuple[type, str], default: Any = None) -> Any:
        return self[place] if place in self else default  # noqa: SIM401


METHODS, PROPERTIES = _Members(), _Members()


@cache
def complete() -> None:
    """Imports all that fills this in, which a function that is on disk has no need to wait for."""
    for package in ("api", "library", "linalg", "sharding", "solvers"):
        home = importlib.import_module(f"loopgrad.{package}")
        for module in pkgutil.walk_packages(home.__path__, f"{home.__name__}."):
            importlib.import_module(module.name)


def _complete_for(x: Any) -> None:
    """If it may have a version of ours."""
    package = str(getattr(x, "__module__", None) or "builtins").partition(".")[0]
    if package in _TRUSTED_PACKAGES or package in _COVERED or package in sys.stdlib_module_names:
        complete()
        _register_imported()


def add_override(override: Callable[..., Any], rank: int) -> None:
    """Those of lower rank are asked first."""
    _ranks[override] = rank
    OVERRIDES[:] = sorted(_ranks, key=_ranks.__getitem__)


def lookup(function: Any) -> Any:
    if type(function) is FunctionType and function.__code__ in _wrappers:
        return Partial(_wrappers[function.__code__], (function,))
    if callable(function) and id(function) not in _functions:
        _register_imported()
    return (_functions.get(id(function)) or _unbound.get(id(function), (None, None)))[1]


def functions() -> list[tuple[Any, Any]]:
    """Each function that has a version of ours, with that version."""
    complete()
    for module in list(_awaited):
        importlib.import_module(module)
    _register_imported()
    return list(_functions.values())


def _register_imported() -> None:
    for module in _awaited.keys() & sys.modules.keys():
        for name, register in _awaited.pop(module, ()):
            if target := getattr(sys.modules[module], name, None):
                register(target)


def _register(version: Any, targets: tuple[Any, ...], table: _Members) -> None:
    def function(target: Any) -> None:
        _functions[id(target)] = (target, version)

    def member(name: str, kind: type) -> None:
        table[kind, name] = version
        own = vars(kind).get(name)
        if table is METHODS and isinstance(own, staticmethod):
            function(own.__func__)
        elif table is METHODS and inspect.isroutine(own):
            _unbound[id(own)] = (own, version)

    for target in targets:
        if isinstance(target, str):
            _await(target, function)
        elif not isinstance(target, tuple):
            function(target)
        elif isinstance(target[0], str):
            _await(target[0], partial(member, target[1]))
        else:
            table[target] = version


def _name_of(target: Any) -> str:
    name = target[1] if isinstance(target, tuple) else getattr(target, "__name__", str(target))
    return name.rpartition(".")[2]


def _await(dotted_name: str, register: Callable[[Any], None]) -> None:
    module, _, name = dotted_name.rpartition(".")
    _awaited.setdefault(module, []).append((name, register))


def intrinsic(*targets: Any) -> Callable[[F], F]:
    """Stand in for these functions, or for methods given as `(class, name)`.

    A function or a class may be given by its dotted name, which does not import its module.
    """

    def register(run: F) -> F:
        _register(helper(run, _name_of(targets[0])), targets, METHODS)
        return run

    return register


def helper(run: Callable[..., Any], name: str = "") -> Callable[..., Any]:
    """An intrinsic for the functions `written_in_numpy` to call, which they do without a trace."""
    return Intrinsic(run, name or run.__name__)


def intrinsic_property(*targets: Any) -> Callable[[F], F]:
    def register(run: F) -> F:
        _register(helper(run), targets, PROPERTIES)
        return run

    return register


def written_in_numpy(*targets: Any) -> Callable[[F], F]:
    """Like `intrinsic`, for a function that is compiled as the user's own code is."""

    def register(function: F) -> F:
        _register(function, targets, METHODS)
        return function

    return register


def for_wrappers_like(sample: Any) -> Callable[[F], F]:
    """Like `written_in_numpy`, for all that one decorator makes. It is given the wrapper first."""

    def register(function: F) -> F:
        _wrappers[sample.__code__] = function
        return function

    return register


def stands_in_for_inputs(name: str, stand_in: type) -> Callable[[F], F]:
    """For what gives a stand-in's fields, from an object of just the class with this name."""

    def register(fields: F) -> F:
        _await(name, lambda kind: STAND_INS.update({kind: (stand_in, fields)}))
        return fields

    return register


def has_stand_in(kind: type) -> bool:
    if kind not in STAND_INS and package_of(kind) == "scipy":
        _complete_for(kind)
    return kind in STAND_INS


def recursive(function: F) -> F:
    RECURSIVE.add(function)
    return function


def from_source(*targets: Any) -> None:
    """Compile these functions, given as for `intrinsic`, from their own Python source.

    That is tried for any function. These are known to work: they are listed and tested as our
    versions are, and what they or their private helpers raise is taken for the answer.
    """
    for target in targets:
        if isinstance(target, str):
            _await(target, from_source)
        else:
            SOURCES.add(source := getattr(target, "_implementation", target))
            _functions[id(target)] = (target, source)


def package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def is_users(kind: type) -> bool:
    package = package_of(kind)
    return not (
        is_builtin_to_us(kind) or package in sys.stdlib_module_names or package in NEVER_INLINED
    )


def own_version(owner: Value, name: str) -> Value | None:
    """Our version of a method, bound, unless the user's class overrides it."""
    if find := METHODS_OF_PACKAGES.get(package_of(kind_of(owner))):
        return find(owner, name)
    for kind in kind_of(owner).__mro__:
        if (kind, name) in METHODS:
            return Partial(METHODS[kind, name], (owner,))
        # A named tuple's class is the user's, but `collections` wrote its methods.
        if name in vars(kind) and is_users(kind) and not _is_from_collections(vars(kind)[name]):
            break
    return None


def _is_from_collections(method: Any) -> bool:
    return getattr(method, "__globals__", None) is vars(collections)


def is_trusted(module: str) -> bool:
    return module.partition(".")[0] in _TRUSTED_PACKAGES and module not in _AS_USERS


def is_of_builtin_kind(x: Any) -> bool:
    """Whether `is_builtin_to_us` may hold for another callable object of its class."""
    complete()
    _register_imported()
    is_listed = any(type(function) is type(x) for function, _ in _functions.values())
    return is_listed or isinstance(x, type | ModuleType) or inspect.isroutine(x)


def is_builtin_to_us(x: Any) -> bool:
    """Whether `x` is a module, class or function of Python, NumPy, SciPy or loopgrad itself."""
    if isinstance(x, ModuleType):
        return is_trusted(x.__name__)
    if not callable(x) or id(x) in _functions:
        return id(x) in _functions
    # A wrapper takes on the `__module__` of what it wraps, but keeps its own globals.
    if type(x) is FunctionType:
        is_ours = is_trusted(x.__globals__.get("__name__", ""))
    else:
        is_bound = not isinstance(getattr(x, "__self__", None), ModuleType | None)
        is_function = not is_bound and (isinstance(x, type) or inspect.isroutine(x))
        is_ours = is_function and is_trusted(str(getattr(x, "__module__", None)))
    if not is_ours:
        _complete_for(x if isinstance(x, type) or inspect.isroutine(x) else type(x))
    return is_ours or id(x) in _functions
