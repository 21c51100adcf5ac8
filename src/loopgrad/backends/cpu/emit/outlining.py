"""Cuts a long function into pieces, which LLVM can compile apart. See Note [Units].

It works on the finished text, where the length of each statement is known. What a piece names and
does not define becomes a parameter, and what it defines for later code is stored through one.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from ....ir import Location, estimate
from ....ops import UNBOUNDED
from ...llvm.units import Effort, digest
from ...loop_ir.expressions import Expr
from ...loop_ir.statements import For, If, Scheduled, Statement, bodies
from .frames import Frame, Span

# In lines. LLVM starts on a unit in the time that it takes over sixty. A statement is cut only if
# it is long, and a piece is either a slow statement or a run of others. In a loop, small arrays
# then pass through memory on each trip, which only a very long run without branches hides.
_LONG, _SLOW_PIECE, _RUN, _RUN_IN_LOOP = 400, 120, 800, 2000
# With so many elements or trips, a statement takes far longer than a call.
_SLOW, _FEW = 128, 4

_NAME = re.compile(r"(%\w+)")
_DEFINED = re.compile(r"^(%\w+)(?: =|:)", re.MULTILINE)
_ALLOCA = re.compile(r"(%\w+) = alloca (.*), align (\d+)")
_STATUS, _TAG = re.compile(r"#(\d+)"), re.compile(r"(?<=!tbaa !)(\d+)")
_COPY = "@llvm.memcpy.p0.p0.i64"
_LABEL = re.compile(r"\n%(?=\w+:)")


class Defined(NamedTuple):
    name: str
    # What its caller adds to a status that is not 0. None if it cannot fail.
    first_status: int | None


class _Part(NamedTuple):
    """Of a function's text. Its labels are defined as they are used, with a `%`."""

    text: str
    length: int
    effort: Effort
    location: Location | None


def define(f: Frame, spans: Sequence[Span], params: str, name: str = "") -> Defined:
    """Puts the frame's code in its module. With no `name`, it is named for its text."""
    # What runs once needs little effort, unless that is all there is.
    cutter = _Cutter(f, Effort.LEAST if any(span.effort for span in spans) else Effort.SOME)
    whole = _joined(cutter.parts(spans, 0, len(f.lines), False))
    entry = [*(line for lines in cutter.allocas.values() for line in lines), *cutter.prologue]
    return _define(f, whole._replace(text="\n".join([*entry, whole.text])), params, name)


def _joined(parts: Sequence[_Part], least: Effort = Effort.LEAST) -> _Part:
    return _Part(
        "\n".join(part.text for part in parts if part.text),
        sum(part.length for part in parts),
        max(least, *(part.effort for part in parts)),
        next((part.location for part in parts if part.location), None),
    )


def _work(statement: Statement) -> float:
    """About how many elements or trips its innermost loops have. Of unknown ones it takes few."""
    if isinstance(statement, Scheduled):
        return math.prod(_length(axis.extent) for axis in statement.nest.axes)
    inner = max((_work(x) for body in bodies(statement) for x in body), default=1)
    return inner * _length(statement.stop) if isinstance(statement, For) else inner


def _length(extent: Expr) -> float:
    """The length of an argument is likely to be long, and one that is computed may be short."""
    size = extent.size
    is_computed = not size or size == UNBOUNDED or any(var.op for var, _ in size.terms)
    return _FEW if is_computed or not size else estimate([size])


