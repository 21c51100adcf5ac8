"""Calls machine code with Python values, by the convention in emission.py."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ....ir import Failure, Location, Size, Type, Var, constant
from ...llvm.machine_code import Loaded, object_code
from ...loop_ir.expressions import Buffer, Expr, Kind, Storage, leaf
from ...loop_ir.statements import HostCall, Plan
from ...loop_ir.target import Target
from ..emit.emission import Module, new_outputs, returned_words
from ..emit.outside_calls import HOST_FAILED
from . import threads
from .host_calls import layout, take_error
from .workspace import Workspace

_ADDRESS = np.dtype(np.uintp)


class Result(NamedTuple):
    """An array that was sent at `position`, or one that is left in `slot`, or else a scalar."""

    dtype: np.dtype
    rank: int = 0
    position: int | None = None
    slot: int | None = None


class _Check(NamedTuple):
    # None where a host call has raised.
    failure: Failure | None
    dtypes: list[np.dtype]
    location: Location | None


@dataclass
class Binary:
    """Machine code, and all that it takes to call it. It holds no address, so it can be stored."""

    code: bytes
    # The code that all programs share, if this one uses it.
    pool_code: bytes
    externals: set[tuple[str, str]]
    host_calls: list[HostCall]
    slot_count: int
    word_count: int
    # None for an array.
    params: list[Var | None]
    # The arrays that the caller makes, and sends after the parameters.
    outputs: list[Type]
    results: list[Result]
    returned: list[np.dtype]
    checks: list[_Check]

    @staticmethod
    def of(plan: Plan, module: Module, target: Target) -> Binary:
        outputs = new_outputs(plan)
        places = [*plan.params, *(output.storage for output in outputs)]

        def result(x: Expr | Buffer) -> Result:
            if isinstance(x, Expr):
                return Result(x.dtype)
            if x.storage.kind is Kind.SLOT:
                return Result(x.storage.type.dtype, len(x.shape), slot=module.slots[x.storage])
            return Result(x.storage.type.dtype, len(x.shape), position=places.index(x.storage))

        return Binary(
            object_code(module, target),
            threads.object_code() if threads.__name__ in dict(module.externals) else b"",
            module.externals,
            [
                replace(x, sent=_blank(x.sent), received=_blank(x.received))
                for x in module.host_calls
            ],
            len(module.slots),
            module.word_count,
            [None if isinstance(param, Storage) else param for param in plan.params],
            [Type(output.storage.type.dtype, output.shape) for output in outputs],
            list(map(result, plan.results)),
            [word.dtype for word in returned_words(plan)],
            [
                _Check(
                    None if check.failure is HOST_FAILED else check.failure,
                    [value.dtype for value in check.values],
                    check.location,
                )
                for check in module.checks
            ],
        )


def _blank(places: Sequence[Expr | Buffer]) -> list[Expr | Buffer]:
    """With only their dtypes and ranks, which is all that the Python side of a host call needs."""
    return [
        leaf(constant(0, x.dtype))
        if isinstance(x, Expr)
        else Buffer(Storage(Kind.SLOT, Type(x.storage.type.dtype)), (Size(0),) * len(x.shape))
        for x in places
    ]


class Executable:
    def __init__(self, binary: Binary) -> None:
        self.binary = binary
        if binary.pool_code:
            threads.object_code(binary.pool_code)
        self.code = Loaded(binary.code, binary.externals, binary.host_calls)
        self._shapes = [tuple(size.constant for size in output.shape) for output in binary.outputs]
        places = [*binary.params, *(None for _ in binary.outputs)]
        self._positions = {var: position for position, var in enumerate(places) if var}
        self._arrays = [position for position, var in enumerate(places) if not var]
        self._sent = layout(var.type.dtype if var else _ADDRESS for var in places)
        self._returned = layout(binary.returned)
        self._workspaces = [Workspace(binary.slot_count, binary.word_count)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Executable, (self.binary,)

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        given = list(arguments)
        for output, shape in zip(self.binary.outputs, self._shapes, strict=True):
            lengths: Any = self._shape(output, arguments) if None in shape else shape
            given.append(np.empty(lengths, output.dtype))
        sent = given.copy()
        for position in self._arrays:
            sent[position] = id(given[position])
        workspace = self._workspace()
        try:
            self._sent.pack_into(workspace.words, 0, *sent)
            status = self.code.run(*workspace.addresses)
            if status:
                self.fail(status, workspace)
            words = iter(self._returned.unpack_from(workspace.words))
            return [_result(result, words, given, workspace) for result in self.binary.results]
        finally:
            workspace.set_aside()

    @property
    def first_workspace(self) -> Workspace:
        """The one that a call gets unless another call has it."""
        return self._workspaces[0]

    def fail(self, status: int, workspace: Workspace) -> NoReturn:
        failure, dtypes, location = self.binary.checks[status - 1]
        if failure is None:
            error = take_error()
            error.add_note(str(location or ""))
            raise error
        values = layout(dtypes).unpack_from(workspace.words)
        if failure.kind is MemoryError:
            workspace.empty()
        raise failure.exception(values, location)

    def _shape(self, output: Type, arguments: Sequence[Any]) -> list[int]:
        return [
            size.offset + sum(c * int(arguments[self._positions[var]]) for var, c in size.terms)
            for size in output.shape
        ]

    def _workspace(self) -> Workspace:
        for workspace in self._workspaces:
            if workspace.take():
                return workspace
        workspace = Workspace(self.binary.slot_count, self.binary.word_count)
        workspace.take()
        self._workspaces.append(workspace)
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
