"""`try` around errors that only the running program meets."""

import math
import warnings

import numpy as np
import pytest
from oracle import agrees, slope_agrees, wave

import loopgrad as lg


class TooLarge(ValueError):
    pass


def risky(x, i):
    x[0] += 1
    for j in range(i):
        x[1] += math.sqrt(x[j + 2] + 0.9)
        if x[1] > 3:
            raise TooLarge(f"{x[1]:.2f} at {j}")
    return 1 / (i - 1)


def survey(x, n):
    total, failures, last = 0.0, [], "none"
    for i in range(n):
        stage = 0
        try:
            stage = 1
            total += risky(x, i)
            stage = 2
        except TooLarge as error:
            x[1], last = 0, f"{error}"
            continue
        except (IndexError, ZeroDivisionError):
            failures.append(i)
        except ValueError:
            x += 0.3
        else:
            total *= 1.5
        finally:
            total += stage
    return total, failures, last


def test_a_handler_sees_all_that_was_done_before_the_failure(backend):
    agrees(survey, wave(7), 12, backend=backend)


def test_the_gradient_through_a_handler():
    def loss(x):
        x = x.copy()
        return survey(x, 8)[0] + x @ x

    slope_agrees(loss, wave(7))


def nested(x, i):
    try:
        try:
            return x[i] / (10 // i)
        except ZeroDivisionError:
            if x[0] > 0:
                raise
            return -1.0
        finally:
            x[1] = 5
    except IndexError:
        return -2.0


@pytest.mark.parametrize(("first", "i"), [(1, 2), (1, 9), (1, 0), (-1, 0)])
def test_nested_handlers(first, i):
    agrees(nested, np.array([first, 2.0, 3.0]), i, strict=False, raises=ZeroDivisionError)


def test_an_exception_of_a_host_call_is_caught(backend):
    def f(x):
        try:
            return lg.callback(math.factorial, 0, int(x)) + 0.0
        except ValueError:
            return np.nan

    for x in (4.0, -4.0):
        agrees(f, x, backend=backend)


def test_a_departure_from_numpy_is_not_caught():
    def f(n):
        try:
            return n * n
        except OverflowError:
            return -1

    with pytest.raises(OverflowError, match="64 bits"):
        lg.jit(f)(2**40)


def test_an_exception_in_a_lane_is_not_let_past_the_try():
    def f(x, places):
        try:
            return lg.vmap(lambda i: x[i])(places).sum()
        except IndexError:
            return np.float64(0)

    assert lg.jit(f)(np.ones(3), np.arange(3)) == 3
    with pytest.raises(lg.CompileError, match="Move the `try` inside"):
        lg.jit(f)(np.ones(3), np.arange(4))


def test_warnings_can_be_silenced():
    def f(x):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            y = np.log(x)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return np.sqrt(y)

    agrees(f, wave(5) * 3, backend="reference")
