"""`with`, and the settings that its blocks change."""

import contextlib
import threading
import warnings

import numpy as np
import pytest
from oracle import agrees, define, slope_agrees, wave

import loopgrad as lg


class Logged:
    def __init__(self, log, swallows=()):
        self.log, self.swallows = log, swallows

    def __enter__(self):
        self.log.append(1)
        return 2.0

    def __exit__(self, kind, error, traceback):
        assert (kind is None) == (error is None) == (traceback is None)
        self.log.append(2 if kind is None else 3)
        return kind is not None and issubclass(kind, self.swallows)


class Marking(contextlib.ContextDecorator, contextlib.AbstractContextManager):
    def __init__(self, log):
        self.log = log

    def __exit__(self, *details):
        self.log.append(4)


@contextlib.contextmanager
def logged(log, swallows=()):
    log.append(1)
    try:
        yield 2.0
    except swallows:
        log.append(3)
    finally:
        log.append(2)


@contextlib.contextmanager
def yielding(times):
    for _ in range(times):
        yield


BODIES = [
    "total += x[i] * two",
    "if x[i] > 0: return total",
    "if x[i] > 0: break",
    "if x[i] > 0: continue",
    "total += 1; total += x[2 * i]",
    "if x[i] < 0: raise KeyError(i)",
    "raise IndexError",
    "return x[9 - i]",
    "with manager(log) as three, manager(log): total += three * x[i + 2]",
]


@pytest.mark.parametrize("manager", [Logged, logged])
@pytest.mark.parametrize("body", BODIES)
def test_each_way_out_of_a_block(manager, body):
    source = f"""def f(x, log):
    total = x[0]
    for i in range(len(x)):
        with manager(log, IndexError) as two:
            {body}
        total += 10
    return total
"""
    agrees(define(source, manager=manager), wave(6), [], backend="reference", raises=KeyError)


def several(x, log):
    with contextlib.nullcontext(3.0) as three, contextlib.suppress(IndexError, KeyError):
        y = x * three
        y = y + x[int(x[0] * 100)]
    with Marking(log) as marking:
        y = Marking(marking.log)(logged(log)(np.sin))(y)
    with logged(log) as two, Logged(log):
        return np.sum(y**two)


def test_managers_of_contextlib(backend):
    agrees(several, wave(4), [], backend=backend)


def test_a_gradient_through_blocks():
    slope_agrees(lambda x: several(x, []), wave(4), backend="reference")


LOG = []


@logged(LOG)
@Marking(LOG)
def decorated(x):
    return x[int(x[0])]


def test_a_manager_as_a_decorator_cleans_up_after_a_failure():
    compiled = lg.jit(decorated, backend="reference")
    assert compiled(np.ones(2)) == 1
    with pytest.raises(IndexError):
        compiled(np.full(2, 5.0))
    assert LOG == [1, 4, 2] * 2


@pytest.mark.parametrize("manager", ["yielding(0)", "yielding(2)", "x", "None"])
def test_what_is_no_proper_manager(manager):
    f = define(f"def f(x):\n with {manager}: x += 1", yielding=yielding)
    agrees(f, wave(2), backend="reference", raises=(RuntimeError, TypeError))


def test_real_managers_are_entered_and_left(tmp_path):
    lock, path = threading.Lock(), str(tmp_path / "log")

    def f(x):
        before = str(x)
        with contextlib.suppress(IndexError), lock, open(path, "w") as log:
            with np.printoptions(precision=2):
                inside = str(x)
            log.write(inside)
            x[int(x[0] * 99)]
        with open(path) as again:
            return before, inside, again.read(), log.closed, lock.locked()

    with warnings.catch_warnings(action="ignore", category=lg.HostCallWarning):
        agrees(f, wave(3), backend="reference")


def quietly(x):
    old = np.seterr(invalid="ignore")
    y = np.sqrt(x)
    np.seterr(**old)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        np.seterr(over="warn")
        warnings.filterwarnings("ignore", "overflow", RuntimeWarning)
        inside = np.geterr()
    return np.nansum(y), old, inside, np.geterr()


def test_settings_are_put_back(backend):
    compiled, before = lg.jit(quietly, backend=backend), (np.geterr(), warnings.filters[:])
    agrees(quietly, wave(4), compiled=compiled)
    with np.errstate(divide="ignore"):
        agrees(quietly, wave(4), compiled=compiled)
    assert (np.geterr(), warnings.filters) == before


def test_settings_cost_a_loop_nothing():
    def total(xs):
        return sum(quietly(x)[0] for x in xs)

    assert "host" not in str(lg.jit(total).lower(wave(30, 2)))


def for_good(x):
    np.seterr(divide="ignore")
    warnings.simplefilter("ignore", FutureWarning)
    return 1 / x


def for_good_if_negative(xs):
    return sum(for_good(x) for x in xs if x < 0)


