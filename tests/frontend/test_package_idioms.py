"""What published packages are full of: imports, exceptions, decorators and class machinery."""

import abc
import collections.abc
import functools
import numbers
import sys
import typing
import warnings

import numpy as np
import pytest
from oracle import agrees, cases, define, slope_agrees, wave

import loopgrad as lg


class ModelError(Exception):
    pass


class NotConverged(ModelError):
    def __init__(self, best, steps=0):
        super().__init__(f"no answer after {steps} steps")
        self.best, self.steps = best, steps


STORED = NotConverged(1.5, 3)


def solve(x):
    for step in range(len(x)):
        x = np.cos(x)
        if x[0] > 0.8:
            raise NotConverged(x, steps=step) from None
    return x


def best_effort(x):
    try:
        try:
            return solve(x)
        except ModelError as error:
            error.steps += 10
            raise
        finally:
            x[-1] += x[int(x[0])]
    except NotConverged as error:
        return error.best * error.steps
    except IndexError:
        return x


def deprecated(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        warnings.warn(f"{function.__name__} is old", DeprecationWarning, stacklevel=2)
        wrapper.calls += 1
        return function(*args, **kwargs)

    wrapper.calls = 0
    return wrapper


def doubling(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


@functools.singledispatch
def size(x):
    return -1


size.register(np.ndarray, lambda x: x.size)
size.register(numbers.Real, lambda x: 1)


class Positive:
    def __set_name__(self, owner, name):
        self.name = f"_{name}"

    def __get__(self, instance, owner=None):
        return self if instance is None else getattr(instance, self.name)

    def __set__(self, instance, value):
        if value <= 0:
            raise ValueError(self.name)
        setattr(instance, self.name, value)


class Lazy:
    def __init__(self, function):
        self.function = function

    def __get__(self, instance, owner):
        value = self.function(instance)
        setattr(instance, self.function.__name__, value)
        return value


class Checking(abc.ABCMeta):
    def __call__(cls, *args, **kwargs):
        made = super().__call__(*args, **kwargs)
        made.is_checked = True
        return made

    def __instancecheck__(cls, instance):
        return hasattr(instance, "radius")


class Disc(metaclass=Checking):
    radius = Positive()

    def __init__(self, radius):
        self.radius = radius

    @Lazy
    def area(self):
        return np.pi * self.radius**2

    def scaled(self, by, power):
        return self.radius * by**power

    squared = functools.partialmethod(scaled, power=2)

    @functools.singledispatchmethod
    def grown(self, by):
        return self.radius * by

    @grown.register
    def _(self, by: int):
        return self.radius + by


class Shape:
    def __new__(cls, side, *rest):
        return super().__new__(Square if cls is Shape and not rest else cls)

    def __init__(self, side, *rest):
        self.side = side


class Square(Shape):
    def __getattribute__(self, name):
        return 4 if name == "corners" else object.__getattribute__(self, name)


class Point(collections.namedtuple("Point", "x y")):
    __slots__ = ()

    def __new__(cls, x, y=None):
        return super().__new__(cls, x, x if y is None else y)


@typing.runtime_checkable
class Sided(typing.Protocol):
    side: float


def left_early(x):
    for v in x:
        try:
            if v > 0.9:
                return v
            x[-9 if v < -0.5 else 0] += 1
        finally:
            if v > 0.95:
                continue  # noqa: B012
            if v < -0.5:
                return -v  # noqa: B012
    return x[0]


IDIOMS = """
import os.path, numpy.linalg as la | from os import sep | return la.norm(x), os.path.sep, sep
try: import no_such_package as p | except ImportError: p = None | return x if p is None else p.f(x)
try: from numpy import no_such_name | except ImportError: return 1 | return 2
import no_such_package.part | return 1
try: x.name = 'x' | except AttributeError: x[0] = 7 | return x
try: x[0].name = 'x' | except AttributeError: return 1 | return 2
try: return x.values | except AttributeError: return x
try: return x[0].index | except AttributeError: return x
try: return len(x[0]) | except TypeError: return 1
try: return len(x.sum(keepdims=True).reshape(())) | except TypeError: return 1
try: iter(x[0]) | except TypeError: return 1 | return 2
try: iter(float(x[0])) | except TypeError: return 1 | return 2
try: iter(x) | except TypeError: return 1 | return 2
try: iter(Disc(1.0)) | except TypeError: return 1 | return 2
try: return Disc(1.0)[0] | except TypeError: return 1
try: return float(x) | except TypeError: return 1
try: return float([1.0]) | except TypeError: return 1
try: return float(None) | except TypeError: return 1
try: return int('a') | except ValueError: return 1
try: return float(x[0])[0] | except TypeError: return 1
try: return x[0][0] | except IndexError: return 1
try: return x + None | except TypeError: return 1
try: return len(solve) | except TypeError: return 1
return hasattr(x, 'index'), hasattr(x, '__len__'), hasattr(x[0], '__iter__'), hasattr([], 'shape')
return getattr(x, 'unit', 1), getattr(x, 'ndim', 0), getattr(solve, 'n', 0)
return [isinstance(v, k) for v in (x, x[0], 1, (1,)) for k in (numbers.Real, collections.abc.Sized)]
return solve(x)
return best_effort(x), best_effort(x + 9), best_effort(x + 1)
try: solve(x) | except ModelError as error: return str(error), type(error).__name__
try: raise STORED | except NotConverged: return 1
try: x[9] | except IndexError as error: last = error | raise last | return 1
made = ValueError('no') | made.code = x[0] | try: raise made | except ValueError as e: return e.code
raise x | return 1
return left_early(x), left_early(x + 0.5), left_early(-x)
g = doubling(solve) | return g.__name__, g.__wrapped__ is solve, doubling(np.sin)(x)
return size(x), size(x[0]), size(2), size('a')
d = Disc(x[0]) | d.radius *= 2 | return d.area + d.area, d.is_checked, Disc.radius.name
return Disc(-x[0]).area
d = Disc(x[0]) | return d.squared(3), d.grown(2), d.grown(2.0), d.scaled.__name__
return isinstance(Disc(1), Disc), isinstance(x, (Disc, np.ndarray)), isinstance(2, Disc)
s = Shape(x) | return s.corners, s.side, type(Shape(x, 2)).__name__, isinstance(s, Sided)
s = Shape(x, 2) | del s.side | return hasattr(s, 'side'), isinstance(s, Sided)
return 'solve' in globals(), 'sum' in globals(), globals()['size'](x + 1), globals().get('no', 2)
for v in x: |  if v > 0.9: big = v | return 'big' in locals(), 'small' in locals(), locals()['x']
y = 2 * x | return (lambda x, y: x + y)(**locals()), isinstance(locals(), dict)
s = Shape(x, 2) | s.__dict__.update(a=1) | vars(s)['b'] = 2 | return dict(vars(s)), s.a + s.b
return {k: v for k, v in vars(STORED).items()}, len(STORED.__dict__), hasattr(x, '__dict__')
match x.shape: |  case (): return 0 |  case (n, *rest): return n, rest
match [x, 1, 2, 3]: |  case [_]: return 0 |  case [first, *_, 2, last]: return first, last
match {'a': x, 'b': 2}: |  case {'c': _}: return 0 |  case {'b': 2, **rest}: return rest
match x, 'ab': |  case ([*_], _)|(_, [*_]): return 0 |  case _: return 2
a = b = c = d = e = g = h = i = j = k = m = n = o = p = 0.0 | while a < 1:
    |  a, b, c, d, e, g, h, i, j, k, m, n, o, p = b, c, d, e, g, h, i, j, k, m, n, o, p, p + x[0]
    | return a
part = slice(0, 2) if x[0] < 0 else slice(1, 4) | return x[part], part
d = Disc(1) | d.__setattr__('side', x) | return d.__getattribute__('side')
try: x[9] | except IndexError as error: return 'bounds' in str(error)
return Shape(x, 2).side, sys.version_info >= (3, 0)
return Point(x[0]), Point(1, y=x)
"""


@pytest.mark.parametrize("source", cases(IDIOMS))
def test_idioms(source):
    f = define("def f(x):\n " + source.replace(" | ", "\n "), **globals())
    errors = ImportError, ModelError, IndexError, TypeError, ValueError
    is_meant = "return 1" in source or source.startswith(("return solve", "return Disc(-"))
    agrees(f, wave(5), backend="reference", strict=False, raises=errors if is_meant else ())


def test_a_gradient_through_the_attributes_of_an_exception(backend):
    slope_agrees(lambda x: best_effort(x.copy()).sum(), wave(5), backend=backend)


def test_an_exception_reaches_the_caller_whole():
    def f(x):
        try:
            return x[int(x[0])]
        except IndexError as error:
            raise NotConverged(x, steps=len(x)) from error

    with pytest.raises(NotConverged, match="after 2 steps") as raised:
        lg.jit(f)(np.full(2, 5.0))
    assert raised.value.best.tolist() == [5, 5]
    assert isinstance(raised.value.__cause__, IndexError)


def test_counters_on_functions_and_classes_reach_the_caller():
    class Counted:
        count = 0

        def __init__(self):
            Counted.count += 1
            self.number = self.count

    old = deprecated(lambda x: x * Counted().number)
    compiled = lg.jit(lambda x: old(x) + old(x), backend="reference")
    with pytest.deprecated_call(match="is old"):
        assert [compiled(1.0), compiled(1.0)] == [3, 7]
    assert old.calls == Counted.count == 4


def test_imports_are_relative_to_their_package_and_made_again(tmp_path, monkeypatch):
    (folder := tmp_path / "idiomatic").mkdir()
    (folder / "constants.py").write_text("SCALE = 2.0")
    (folder / "__init__.py").write_text(
        "def f(x):\n"
        " from . import constants\n"
        " try: from .fast import SHIFT\n"
        " except ImportError: SHIFT = 0.0\n"
        " return x * constants.SCALE + SHIFT"
    )
    monkeypatch.syspath_prepend(tmp_path)
    compiled = lg.jit(__import__("idiomatic").f)
    assert compiled(1.0) == 2
    monkeypatch.setitem(sys.modules, "idiomatic.fast", fast := type(sys)("fast"))
    fast.SHIFT, sys.modules["idiomatic.constants"].SCALE = 0.5, 3.0
    assert compiled(1.0) == 3.5
