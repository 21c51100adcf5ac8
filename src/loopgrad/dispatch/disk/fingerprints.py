"""Describes keys by their contents, so that another process can tell whether it has the same.

A key names code, classes and modules by identity. Here code is described in full, with its file
and its lines, and a class by all that the frontend learns from it without a Read.
"""

from __future__ import annotations

import abc
import dataclasses
import enum
import os
import sys
from functools import cache, reduce
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from ...backends.loop_ir import target
from ...frontend import Leaves, Transformation
from ...frontend.host.fallback import module_of
from ...frontend.inputs.masked import Fill
from ...frontend.inputs.signatures import Tag, essence
from ...frontend.registry import is_builtin_to_us, is_trusted
from ...frontend.syntax.source import is_rewritten
from ...library.frames.data.reading import Fact
from .folder import digest

_PLAIN = frozenset(map(type, (None, True, 1, 1.0, 1j, "", b"", range(0), ..., NotImplemented)))
_HEAP_TYPE = 1 << 9
_CODE_FIELDS = (
    *("code", "names", "varnames", "freevars", "cellvars", "flags", "exceptiontable"),
    *("argcount", "posonlyargcount", "kwonlyargcount"),
    *("filename", "name", "qualname", "firstlineno", "linetable"),
)


class Unstorable(Exception):
    """Another process could not be sure of having the same thing."""


def _own_source() -> bytes:
    """By the times and sizes of its files, as Python tells whether its own bytecode is stale."""
    parts, folders = [], [str(Path(__file__).parents[2])]
    try:
        for folder in folders:
            for entry in os.scandir(folder):
                if entry.name.endswith(".py"):
                    parts.append(f"{entry.path} {entry.stat().st_mtime_ns} {entry.stat().st_size}")
                elif entry.is_dir() and entry.name != "__pycache__":
                    folders.append(entry.path)
    except OSError:
        return b""
    return digest(os.fsencode("\n".join(sorted(parts))))


# Taken on import: a file that is edited later is not the code that this process runs.
_SOURCE = _own_source()


@cache
def _software() -> bytes:
    if not _SOURCE:
        raise Unstorable("loopgrad's own source cannot be read")
    # Importing SciPy, or asking for its metadata, would take longer than all the rest of a hit.
    spec = find_spec("scipy")
    scipy = Path(spec.origin).with_name("version.py").read_text() if spec and spec.origin else ""
    python = sys.version, sys.flags.optimize
    versions = python, np.__version__, scipy, llvmlite.__version__, llvm.llvm_version_info
    return digest(_SOURCE + repr(versions).encode())


def environment() -> tuple[bytes, str]:
    return _software(), repr(target.host())


def public_name(x: Any) -> tuple[str, str] | None:
    """The module and the name under which NumPy, SciPy, Python or loopgrad has this very object."""
    name = getattr(x, "__qualname__", None) or getattr(x, "__name__", None)
    name = name or getattr(x, "__dict__", {}).get("name")  # as SciPy's distributions have
    if not isinstance(name, str):
        return None
    for module in (module_of(x), module_of(getattr(x, "__objclass__", x))):
        is_known = is_trusted(module) or module.startswith("scipy.")
        if is_known or module in ("time", "_warnings") or is_builtin_to_us(x):
            for path in (name, name.rpartition(".")[2]):
                if member_at(sys.modules.get(module), path) is x:
                    return module, path
    return None


def member_at(owner: Any, path: str) -> Any:
    """What the dotted path leads to, or None."""
    return reduce(lambda x, name: getattr(x, name, None), path.split("."), owner)


