"""Finds the C functions of BLAS, of LAPACK and of NumPy's sorts."""

from __future__ import annotations

import ctypes
import importlib
import os
import sys
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

import numpy as np

# The homes of foreign functions. A symbol of BLAS, which includes LAPACK, is such as "dgemm".
BLAS = "BLAS"
C_LIBRARY = "builtins"
# Such as "argsort.stable.float64". These give 0 unless they run out of memory.
SORTS = "sorts"
# The inner loops of these gufuncs, such as "fft.Dd.D".
FOURIER_LOOPS = "numpy.fft._pocketfft_umath"
# Such as "select.float64", from backends/llvm/selection.py.
SELECTIONS = "selections"

# The place in NumPy's C API of what `PyDataType_GetArrFuncs` calls, and places in what that gives.
_GET_FUNCTIONS, _FIRST_SORT, _SORT_KINDS = (
    365,
    {"sort": 33, "argsort": 36},
    ("quick", "heap", "stable"),
)


def address_of(home: str, symbol: str) -> int:
    return _in_blas(symbol) if home == BLAS else _sort(*symbol.split("."))


def _sort(name: str, kind: str, dtype: str) -> int:
    get = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object)
    functions = get(in_numpy_api(_GET_FUNCTIONS))(np.dtype(dtype))
    return functions[_FIRST_SORT[name] + _SORT_KINDS.index(kind)]


@cache
def _in_blas(name: str) -> int:
    """From the library that NumPy uses, since the idle threads of a second would fight its own.

    NumPy's wheels have one to themselves, with 64-bit ints. Other builds share SciPy's, whose ints
    have 32 bits. A 64-bit word serves both, since its low half comes first.
    """
    own = ctypes.CDLL(importlib.import_module("numpy.linalg._umath_linalg").__file__)
    if function := getattr(own, f"scipy_{name}_64_", None):
        return ctypes.cast(function, ctypes.c_void_p).value or 0
    return in_scipy(name)


def in_scipy(name: str) -> int:
    return _pointer_in(_capsules("cython_blas").get(name) or _capsules("cython_lapack")[name])


@cache
def _capsules(extension: str) -> dict[str, object]:
    """Loads the extension alone: the rest of `scipy.linalg` takes ten times as long to import."""
    folders = [os.path.join(path, "linalg") for path in importlib.import_module("scipy").__path__]
    spec = PathFinder.find_spec(name := f"scipy.linalg.{extension}", folders)
    if "scipy.linalg" in sys.modules or not (spec and spec.loader):
        return importlib.import_module(name).__pyx_capi__
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    # It lists itself as imported, which would keep a later import from naming it in its package.
    if "scipy.linalg" not in sys.modules:
        sys.modules.pop(name, None)
    return module.__pyx_capi__


def in_numpy_api(place: int) -> int:
    table = _pointer_in(importlib.import_module("numpy._core._multiarray_umath")._ARRAY_API)
    return ctypes.cast(table, ctypes.POINTER(ctypes.c_void_p))[place]


def _pointer_in(capsule: object) -> int:
    api = ctypes.pythonapi
    name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", api)
    )
    return pointer(capsule, name(capsule))
