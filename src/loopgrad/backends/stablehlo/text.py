"""Writes StableHLO in MLIR's generic syntax, which is the same for every operation."""

from __future__ import annotations

import itertools
import textwrap
from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

_ELEMENTS = {"b": "i1", "i": "i{}", "u": "ui{}", "f": "f{}"}
_NOT_INLINED = '{mhlo.frontend_attributes = {inlineable = "false"}}'


class Kind(NamedTuple):
    """A tensor's type."""

    dtype: np.dtype
    shape: tuple[int, ...] = ()

    def __str__(self) -> str:
        bits = 8 * self.dtype.itemsize
        is_complex = self.dtype.kind == "c"
        element = f"complex<f{bits // 2}>" if is_complex else _ELEMENTS[self.dtype.kind]
        return f"tensor<{''.join(f'{n}x' for n in self.shape)}{element.format(bits)}>"


@dataclass(eq=False)
class Tensor:
    name: str
    kind: Kind
    # The operation that made it, and from what. A parameter has none.
    op: str = ""
    operands: tuple[Tensor, ...] = ()
    # That of a constant.
    value: np.ndarray | None = None

    @property
    def dtype(self) -> np.dtype:
        return self.kind.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.kind.shape


# From a region's parameters to its results.
Body = Callable[..., Sequence[Tensor]]


def integers(values: Iterable[int]) -> str:
    listed = ", ".join(map(str, values))
    return f"array<i64: {listed}>" if listed else "array<i64>"


def _kinds(tensors: Iterable[Tensor]) -> str:
    return ", ".join(str(x.kind) for x in tensors)


def _names(tensors: Iterable[Tensor]) -> str:
    return ", ".join(x.name for x in tensors)


class Writer:
    def __init__(self, is_for_cpu: bool) -> None:
        self.is_for_cpu = is_for_cpu
        self._lines: list[str] = []
        self._functions: list[str] = []
        self._numbers = itertools.count()
        self._written: ChainMap[str, list[Tensor]] = ChainMap()

    def several(
        self, op: str, operands: Sequence[Tensor], kinds: Sequence[Kind], *regions: str, **more: str
    ) -> list[Tensor]:
        """The results of `stablehlo.<op>` with `more` attributes, written once in each scope."""
        listed = ", ".join(f"{name} = {value}" for name, value in more.items())
        text = f'"stablehlo.{op}"({_names(operands)})'
        text += f" ({', '.join(regions)})" * bool(regions) + f" {{{listed}}}" * bool(listed)
        text += f" : ({_kinds(operands)}) -> ({', '.join(map(str, kinds))})"
        if text not in self._written:
            results = [Tensor(self._name(), kind, op, tuple(operands)) for kind in kinds]
            self._lines.append(f"{_names(results)} = {text}" if results else text)
            self._written[text] = results
        return self._written[text]

    def op(
        self, op: str, operands: Sequence[Tensor], kind: Kind, *regions: str, **more: str
    ) -> Tensor:
        return self.several(op, operands, [kind], *regions, **more)[0]

    def constant(self, value: Any, dtype: np.dtype | None = None) -> Tensor:
        """A number or an array, bit for bit."""
        array = np.asarray(value, dtype)
        kind = Kind(array.dtype, array.shape)
        if array.dtype.kind == "b" and array.ndim:  # MLIR's releases pack bools differently.
            return self.op("convert", [self.constant(array, np.dtype(np.uint8))], kind)
        if not array.size:
            literal = ""
        elif array.ndim or array.dtype.kind == "c":
            literal = f'"0x{array.astype(array.dtype.newbyteorder("<")).tobytes().hex()}"'
        elif array.dtype.kind == "f":
            literal = f"0x{array.view(f'u{array.itemsize}'):0{2 * array.itemsize}X}"
        else:
            literal = str(array).lower()
        made = self.op("constant", [], kind, value=f"dense<{literal}> : {kind}")
        made.value = array
        return made

    def region(self, kinds: Sequence[Kind], body: Body) -> str:
        """It may use the tensors around it."""
        params, _, text = self._block(kinds, body, "stablehlo.return", self._written.new_child())
        return "{\n" + f"^bb0({params}):\n" * bool(kinds) + text + "\n}"

    def module(self, name: str, kinds: Sequence[Kind], body: Body) -> str:
        self._function("public @main", kinds, body)
        functions = textwrap.indent("\n".join(reversed(self._functions)), "  ")
        return f"module @{name} {{\n{functions}\n}}\n"

    def apart(self, operands: Sequence[Tensor], body: Body = lambda x, *_: [x]) -> Tensor:
        """The body as a function that sees only these operands, and that XLA fuses nothing into."""
        name = f"@apart{next(self._numbers)}"
        (made,) = self._function(f"private {name}", [x.kind for x in operands], body)
        result = Tensor(self._name(), made.kind, "call", tuple(operands))
        call = f"func.call {name}({_names(operands)}) {_NOT_INLINED}"
        self._lines.append(f"{result.name} = {call} : ({_kinds(operands)}) -> ({made.kind})")
        return result

    def _function(self, title: str, kinds: Sequence[Kind], body: Body) -> Sequence[Tensor]:
        params, results, text = self._block(kinds, body, "func.return", ChainMap())
        self._functions.append(f"func.func {title}({params}) -> ({_kinds(results)}) {{\n{text}\n}}")
        return results

    def _block(
        self, kinds: Sequence[Kind], body: Body, ending: str, written: ChainMap
    ) -> tuple[str, Sequence[Tensor], str]:
        outer = self._lines, self._written
        self._lines, self._written = [], written
        params = [Tensor(self._name(), kind) for kind in kinds]
        results = body(*params)
        self._lines.append(f'"{ending}"({_names(results)}) : ({_kinds(results)}) -> ()')
        text = textwrap.indent("\n".join(self._lines), "  ")
        self._lines, self._written = outer
        return ", ".join(f"{x.name}: {x.kind}" for x in params), results, text

    def _name(self) -> str:
        return f"%{next(self._numbers)}"
