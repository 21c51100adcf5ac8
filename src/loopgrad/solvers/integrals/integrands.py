"""An integrand is traced once, into a block that is copied to each place that needs it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ... import ops, passes
from ...api.staging import TracedBlock, stage
from ...frontend.arrays.conversion import as_atom
from ...frontend.registry import helper
from ...frontend.state import Trace, setting
from ...frontend.state.retrying import rewinding
from ...frontend.values import Value, scalar
from ...ir import FLOAT, Atom, CompileError, Fault, Op, Type, Var
from ...library.quiet_calls import unseen
from ...transforms.autodiff import is_floating

_OUT_OF_RANGE = (
    "math domain error",
    "math range error",
    "Numerical result out of range",
    "0.0 cannot be raised to a negative power",
)


def staged(cx: Trace, f: Value, is_strict: bool = False) -> TracedBlock:
    """`f` of a float, unseen.

    Unless `is_strict`, it gives NumPy's NaN or infinity where Python's floats would raise. That is
    for points which are nearer to an end than SciPy has come.
    """
    x = Var(Type(FLOAT)).atom
    with setting(cx.handlers, caught=()):
        found = stage(cx, lambda atoms: cx.call(unseen, f, scalar(atoms[0], True)), [x])
    block = found.block if is_strict else passes.rebuild(found.block, _Lenient)
    return replace(found, block=passes.remove_dead_code(block))


class _Lenient(passes.Copier):
    def op(self, op: Op) -> None:
        if op.primitive is not ops.CHECK or not _guards_floats(op):
            super().op(op)


def _guards_floats(check: Op) -> bool:
    test = check.operands[0]
    if check.param.message == "division by zero" and isinstance(test, Var) and test.op:
        return not test.op.regions and any(map(is_floating, test.op.operands))
    return check.param.message in _OUT_OF_RANGE


def function_of(run: Callable[[Trace, Atom], Value]) -> Value:
    return helper(lambda cx, x: run(cx, as_atom(cx, x, FLOAT)), "integrand")


@helper
def compiles(cx: Trace, f: Value) -> bool:
    rewind = rewinding(cx)
    try:
        staged(cx, f)
    except Fault:
        raise
    except CompileError:
        return False
    finally:
        rewind()
    return True


@helper
def traced_once(cx: Trace, f: Value, is_strict: bool = False) -> Value:
    """The loops of a rule are traced many times over, and would each trace `f` again."""
    if is_strict and cx.handlers.caught:  # A block's failures would pass the handlers by.
        return f
    found = staged(cx, f, is_strict)
    return function_of(lambda cx, x: found.result.build(cx, passes.inline(cx.b, found.block, [x])))


@helper
def blank_result(cx: Trace, f: Value) -> Value:
    """Zeros in the form of what it returns. It is not run."""
    found = staged(cx, f)
    if ops.inner_lengths(found.block, found.block.results):
        cx.refuse("The length of this integrand depends on its data.", "Give it a fixed length.")
    return found.result.build(cx, [ops.zeros(cx.b, x.type) for x in found.block.results])
