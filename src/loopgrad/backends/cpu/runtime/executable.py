"""Calls machine code with Python values.

A program's function is `i32 @run(ptr words, ptr workspace)`. On entry, `words` holds each parameter
and then each new array for a result, an array as the address of its Python object. On return it
holds the scalar results, and the lengths of each array that is in the workspace. The status is 0,
or the number of the check that failed, whose values are then in `words`.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ....frontend.host.locks import DRAWS
from ....frontend.state.strategy import Restart
from ....ir import Failure, Location, Type, Var, past_our_frames
from ....ops import binaries
from . import c_api, linking, symbols
from .host_calls import Server, Site, layout, take_error
from .workspace import Workspace

_ADDRESS = np.dtype(np.uintp)


class Result(NamedTuple):
    """An array that was sent at `position`, or one that is left in `slot`, or else a scalar."""

    dtype: np.dtype
    rank: int = 0
    position: int | None = None
    slot: int | None = None


class Exit(NamedTuple):
    """What a status means."""

    # None where a host call or a signal's handler has raised.
    failure: Failure | None
    # Of the values for its message.
    dtypes: list[np.dtype]
    location: Location | None


@dataclass
class Interface:
    """All that it takes to call a program's code. It holds no address, so it can be stored."""

    # None for an array.
    params: list[Var | None]
    # The arrays that the caller makes, and sends after the parameters.
    outputs: list[Type]
    # Of the words, on return.
    returned: list[np.dtype]
    results: list[Result] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    host_calls: list[Site] = field(default_factory=list)
    # What it calls by name: see linking.py.
    externals: set[tuple[str, str]] = field(default_factory=set)
    # Where the code of each of its functions starts.
    functions: dict[str, Location | None] = field(default_factory=dict)
    slot_count: int = 0
    word_count: int = 0

    @property
    def calls_ufuncs(self) -> bool:
        """Their loops may set an exception, and go on."""
        return not {c_api.UFUNCS, binaries.FOURIER_LOOPS}.isdisjoint(dict(self.externals))


class Executable:
    """Object code in this process's memory, for as long as this object lives."""

    def __init__(
        self, interface: Interface, code: dict[str, bytes], runtime_code: bytes = b""
    ) -> None:
        self.interface, self._code = interface, code
        homes = dict(interface.externals)
        self._runtime_code = linking.runtime_code(runtime_code) if linking.RUNTIME in homes else b""
        self._engine = linking.load(code, interface.externals)
        symbols.announce(self._engine, code, interface.functions)
        self.address = self.address_of("run")
        # A call through CFUNCTYPE releases the GIL.
        self._run = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(self.address)
        if interface.host_calls:
            self._server = Server(interface.host_calls, DRAWS in homes)
            place = ctypes.c_void_p.from_address(self.address_of("host"))
            place.value = id(self._server)
        self._shapes = [tuple(size.constant for size in x.shape) for x in interface.outputs]
        places = [*interface.params, *(None for _ in interface.outputs)]
        self._positions = {var: position for position, var in enumerate(places) if var}
        self._arrays = [position for position, var in enumerate(places) if not var]
        self._sent = layout(var.type.dtype if var else _ADDRESS for var in places)
        self._returned = layout(interface.returned)
        # A call gets the first that no other call has.
        self.workspaces = [Workspace(interface.slot_count, interface.word_count)]

    def address_of(self, symbol: str) -> int:
        return self._engine.get_global_value_address(symbol)

    def __reduce__(self) -> tuple[Any, ...]:
        return Executable, (self.interface, self._code, self._runtime_code)

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        given = list(arguments)
        for output, shape in zip(self.interface.outputs, self._shapes, strict=True):
            lengths: Any = self._shape(output, arguments) if None in shape else shape
            given.append(np.empty(lengths, output.dtype))
        sent = given.copy()
        for position in self._arrays:
            sent[position] = id(given[position])
        workspace = self._workspace()
        try:
            self._sent.pack_into(workspace.words, 0, *sent)
            status = self._run(*workspace.addresses)
            if status:
                self.fail(status, workspace)
            words = iter(self._returned.unpack_from(workspace.words))
            return [_result(result, words, given, workspace) for result in self.interface.results]
        except SystemError as error:
            raise (self.interface.calls_ufuncs and error.__cause__) or error from None
        finally:
            workspace.set_aside()

    def fail(self, status: int, workspace: Workspace) -> NoReturn:
        failure, dtypes, location = self.interface.exits[status - 1]
        if failure is None:
            error = take_error()
            if location:
                error.add_note(str(location.alone))
                error.__traceback__ = location.traceback(past_our_frames(error.__traceback__))
            raise error
        values = layout(dtypes).unpack_from(workspace.words)
        if failure.kind in (MemoryError, Restart):
            workspace.empty()
        raise failure.exception(values, location)

    def _shape(self, output: Type, arguments: Sequence[Any]) -> list[int]:
        return [
            size.offset + sum(c * int(arguments[self._positions[var]]) for var, c in size.terms)
            for size in output.shape
        ]

    def _workspace(self) -> Workspace:
        for workspace in self.workspaces:
            if workspace.take():
                return workspace
        workspace = Workspace(self.interface.slot_count, self.interface.word_count)
        workspace.take()
        self.workspaces.append(workspace)
        return workspace


def _result(result: Result, words: Iterator[Any], given: list[Any], workspace: Workspace) -> Any:
    dtype, rank, position, slot = result
    if position is not None:
        return given[position]
    if slot is None:
        return dtype.type(next(words))
    array = np.empty([next(words) for _ in range(rank)], dtype)
    ctypes.memmove(array.ctypes.data, workspace.data(slot), array.nbytes)
    return array
