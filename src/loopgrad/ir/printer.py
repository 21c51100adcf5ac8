"""Programs as text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from .nodes import Atom, Block, Program, Size, Var


def show(program: Program) -> str:
    printer = _Printer()
    body = program.body
    lines = [f"program {program.name}({printer.declare(body.params)}):"]
    lines += printer.block(body, "  ", "return")
    for result, param in program.writes.items():
        lines.append(f"  result {result} overwrites {printer.atom(body.params[param])}")
    return "\n".join(lines)


class _Printer:
    def __init__(self) -> None:
        self.names: dict[Var, str] = {}

    def atom(self, atom: Atom) -> str:
        if isinstance(atom, Size):
            return atom.spell(self.atom)
        if not isinstance(atom, Var):
            return repr(atom)
        if atom not in self.names:
            stem = f"{atom.name}." if atom.name else ""
            self.names[atom] = f"%{stem}{len(self.names)}"
        return self.names[atom]

    def declare(self, variables: Iterable[Var]) -> str:
        def one(var: Var) -> str:
            name, dtype, shape = self.atom(var), var.type.dtype, var.type.shape
            element = "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"
            return f"{name}: {element}" + (f"[{', '.join(map(self.atom, shape))}]" if shape else "")

        return ", ".join(map(one, variables))

    def block(self, block: Block, indent: str, ending: str) -> Iterator[str]:
        place = None
        for op in block.ops:
            results = f"{self.declare(op.results)} = " if op.results else ""
            line = f"{indent}{results}{op.primitive.spell(op, self.atom)}"
            if op.location and place != (place := (op.location.file, op.location.line)):
                line += f"  # {Path(op.location.file).name}:{op.location.line}"
            yield line
            for region in op.regions:
                yield f"{indent}  ({self.declare(region.params)}):"
                yield from self.block(region, indent + "    ", "yield")
        yield f"{indent}{ending} {', '.join(map(self.atom, block.results))}".rstrip()
