"""Statements to an LLVM module.

Its function is `i32 @run(ptr words, ptr workspace)`. On entry, `words` holds each parameter and
then each new array for a result, an array as the address of its Python object. On return it holds
the scalar results, and the slot and lengths of each array that is in the workspace. The status is
0, or the number of the check that failed, whose values are then in `words`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files

from ....ir import INT, Type, Var
from ...llvm.instructions import Computation, Value
from ...loop_ir.expressions import Buffer, Expr, Kind, Storage, leaf, loads
from ...loop_ir.statements import (
    Assign,
    Check,
    For,
    HostCall,
    If,
    Parallel,
    Plan,
    Scheduled,
    Statement,
    Swap,
    Will,
    expressions_in,
    walk_statements,
)
from ...loop_ir.target import Target
from ..runtime import threads
from . import polling
from .frames import Parts
from .outside_calls import OutsideCalls

_IN_RUNTIME = ("grow", "integer_pow")


@dataclass
class Module:
    text: str
    checks: list[Check]
    slots: dict[Storage, int]
    word_count: int
    # The C functions that it calls, each by its extension module and its name.
    externals: set[tuple[str, str]]
    host_calls: list[HostCall]
    # Whether some innermost loop is the user's own, and so is left for LLVM to vectorise.
    has_scalar_loops: bool


def new_outputs(plan: Plan) -> list[Buffer]:
    """The results that the caller must make before the call."""
    arrays = (result for result in plan.results if isinstance(result, Buffer))
    return [x for x in arrays if x.storage.kind is Kind.OUTPUT and x.storage not in plan.params]


def returned_words(plan: Plan) -> list[Expr]:
    words: list[Expr] = []
    for result in plan.results:
        if isinstance(result, Expr):
            words.append(result)
        elif result.storage.kind is Kind.SLOT:
            words += map(leaf, result.shape)
    return words


def emit(plan: Plan, target: Target) -> Module:
    parts = Parts(plan.body)
    main = _Emitter(target, parts)
    main.receive([*plan.params, *(output.storage for output in new_outputs(plan))])
    main.define(
        "i32 @run(ptr noalias %words, ptr noalias %workspace)", plan.body, returned_words(plan)
    )
    for result in plan.results:
        if isinstance(result, Buffer) and result.storage.kind is Kind.SLOT:
            parts.slots.setdefault(result.storage, len(parts.slots))
    text = [
        files(__package__).joinpath("runtime.ll").read_text(),
        f"@word_count = internal constant i64 {parts.word_count}",
        f"@slot_count = internal constant i64 {len(parts.slots)}",
        *(line for name, line in parts.declarations.items() if name not in _IN_RUNTIME),
        *parts.definitions,
        '!0 = !{!"memory"}',
        '!1 = distinct !{!1, !{!"llvm.loop.isvectorized", i32 1}}',
    ]
    for tag in parts.tags.values():
        text.append(f'!{tag + 1} = !{{!"{tag}", !0, i64 0}}')
        text.append(f"!{tag} = !{{!{tag + 1}, !{tag + 1}, i64 0}}")
    return Module(
        "\n".join(text),
        parts.checks,
        parts.slots,
        parts.word_count,
        parts.externals,
        parts.host_calls,
        any(map(_is_scalar_loop, walk_statements(plan.body))),
    )


def _is_scalar_loop(statement: Statement) -> bool:
    if not (isinstance(statement, For | Parallel) and statement.is_users):
        return False
    return not any(isinstance(x, For | Parallel) for x in walk_statements(statement.body))


class _Emitter(OutsideCalls):
    def __init__(self, target: Target, parts: Parts) -> None:
        super().__init__(target, parts)
        # By a will's id, the loop that looks for interrupts there.
        self._polling: dict[int, For | None] = {}

    def define(self, header: str, body: Sequence[Statement], words: Sequence[Expr] = ()) -> None:
        self._body(body)
        self._store_words(words)
        self.lines.append("ret i32 0")
        width = 8 * self.target.vector_bytes
        attributes = f'nounwind "min-legal-vector-width"="{width}" "prefer-vector-width"="{width}"'
        self.parts.definitions += [
            f"define {header} {attributes} {{",
            *self.entry,
            *self.lines,
            "}",
        ]

    def _body(self, body: Sequence[Statement]) -> None:
        outer = self._will
        for statement in body:
            getattr(self, f"_{type(statement).__name__}")(statement)
        self._will = outer

    def _Will(self, will: Will) -> None:
        self._will = None
        if not will.body:
            return
        start, end, status = self.fresh("will"), self.fresh("end"), self.alloca("i32")
        self.lines.append(f"br label %{end}")
        self._label(start)
        self._python = threads.CALL_PYTHON_FIRST
        self._body(will.body)
        self._python = threads.CALL_PYTHON
        self._fail(self.let(f"load i32, ptr {status}"))
        self._label(end)
        self._will = start, status
        if loop := self._polling.pop(id(will), None):
            self._poll(loop.location)

    def _Assign(self, statement: Assign) -> None:
        Computation(self, statement.width, statement.active).assign(statement.pairs)

    def _Scheduled(self, statement: Scheduled) -> None:
        self._body(statement.body)

    def _If(self, statement: If) -> None:
        otherwise, end = self.fresh("else"), self.fresh("end")
        self._jump(self._scalar(statement.condition).name, self.fresh("then"), otherwise)
        for body, following in ((statement.then, otherwise), (statement.otherwise, end)):
            self._body(body)
            self.lines.append(f"br label %{end}")
            self._label(following)

    def _For(self, loop: For) -> None:
        stretches, polls = polling.in_stretches(loop), polling.polls(loop)
        if will := next((x for x in loop.body if isinstance(x, Will) and x.body), None):
            # At the end of a trip, its arrays have moved from where its last will has them.
            self._polling[id(will)] = loop if stretches or polls else None
            self._loop(loop, False)
        elif stretches:
            (stretch,) = stretches.body
            self._loop(stretches, True, lambda: self._loop(stretch, False))  # type: ignore[arg-type]
        else:
            self._loop(loop, polls)

    def _loop(self, loop: For, polls: bool, body: Callable[[], None] | None = None) -> None:
        head, end, counter = self.fresh("loop"), self.fresh("end"), self.alloca("i64")
        stop = self._scalar(loop.stop)
        self.lines += [f"store {self._scalar(loop.start)}, ptr {counter}", f"br label %{head}"]
        self._label(head)
        here = self.variables[loop.var] = Value(self.let(f"load i64, ptr {counter}"), INT)
        goes_on = self.let(f"icmp slt {here}, {stop.name}")
        if loop.go:
            goes_on = self.let(f"and {self._scalar(loop.go)}, {goes_on}")
        self._jump(goes_on, self.fresh("body"), end)
        if body:
            body()
        else:
            self._body(loop.body)
        if polls:
            self._poll(loop.location)
        self.lines.append(f"store i64 {self.let(f'add nsw {here}, {loop.step}')}, ptr {counter}")
        self.lines.append(f"br label %{head}" + ("" if loop.is_users else ", !llvm.loop !1"))
        self._label(end)

    def _Parallel(self, statement: Parallel) -> None:
        """The body becomes a function of a range of lanes, and threads.ll calls it."""
        inner, name = _Emitter(self.target, self.parts), f"lanes{statement.var.serial}"
        found = expressions_in(statement.body)
        variables = sorted(
            {v for x in found for v in x.variables if v in self.variables}, key=lambda v: v.serial
        )
        storages = list({x.storage: None for x in loads(*found) if x.storage in statement.shared})
        captured = self.alloca(f"[{len(variables) + len(storages)} x i64]")

        def capture(number: int, type: str, value: str) -> str:
            place = self.let(f"getelementptr i64, ptr {captured}, i64 {number}")
            self.lines.append(f"store {type} {value}, ptr {place}")
            return inner.let(
                f"load {type}, ptr {inner.let(f'getelementptr i64, ptr %captured, i64 {number}')}"
            )

        for number, var in enumerate(variables):
            value = self.variables[var]
            inner.variables[var] = value._replace(name=capture(number, value.type, value.name))
        for number, storage in enumerate(storages, len(variables)):
            inner._bases[storage] = capture(number, "ptr", self.base(storage))
        start, stop = Var(Type(INT)), Var(Type(INT))
        if count := statement.count.size:
            stop.high = min(count.high, stop.high)
        inner.variables |= {start: Value("%start", INT), stop: Value("%stop", INT)}
        params = "".join(f"ptr noalias %{x}, " for x in ("captured", "words", "workspace"))
        lanes = For(
            statement.var,
            leaf(start.size),
            leaf(stop.size),
            1,
            statement.body,
            is_users=statement.is_users,
            location=statement.location,
        )
        inner.define(f"internal i32 @{name}({params}i64 %start, i64 %stop) noinline", [lanes])
        status, passed = self._spread(statement, name, captured), self.fresh("passed")
        self._jump(self.let(f"icmp ne i32 {status}, 0"), self.fresh("failed"), passed, is_rare=True)
        self._fail(status)
        self._label(passed)

    def _spread(self, loop: Parallel, name: str, captured: str) -> str:
        """Call the pool, or the body itself if the loop is known to be short. Gives the status."""
        count, status, end = self._scalar(loop.count), self.alloca("i32"), self.fresh("end")
        memory = [f"ptr {x}" for x in (captured, "%words", "%workspace")]
        if loop.nanoseconds:
            took, long = self.alloca("i64"), self.fresh("long")
            self.lines.append(f"store {self._scalar(loop.nanoseconds)}, ptr {took}")
            self._jump(
                self._scalar(loop.nanoseconds.less(loop.least)).name, self.fresh("short"), long
            )
            alone = self.let(f"call i32 @{name}({', '.join(memory)}, i64 0, {count})")
            self.lines += [f"store i32 {alone}, ptr {status}", f"br label %{end}"]
            self._label(long)
        else:
            took = f"@{name}.took"
            self.parts.definitions.append(f"{took} = internal global i64 0")
        sizes = [Value(self.let(f"load i64, ptr @{x}_count"), INT) for x in ("word", "slot")]
        args = [f"ptr @{name}", f"ptr {took}", *memory, count, Value(str(loop.least), INT), *sizes]
        self.parts.externals.add(threads.SPREAD)
        shared = self.call("i32", "loopgrad_spread", args, "nounwind")
        self.lines += [f"store i32 {shared}, ptr {status}", f"br label %{end}"]
        self._label(end)
        return self.let(f"load i32, ptr {status}")

    def _Check(self, check: Check) -> None:
        self._fail_if(self._scalar(~check.condition).name, check)

    def _Swap(self, swap: Swap) -> None:
        tag = self.alias_tag(None)
        for word, type in enumerate(("ptr", "i64", "ptr")):
            places = [self._slot_word(storage, word) for storage in (swap.first, swap.second)]
            values = [self.let(f"load {type}, ptr {place}, !tbaa {tag}") for place in places]
            for place, value in zip(places, reversed(values), strict=True):
                self.lines.append(f"store {type} {value}, ptr {place}, !tbaa {tag}")
