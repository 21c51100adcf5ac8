"""The programs of traps.py, which array compilers tend to get wrong."""

import numpy as np
import pytest
import traps
from oracle import agrees, slope_agrees

import loopgrad as lg


@pytest.mark.parametrize("name", [name for name in traps.CASES if name not in traps.MAY_REFUSE])
def test_trap(name, backend):
    if (name, backend) == ("long_loop", "reference"):
        pytest.skip("the reference back end copies a tape at every append")
    if (name, backend) == ("eigenvalues_of_inf", "xla"):
        pytest.skip("`eig` needs LAPACK")
    function, args, has_gradient, expected = traps.CASES[name]
    compiled = lg.jit(function, backend=backend)
    agrees(
        function,
        *args,
        compiled=compiled,
        strict=False,
        raises=(IndexError, UnboundLocalError, ValueError, ZeroDivisionError),
    )
    if name in traps.CHANGES:
        with traps.CHANGES[name]():
            agrees(function, *args, compiled=compiled)
    if expected is not None:
        np.testing.assert_allclose(lg.grad(compiled)(*args), expected, 1e-9, 1e-12)
    elif has_gradient:
        slope_agrees(function, *args, backend=backend)


def test_an_int_that_is_kept_past_64_bits_names_its_cause_and_line():
    with pytest.raises(OverflowError, match=r'(?s)64 bits.*traps.py", line'):
        lg.jit(traps.python_int_outgrows_64_bits)(90)
