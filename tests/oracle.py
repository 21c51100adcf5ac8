"""Holds a compiled function to what the plain one does under NumPy."""

import abc
import copy
import dataclasses
import itertools
import linecache
import re
from collections import deque

import numpy as np
import pytest
from traps import fresh

import loopgrad as lg
from loopgrad.frontend.inputs.reads import attribute_names

_names = itertools.count()


def wave(*shape, dtype=float):
    """Distinct, irregular values of both signs."""
    values = np.sin(1.0 + 1.7 * np.arange(int(np.prod(shape))) ** 1.3).reshape(shape)
    return (values if np.dtype(dtype).kind == "f" else values * 9).astype(dtype)


def define(source, **names):
    """The function `f` of this source text, which `inspect` can then find."""
    file = f"<generated {next(_names)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    namespace = {"np": np, "lg": lg, **names}
    exec(compile(source, file, "exec"), namespace)
    return namespace["f"]


def cases(text):
    """One for each line. Indented lines continue the case above them."""
    return re.sub(r"\n +", " ", text).strip().splitlines()


class Linked(metaclass=abc.ABCMeta):  # noqa: B024
    """Its instances are compared by their attributes, and by which of them are one object."""


def leaves(value, numbers=None):
    numbers = {} if numbers is None else numbers
    if isinstance(value, Linked):
        if id(value) in numbers:
            return [f"object {numbers[id(value)]}"]
        numbers[id(value)], names = len(numbers), sorted(attribute_names(value, "").split())
        return [type(value), *leaves({name: getattr(value, name) for name in names}, numbers)]
    if dataclasses.is_dataclass(value):
        return [type(value), *leaves(vars(value), numbers)]
    if isinstance(value, dict):
        return [type(value), list(value), *leaves(tuple(value.values()), numbers)]
    if isinstance(value, deque):
        return [deque, value.maxlen, *leaves(list(value), numbers)]
    if isinstance(value, tuple | list):
        parts = (leaf for item in value for leaf in leaves(item, numbers))
        return [type(value), len(value), *parts]
    return [value]


def assert_same(got, want, rtol=None, strict=True):
    """Unless `strict`, a Python number may come out as a NumPy one, as it may after a join."""
    for ours, theirs in zip(leaves(got), leaves(want), strict=True):
        if not isinstance(theirs, np.ndarray | np.generic | int | float | complex):
            assert ours == theirs
            continue
        if type(ours) is type(theirs) and not isinstance(ours, np.ndarray) and ours == theirs:
            continue  # NumPy's comparison takes minutes over a long list of numbers.
        if strict or isinstance(theirs, np.ndarray):
            assert type(ours) is type(theirs)
            assert np.asarray(ours).dtype == np.asarray(theirs).dtype
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        assert ours.shape == theirs.shape
        if theirs.dtype.kind in "fc":
            tolerance = rtol or (2e-5 if theirs.dtype.char in "fF" else 1e-10)
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance / 10)
        else:
            np.testing.assert_array_equal(ours, theirs)


def _copies(args):
    return tuple(x if isinstance(x, np.ndarray) else copy.deepcopy(x) for x in fresh(args))


def _besides_elements(args):
    """After an exception, arrays may be partly written."""
    found = leaves(
        [x for x in args if isinstance(x, list | dict | set | deque) or dataclasses.is_dataclass(x)]
    )
    return [x.shape if isinstance(x, np.ndarray) else x for x in found]


def _sharing(observed):
    arrays = [x for x in leaves(observed) if isinstance(x, np.ndarray) and x.ndim]
    return [np.shares_memory(a, b) for a, b in itertools.combinations(arrays, 2)]


def agrees(function, *args, backend="cpu", compiled=None, rtol=None, strict=True, raises=()):
    """The same results, writes to arguments and sharing of memory.

    The plain function may fail only with one of `raises`. Then the compiled one must raise the same
    class, and have made the same changes to lists, dicts and dataclasses.
    """
    compiled = compiled or lg.jit(function, backend=backend)
    theirs, ours = _copies(args), _copies(args)
    try:
        want = function(*theirs), [x for x in theirs if not callable(x)]
    except raises as error:
        with pytest.raises(type(error)) as raised:
            compiled(*ours)
        assert not isinstance(raised.value, lg.CompileError)
        if compiled._options.backend.calls_python:
            assert_same(*map(_besides_elements, (ours, theirs)), rtol, strict=False)
        return
    got = compiled(*ours), [x for x in ours if not callable(x)]
    assert_same(got, want, rtol, strict)
    assert _sharing(got) == _sharing(want), "memory is shared differently"


def agrees_on(source, make, backend="cpu", **names):
    """For an expression, or statements that return, in the names of the new dict from `make()`.

    ` | ` starts a line. Returns the class of the exception that both raise, if any.
    """
    ours, theirs = make(), make()
    used = [name for name in ours if re.search(rf"(?<![\w.'])({name})(?![\w'])", source)]
    body = source.replace(" | ", "\n ") if "return" in source else f"return {source}"
    f = define(f"def f({', '.join(used)}):\n {body}", **names)
    ours, theirs = ([values[name] for name in used] for values in (ours, theirs))
    try:
        want = f(*theirs), theirs
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        with pytest.raises(type(error)) as raised:
            lg.jit(f, backend=backend)(*ours)
        assert not isinstance(raised.value, lg.CompileError)
        return type(error)
    got = lg.jit(f, backend=backend)(*ours), ours
    assert_same(got, want)
    assert _sharing(got) == _sharing(want), "memory is shared differently"
    return None


def slope_agrees(function, *args, backend="cpu", gradient=None, compiled=None):
    """The gradient by the first argument, against central differences of the plain function."""
    given = fresh(args)
    found = (compiled or lg.jit(gradient or lg.grad(function), backend=backend))(*given)
    assert_same(given, args)
    for direction in np.random.default_rng(1).standard_normal((2, *np.shape(args[0]))):
        # A long step can cross a kink and a short one drown in rounding: either may agree.
        differences = [_difference(function, args, direction, h) for h in (1e-5, 1e-7)]
        slope = np.sum(found * direction)
        assert np.isclose(slope, differences, 1e-4, 1e-6).any(), (slope, differences)
    return found


def _difference(function, args, direction, h):
    direction = np.asfortranarray(direction) if np.asarray(args[0]).flags.fnc else direction
    above, below = (function(*fresh((args[0] + s * direction, *args[1:]))) for s in (h, -h))
    return (above - below) / (2 * h)