def _bytes_in(kind: str) -> int:
    """Of a type such as `[3 x double]`."""
    *counts, element = kind.translate(dict.fromkeys(b"[]<>")).split(" x ")
    bits = {"double": 64, "float": 32, "ptr": 64}.get(element) or int(element[1:])
    return -(-math.prod(map(int, counts)) * bits // 8)


class _Cutter:
    def __init__(self, f: Frame, least: Effort) -> None:
        self.least = least
        self.f, self.lines = f, [f"%{line}" if line[-1:] == ":" else line for line in f.lines]
        # The lines that make each, for as long as no piece has taken it.
        self.allocas: dict[str, list[str]] = defaultdict(list)
        self.prologue: list[str] = []
        for line in f.entry:
            name = _NAME.findall(line)[0]
            is_room = (" = alloca " in line or "@llvm.lifetime" in line) and name not in f.pinned
            (self.allocas[name] if is_room else self.prologue).append(line)
        f.types |= dict.fromkeys(f.pinned, "ptr")
        # Of what is left of the function.
        self.length, self.mentions = len(f.lines), Counter[str]()

    def parts(self, spans: Sequence[Span], start: int, stop: int, in_loop: bool) -> list[_Part]:
        """For these lines, which hold these statements. Some have become calls."""
        done, run, length = [self._plain(start, spans[0].start if spans else stop)], [], 0
        for span in spans:
            part = self._statement(span, in_loop)
            if part.length >= _SLOW_PIECE:
                is_loop = isinstance(span.statement, For | Scheduled)
                if is_loop and (not in_loop or _work(span.statement) >= _SLOW):
                    part = self._called(part, isinstance(span.statement, For))
            run.append(part)
            length += 0 if in_loop and isinstance(span.statement, If) else part.length
            if length >= (_RUN_IN_LOOP if in_loop else _RUN):
                done.append(
                    self._called(_joined(run, Effort.SOME if in_loop else Effort.LEAST), True)
                )
                run, length = [], 0
        return [*done, *run, self._plain(spans[-1].stop if spans else stop, stop)]

    def _plain(self, start: int, stop: int) -> _Part:
        return _Part("\n".join(self.lines[start:stop]), stop - start, self.least, None)

    def _statement(self, span: Span, in_loop: bool) -> _Part:
        parts, start = [], span.start
        for body in span.bodies if span.stop - span.start > _LONG else ():
            parts += self.parts(
                body, start, body[-1].stop, in_loop or isinstance(span.statement, For)
            )
            start = body[-1].stop
        whole = _joined([*parts, self._plain(start, span.stop)])
        effort = max(whole.effort, min(span.effort, Effort.SOME) if parts else span.effort)
        return whole._replace(effort=effort, location=span.statement.location or whole.location)

    def _called(self, part: _Part, copies: bool) -> _Part:
        """A call in the place of these lines, unless a jump leads into them or out of them."""
        f = self.f
        if len(self.lines) <= _LONG or self.length - part.length < _SLOW_PIECE:
            return part
        if not self.mentions:
            self.mentions.update(_NAME.findall("\n".join([*self.prologue, *self.lines])))
        inside, defined = Counter(_NAME.findall(part.text)), set(_DEFINED.findall(part.text))
        shared = [x for x in inside if inside[x] < self.mentions[x] or x in f.parameters]
        if not all(x in f.types or x in self.allocas for x in shared):
            return part
        entry = [y for x in inside if x not in shared for y in self.allocas.pop(x, ())]
        params, arguments, ending, after = [], [], [], []
        for x in shared:
            if x in defined:
                kind, room = f.types[x], f.fresh("%a")
                self.allocas[room] = [f"{room} = alloca {kind}, align 64"]
                params.append(f"ptr {room}")
                arguments.append(f"ptr {room}")
                ending.append(f"store {kind} {x}, ptr {room}")
                after.append(f"{x} = load {kind}, ptr {room}")
            elif x in self.allocas:
                params.append(self._lent(x, entry, ending, copies))
                arguments.append(f"ptr {x}")
            else:
                params.append(f"{f.types[x]} {x}")
                arguments.append(params[-1])
        body = "\n".join([*entry, part.text, *ending, "ret i32 0"])
        piece = _define(f, part._replace(text=body), ", ".join(params))
        status, has_failed, own, failed, end = (
            f.fresh(x) for x in ("%v", "%v", "%v", "%then", "%end")
        )
        call = [f"{status} = call i32 @{piece.name}({', '.join(arguments)})"]
        if piece.first_status is not None:
            call += [f"{has_failed} = icmp ne i32 {status}, 0"]
            call += [f"br i1 {has_failed}, label {failed}, label {end}", f"{failed}:"]
            call += [
                f"{own} = add i32 {status}, #{piece.first_status}",
                f"ret i32 {own}",
                f"{end}:",
            ]
        text = "\n".join([*call, *after])
        self.length -= part.length
        self.mentions.subtract(inside)
        self.mentions.update(_NAME.findall(text))
        return _Part(text, len(call) + len(after), Effort.LEAST, part.location)

    def _lent(self, x: str, entry: list[str], ending: list[str], copies: bool) -> str:
        """The parameter for some of the caller's stack. Only a copy can be kept in registers."""
        ((_, kind, alignment),) = _ALLOCA.findall(self.allocas[x][0])
        if kind.startswith("[") and not copies:
            return f"ptr noalias align {alignment} {x}"
        size = f"i64 {_bytes_in(kind)}"
        own, outer = (f"ptr align {alignment} {name}" for name in (x, f"{x}_outer"))
        entry += [*self.allocas[x], f"call void {_COPY}({own}, {outer}, {size}, i1 false)"]
        ending.append(f"call void {_COPY}({outer}, {own}, {size}, i1 false)")
        self.f.symbols[_COPY] = f"declare void {_COPY}(ptr, ptr, i64, i1)"
        return f"ptr noalias {x}_outer"


def _define(f: Frame, body: _Part, params: str, name: str = "") -> Defined:
    """Names, statuses and tags are counted afresh, so the text is the same in any program."""
    text = _renumbered(_NAME, f"({params}) {f.attributes} {{\n{body.text}\n}}", "%v{}", 0, 1)
    text = _LABEL.sub("\n", _renumbered(_TAG, text, "{}", 2, 2))
    pieces = _STATUS.split(text)
    first = 0 if name else min(map(int, pieces[1::2]), default=None)
    pieces[1::2] = [str(int(status) - (first or 0)) for status in pieces[1::2]]
    text = "".join(pieces)
    name = name or f"piece.{digest(text, body.effort).hex()[:16]}"
    f.symbols[name] = f"define i32 @{name}{text}"
    f.common.efforts[name] = body.effort
    f.interface.functions.setdefault(name, body.location)
    return Defined(name, first)


def _renumbered(pattern: re.Pattern, text: str, form: str, first: int, step: int) -> str:
    pieces = pattern.split(text)
    new = dict(zip(dict.fromkeys(pieces[1::2]), map(form.format, count(first, step)), strict=False))
    pieces[1::2] = map(new.__getitem__, pieces[1::2])
    return "".join(pieces)
