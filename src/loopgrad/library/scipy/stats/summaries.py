"""`scipy.stats`: descriptive statistics, from SciPy's own source beneath its wrapper for NaN."""

from __future__ import annotations

import inspect
import pkgutil
from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays.conversion import as_array
from ....frontend.registry import intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value
from ....ir import CompileError
from ...arguments import require_default
from ...compile_time import derivative_order, refuse
from ...signatures import arguments_of
from ...stand_ins import stand_in, with_methods
from ..special.beta import betainc, betaincc, stdtr

# Each gives NaN for a sample that has one without the wrapper's help.
_OF_ONE_SAMPLE = (
    "skew kurtosis gmean hmean sem variation median_abs_deviation circmean circvar circstd"
)
_TOO_FEW = "A statistic of fewer than two values is not supported. Test the length first."


def _register(name: str, count: int) -> None:
    @intrinsic(name)
    def run(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
        given, inner = (
            arguments_of(cx, name, args, kwargs),
            inspect.unwrap(pkgutil.resolve_name(name)),
        )
        require_default(cx, "nan_policy", given.pop("nan_policy"), "propagate")
        require_default(cx, "keepdims", given.pop("keepdims"), False)
        samples = [as_array(cx, given.pop(key)) for key in list(given)[:count]]
        if count == 2:
            require_default(cx, "axis", given.pop("axis"), 0)
        shapes = {x.shape for x in samples}
        is_small = any(n in (0, 1) for shape in shapes for n in shape or (1,))
        if is_small or (count == 2 and {len(shape) for shape in shapes} != {1}):
            cx.refuse("This shape of sample is not supported.", "Give it vectors.")
        for length in (n for shape in shapes for n in shape):  # of a filtered array, say
            cx.require(ops.apply(cx.b, "less", 1, length), CompileError, _TOO_FEW)
        return cx.call(inner, *samples, **given)


for _name in _OF_ONE_SAMPLE.split():
    _register(f"scipy.stats.{_name}", 1)
_register("scipy.stats.linregress", 2)


class _Tails:
    STANDS_FOR = "distribution"


@written_in_numpy("scipy.stats._stats_py._SimpleStudentT")
def student(df: Any) -> Any:
    return stand_in(_Tails, cdf=lambda t: stdtr(df, t), sf=lambda t: stdtr(df, -t))


@written_in_numpy("scipy.stats._stats_py._SimpleBeta")
def beta(a: Any, b: Any, *, loc: Any = 0, scale: Any = 1) -> Any:
    return stand_in(
        _Tails,
        cdf=lambda x: betainc(a, b, (x - loc) / scale),
        sf=lambda x: betaincc(a, b, (x - loc) / scale),
    )


@with_methods
class _Result:
    STANDS_FOR = "result of scipy.stats"
    items: Any

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: Any) -> Any:
        return self.items[index]

    def __iter__(self) -> Any:
        return iter(self.items)


def _result(items: Any, **fields: Any) -> Any:
    if not derivative_order():  # Python can make the real one, which may be returned.
        refuse("This result is supported only under a derivative.", "Call it outside.")
    return stand_in(_Result, items=tuple([fields[name] for name in items.split()]), **fields)


@written_in_numpy("scipy.stats._stats_py.LinregressResult")
def regression(**fields: Any) -> Any:
    numbers = {name: np.float64(x) for name, x in fields.items()}
    return _result("slope intercept rvalue pvalue stderr", **numbers)


@written_in_numpy("scipy.stats._stats_py.PearsonRResult")
def correlation(statistic: Any, pvalue: Any, **_: Any) -> Any:
    return _result("statistic pvalue", statistic=statistic, pvalue=pvalue, correlation=statistic)
