"""Runs one check on one program, and says what kind of outcome that had."""

import ast
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from oracle import assert_same

import loopgrad as lg

from . import checks, settings
from .checks import outcome

# Outcomes that are not findings.
HARMLESS = {
    "ok": "agreed in every check",
    "refused": "had a CompileError that its kind of program can earn",
    "departs": "met a documented departure from NumPy",
    "unstable": "differed, but so does NumPy when its input moves a little",
    "unfit": "raises under NumPy on every input, or overflows",
}
_DEPARTURES = ("64 bits",)
_REFUSALS_ON_XLA = ("max_trips", "bound", "must be inlined")


def is_fit(case):
    """Whether NumPy runs it to a modest number on some input."""
    with suppress(SyntaxError):
        f = case.loss()
        outcomes = [outcome(f, args) for args in case.inputs()]
        returned = [x for x in outcomes if not isinstance(x, Exception)]
        if returned and not any(isinstance(x, NameError) for x in outcomes):
            return all(np.isscalar(x) and abs(x) < 1e7 for x in returned)
    return False


def verdict(case, check):
    """The kind of outcome, and a message."""
    if not is_fit(case):
        return "unfit", ""
    try:
        with settings.drawn(case.seed, case.dialect.is_optimised, check is not checks.growth):
            check(case)
    except (Exception, pytest.fail.Exception) as error:
        return _kind_of(error, case, check), " ".join(str(error).split())[:300]
    return "ok", ""


def _kind_of(error, case, check):
    message = str(error)
    if isinstance(error, lg.CompileError):
        allowed = case.dialect.refusals + _REFUSALS_ON_XLA * (case.backend == "xla")
        is_allowed = "loopgrad failed" not in message and any(x in message for x in allowed)
        return "refused" if is_allowed else "CompileError"
    if any(x in message for x in _DEPARTURES) or _differ(case, _copying_first(case)):
        return "departs"
    if case.dialect.is_smooth and check not in (checks.growth, checks.in_single_precision):
        takes_slopes = check not in (checks.values, checks.lanes)
        if _differ(case, case, 1 + 1e-12) or (takes_slopes and _has_kink(case)):
            return "unstable"
    return type(error).__name__


def _all_inputs(case):
    return *case.inputs(), *case.inputs(multiple=2), *case.lanes()


def _differ(case, other, nudge=1.0):
    """Whether NumPy gives another answer for the other case, or for slightly other inputs."""
    for f, g in ((case.values(), other.values()), (case.loss(), other.loss())):
        for M, *rest in _all_inputs(case):
            both = outcome(f, (M, *rest)), outcome(g, (M * nudge, *rest))
            try:
                assert_same(*(type(x) if isinstance(x, Exception) else x for x in both), 1e-8)
            except (AssertionError, ValueError):
                return True
    return False


def _has_kink(case, h=1e-6):
    f = case.loss()
    for M, *rest in _all_inputs(case):
        step = h * np.random.default_rng(0).standard_normal(M.shape)
        low, middle, high = found = [outcome(f, (M + i * step, *rest)) for i in (-1, 0, 1)]
        is_defined = not any(isinstance(x, Exception) for x in found)
        if is_defined and not np.isclose(middle - low, high - middle, 1e-3, 1e-4 * h):
            return True
    return False


def _copying_first(case):
    """With what loopgrad means by an overlapping assignment, which NumPy sometimes does not."""
    tree = ast.parse(case.source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            node.value = ast.Call(ast.Name("copy"), [node.value], [])
    return replace(case, source=f"from copy import copy\n{ast.unparse(tree)}")
