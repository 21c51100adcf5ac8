"""Divides a module into units, which are compiled apart and then linked.

Note [Units]
LLVM's time grows with the length of the text, and it compiles a module on one core. So each of a
program's functions is a unit, with its own copy of what is internal. Units are compiled on all
cores, each with only the passes that it needs. Their object code is kept by the digest of their
text, so a loop that an edit has left alone is not compiled again, nor is `exp` for each program.
"""

from __future__ import annotations

import enum
import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_SYMBOL = re.compile(r'@("[^"]*"|[\w.]+)')
_TAG = re.compile(r"!tbaa !(\d+)")
_GLOBAL = re.compile(r"= global .*")


class Effort(enum.IntEnum):
    """Which of LLVM's passes some code needs. None of them changes a result."""

    # Code that runs once.
    LEAST = 0
    # A loop, which gains from moving and sharing what it computes. Arrays are in vectors already.
    SOME = 1
    # A scalar loop that LLVM may vectorise.
    MOST = 2


class Unit(NamedTuple):
    # Of its function.
    name: str
    text: str
    effort: Effort


def digest(text: str, *more: object) -> bytes:
    return hashlib.sha256(f"{more}{text}".encode()).digest()[:20]


def units_of(symbols: Iterable[str], efforts: Mapping[str, Effort], root: str) -> list[Unit]:
    """From the text of each declaration and definition. The root's unit has the variables."""
    texts = {_SYMBOL.findall(text.partition("\n")[0])[0]: text for text in symbols}
    shared = [name for name, text in texts.items() if _is_shared(text)]
    variables = [name for name, text in texts.items() if _GLOBAL.search(text.partition("\n")[0])]

    def unit(name: str) -> Unit:
        own = dict.fromkeys([name, *(variables if name == root else ())])
        names, effort, lines = list(own), efforts.get(name, Effort.SOME), []
        for other in names:
            text = texts[other]
            if other in own:
                text = text.replace("define internal", "define", 1)
            elif other in shared:
                text = "declare" + text.partition(" {\n")[0].replace(" internal", "", 1)[6:]
            elif other in variables:
                text = _GLOBAL.sub("= external global i64", text)
            elif text.startswith("define"):  # It is to be inlined, or its calls merged.
                effort = max(effort, efforts.get(other, Effort.SOME), Effort.SOME)
            lines.append(text)
            names += [x for x in dict.fromkeys(_SYMBOL.findall(text)) if x not in names]
        return Unit(name, _with_metadata("\n".join(lines)), effort)

    return list(map(unit, shared))


def _is_shared(text: str) -> bool:
    """Not a routine of several results, of which LLVM drops those that a unit does not use."""
    header = text.partition("\n")[0]
    is_apart = "noinline" in header and "," not in header.partition("@")[0]
    return header.startswith("define") and (is_apart or not header.startswith("define internal"))


def _with_metadata(text: str) -> str:
    """Accesses with different tags never overlap."""
    lines = [text, '!0 = !{!"memory"}', '!1 = distinct !{!1, !{!"llvm.loop.isvectorized", i32 1}}']
    for tag in sorted(set(map(int, _TAG.findall(text)))):
        lines.append(f'!{tag + 1} = !{{!"{tag}", !0, i64 0}}')
        lines.append(f"!{tag} = !{{!{tag + 1}, !{tag + 1}, i64 0}}")
    return "\n".join(lines)
