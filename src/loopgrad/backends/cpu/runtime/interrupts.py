"""Lets Ctrl-C, or any signal that Python handles, reach a long loop or a host call.

Loops compare `tick` with what they last saw of it, and call `poll_interrupts` if it differs. A
thread adds 2 to it ten times a second, and once nobody polls, makes it odd and ends. No loop has
seen an odd one. A signal handler of our own would be simpler, but IPython's would replace it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ....ir import INT
from ...llvm.builder import C_INT, POINTER, Function, Place, Value
from ...llvm.procedures import Int, Pointer, Procedure, exported, global_variable
from . import system

_TICK_MICROSECONDS = np.intc(100_000)

TICK, _WAS_POLLED, _MAIN_THREAD = map(global_variable, ("tick", "was_polled", "main_thread"))
_WATCHED_KEY = global_variable("watched_key", system.THREAD_KEY)
# What a signal's handler has raised, until Python runs again.
_RAISED = [global_variable(f"raised_{part}", POINTER) for part in ("type", "value", "traceback")]


def reset(f: Function, main_thread: Value) -> None:
    f.store(TICK, 1)
    f.store(_MAIN_THREAD, main_thread)
    f.do("pthread_key_create", _WATCHED_KEY, None)


@exported
def watch(f: Function, word: Pointer) -> None:
    """This thread's loops stop once the word is not 0. Null watches nothing."""
    f.do("pthread_setspecific", f.load(_WATCHED_KEY), word)


def start_thread(f: Function, life: Procedure, argument: Value | None = None) -> Value:
    """Whether it has started."""
    return f.call(C_INT, "pthread_create", f.alloca(INT), None, life.address, argument).equal(0)


@Procedure
def _ticker(f: Function, unused: Pointer) -> Value:
    f.do("pthread_detach", f.call(INT, "pthread_self"))
    with f.loop():
        f.do("usleep", _TICK_MICROSECONDS)
        was_polled = f.atomic("xchg", _WAS_POLLED, 0).truth
        f.atomic("add", TICK, was_polled.select(f.value(2), 1))
        f.break_unless(was_polled)
    return f.value(None)


@Procedure
def _raise_again(f: Function, unused: Pointer) -> Value:
    f.do("PyErr_Restore", f.atomic("xchg", _RAISED[0], None), *map(f.load, _RAISED[1:]))
    return f.value(-1, C_INT)


def _keep_raised(f: Function) -> None:
    f.do("PyErr_Fetch", *_RAISED)
    f.do("Py_AddPendingCall", _raise_again.address, None)


@contextmanager
def _holding_gil(f: Function) -> Iterator[None]:
    state = f.call(C_INT, "PyGILState_Ensure")
    yield
    f.do("PyGILState_Release", state)


@exported
def call_python(f: Function, server: Pointer, number: Int, message: Pointer) -> Value:
    """Returns 1 if `server(number, message)` gives True.

    That catches all exceptions but that of a handler that runs as it starts, which a ctypes
    callback would drop.
    """
    outcome = f.variable(np.intc(0))
    with _holding_gil(f):
        result = f.call(POINTER, "PyObject_CallFunction", server, "LL", number, message, fixed=2)
        with f.when(result.equal(0)):
            _keep_raised(f)
        with f.when(result):
            f.store(outcome, f.call(C_INT, "PyObject_IsTrue", result))
            f.do("Py_DecRef", result)
    return f.load(outcome)


@exported
def call_python_first(f: Function, server: Pointer, number: Int, message: Pointer) -> Value:
    """The same, ahead of an exception that is waiting for Python to run."""
    with _holding_gil(f):
        has_raised = f.call(C_INT, "Py_MakePendingCalls").truth
        with f.when(has_raised):
            f.do("PyErr_Fetch", *_RAISED)
        outcome = call_python(f, server, number, message)
        with f.when(has_raised & outcome.equal(1)):
            f.do("Py_AddPendingCall", _raise_again.address, None)
    return outcome


@Procedure
def _handle_signals(f: Function) -> Value:
    """Runs Python's signal handlers, as only the main thread can. Gives whether one has raised."""
    with f.when(f.load(_RAISED[0])):
        f.ret(True)
    with _holding_gil(f):
        has_raised = f.call(C_INT, "PyErr_CheckSignals").truth
        with f.when(has_raised):
            _keep_raised(f)
    return has_raised


@exported
def poll_interrupts(f: Function) -> Value:
    """Returns the tick as it is now, or -1 if the loop must stop."""
    f.store(_WAS_POLLED, 1, "seq_cst")
    tick = f.load(TICK, "seq_cst")
    even = (tick + 1) & -2
    with f.when(tick & 1), f.when(f.compare_and_swap(TICK, tick, even)):
        start_thread(f, _ticker)
    watched = f.call(POINTER, "pthread_getspecific", f.load(_WATCHED_KEY))
    with f.when(watched), f.when(f.load(Place(watched.name), "seq_cst")):
        f.ret(-1)
    is_main = f.call(INT, "pthread_self").equal(f.load(_MAIN_THREAD))
    with f.when(is_main), f.when(_handle_signals(f)):
        f.ret(-1)
    return even
