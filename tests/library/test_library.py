"""Every library function against NumPy, from the calls in tests/samples/."""

import importlib
import inspect
import pkgutil
import re

import numpy as np
import pytest
import samples
from oracle import agrees, define, slope_agrees, wave

from loopgrad.frontend import registry

ARGS = (wave(4, 5), wave(5) * 2, wave(3, 4, 4) + np.eye(4), wave(6, dtype=int), 2)

for family in pkgutil.iter_modules(samples.__path__, "samples."):
    importlib.import_module(family.name)


def name_of(sample):
    return f"{sample.__module__.removeprefix('samples.')}.{sample.__name__}"


@pytest.mark.parametrize("sample", samples.VALUES, ids=name_of)
@pytest.mark.long_table
def test_values(sample, backend):
    if backend == "xla" and sample is samples.language.roots:
        pytest.skip("`np.roots` needs LAPACK, which a StableHLO module cannot call")
    # `min` of NumPy's floats and Python's has the type of whichever wins.
    strict = sample is not samples.language.builtins_of_arrays
    agrees(sample, *ARGS, backend=backend, strict=strict)


@pytest.mark.parametrize("sample", samples.SMOOTH, ids=name_of)
@pytest.mark.long_table
def test_gradients(sample):
    def loss(*args):
        return sum([np.sum(np.sin(np.ravel(x) + np.arange(np.size(x)))) for x in sample(*args)])

    slope_agrees(loss, *ARGS)


@pytest.mark.parametrize("sample", samples.COMPLEX, ids=name_of)
def test_complex_values(sample):
    A, v, S, *rest = ARGS
    agrees(sample, *(x + 1j * np.cos(9 * x) for x in (A, v, S)), *rest, backend="reference")


@pytest.mark.parametrize("expression", samples.FAILING)
def test_exceptions(expression):
    function = define(f"def f(A, v, S, ints, k):\n    return {expression}")
    with pytest.raises((ValueError, TypeError, LookupError)) as raised:
        function(*ARGS)
    agrees(function, *ARGS, raises=raised.type)


def test_every_numpy_function_has_a_sample():
    sampled = set(re.findall(r"\.(\w+)", "".join(map(inspect.getsource, samples.VALUES))))
    targets = [target for target, _ in registry.functions()]
    names = {t.__name__ for t in targets if inspect.getmodule(t) is np and t is not np.bool}
    names |= {name for kind, name in registry.METHODS if kind is np.ndarray}
    assert len(names) > 100
    assert names <= sampled
