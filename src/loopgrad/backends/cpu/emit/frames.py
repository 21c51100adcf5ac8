"""One function of a module: its storages, the words of its call, and how it branches and fails."""

from __future__ import annotations

from collections.abc import Sequence

from ....frontend.locks import DRAWS
from ....ir import BOOL, Var
from ...llvm import routines
from ...llvm.instructions import Computation, Function, Value, in_memory, type_name
from ...loop_ir.expressions import Expr, Kind, Storage
from ...loop_ir.statements import Check, HostCall, Statement, Swap, walk_statements
from ...loop_ir.target import Target
from ..runtime import system

SLOT_WORDS = 3
_RARELY = '!{!"branch_weights", i32 1, i32 2000}'


class Parts:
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
        self.draws = False
        for statement in walk_statements(body):
            if isinstance(statement, HostCall) and statement.function and statement.function.native:
                self.draws |= statement.function.native[0] == DRAWS
            if isinstance(statement, Swap):
                self._classes[self.class_of(statement.first)] = self.class_of(statement.second)

    def class_of(self, storage: Storage | None) -> Storage | None:
        while self._classes.get(storage, storage) is not storage:
            storage = self._classes[storage]
        return storage


class Frame(Function):
    def __init__(self, target: Target, parts: Parts) -> None:
        super().__init__(target)
        self.parts, self.declarations = parts, parts.declarations
        self._bases: dict[Storage, str] = {}
        # Where a failure goes, if not straight out, and where it leaves its status.
        self._will: tuple[str, str] | None = None

    def routine(self, name: str, args: Sequence[Value]) -> str | None:
        return routines.call(self, name, args)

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
            # With nothing but stores and one load, LLVM 22's SROA may merge the stored vectors
            # before it has them all.
            self.declarations["lifetime"] = "declare void @llvm.lifetime.start.p0(ptr)"
            self.entry.append(f"call void @llvm.lifetime.start.p0(ptr {self._bases[storage]})")
        return self._bases[storage]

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

    def _store_words(self, words: Sequence[Expr]) -> None:
        computation = Computation(self)
        for number, word in enumerate(words):
            value = computation.value(word.cast(in_memory(word.dtype)))
            self.lines.append(f"store {value}, ptr {self._word(number)}")

    def _fail(self, status: int | str) -> None:
        if self._will:
            label, place = self._will
            self.lines += [f"store i32 {status}, ptr {place}", f"br label %{label}"]
        else:
            self.lines.append(f"ret i32 {status}")

    def _scalar(self, expr: Expr) -> Value:
        return Computation(self).value(expr)

    def _label(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def _jump(self, condition: str, then: str, otherwise: str, is_rare: bool = False) -> None:
        weights = f", !prof {_RARELY}" if is_rare else ""
        self.lines.append(f"br i1 {condition}, label %{then}, label %{otherwise}{weights}")
        self._label(then)

    def _fail_if(self, condition: str, check: Check) -> None:
        self.parts.checks.append(check)
        passed = self.fresh("passed")
        self._jump(condition, self.fresh("failed"), passed, is_rare=True)
        self._store_words(check.values)
        self._fail(len(self.parts.checks))
        self._label(passed)
