"""Everything that is particular to the operating system, or to the layout of Python's objects."""

from __future__ import annotations

import ctypes
import importlib
import os

# The C library and its mathematics are in the process already, and LLVM finds them there by name.
# threads.ll takes Linux's number for the monotonic clock, and its layout of a time.
free = ctypes.CDLL(None).free
free.argtypes, free.restype = [ctypes.c_void_p], None

# In NumPy's C interface, an array's data pointer follows the header that all objects have.
ARRAY_DATA_OFFSET = object.__basicsize__


BLAS = "scipy.linalg.cython_blas"


def function_address(module_name: str, symbol: str) -> int:
    """Of a C function that an extension module offers to Cython, or else exports."""
    module = importlib.import_module(module_name)
    if module_name != BLAS:
        return ctypes.cast(ctypes.CDLL(module.__file__)[symbol], ctypes.c_void_p).value or 0
    capsule, api = module.__pyx_capi__[symbol], ctypes.pythonapi
    name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", api)
    )
    return pointer(capsule, name(capsule))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))
