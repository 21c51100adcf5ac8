"""Writes functions.md from the library's registry: `python docs/list_functions.py`."""

import pkgutil
from pathlib import Path

import numpy as np

import loopgrad  # noqa: F401  (fills the registry)
from loopgrad.frontend import registry, ufuncs

MODULES = """numpy numpy.linalg numpy.fft numpy.random numpy.lib.stride_tricks scipy.linalg
scipy.special scipy.fft scipy.integrate scipy.spatial.distance
scipy.optimize builtins math cmath operator
itertools functools collections heapq bisect random copy dataclasses warnings"""
CLASSES = """numpy.ndarray numpy.ufunc numpy.random.Generator numpy.random.RandomState
scipy.sparse.csr_array builtins.list builtins.dict builtins.str builtins.int"""

INTRODUCTION = """# Functions that compile

`python docs/list_functions.py` writes this page from the code. Another name for one of these, such
as `np.abs`, compiles too. A function of NumPy's or SciPy's that is not here takes
[the way through](language.md#functions-that-loopgrad-lacks).

| In | Names |
|---|---|
"""


def is_compiled(function: object) -> bool:
    is_ufunc = isinstance(function, np.ufunc) and ufuncs.is_known(function)
    return is_ufunc or registry.lookup(function) is not None


def names_by_home() -> dict[str, list[str]]:
    registry.functions()
    found = {}
    for home in MODULES.split():
        module = pkgutil.resolve_name(home)
        public = getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"])
        own = {n: x for n, x in vars(module).items() if n in public and is_compiled(x)}
        found[home] = [n for n, x in own.items() if own.get(x.__name__) is not x or n == x.__name__]
    for home in CLASSES.split():
        kind, places = pkgutil.resolve_name(home), (*registry.METHODS, *registry.PROPERTIES)
        found[home] = [
            n
            for owner, n in places
            if issubclass(kind, owner) and n[0] != "_" and n != "is_integer"
        ]
    found["numpy"] += ["r_", "c_", "s_", "mgrid", "ogrid"]
    return {home: sorted(set(names)) for home, names in found.items()}


if __name__ == "__main__":
    rows = (
        f"| `{home}` | {', '.join(f'`{name}`' for name in names)} |\n"
        for home, names in names_by_home().items()
    )
    Path(__file__).with_name("functions.md").write_text(INTRODUCTION + "".join(rows))
