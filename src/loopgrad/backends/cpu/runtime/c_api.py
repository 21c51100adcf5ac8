"""Finds the C functions of Python, NumPy and SciPy, and the fields of NumPy's arrays."""

from __future__ import annotations

import ctypes
import importlib
from functools import cache
from types import SimpleNamespace

from ....ops import binaries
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

UFUNCS = loops.HOME


def function_address(module_name: str, symbol: str) -> int:
    """Of a foreign function, a ufunc's inner loop, or what an extension module exports."""
    if module_name in (binaries.BLAS, binaries.SORTS):
        return binaries.address_of(module_name, symbol)
    if module_name in (UFUNCS, binaries.FOURIER_LOOPS):
        return ctypes.addressof(_inner_loop(module_name, *symbol.split(".")))
    if module_name == binaries.C_LIBRARY:
        return api_address(symbol)
    module = importlib.import_module(module_name)
    if hasattr(module, "c_function"):  # one of ours, which makes its functions on demand
        return module.c_function(symbol)
    return ctypes.cast(ctypes.CDLL(module.__file__)[symbol], ctypes.c_void_p).value or 0


@cache
def _inner_loop(home: str, name: str, takes: str, gives: str) -> ctypes.Array[ctypes.c_void_p]:
    """Two words: the function, and the data that it is to be given."""
    ufunc = getattr(importlib.import_module(home), name)
    fields, number = _UfuncFields.from_address(id(ufunc)), ufunc.types.index(f"{takes}->{gives}")
    return (ctypes.c_void_p * 2)(
        fields.functions[number], fields.data[number] if fields.data else 0
    )


@cache
def api_address(symbol: str) -> int:
    """Of a function of Python's C API, of NumPy's, or of the C library."""
    if symbol not in _NUMPY_API:
        return ctypes.cast(ctypes.pythonapi[symbol], ctypes.c_void_p).value or 0
    return binaries.in_numpy_api(_NUMPY_API[symbol])