class Fingerprints:
    """Two processes that get the same digests in the same order have `objects` that correspond."""

    def __init__(self) -> None:
        self.objects: list[Any] = []
        self.numbers: dict[int, int] = {}
        self._leaves: list[Any] = []

    def copy(self) -> Fingerprints:
        other = Fingerprints()
        other.objects, other.numbers = self.objects[:], self.numbers.copy()
        return other

    def of(self, key: Any, leaves: Leaves) -> bytes:
        self._leaves = leaves.values
        return digest(repr(self._describe(key)).encode())

    def _describe(self, x: Any) -> Any:
        kind = type(x)
        if kind in _PLAIN:
            return x
        if kind is tuple:
            if len(x) == 3 and x[0] is Tag.EXTERNAL and isinstance(x[1], type):
                x = (*x[:2], next(e for e in map(essence, self._leaves) if id(e) == x[2]))
            return tuple(map(self._describe, x))
        if isinstance(x, np.dtype) or (isinstance(x, np.generic) and public_name(kind)):
            return ["numpy", repr(x) if isinstance(x, np.dtype) else (x.dtype.str, x.tobytes())]
        if kind is frozenset or (isinstance(x, tuple) and public_name(kind)):
            return [kind.__name__, *map(self._describe, x)]
        if isinstance(x, Transformation | Fill) and dataclasses.is_dataclass(x):
            return [self._describe(kind), *map(self._describe, vars(x).values())]
        if isinstance(x, Fact):
            return [kind.__name__, x.spelling]
        if isinstance(x, enum.Enum):
            return [self._describe(kind), x._name_, self._describe(x._value_), self._number(x)]
        if id(x) in self.numbers and isinstance(x, type | CodeType | ModuleType):
            return ["again", self.numbers[id(x)]]
        self._number(x)
        if kind is CodeType:
            return _code(x)
        if isinstance(x, ModuleType):
            return ["module", x.__name__]
        if name := public_name(x):
            return ["public", name]
        if kind is FunctionType and _is_decorated_here(x):
            return ["own", x.__module__, x.__qualname__, x.__code__.co_firstlineno]
        if isinstance(x, type):
            return self._class(x)
        raise Unstorable(f"it depends on a {kind.__name__}")

    def _number(self, x: Any) -> int:
        if id(x) not in self.numbers:
            self.numbers[id(x)] = len(self.objects)
            self.objects.append(x)
        return self.numbers[id(x)]

    def _class(self, kind: type) -> list[Any]:
        name = [kind.__module__, kind.__qualname__, kind.__name__]
        if kind.__module__.startswith("numba."):  # The library has its rules, and reads no member.
            return [*name, sys.modules["numba"].__version__]
        if not kind.__flags__ & _HEAP_TYPE:
            return name
        if type(kind) not in (type, abc.ABCMeta, enum.EnumType):
            raise Unstorable(f"`{kind.__name__}` has a metaclass")
        # `register` makes subclasses that no base shows.
        kin = [
            (issubclass(kind, other), issubclass(other, kind))
            for other in self.objects
            if isinstance(other, type) and abc.ABCMeta in (type(kind), type(other))
        ]
        members = [(key, self._member(value)) for key, value in vars(kind).items()]
        extras = self._enumeration(kind) if isinstance(kind, enum.EnumType) else self._record(kind)
        return [name, self._describe(kind.__bases__), kin, members, extras]

    def _member(self, value: Any) -> Any:
        """The frontend gets a member's contents by a Read, but goes by its kind without one."""
        if _is_plain(value):
            return value
        traits = [hasattr(type(value), name) for name in ("__get__", "__set__", "cache_info")]
        has_setter = isinstance(value, property) and value.fset is not None
        return [type(value).__qualname__, traits, has_setter]

    def _record(self, kind: type) -> list[Any]:
        def default(x: Any) -> Any:
            return x if _is_plain(x) else [x is dataclasses.MISSING, self._number(x)]

        fields = [
            (
                [f.name, f.init, f.compare, f.repr, f.kw_only is True, f._field_type.name],
                default(f.default),
                default(f.default_factory),
            )
            for f in vars(kind).get("__dataclass_fields__", {}).values()
        ]
        settings = repr(vars(kind).get("__dataclass_params__"))
        abstract = sorted(vars(kind).get("__abstractmethods__", ()))
        return [fields, settings, abstract, self._number(kind.__new__)]

    def _enumeration(self, kind: Any) -> list[Any]:
        """Its members are constants, whose methods and attributes are used at compile time."""
        if kind.__module__ == "enum":
            return []
        members = kind.__members__
        names = {*vars(kind), *(name for member in members.values() for name in vars(member))}
        methods = (x for x in vars(kind).values() if type(x) is FunctionType)
        if (
            any(name not in members and not name.startswith("_") for name in names)
            or any(method.__module__ != "enum" for method in methods)
            or any(
                b.__flags__ & _HEAP_TYPE and not issubclass(b, enum.Enum) for b in kind.__bases__
            )
        ):
            raise Unstorable(f"`{kind.__name__}` has more than its members")
        return [(name, self._describe(member)) for name, member in members.items()]


def _is_decorated_here(function: FunctionType) -> bool:
    """Whether it is at the top level of one of loopgrad's modules, like the one behind `scan`."""
    is_ours = function.__globals__["__name__"].startswith("loopgrad.")
    return is_ours and function.__code__.co_qualname.isidentifier()


def _is_plain(x: Any) -> bool:
    return type(x) in _PLAIN or (type(x) is tuple and all(map(_is_plain, x)))


def _code(code: CodeType) -> list[Any]:
    def constant(x: Any) -> Any:
        if type(x) is frozenset:
            return sorted(map(repr, x))
        return _code(x) if type(x) is CodeType else x

    if is_rewritten(code):
        raise Unstorable(f"the source of `{code.co_name}` cannot be checked against its code")
    return [[getattr(code, f"co_{name}") for name in _CODE_FIELDS], *map(constant, code.co_consts)]
