"""Source with notes, for `explain` and `profile`, as text and as HTML."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from html import escape
from typing import NamedTuple

from ...backends.notes import NOWHERE, Line, Note, line_of
from .listings import Listing

# The topics that most often say why a line is slow.
_COSTLY = {"copied", "host", "saved", "scalar"}
# These are said of a whole line, so it means nothing that they are said twice.
_UNCOUNTED = {"threaded", "unrolled"}
_STYLES = {
    "heading": "font-weight:bold",
    "note": "color:#2a8f6d",
    "costly": "color:#d2691e;font-weight:bold",
}


class _Row(NamedTuple):
    text: str
    kind: str = ""


class Explanation:
    """Source with notes. `notes` has them as records, each with its location, topic and detail."""

    _slowest: Collection[Line] = ()

    def __init__(
        self, summary: Sequence[str], listings: Sequence[Listing], notes: Sequence[Note]
    ) -> None:
        self.summary, self.listings, self.notes = summary, listings, notes

    def __repr__(self) -> str:
        return "\n".join(row.text for row in self._rows())

    def _repr_html_(self) -> str:
        rows = (
            f'<span style="{_STYLES[kind]}">{escape(text)}</span>' if kind else escape(text)
            for text, kind in self._rows()
        )
        return "<pre>" + "\n".join(rows) + "</pre>"

    def _columns(self, line: Line | None) -> str:
        """What stands before a line's number. None is for their headings."""
        return ""

    def _rows(self) -> Iterator[_Row]:
        by_line: dict[Line, list[Note]] = defaultdict(list)
        for note in self.notes:
            by_line[line_of(note.location)].append(note)
        yield from map(_Row, self.summary)
        yield from _note_rows(by_line[NOWHERE], "")
        for listing in self.listings:
            yield _Row("")
            yield _Row(f"{listing.function}, in {listing.file}", "heading")
            width = len(str(max(listing.lines)))
            if heading := self._columns(None):
                yield _Row(heading.rstrip(), "note")
            for number, text in listing.lines.items():
                line = listing.file, number
                source = f"{self._columns(line)}{number:>{width}} | {text}".rstrip()
                yield _Row(source, "costly" if line in self._slowest else "")
                indent = text.removesuffix(text.lstrip())
                yield from _note_rows(by_line[line], f"{'':{len(heading) + width}} : {indent}  ")


def _note_rows(notes: Sequence[Note], margin: str) -> Iterator[_Row]:
    for (topic, detail), count in Counter((note.topic, note.detail) for note in notes).items():
        times = f" (x{count})" if count > 1 and topic not in _UNCOUNTED else ""
        yield _Row(f"{margin}^ {topic}: {detail}{times}", "costly" if topic in _COSTLY else "note")
