"""Python's built-ins and standard library."""

from . import (
    arithmetic,
    classes,
    cmath_module,
    collections_module,
    containers,
    copying,
    getters,
    heaps,
    iteration,
    iterators,
    math_integers,
    math_module,
    numbers,
    objects,
    ordering,
    sets,
    text,
)
