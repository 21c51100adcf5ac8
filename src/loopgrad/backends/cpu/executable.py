"""Calls machine code with Python values, by the convention in emission.py."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...ir import Size, Var
from . import threads
from .emission import HOST_FAILED, Module, new_outputs, returned_words
from .expressions import Buffer, Expr, Kind, Storage
from .host_calls import layout, take_error
from .lowering import Plan
from .machine_code import Loaded
from .target import Target
from .workspace import Workspace

_ADDRESS = np.dtype(np.uintp)


class Executable:
    def __init__(self, plan: Plan, module: Module, target: Target) -> None:
        self.plan, self.module = plan, module
        self._code = Loaded(module, target)
        self._outputs = new_outputs(plan)
        self._shapes = [tuple(size.constant for size in output.shape) for output in self._outputs]
        places = [*plan.params, *(output.storage for output in self._outputs)]
        self._positions = {place: position for position, place in enumerate(places)}
        self._arrays = [i for i, place in enumerate(places) if isinstance(place, Storage)]
        self._sent = layout(_ADDRESS if isinstance(p, Storage) else p.type.dtype for p in places)
        self._returned = layout(word.dtype for word in returned_words(plan))
        self._workspaces: list[Workspace] = []
        if module.has_threads:
            self._code.use_threads(self._share)

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        given = list(arguments)
        for output, shape in zip(self._outputs, self._shapes, strict=True):
            lengths: Any = self._shape(output, arguments) if None in shape else shape
            given.append(np.empty(lengths, output.storage.type.dtype))
        sent = given.copy()
        for position in self._arrays:
            sent[position] = id(given[position])
        workspace = self._workspace()
        try:
            self._sent.pack_into(workspace.words, 0, *sent)
            status = self._code.run(*workspace.addresses)
            if self.module.has_threads:
                threads.raise_interruption()
            if status:
                raise self._failure(status, workspace)
            words = iter(self._returned.unpack_from(workspace.words))
            return [self._result(result, words, given, workspace) for result in self.plan.results]
        finally:
            workspace.set_aside()

    def _share(self, work: Callable[..., None], job: int, words: int, table: int) -> None:
        def assist() -> None:
            workspace = self._workspace()
            work(job, *workspace.addresses)
            workspace.set_aside()

        threads.run_with_help(lambda: work(job, words, table), assist)

    def _shape(self, output: Buffer, arguments: Sequence[Any]) -> list[int]:
        def length(var: Var) -> Size:
            return Size(arguments[self._positions[var]])

        return [size.substitute(length).offset for size in output.shape]

    def _workspace(self) -> Workspace:
        for workspace in self._workspaces:
            if workspace.in_use.acquire(False):
                return workspace
        workspace = Workspace(len(self.module.slots), self.module.word_count)
        workspace.in_use.acquire()
        self._workspaces.append(workspace)
        return workspace

    def _result(
        self, result: Expr | Buffer, words: Iterator[Any], given: list[Any], workspace: Workspace
    ) -> Any:
        if isinstance(result, Expr):
            return result.dtype.type(next(words))
        storage = result.storage
        if storage.kind is not Kind.SLOT:
            return given[self._positions[storage]]
        array = np.empty([next(words) for _ in result.shape], storage.type.dtype)
        ctypes.memmove(array.ctypes.data, workspace.data(self.module.slots[storage]), array.nbytes)
        return array

    def _failure(self, status: int, workspace: Workspace) -> BaseException:
        check = self.module.checks[status - 1]
        if check.failure is HOST_FAILED:
            error = take_error()
            error.add_note(str(check.location or ""))
            return error
        values = layout(value.dtype for value in check.values).unpack_from(workspace.words)
        if check.failure.kind is MemoryError:
            workspace.empty()
        return check.failure.exception(values, check.location)
