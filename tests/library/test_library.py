"""Every library function against NumPy, from sample calls."""

import cmath
import inspect
import math
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy
from oracle import agrees, define, slope_agrees, wave

from loopgrad.frontend import registry

ARGS = (wave(4, 5), wave(5) * 2, wave(3, 4, 4) + np.eye(4), wave(6, dtype=int), 2)

FAMILIES = [
    runpy.run_path(str(file)) for file in sorted(Path(__file__).parents[1].glob("samples/*.py"))
]


def lines(*kinds):
    """Each is compiled as one function, of `A, v, S, ints, k`. Those of SMOOTH are differentiated."""
    return [
        pytest.param(line, id=f"{Path(family['__file__']).stem}-{line[:40]}")
        for family in FAMILIES
        for kind in kinds
        for line in family.get(kind, "").strip().splitlines()
    ]


def function_of(line):
    return define(
        f"def f(A, v, S, ints, k):\n    return {line}", math=math, cmath=cmath, scipy=scipy
    )


@pytest.mark.parametrize("line", lines("SMOOTH", "OTHERS"))
def test_values(line, backend):
    agrees(function_of(line), *ARGS, backend=backend, strict="min(A[0, 0]" not in line)


@pytest.mark.parametrize("line", lines("SMOOTH"))
def test_gradients(line):
    parts = function_of(line)

    def loss(*args):
        return sum([np.sum(np.sin(np.ravel(x) + np.arange(np.size(x)))) for x in parts(*args)])

    slope_agrees(loss, *ARGS)


@pytest.mark.parametrize("line", lines("COMPLEX"))
def test_complex_values(line):
    A, v, S, *rest = ARGS
    agrees(
        function_of(line), *(x + 1j * np.cos(9 * x) for x in (A, v, S)), *rest, backend="reference"
    )


@pytest.mark.parametrize("line", lines("FAILING"))
def test_exceptions(line):
    with pytest.raises((ValueError, TypeError, LookupError)) as raised:
        function_of(line)(*ARGS)
    agrees(function_of(line), *ARGS, raises=raised.type)


def test_every_numpy_function_has_a_sample():
    sampled = set(
        re.findall(r"\.(\w+)", " ".join(line.values[0] for line in lines("SMOOTH", "OTHERS")))
    )
    targets = [target for target, _ in registry.functions()]
    names = {t.__name__ for t in targets if inspect.getmodule(t) is np and t is not np.bool}
    names |= {name for kind, name in registry.METHODS if kind is np.ndarray}
    assert len(names) > 100
    assert names <= sampled
