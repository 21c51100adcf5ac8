"""`numexpr.evaluate`. NumExpr itself parses and types the string, and we trace its instructions."""

from __future__ import annotations

import ast
import importlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..frontend.arrays.conversion import as_array
from ..frontend.containers.outside_fields import global_field, read_field
from ..frontend.control.branches import branch
from ..frontend.interp.expressions import Evaluator
from ..frontend.objects.fields import if_bound
from ..frontend.operators.operators import truth
from ..frontend.registry import intrinsic
from ..frontend.state import Retrace, Trace
from ..frontend.state.places import Variable
from ..frontend.values import Absent, External, Value, sample_of
from ..ir import CompileError

_DTYPES = dict(zip("bilfdc", map(np.dtype, ("?", "i4", "i8", "f4", "f8", "c16")), strict=True))
_EMPTY = "NumExpr gives a shape of its own for this empty array. Test for it first."


def _divide(x: Any, y: Any) -> Any:
    return x / y if x.dtype.kind != "i" else (x - np.fmod(x, y)) // y


def _floor_divide(x: Any, y: Any) -> Any:
    return x // y if x.dtype.kind == "i" else np.floor(x / y)


def _remainder(x: Any, y: Any) -> Any:
    return x % y if x.dtype.kind == "i" else x - np.floor(x / y) * y


def _power(x: Any, y: Any) -> Any:
    if x.dtype.kind != "i":
        return x**y
    if np.any(y < 0):
        raise CompileError("NumExpr has no sound answer for an int to a negative power.")
    return x**y


def _total(combine: Any) -> Any:
    def total(x: Any, axis: Any) -> Any:
        if not x.size:
            raise CompileError(_EMPTY)
        if axis is not None and x.ndim and axis >= x.ndim:
            raise ValueError("reduction axis is out of bounds")
        return combine.reduce(x, axis if x.ndim else None, x.dtype)

    return total


# The other instructions and functions have NumPy's names.
_OPERATIONS: dict[str, Any] = {
    "cast": np.asarray,
    "neg": np.negative,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": _divide,
    "floordiv": _floor_divide,
    "mod": _remainder,
    "pow": _power,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "eq": np.equal,
    "ne": np.not_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "complex": lambda x, y: x + 1j * y,
    "sum": _total(np.add),
    "prod": _total(np.multiply),
    "min": _total(np.fmin),
    "max": _total(np.fmax),
}


def _from_caller(cx: Trace, name: str, local_dict: Value, global_dict: Value) -> Value:
    frame = cx.frames[-1]
    definition, function = frame.definition, frame.function
    if not isinstance(function, External):
        cx.refuse("NumExpr cannot see its caller's variables here.", "Call it directly.")

    def as_global() -> Value:
        if global_dict is not None:
            return cx.call(_item, global_dict, name)
        value = read_field(cx.inputs, cx.heap, global_field(function, name))
        return if_bound(cx, value, KeyError, name)

    if local_dict is not None:
        is_there = truth(cx, cx.call(_has, local_dict, name))
        return branch(cx, is_there, lambda: cx.call(_item, local_dict, name), as_global)
    evaluator = Evaluator(cx, frame, None)
    if name in definition.locals:
        if name not in definition.captured:  # No syntax shows this read, so joins have dropped it.
            definition.captured.add(name)
            raise Retrace
        is_bound = cx.load(Variable(frame, name)) is not Absent.UNBOUND
        return evaluator.name(ast.Name(name)) if is_bound else as_global()
    is_outer = evaluator.variable(name) or name in sample_of(function).__code__.co_freevars
    if is_outer and name not in definition.outer_names:
        cx.refuse(f"NumExpr may not see the outer variable `{name}`.", "Pass it in `local_dict`.")
    return evaluator.name(ast.Name(name)) if is_outer else as_global()


def _has(names: Any, name: str) -> Any:
    return name in names


def _item(names: Any, name: str) -> Any:
    return names[name]


