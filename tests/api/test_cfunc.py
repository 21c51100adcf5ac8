import ctypes
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from oracle import wave
from scipy import LowLevelCallable, integrate, ndimage

import loopgrad as lg


def pointer(x):
    return x.ctypes.data_as(ctypes.POINTER(np.ctypeslib.as_ctypes_type(x.dtype)))


def bump(x):
    return math.exp(-x * x) if x > 0 else 1 - x * x


def test_quad_integrates_a_derivative():
    slope = lg.cfunc(lg.grad(bump), "double(double)")
    assert np.isclose(integrate.quad(LowLevelCallable(slope), -1, 2)[0], bump(2.0) - bump(-1.0))
    assert ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(slope.address)(-3.0) == 6.0


def test_quad_passes_its_arguments_and_its_user_data():
    packed = lg.cfunc(lambda n, x: x[0] * x[1:].sum(), "double(int n, double x[n])")
    assert np.isclose(integrate.quad(LowLevelCallable(packed), 0, 2, (1.0, 4.0))[0], 10.0)
    line = lg.cfunc(lambda x, p: p[0] + p[1] * x, "double(double x, void *p as const double[2])")
    data = np.array([1.0, 3.0])
    with_data = LowLevelCallable(line, ctypes.c_void_p(data.ctypes.data))
    assert np.isclose(integrate.quad(with_data, 0, 2)[0], 8.0)


def test_a_filter_of_any_size():
    def spread(window, n, result):
        result[0] = np.median(window) - window.min() / n
        return 1

    own = lg.cfunc(spread, "int(const double window[n], intptr_t n, double *result, void *)")
    for size in (1, 2, 3):
        want = ndimage.generic_filter(wave(6, 7), lambda x: np.median(x) - x.min() / len(x), size)
        assert np.allclose(ndimage.generic_filter(wave(6, 7), LowLevelCallable(own), size), want)


def energy(points):
    return np.sum(np.sqrt(1 + np.sum(np.diff(points, axis=0) ** 2, axis=1)))


def forces(n, points, out):
    out[:] = lg.grad(energy)(points)


@pytest.fixture(scope="module")
def c_forces():
    return lg.cfunc(forces, "void(size_t n, const double points[n + 1][3], double out[n + 1][3])")


def test_threads_call_it_at_once(c_forces):
    def is_right(n):
        points, out = wave(n + 1, 3), np.empty((n + 1, 3))
        for _ in range(20):
            c_forces(n, pointer(points), pointer(out))
        return out

    sizes = [0, 1, *range(1000, 9000, 1000)]
    with ThreadPoolExecutor(8) as pool:
        for n, out in zip(sizes, pool.map(is_right, sizes), strict=True):
            steps = np.diff(wave(n + 1, 3), axis=0)
            pulls = steps / np.sqrt(1 + np.sum(steps**2, axis=1))[:, None]
            assert np.allclose(out, -np.diff(pulls, axis=0, prepend=0, append=0))


def test_numba_calls_it(c_forces):
    slope = lg.cfunc(lg.grad(bump), "double(double)")

    @numba.njit
    def both(points, out):
        c_forces(len(points) - 1, points.ctypes, out.ctypes)
        return slope(-2.0)

    assert both(wave(4, 3), out := np.empty((4, 3))) == 4.0
    assert np.allclose(out, lg.grad(energy)(wave(4, 3)))


def test_pointers_are_checked(c_forces):
    x = wave(4, 3)
    for args, problem in [
        ((3, None, pointer(x)), "null pointer"),
        ((1, pointer(x), pointer(x[1:])), "overlaps"),
        ((2**63, pointer(x), pointer(x)), "out of range"),
    ]:
        with pytest.raises(ValueError, match=problem):
            c_forces(*args)
    assert np.array_equal(x, wave(4, 3))


def test_types_of_numbers():
    def mixed(flag, small, x, counts):
        counts += small
        return (x * 2 if flag else x) > 1

    own = lg.cfunc(mixed, "bool (bool flag, int8_t, float x, unsigned short counts[2])")
    counts = np.array([5, 6], np.uint16)
    assert own(True, 3, 0.75, pointer(counts)) is True
    assert own(False, 1, 0.75, pointer(counts)) is False
    assert counts.tolist() == [9, 10]
    assert lg.cfunc(lambda: -7, "short(void)")() == -7
    assert lg.cfunc(lambda n: 2.0**n + abs(n + 1j), "float(long)")(-1) == np.float32(0.5 + 2**0.5)


def checked_root(x, out):
    out[0] = 1.0
    if x < 0:
        raise ValueError(f"{x} is negative")
    return 1


def test_the_main_thread_raises_when_python_runs_again():
    inverse = lg.cfunc(lambda x: 1 / x, "double(double)")
    with pytest.raises(ZeroDivisionError):
        integrate.quad(LowLevelCallable(inverse), -1, 1)
    assert inverse(4.0) == 0.25


def test_another_thread_reports_it_and_gets_no_number(monkeypatch):
    reports, results, out = [], [], np.zeros(2)
    monkeypatch.setattr(threading, "excepthook", reports.append)
    own = lg.cfunc(checked_root, "int(double x, double out[2])", on_error=-1)
    thread = threading.Thread(target=lambda: results.append(own(-2.0, pointer(out))))
    thread.start()
    thread.join()
    assert results == [-1] and np.isnan(out).all()
    assert [str(x.exc_value).splitlines()[0] for x in reports] == ["-2.0 is negative"]


def test_arrays_from_outside_are_read_in_place_and_numbers_are_fixed():
    weights, offset = np.array([1.0, 2.0]), 10.0
    own = lg.cfunc(lambda x: weights.sum() * x + offset, "double(double)")
    weights[0], offset = 5.0, 20.0
    assert own(1.0) == 17.0


STRIDED, SEEN = np.arange(6.0)[::2], []


@pytest.mark.parametrize(
    ("f", "signature", "error", "match"),
    [
        (lambda x: print(x), "void(double)", lg.CompileError, "cannot call Python"),
        (lambda x: SEEN.append(x), "void(double)", lg.CompileError, "cannot change"),
        (lambda x: STRIDED[0] * x, "double(double)", lg.CompileError, "STRIDED"),
        (lambda x: x, "int(double)", lg.CompileError, "returns int32"),
        (lambda x: x, "double(double x[3])", lg.CompileError, "returns float64"),
        (
            lambda n, x: x.sum(n)[0],
            "double(int n, double x[2][2])",
            lg.CompileError,
            "compile time",
        ),
        (abs, "double(double x[m])", ValueError, "length `m`"),
        (abs, "double(int n, double x[n*n])", ValueError, "multiples"),
        (abs, "double(char *text)", ValueError, "not a parameter"),
        (abs, "float64(float64)", ValueError, "not a C signature"),
        (abs, None, TypeError, "string"),
    ],
)
def test_refusals(f, signature, error, match):
    with pytest.raises(error, match=match):
        lg.cfunc(f, signature)
