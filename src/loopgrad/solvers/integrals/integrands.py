"""Functions that are traced once, into a block that is copied to each place that calls them.

The body of a loop is traced several times, so one inside the loops of a rule would be many times.
"""

from __future__ import annotations

from dataclasses import replace

from ... import ops, passes
from ...api.staging import TracedBlock, stage
from ...frontend.containers import trees
from ...frontend.registry import helper
from ...frontend.state import Trace, setting
from ...frontend.state.retrying import rewinding
from ...frontend.values import Value
from ...ir import CompileError, Fault, Op, Var
from ...library.quiet_calls import unseen
from ...transforms.autodiff import is_floating

_OUT_OF_RANGE = (
    "math domain error",
    "math range error",
    "Numerical result out of range",
    "0.0 cannot be raised to a negative power",
)


def _staged(cx: Trace, f: Value, like: tuple) -> TracedBlock:
    form, atoms = trees.flatten(cx, like)
    before = cx.strategy.values_made()
    with setting(cx.handlers, caught=()):
        found = stage(cx, lambda own: cx.call(unseen, f, *cx.unpack(form.build(cx, own))), atoms)
    # What the passes over our loops have thrown away must not count as the user's unrolling.
    cx.strategy.first_serial += cx.strategy.values_made() - before
    return found


def _copying(found: TracedBlock) -> Value:
    def call(cx: Trace, *args: Value) -> Value:
        pairs = zip(trees.flatten(cx, args)[1], found.block.params, strict=True)
        given = [ops.cast(cx.b, x, param.type.dtype) for x, param in pairs]
        return found.result.build(cx, passes.inline(cx.b, found.block, given))

    return helper(call, "integrand")


@helper
def traced_once(cx: Trace, f: Value, *like: Value) -> Value:
    """`f`, for arguments of the types of `like`. It must change nothing but its own variables."""
    if cx.handlers.caught:  # A block's failures would pass the handlers by.
        return f
    return _copying(_staged(cx, f, like))


def leniently(cx: Trace, f: Value) -> TracedBlock:
    """`f` of a float. Where Python's floats would raise, it gives NumPy's NaN or infinity.

    That is for points which are nearer to an end than SciPy has come.
    """
    found = _staged(cx, f, (0.0,))
    return replace(found, block=passes.remove_dead_code(passes.rebuild(found.block, _Lenient)))


@helper
def lenient(cx: Trace, f: Value) -> Value:
    return _copying(leniently(cx, f))


class _Lenient(passes.Copier):
    def op(self, op: Op) -> None:
        if op.primitive is not ops.CHECK or not _guards_floats(op):
            super().op(op)


def _guards_floats(check: Op) -> bool:
    test = check.operands[0]
    if check.param.message == "division by zero" and isinstance(test, Var) and test.op:
        return not test.op.regions and any(map(is_floating, test.op.operands))
    return check.param.message in _OUT_OF_RANGE


@helper
def lenient_if_it_compiles(cx: Trace, f: Value) -> Value:
    rewind = rewinding(cx)
    try:
        return cx.call(lenient, f)
    except Fault:
        raise
    except CompileError:
        rewind()
        return None


@helper
def blank_result(cx: Trace, f: Value) -> Value:
    """Zeros in the form of what it returns. It is not run."""
    found = leniently(cx, f)
    if ops.inner_lengths(found.block, found.block.results):
        cx.refuse("The length of this integrand depends on its data.", "Give it a fixed length.")
    return found.result.build(cx, [ops.zeros(cx.b, x.type) for x in found.block.results])
