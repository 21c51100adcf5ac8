"""Whole programs that were written with no compiler in mind."""

import apps
import field_programs
import pytest
from oracle import agrees, slope_agrees

CASES = apps.cases() | field_programs.cases()


@pytest.mark.parametrize("name", CASES)
@pytest.mark.long_table
def test_value(name):
    function, args = CASES[name]
    agrees(function, *args, rtol=1e-7)


@pytest.mark.parametrize("name", field_programs.cases())
def test_gradient(name):
    function, args = CASES[name]
    slope_agrees(function, *args)
