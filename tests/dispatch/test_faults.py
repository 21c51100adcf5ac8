"""Interrupts, running out of memory, leaks, threads, forks and pickles."""

import ctypes
import gc
import multiprocessing
import os
import pickle
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from oracle import assert_same, define, wave

import loopgrad as lg
from loopgrad.backends.cpu.runtime import linking


@contextmanager
def signalled(handler):
    """A twentieth of a second from now, and then again and again."""
    earlier = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.5)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def endless_while(x, n):
    t = x[0]
    while n > 9:
        t = np.sin(t)
    return t


def endless_count(x, n):
    t = 0.0
    for i in range(n):
        t += i % 7
    return t


def endless_arrays(x, n):
    for _ in range(n):
        x = np.cos(x)
    return x.sum()


def endless_last_lane(x, n):
    """The calling thread is done with its own lanes, and waits for a helper."""
    return lg.vmap(lambda i: endless_arrays(x, n if i == 7 else min(n, 300)))(np.arange(8))


def endless_host_calls(x, n):
    for _ in range(n):
        x = np.sin(x) + lg.callback(float, 0.0, x[0])
    return x


@pytest.mark.parametrize(
    "f", [endless_while, endless_count, endless_arrays, endless_last_lane, endless_host_calls]
)
def test_ctrl_c_stops_an_endless_loop(f, use_threads):
    use_threads(2)
    compiled, x = lg.jit(f), wave(500)
    for calls_before in (1, 4):  # The second goes through the native entry.
        found = [compiled(x, 3) for _ in range(calls_before)]
        with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler):
            compiled(x, 2**62)
        assert_same(compiled(x, 3), found[0])


def test_a_signals_handler_decides_whether_a_loop_goes_on():
    compiled, seen = lg.jit(endless_while), []
    compiled(wave(1), 0)

    def handler(*_):
        seen.append(1)
        if len(seen) == 2:
            raise TimeoutError("twice is enough")

    with pytest.raises(TimeoutError, match="twice"), signalled(handler):
        compiled(wave(1), 10)


def halve_for_ever(x):
    while x[0] < 9:
        x = np.sin(x)
    return x.sum()


def test_an_endless_tape_is_a_memory_error_and_is_freed():
    gradient, count = lg.grad(halve_for_ever), 10**6  # Its checkpoints soon fill the memory too.
    gradient(np.full(count, 10.0))
    limit = ctypes.c_int64.from_address(linking.address_of("memory_limit"))
    earlier, limit.value = limit.value, resident() + 2**28
    try:
        with pytest.raises(MemoryError, match=r"(?s)tape.*while x"):
            gradient(wave(count))
        assert resident() < limit.value - 2**27
    finally:
        limit.value = earlier
    assert_same(gradient(np.full(count, 10.0)), np.ones(count))


def test_free_memory_is_what_the_system_says():
    free = ctypes.CFUNCTYPE(ctypes.c_int64)(linking.address_of("free_memory"))()
    assert 2**24 < free < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")


def resident():
    with open("/proc/self/statm") as file:
        _, pages, mapped, *_ = map(int, file.read().split())
        return (pages - mapped) * os.sysconf("SC_PAGESIZE")


def fail_late(x, i):
    y = np.cumsum(np.outer(x, x), 0)
    lg.callback(float, 0.0, y[0, 0] if i < 5 else y)
    return y[:, i * 300], [y.sum(), x[x > 0]]


def test_nothing_leaks_on_any_path():
    compiled, x = lg.jit(fail_late), wave(200)

    def calls():
        for i in [0, 1, 5] * 100:
            try:
                compiled(x, min(i, 1)) if i < 5 else compiled(x, i)
            except (IndexError, TypeError):
                assert i
        gc.collect()

    calls()
    tracemalloc.start()
    before = resident()
    calls()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 20_000
    assert resident() - before < 2**23  # One leak in each call would be twelve times this.


def test_many_threads_compile_and_call_at_once():
    shared = lg.grad(define("def f(x, n):\n    return np.sum(x[:n] ** 3)"))

    def work(number):
        own = lg.jit(define(f"def f(x):\n    return np.cumsum(x) + {number % 3}"))
        for n in range(2, 30):
            x = wave(n + number % 2)
            assert_same(own(x), np.cumsum(x) + number % 3)
            assert_same(shared(x, n), 3 * x * x * (np.arange(len(x)) < n))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


@lg.jit
def decorated(x):
    return np.sum(np.sin(x))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_compiled_functions_go_to_other_processes():
    x = wave(3)
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    functions = [decorated, lg.grad(decorated), lg.vmap(lg.jit(np.exp, backend="reference"))]
    compiling = threading.Thread(target=lg.hessian(decorated), args=(x,))
    compiling.start()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = [pool.apply_async(f, (x,)).get(60) for f in functions]
    compiling.join()
    assert_same(found, [np.sin(x).sum(), np.cos(x), np.exp(x)])


def test_members_in_endless_loops_stop_when_one_fails_or_is_interrupted():
    def f(x, n, i):
        return endless_while(x, n * lg.axis_index("x")) + x[i * (1 - lg.axis_index("x"))] + x

    sharded = lg.shard_map(f, mesh=lg.Mesh({"x": 2}), in_specs=lg.P(), out_specs=lg.P("x"))
    with pytest.raises(IndexError):
        sharded(wave(2), 10, 5)
    with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler):
        sharded(wave(2), 10, 0)
