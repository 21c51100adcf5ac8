"""Python's built-ins and standard library."""

from . import (
    arithmetic,
    cmath_module,
    collections_module,
    containers,
    heaps,
    iteration,
    iterators,
    math_integers,
    math_module,
    numbers,
    objects,
    ordering,
    text,
)
