"""Code that takes the locks of a call's random generators, so that the program need not ask Python.

frontend/host/locks.py says when they are held.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...backends import Executable
from ...backends.complex_pairs import OnPairs
from ...backends.cpu.runtime import executable as cpu
from ...backends.llvm.builder import C_INT, VOID, Value
from ...frontend.host import locks
from ...ir import INT
from .code import Code


def is_self_contained(executable: Executable) -> bool:
    """Whether it calls Python only about locks, or for what any thread may ask."""
    executable = executable.real if isinstance(executable, OnPairs) else executable
    return isinstance(executable, cpu.Executable) and all(
        site.function and (site.function.is_harmless or site.function.name in locks.CALLS)
        for site in executable.interface.host_calls
    )


def take_locks(code: Code, generators: Sequence[Value], executable: cpu.Executable) -> None:
    """Until the entry returns. It misses if another thread has one."""
    sites = executable.interface.host_calls
    pauses = any(site.function and site.function.name == locks.PAUSE for site in sites)
    if not (generators or pauses):
        return
    with code.at_entry():
        held, token = code.variable(None), code.variable(None)

    def method(name: str, *args: Value) -> Value:
        given = code.constant(name), code.on_stack(args), len(args), None
        return code.api("PyObject_VectorcallMethod", *given)

    def release() -> None:
        error = [code.variable(None) for _ in range(3)]
        code.api("PyErr_Fetch", *error, result=VOID)
        with code.when(code.load(token)):
            variable = code.constant(locks.OF_CALL)
            code.api("PyContextVar_Reset", variable, code.load(token), result=C_INT)
        with code.counting(0, code.api("PyList_Size", code.load(held), result=INT)) as i:
            code.drop(method("release", code.api("PyList_GetItem", code.load(held), i)))
        code.api("PyErr_Restore", *map(code.load, error), result=VOID)

    def on_leaving() -> None:
        with code.when(code.load(held)):
            release()

    code.on_leaving = on_leaving
    code.store(held, taken := code.sequence(list, []))
    for generator in generators:
        lock = code.attribute(code.attribute(generator, "_bit_generator"), "lock")
        is_taken = code.own(method("acquire", lock, code.constant(False)))
        code.require_same(is_taken, code.constant(True))
        code.jump_unless(code.api("PyList_Append", taken, lock, result=C_INT).equal(0), "failed")
    if pauses:
        code.store(token, code.invoke(locks.adopt, taken))
