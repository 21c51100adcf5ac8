"""Checks that a program is well formed: every value defined once, in scope, and of its type."""

from __future__ import annotations

from collections.abc import Sequence

from .nodes import Atom, Block, Program, Var, variables
from .printer import show


class MalformedProgram(Exception):
    """A fault in the compiler, not in the user's code."""


def verify(program: Program) -> None:
    body = program.body
    try:
        _verify_block(body, set(), set())
        for result, param in program.writes.items():
            if body.results[result].type != body.params[param].type:
                raise TypeError(f"result {result} does not fit parameter {param}")
    except TypeError as error:
        raise MalformedProgram(f"{error}\n{show(program)}") from error


def _verify_block(block: Block, outer: set[Var], seen: set[Var]) -> None:
    visible = set(outer)

    def need(used: list[Var]) -> None:
        if not visible.issuperset(used):
            raise TypeError(f"{set(used) - visible} used out of scope")

    def use(atoms: Sequence[Atom]) -> None:
        for atom in atoms:
            if isinstance(atom, Var) and atom.atom is not atom:
                raise TypeError(f"the int64 scalar {atom} is not used as a size")
        need(variables(*atoms))

    def define(new: tuple[Var, ...]) -> None:
        if not seen.isdisjoint(new):
            raise TypeError(f"one of {new} is defined twice")
        seen.update(new)
        visible.update(new)
        need(variables(*new))

    define(block.params)
    for op in block.ops:
        for region in op.regions:
            _verify_block(region, visible, seen)
        try:
            use(op.operands)
            op.primitive.verify(op)
            define(op.results)
        except TypeError as error:
            raise TypeError(f"in `{op.primitive.spell(op, repr)}`: {error}") from error
    use(block.results)
