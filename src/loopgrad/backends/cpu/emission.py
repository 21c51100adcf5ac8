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

import numpy as np

from ...ir import BOOL, FALSE, FLOAT, INT, TRUE, Failure, Location, Type, Var
from . import polling, routines, system, threads
from .expressions import Buffer, Expr, Kind, Storage, leaf, loads
from .instructions import Computation, Function, Value, in_memory, type_name
from .lowering import Plan
from .statements import (
    Assign,
    Check,
    For,
    Gemm,
    HostCall,
    If,
    Parallel,
    Reserve,
    Scheduled,
    Statement,
    Swap,
    expressions_in,
    walk_statements,
)
from .target import Target

SLOT_WORDS = 3
_OUT_OF_MEMORY = Failure(
    MemoryError, "there is not enough memory for an array, or for a gradient's tape"
)
HOST_FAILED = Failure(Exception, "stands for the exception of a host call or of a signal's handler")
_RARELY = '!{!"branch_weights", i32 1, i32 2000}'
_IN_RUNTIME = ("grow", "integer_pow")
_POLLING = "nounwind cold memory(inaccessiblemem: readwrite)"
_TICK = Storage(Kind.INPUT, Type(INT))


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


class _Parts:
    """What the functions of one module have in common."""

    def __init__(self, body: list[Statement]) -> None:
        self.checks: list[Check] = []
        self.slots: dict[Storage, int] = {}
        self.externals: set[tuple[str, str]] = set()
        self.host_calls: list[HostCall] = []
        self.word_count = 0
        self.definitions: list[str] = []
        self.declarations: dict[str, str] = {}
        self.tags: dict[Storage | None, int] = {}
        # Storages that trade memory share a class. LLVM is told that classes never overlap.
        self._classes: dict[Storage | None, Storage | None] = {}
        for statement in walk_statements(body):
            if isinstance(statement, Swap):
                self._classes[self.class_of(statement.first)] = self.class_of(statement.second)

    def class_of(self, storage: Storage | None) -> Storage | None:
        while self._classes.get(storage, storage) is not storage:
            storage = self._classes[storage]
        return storage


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
    parts = _Parts(plan.body)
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


