"""Tells Linux's profilers which of the user's functions some machine code comes from.

They look for names in the file that the code is mapped from. So with LOOPGRAD_PERF, its pages are
written to a small ELF file that has only names beside them, and are mapped from there.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import struct
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

import llvmlite.binding as llvm

from ....ir import Location
from . import system

_PAGE = mmap.PAGESIZE


class _Symbol(NamedTuple):
    start: int
    size: int
    name: str


def announce(
    engine: llvm.ExecutionEngine, code: Mapping[str, bytes], places: Mapping[str, Location | None]
) -> None:
    if os.environ.get("LOOPGRAD_PERF", "0") in ("", "0"):
        return
    symbols = []
    for name, data in code.items():
        size = sum(x.size() for x in llvm.ObjectFileRef.from_data(data).sections() if x.is_text())
        where = places.get(name)
        label = f"{where.function} {os.path.basename(where.file)}:{where.line}" if where else name
        symbols.append(_Symbol(engine.get_function_address(name), size, label))
    runs: list[list[_Symbol]] = []
    for symbol in sorted(symbols):
        if not runs or symbol.start // _PAGE > (runs[-1][-1].start + runs[-1][-1].size) // _PAGE:
            runs.append([])
        runs[-1].append(symbol)
    for run in runs:
        start, stop = run[0].start & -_PAGE, (run[-1].start + run[-1].size + _PAGE - 1) & -_PAGE
        # The profiler may read it after this process has ended.
        with tempfile.NamedTemporaryFile(prefix="loopgrad-", suffix=".so", delete=False) as file:
            machine = next(iter(code.values()))[18:20]
            file.write(_elf(machine, ctypes.string_at(start, stop - start), start - _PAGE, run))
            file.flush()
            system.map_code(start, stop - start, file.fileno(), _PAGE)


def _elf(machine: bytes, text: bytes, base: int, symbols: list[_Symbol]) -> bytes:
    """A shared object of 64 bits: a page of headers, the text, the symbols, and their names."""
    names, table = b"\0.text\0.symtab\0.strtab\0", bytes(24)
    for start, size, name in symbols:
        table += struct.pack("<IBBHQQ", len(names), 0x12, 0, 1, start - base, size)
        names += name.encode(errors="replace") + b"\0"
    at, section = _PAGE + len(text), struct.Struct("<IIQQQQIIQQ").pack
    headers = [
        struct.pack("<16sH2sI", b"\x7fELF\2\1\1", 3, machine, 1),
        struct.pack("<QQQI6H", 0, 64, 120, 0, 64, 56, 1, 64, 4, 3),
        struct.pack("<II6Q", 1, 5, _PAGE, _PAGE, _PAGE, len(text), len(text), _PAGE),
        bytes(64),
        section(1, 1, 6, _PAGE, _PAGE, len(text), 0, 0, 16, 0),
        section(7, 2, 0, 0, at, len(table), 3, 1, 8, 24),
        section(15, 3, 0, 0, at + len(table), len(names), 0, 0, 1, 0),
    ]
    return b"".join(headers).ljust(_PAGE, b"\0") + text + table + names