@pytest.mark.parametrize("f", [for_good_if_negative, lg.vmap(for_good), lg.jacrev(for_good)])
def test_a_setting_that_outlasts_the_call_reaches_the_caller(f):
    with np.errstate(all="warn"), warnings.catch_warnings():
        lg.jit(f, backend="reference")(wave(20))
        assert np.geterr() == {"divide": "ignore"} | dict.fromkeys(
            ("over", "under", "invalid"), "warn"
        )
        assert warnings.filters[0] == ("ignore", None, FutureWarning, None, 0)


def test_an_exception_leaves_no_setting_of_a_block_behind():
    @np.errstate(divide="ignore")
    def f(x):
        np.seterr(over="ignore")
        return x[int(x[0])]

    before = np.geterr()
    agrees(f, np.zeros(2), backend="reference")
    agrees(f, np.full(2, 7.0), backend="reference", raises=IndexError)
    assert np.geterr() == before


@pytest.mark.filterwarnings("error")
def test_filters_act_on_the_warnings_of_compiled_code():
    def f(x):
        with warnings.catch_warnings(action="ignore"):
            warnings.warn("unseen", stacklevel=1)
            warnings.simplefilter("error", UserWarning)
            try:
                if x > 0:
                    warnings.warn("caught", stacklevel=1)
            except UserWarning:
                return -x
        return x

    for x in (1.0, -1.0):
        agrees(f, x, backend="reference")


def _reciprocal(x):
    return 1 / x


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "setting",
    [
        "np.errstate(all='raise')",
        "np.errstate(divide='raise', over='ignore')",
        "warnings.catch_warnings(record=True, action='error')",
        "np.errstate(invalid='ignore'), warnings.catch_warnings(action='error')",
    ],
)
def test_floating_point_errors_raise_where_they_are_asked_to(setting):
    def outcome(step, x):
        try:
            return within(step, x)
        except FloatingPointError:
            return 1
        except RuntimeWarning:
            return 2

    def f(x):
        steps = (_reciprocal, lambda x: x / x, np.log, np.exp, np.square, lambda x: x**-1.0)
        others = (lambda x: 7 // (x == 1), lambda x: np.float64(1) / 0, lambda x: x[1] - x[1])
        return [outcome(step, x) for step in steps + others], _reciprocal(x)

    within = define(f"def f(step, x):\n with {setting}: step(x)\n return 0", warnings=warnings)
    compiled = lg.jit(f)
    for x in (1.0, 0.0, -1.0, 1e200, 1e-200, -1e4, np.inf, np.nan):
        agrees(f, np.array([1.0, x]), compiled=compiled)


@pytest.mark.parametrize(
    "statement",
    [
        "with np.errstate(divide='raise'): np.std(np.array([x, 2]), ddof=2)",
        "np.errstate(over='call')(np.exp)(x)",
        "warnings.simplefilter('error', np.exceptions.RankWarning)",
        "with warnings.catch_warnings(record=True) as seen: return len(seen)",
    ],
)
def test_a_setting_that_would_not_be_obeyed_is_refused(statement):
    with pytest.raises(lg.CompileError, match="isfinite"):
        lg.jit(define(f"def f(x):\n {statement}", warnings=warnings))(1.0)


def test_a_warning_does_not_make_a_gradient_provide_for_rare_cases():
    def f(x, warns):
        if warns and x[0] > 9:
            warnings.warn("large", stacklevel=1)
        return np.linalg.norm(x) ** 2

    compiled = lg.jit(lg.grad(f))
    plain, careful = (len(str(compiled.lower(np.ones(3), w)).splitlines()) for w in (False, True))
    assert careful < plain + 10
    assert compiled(np.zeros(3), True).tolist() == [0.0] * 3


RAISED_FOR_THE_CALLER = {
    "np.log(x)": 0.0,
    "np.sqrt(x[::-1])": -1.0,
    "x[0] / x[1]": 0.0,
    "np.exp(x)": -800.0,
    "np.sum(x)": 1e308,
    "x.mean()": 1e308,
    "x @ x": 1e200,
    "np.max(np.concatenate([x, np.full(2, -np.inf)])) + np.log(np.sort(x)[1])": -1.0,
}


@pytest.mark.parametrize(("text", "bad"), RAISED_FOR_THE_CALLER.items())
def test_the_callers_setting_is_obeyed(text, bad):
    f = define(f"def f(x):\n    return {text}\n")
    compiled = lg.jit(f)
    for _ in range(5):  # The later calls go through a native entry.
        for x in (np.full(2, 2.0), np.full(2, bad)):
            with np.errstate(all="ignore"):
                agrees(f, x, compiled=compiled)
        with np.errstate(all="raise"):
            agrees(f, np.full(2, 2.0), compiled=compiled)
            for function in (f, compiled):
                with pytest.raises(FloatingPointError):
                    function(np.full(2, bad))
    assert compiled.compilations == 2
