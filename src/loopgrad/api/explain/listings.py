"""Finds the source of the functions that a program comes from."""

from __future__ import annotations

import ast
import linecache
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ...ir import Location


@dataclass(frozen=True)
class Listing:
    file: str
    function: str
    # By number. The text is empty if the source is gone.
    lines: dict[int, str]


def listings_of(locations: Iterable[Location | None]) -> list[Listing]:
    """Each function once, callers first. An inner function is shown in the one around it."""
    places: dict[tuple[str, int, str], None] = {}
    for location in dict.fromkeys(locations):
        chain = []
        while location:
            chain.append((location.file, location.line, location.function))
            location = location.caller
        places |= dict.fromkeys(reversed(chain))
    definitions = {file: _definitions(file) for file in {file for file, _, _ in places}}
    spans: dict[tuple[str, range], str] = {}
    for file, line, name in places:
        around = (span for span in definitions[file][name] if line in span)
        spans.setdefault((file, min(around, key=len, default=range(line, line + 1))), name)
    return [
        Listing(file, name, {n: linecache.getline(file, n).rstrip() for n in span})
        for (file, span), name in spans.items()
        if not any(other == file and _encloses(outer, span) for other, outer in spans)
    ]


def _encloses(outer: range, inner: range) -> bool:
    return outer != inner and outer.start <= inner.start and inner.stop <= outer.stop


def _definitions(file: str) -> dict[str, list[range]]:
    """The lines of the file's functions, by name."""
    found: dict[str, list[range]] = defaultdict(list)
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # The file is being edited.
        return found
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            span = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            found[getattr(node, "name", "<lambda>")].append(span)
    return found
