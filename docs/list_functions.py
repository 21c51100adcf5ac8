"""Writes functions.md from the library's registry: `python docs/list_functions.py`."""

import pkgutil
from pathlib import Path

import numpy as np

import loopgrad  # noqa: F401  (fills the registry)
from loopgrad.frontend import registry
from loopgrad.frontend.operators import ufuncs

MODULES = """numpy numpy.ma numpy.linalg numpy.fft numpy.random numpy.lib.stride_tricks scipy.linalg
scipy.special scipy.fft scipy.fftpack scipy.integrate scipy.spatial.distance
scipy.optimize scipy.optimize.elementwise scipy.stats scipy.signal scipy.ndimage scipy.interpolate
scipy.sparse scipy.sparse.linalg
numpy.polynomial.chebyshev numpy.polynomial.hermite numpy.polynomial.hermite_e
numpy.polynomial.legendre builtins math cmath operator
itertools functools collections heapq bisect random copy contextlib dataclasses warnings
bottleneck numexpr"""
CLASSES = """numpy.ndarray numpy.ufunc numpy.random.Generator numpy.random.RandomState
scipy.sparse.csr_array scipy.sparse.linalg.SuperLU scipy.spatial.transform.Rotation
builtins.list builtins.dict builtins.set
builtins.str builtins.int collections.Counter collections.OrderedDict collections.deque
scipy.stats.rv_continuous scipy.stats.rv_discrete scipy.stats.multivariate_normal"""

INTRODUCTION = """# Functions that compile

`python docs/list_functions.py` writes this page from the code. Another name for one of these, such
as `np.abs`, compiles too. A function of NumPy's or SciPy's that is not here is compiled from its
source, or [run by Python](python.md).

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
        names = {n: getattr(x, "__name__", n) for n, x in own.items()}
        found[home] = [n for n, x in own.items() if own.get(names[n]) is not x or n == names[n]]
    for home in CLASSES.split():
        kind, places = pkgutil.resolve_name(home), (*registry.METHODS, *registry.PROPERTIES)
        kind = kind if isinstance(kind, type) else type(kind)
        found[home] = [
            n
            for owner, n in places
            if issubclass(kind, owner) and n[0] != "_" and n not in ("is_integer", "flags", "ranf")
        ]
    found["numpy"] += ["r_", "c_", "s_", "mgrid", "ogrid"]
    return {home: sorted(set(names)) for home, names in found.items()}


if __name__ == "__main__":
    rows = (
        f"| `{home}` | {', '.join(f'`{name}`' for name in names)} |\n"
        for home, names in names_by_home().items()
    )
    Path(__file__).with_name("functions.md").write_text(INTRODUCTION + "".join(rows))
