"""Finds the C functions of Python, NumPy and SciPy, and the fields of NumPy's arrays."""

from __future__ import annotations

import ctypes
import importlib
import os
import sys
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from types import SimpleNamespace

from ....ops.special import loops


class _ArrayFields(ctypes.Structure):
    """The start of `PyArrayObject`, which NumPy's headers compile into every extension."""

    _fields_ = (
        ("header", ctypes.c_char * object.__basicsize__),
        ("data", ctypes.c_void_p),
        ("nd", ctypes.c_int),
        ("dimensions", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("base", ctypes.c_void_p),
        ("descr", ctypes.c_void_p),
        ("flags", ctypes.c_int),
    )


class _UfuncFields(ctypes.Structure):
    """The start of `PyUFuncObject`."""

    _fields_ = (
        ("header", ctypes.c_char * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
    )


# The offset of each field.
ARRAY = SimpleNamespace(**{f[0]: getattr(_ArrayFields, f[0]).offset for f in _ArrayFields._fields_})
# An object's header ends with its type.
OBJECT_TYPE = object.__basicsize__ - 8

# Places in the table of NumPy's C API, which never change.
_NUMPY_API = {
    "PyArray_Scalar": 60,
    "PyArray_ScalarAsCtype": 62,
    "PyArray_NewCopy": 85,
    "PyArray_Empty": 184,
}

BLAS = "scipy.linalg.cython_blas"
UFUNCS = loops.HOME


def function_address(module_name: str, symbol: str) -> int:
    """Of a C function that an extension module offers to Cython, or else exports."""
    if module_name == BLAS:
        return _pointer_in(_blas_capsules()[symbol])
    if module_name == UFUNCS:
        return ctypes.addressof(_inner_loop(*symbol.split(".")))
    if module_name == "builtins":
        return api_address(symbol)
    module = importlib.import_module(module_name)
    if hasattr(module, "c_function"):  # one of ours, which makes its functions on demand
        return module.c_function(symbol)
    return ctypes.cast(ctypes.CDLL(module.__file__)[symbol], ctypes.c_void_p).value or 0


@cache
def _inner_loop(name: str, takes: str, gives: str) -> ctypes.Array[ctypes.c_void_p]:
    """Two words: the function, and the data that it is to be given."""
    ufunc = loops.ufunc_named(name)
    fields, number = _UfuncFields.from_address(id(ufunc)), ufunc.types.index(f"{takes}->{gives}")
    return (ctypes.c_void_p * 2)(fields.functions[number], fields.data[number])


@cache
def _blas_capsules() -> dict[str, object]:
    """Loads the extension alone: the rest of `scipy.linalg` takes ten times as long to import."""
    folders = [os.path.join(path, "linalg") for path in importlib.import_module("scipy").__path__]
    spec = PathFinder.find_spec(BLAS, folders)
    if "scipy.linalg" in sys.modules or not (spec and spec.loader):
        return importlib.import_module(BLAS).__pyx_capi__
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    # It lists itself as imported, which would keep a later import from naming it in its package.
    if "scipy.linalg" not in sys.modules:
        sys.modules.pop(BLAS, None)
    return module.__pyx_capi__


@cache
def api_address(symbol: str) -> int:
    """Of a function of Python's C API, of NumPy's, or of the C library."""
    if symbol not in _NUMPY_API:
        return ctypes.cast(ctypes.pythonapi[symbol], ctypes.c_void_p).value or 0
    table = _pointer_in(importlib.import_module("numpy._core._multiarray_umath")._ARRAY_API)
    return ctypes.cast(table, ctypes.POINTER(ctypes.c_void_p))[_NUMPY_API[symbol]]


def _pointer_in(capsule: object) -> int:
    api = ctypes.pythonapi
    name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", api)
    )
    return pointer(capsule, name(capsule))
