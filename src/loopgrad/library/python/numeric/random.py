"""`random`."""

from __future__ import annotations

import random
from typing import Any

import numpy as np

from ....frontend import host
from ....frontend.registry import helper, intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value, is_number, is_python_number, kind_of
from ...random.streams import in_python

_REAL = (
    *("betavariate", "expovariate", "gammavariate", "gauss", "lognormvariate", "normalvariate"),
    *("paretovariate", "random", "triangular", "uniform", "vonmisesvariate", "weibullvariate"),
)
_RESULTS = {
    **dict.fromkeys(_REAL, 0.0),
    **dict.fromkeys(("getrandbits", "randint", "randrange"), 0),
    "seed": None,
    "setstate": None,
}


def _like(cx: Trace, name: str, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    """A value of the result's type. NumPy's scalars pass theirs on through Python's arithmetic."""
    given = [*args, *kwargs.values()]
    if name not in _REAL or all(map(is_python_number, given)) or not all(map(is_number, given)):
        return _RESULTS[name]
    samples = [kind_of(x)(2 + i) for i, x in enumerate(given)]
    named = dict(zip(kwargs, samples[len(args) :], strict=True))
    return cx.run_now(getattr(random.Random(0), name), *samples[: len(args)], **named)


def _in_python(name: str) -> None:
    def function(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
        like = _like(cx, name, args, kwargs)
        return host.call(cx, getattr(random, name), args, kwargs, host.form_of(cx, like))

    def method(cx: Trace, rng: Value, /, *args: Value, **kwargs: Value) -> Value:
        return cx.call(in_python, rng, name, _like(cx, name, args, kwargs), *args, **kwargs)

    intrinsic(getattr(random, name))(function)
    intrinsic((random.Random, name))(method)


for _name in _RESULTS:
    _in_python(_name)


@intrinsic(random.Random)
def _new(cx: Trace, x: Value = None) -> Value:
    return host.call(cx, random.Random, (x,), {}, host.opaque(random.Random(0)))


@written_in_numpy((random.Random, "choice"))
def _choice(rng: Any, seq: Any) -> Any:
    if len(seq) == 0:
        raise IndexError("Cannot choose from an empty sequence")
    return seq[rng.randrange(len(seq))]


@written_in_numpy((random.Random, "shuffle"))
def _shuffle(rng: Any, x: Any) -> None:
    for i in range(len(x) - 1, 0, -1):
        j = rng.randrange(i + 1)
        x[i], x[j] = x[j], x[i]


@written_in_numpy(random.choice)
def choice(seq: Any) -> Any:
    return _choice(random, seq)


@written_in_numpy(random.shuffle)
def shuffle(x: Any) -> None:
    _shuffle(random, x)


def _positions(draw: Any, count: int, **options: Any) -> np.ndarray:
    return np.array(draw(range(count), **options), np.int64)


@helper
def _drawn_positions(cx: Trace, name: str, count: Value, /, **options: Value) -> Value:
    form = host.form_of(cx, cx.call(np.empty, options["k"], np.int64))
    return host.call(cx, _positions, (getattr(random, name), count), options, form, name=name)


@written_in_numpy(random.sample)
def sample(population: Any, k: Any, *, counts: Any = None) -> Any:
    if isinstance(population, np.ndarray):
        raise TypeError("Population must be a sequence.")
    return [population[i] for i in _drawn_positions("sample", len(population), k=k, counts=counts)]


@written_in_numpy(random.choices)
def choices(population: Any, weights: Any = None, *, cum_weights: Any = None, k: Any = 1) -> Any:
    options = {"weights": weights, "cum_weights": cum_weights, "k": max(k, 0)}
    return [population[i] for i in _drawn_positions("choices", len(population), **options)]