class _Emitter(Function):
    def __init__(self, target: Target, parts: _Parts) -> None:
        super().__init__(target)
        self.parts, self.declarations = parts, parts.declarations
        self._bases: dict[Storage, str] = {}
        # Where this function keeps the tick that it last saw.
        self._seen = ""

    def define(self, header: str, body: Sequence[Statement], words: Sequence[Expr] = ()) -> None:
        self._body(body)
        self._return(0, words)
        width = 8 * self.target.vector_bytes
        attributes = f'nounwind "min-legal-vector-width"="{width}" "prefer-vector-width"="{width}"'
        self.parts.definitions += [
            f"define {header} {attributes} {{",
            *self.entry,
            *self.lines,
            "}",
        ]

    def routine(self, name: str, args: Sequence[Value]) -> str | None:
        return routines.call(self, name, args)

    # Storages.

    def alias_tag(self, storage: Storage | None) -> str:
        """None stands for the workspace's own words."""
        tags = self.parts.tags
        return f"!{tags.setdefault(self.parts.class_of(storage), 2 + 2 * len(tags))}"

    def _slot_word(self, storage: Storage, word: int) -> str:
        number = self.parts.slots.setdefault(storage, len(self.parts.slots))
        return self.let(
            f"getelementptr inbounds i64, ptr %workspace, i64 {1 + SLOT_WORDS * number + word}"
        )

    def base(self, storage: Storage) -> str:
        if storage.kind is Kind.SLOT and storage not in self._bases:
            return self.let(
                f"load ptr, ptr {self._slot_word(storage, 0)}, !tbaa {self.alias_tag(None)}"
            )
        if storage not in self._bases:
            element = type_name(in_memory(storage.type.dtype))
            self._bases[storage] = self.alloca(f"[{storage.type.count} x {element}]", 32)
        return self._bases[storage]

    # The call.

    def _word_of(self, words: str, number: int) -> str:
        return self.let(f"getelementptr i64, ptr {words}, i64 {number}")

    def _word(self, number: int) -> str:
        self.parts.word_count = max(self.parts.word_count, number + 1)
        return self._word_of("%words", number)

    def _load_scalar(self, var: Var, address: str) -> None:
        dtype = var.type.dtype
        value = self.let(f"load {type_name(in_memory(dtype))}, ptr {address}")
        value = self.let(f"icmp ne i8 {value}, 0") if dtype == BOOL else value
        self.variables[var] = Value(value, dtype)

    def receive(self, places: Sequence[Var | Storage]) -> None:
        for number, place in enumerate(places):
            if isinstance(place, Var):
                self._load_scalar(place, self._word(number))
            else:
                array = self.let(f"load ptr, ptr {self._word(number)}")
                field = self.let(f"getelementptr i8, ptr {array}, i64 {system.ARRAY_DATA_OFFSET}")
                self._bases[place] = self.let(f"load ptr, ptr {field}")

    def _return(self, status: int, words: Sequence[Expr]) -> None:
        computation = Computation(self)
        for number, word in enumerate(words):
            value = computation.value(word.cast(in_memory(word.dtype)))
            self.lines.append(f"store {value}, ptr {self._word(number)}")
        self.lines.append(f"ret i32 {status}")

    # Statements.

    def _scalar(self, expr: Expr) -> Value:
        return Computation(self).value(expr)

    def _label(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def _jump(self, condition: str, then: str, otherwise: str, is_rare: bool = False) -> None:
        weights = f", !prof {_RARELY}" if is_rare else ""
        self.lines.append(f"br i1 {condition}, label %{then}, label %{otherwise}{weights}")
        self._label(then)

    def _body(self, body: Sequence[Statement]) -> None:
        for statement in body:
            getattr(self, f"_{type(statement).__name__}")(statement)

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
        if stretches := polling.in_stretches(loop):
            (stretch,) = stretches.body
            self._loop(stretches, True, lambda: self._loop(stretch, False))  # type: ignore[arg-type]
        else:
            self._loop(loop, polling.polls(loop))

    def _poll(self, location: Location | None) -> None:
        self.parts.externals |= {threads.TICK, threads.POLL}
        self.declarations["tick"] = "@loopgrad_tick = external global i64"
        tick = f"load volatile i64, ptr @loopgrad_tick, !tbaa {self.alias_tag(_TICK)}"
        if not self._seen:
            self._seen = self.alloca("i64")
            self.entry += [f"%tick = {tick}", "%even_tick = and i64 %tick, -2"]
            self.entry.append(f"store i64 %even_tick, ptr {self._seen}")
        is_due = self.let(
            f"icmp ne i64 {self.let(tick)}, {self.let(f'load i64, ptr {self._seen}')}"
        )
        self._jump(is_due, self.fresh("poll"), done := self.fresh("polled"), is_rare=True)
        seen = self.call("i64", "loopgrad_poll_interrupts", (), _POLLING)
        self.lines.append(f"store i64 {seen}, ptr {self._seen}")
        self._fail_if(
            self.let(f"icmp slt i64 {seen}, 0"), Check(leaf(TRUE), HOST_FAILED, (), location)
        )
        self.lines.append(f"br label %{done}")
        self._label(done)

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
        self.lines.append(f"ret i32 {status}")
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

    def _fail_if(self, condition: str, check: Check) -> None:
        self.parts.checks.append(check)
        passed = self.fresh("passed")
        self._jump(condition, self.fresh("failed"), passed, is_rare=True)
        self._return(len(self.parts.checks), check.values)
        self._label(passed)

    def _Check(self, check: Check) -> None:
        self._fail_if(self._scalar(~check.condition).name, check)

    def _Reserve(self, statement: Reserve) -> None:
        storage, needed = statement.storage, leaf(statement.storage.type.dtype.itemsize)
        overflows = leaf(FALSE)
        for length in statement.lengths:
            if not statement.keeps_contents:
                overflows = overflows | needed.multiply_overflows(length)
            needed = needed * length
        size = self._scalar(overflows.select(leaf(-1), needed))
        capacity = self.let(
            f"load i64, ptr {self._slot_word(storage, 1)}, !tbaa {self.alias_tag(None)}"
        )
        done = self.fresh("reserved")
        self._jump(self.let(f"icmp ugt {size}, {capacity}"), self.fresh("grow"), done, is_rare=True)
        self.parts.externals.add(threads.FREE_MEMORY)
        keeps = Value(str(statement.keeps_contents).lower(), BOOL)
        grown = self.call(
            "i1", "grow", ("ptr %workspace", f"ptr {self._slot_word(storage, 0)}", size, keeps)
        )
        self._fail_if(
            self.let(f"xor i1 {grown}, true"),
            Check(leaf(TRUE), _OUT_OF_MEMORY, (), statement.location),
        )
        self.lines.append(f"br label %{done}")
        self._label(done)

    def _Swap(self, swap: Swap) -> None:
        tag = self.alias_tag(None)
        for word, type in enumerate(("ptr", "i64", "ptr")):
            places = [self._slot_word(storage, word) for storage in (swap.first, swap.second)]
            values = [self.let(f"load {type}, ptr {place}, !tbaa {tag}") for place in places]
            for place, value in zip(places, reversed(values), strict=True):
                self.lines.append(f"store {type} {value}, ptr {place}, !tbaa {tag}")

    def _HostCall(self, call: HostCall) -> None:
        """host_calls.py reads the message, and leaves the scalar results in it."""
        computation = Computation(self)
        scalars = [x for x in call.received if isinstance(x, Expr)]
        if call.function and call.function.native:
            self.parts.externals.add(call.function.native)
            name, given = f"loopgrad_{call.function.native[1]}", list(call.sent)
            if call.function.fills_at is not None:
                given.insert(call.function.fills_at, call.received[0])
            args = [
                computation.value(x) if isinstance(x, Expr) else f"ptr {self.base(x.storage)}"
                for x in given
            ]
            if not scalars:
                self.call("void", name, args, "nounwind")
                return
            (result,) = scalars
            value = Value(self.call(type_name(result.dtype), name, args, "nounwind"), result.dtype)
            self.variables.update(dict.fromkeys(result.variables, value))
            return
        words: list[object] = []
        for x in (*call.sent, *(x for x in call.received if isinstance(x, Buffer))):
            if isinstance(x, Buffer):
                words += [f"ptr {self.base(x.storage)}", *map(self._scalar, map(leaf, x.shape))]
            else:
                words.append(computation.value(x.cast(in_memory(x.dtype))))
        message = self.alloca(f"[{max(len(words), len(scalars))} x i64]")
        for number, word in enumerate(words):
            self.lines.append(f"store {word}, ptr {self._word_of(message, number)}")
        self.declarations["host"] = "@host = global ptr null"
        server = self.let("load ptr, ptr @host")
        status = self.let(f"call i32 {server}(i64 {len(self.parts.host_calls)}, ptr {message})")
        self.parts.host_calls.append(call)
        failure = Check(leaf(TRUE), HOST_FAILED, (), call.location)
        self._fail_if(self.let(f"icmp ne i32 {status}, 1"), failure)
        for number, result in enumerate(scalars):
            self._load_scalar(next(iter(result.variables)), self._word_of(message, number))

    def _Gemm(self, gemm: Gemm) -> None:
        computation, out = Computation(self), gemm.out

        def by_reference(expr: Expr, dtype: type | np.dtype = np.int32) -> str:
            value = computation.value(expr.cast(np.dtype(dtype)))
            self.lines.append(f"store {value}, ptr {(place := self.alloca(value.type))}")
            return f"ptr {place}"

        # BLAS counts in Fortran order, so it is asked for the transposed product.
        factors = (gemm.right, gemm.left)
        args = [
            by_reference(leaf(ord("T" if matrix.is_transposed else "N")), np.uint8)
            for matrix in factors
        ]
        args += [
            *map(by_reference, (gemm.columns, gemm.rows, gemm.depth)),
            by_reference(leaf(1), out.start.dtype),
        ]
        for matrix in factors:
            args += [f"ptr {computation.address(matrix.start)}", by_reference(matrix.pitch)]
        args.append(by_reference(leaf(int(gemm.accumulates)), out.start.dtype))
        args += [f"ptr {computation.address(out.start)}", by_reference(out.pitch)]
        routine = "dgemm" if out.start.dtype == FLOAT else "sgemm"
        self.parts.externals.add((system.BLAS, routine))
        self.call("void", f"loopgrad_{routine}", args, "nounwind")