def _run(cx: Trace, numexpr: Any, program: Any, operands: Sequence[Value]) -> Value:
    """Register 0 is the result. The operands follow, then the constants, and then temporaries."""
    kinds = program.fullsig.decode()[1:]
    given = zip((*operands, *program.constants), kinds, strict=False)
    registers = {i: cx.call(np.asarray, x, _DTYPES[kind]) for i, (x, kind) in enumerate(given, 1)}
    functions = {
        (name.decode().rpartition("_")[2], code): name
        for name, code in numexpr.interpreter.funccodes.items()
    }

    def number(register: bytes) -> int:
        return int(re.findall(rb"\d+", register)[0])

    for opcode, target, *rest in (x for x in numexpr.disassemble(program) if x[0] != b"noop"):
        name, _, types = opcode.decode().rpartition("_")
        inputs = [registers[number(x)] for x in rest if isinstance(x, bytes)]
        if name == "func":
            name = functions[types[:-1], rest[len(inputs)]].decode().rpartition("_")[0]
        elif types.endswith("n"):
            inputs.append(rest[1])
        value = cx.call(_OPERATIONS.get(name) or getattr(np, name), *inputs)
        registers[number(target)] = cx.call(np.asarray, value, _DTYPES[types[0]])
    return registers[0]


def _delivered(value: Any, out: Any, casting: Any, is_total: Any, *operands: Any) -> Any:
    if not is_total:  # Operands that the instructions leave unused still give their shape.
        value = np.broadcast_arrays(value, *operands)[0]
    if out is None:
        return np.array(value)
    if not np.can_cast(value.dtype, out.dtype, casting):
        raise TypeError("The result cannot be cast to the dtype of `out`")
    if value.ndim > out.ndim:
        raise ValueError("non-broadcastable output operand")
    out[...] = value
    return out


@intrinsic("numexpr.evaluate")
def evaluate(
    cx: Trace,
    ex: Value,
    local_dict: Value = None,
    global_dict: Value = None,
    out: Value = None,
    order: Value = "K",
    casting: Value = "same_kind",
    sanitize: Value = None,
    *,
    disable_cache: Value = False,
    optimization: Value = "aggressive",
    truediv: Value = "auto",
) -> Value:
    numexpr = importlib.import_module("numexpr")
    if (
        not isinstance(ex, str)
        or order not in ("K", "C")
        or casting not in ("same_kind", "unsafe", "safe")
    ):
        cx.refuse(
            "NumExpr needs a string that is known at compile time, and its usual options.",
            "Write the string out, with a variable for each number that changes.",
        )
    cx.inputs.read(None, _release, "numexpr")
    options = {
        "optimization": optimization,
        "truediv": truediv is True,
        "sanitize": sanitize is not False,
    }
    names = cx.run_now(numexpr.necompiler.getExprNames, ex, options, options["sanitize"])[0]
    arrays = [
        as_array(cx, cx.call(np.asarray, _from_caller(cx, x, local_dict, global_dict)))
        for x in names
    ]
    kinds = [numexpr.necompiler.getType(np.empty(0, x.dtype)) for x in arrays]
    if casting == "safe" and any(x.dtype == np.uint64 for x in arrays):
        cx.fail(TypeError, "uint64 cannot be cast to int64 by the rule 'safe'")
    program = cx.run_now(numexpr.NumExpr, ex, list(zip(names, kinds, strict=True)), **options)
    if b"s" in program.fullsig:
        cx.refuse("Strings are not supported in NumExpr.", "Compare them with NumPy.")
    is_total = numexpr.disassemble(program)[-1][0].startswith((b"sum", b"prod", b"min", b"max"))
    return cx.call(_delivered, _run(cx, numexpr, program, arrays), out, casting, is_total, *arrays)


def _release(_: Any, package: str) -> str:
    """A version on disk holds what this release made of the string."""
    return importlib.import_module(package).__version__
