"""Registries as packages write them: classes of `Mapping`, and options picked by a signature."""

import dataclasses
import functools
import inspect
from collections import UserDict
from collections.abc import MutableMapping

import numpy as np
import pytest
from oracle import agrees, agrees_on, cases, define, slope_agrees, wave

import loopgrad as lg
from loopgrad.frontend.kinds import externals


class Caseless(MutableMapping):
    def __init__(self, **entries):
        self.entries = {}
        self.update(entries)

    def __getitem__(self, key):
        try:
            return self.entries[key]
        except KeyError:
            return self[dict(zip(self.lowered(), self.keys(), strict=True))[key.lower()]]

    def __setitem__(self, key, value):
        self.entries[key] = value

    def __delitem__(self, key):
        del self.entries[key]

    def __iter__(self):
        yield from self.entries

    def __len__(self):
        return len(self.entries)

    def lowered(self):
        yield from [key.lower() for key in self.entries]


class Settings(UserDict):
    def __missing__(self, key):
        return 0.5


def scaled(x, /, factor=2.0, *, shift=0.0):
    return x * factor + shift


@functools.wraps(scaled)
def wrapped(*args, **kwargs):
    return scaled(*args, **kwargs)


@dataclasses.dataclass
class Pair:
    first: object
    second: object


METHODS = Caseless(Sine=np.sin, Scaled=wrapped)
USES = """
METHODS['SINE'](x), 'sine' in METHODS, 'other' in METHODS, METHODS.get('other', 3)
len(METHODS.keys()), 'sine' in METHODS.keys(), ('Sine', np.sin) in METHODS.items()
[(name, f(x)) for name, f in METHODS.items()], [f(x) for f in METHODS.values()]
m = Caseless(A=x) | m.setdefault('B', 2.0) | return m.pop('A'), m.pop('A', None), dict(m)
Caseless(A=x).pop('B')
s = Settings(a=x) | s.update(b=1) | return s['a'], s['c'], s.get('b'), sorted(s.keys()), 'c' in s
[(p.name, p.kind == p.KEYWORD_ONLY, p.default is p.empty)
 for p in signature(wrapped).parameters.values()]
METHODS['Scaled'] in (scaled, wrapped), scaled == wrapped, np.sin != METHODS['Sine']
dataclasses.astuple(Pair(x, [Pair(1, x)])), dataclasses.asdict(Pair((x, 2), {'a': Pair(1, 2)}))
list(signature(METHODS.lowered).parameters), signature(scaled).parameters['factor'].default
"""


@pytest.mark.parametrize("source", cases(USES))
def test_uses(source):
    names = {"signature": inspect.signature, **globals()}
    agrees_on(source, lambda: {"x": wave(3)}, "reference", **names)


def test_a_packages_registry_is_searched_by_python(monkeypatch):
    monkeypatch.setattr(externals, "is_installed", lambda file: True)
    methods = Caseless(**{f"Method {i}": np.sin for i in range(40)})

    def f(x):
        before = methods["method 7"](x)
        methods["Method 7"], old = np.exp, methods["Method 7"]
        after = methods["Method 7"](x)
        methods["Method 7"] = old
        return before, after

    compiled = lg.jit(f, backend="reference")
    for function in (np.cos, np.tan):
        methods["Method 7"] = function
        agrees(f, wave(3), compiled=compiled)


def test_a_gradient_through_a_registry():
    def apply(x, **options):
        function = METHODS["scaled"]
        known = inspect.signature(function).parameters
        return function(x, **{key: value for key, value in options.items() if key in known})

    slope_agrees(lambda x: np.sum(apply(x**2, factor=3.0, other=1)), wave(3))


@pytest.mark.parametrize(
    "body",
    [
        "for a, b in zip(each(xs), each(xs)): xs[1] = a + b",
        "for a, b in zip(each(xs), forever()): pass",
        "for a, b in zip(each(xs), (xs.append(1) for _ in (1, 2))): pass",
        "for a, b in zip(each(xs), (1 // n for n in (2, 1, 0))): pass",
    ],
)
def test_a_second_generator_is_not_run_ahead_where_that_would_show(body):
    def each(items):
        yield from items

    def forever():
        while True:
            yield 1

    f = define(f"def f(x):\n xs = [x, 2 * x]\n {body}\n return xs", each=each, forever=forever)
    with pytest.raises(lg.CompileError, match=r"only one generator|never ends"):
        lg.jit(f, backend="reference")(1.0)


def test_a_closure_from_a_finished_call_is_returned_through_from_a_loop():
    def converter(scale):
        return lambda x: x * scale

    def f(x):
        back = converter(x)
        while True:
            x = x / 2
            if x < 1:
                return back(x)

    agrees(f, 37.0)
