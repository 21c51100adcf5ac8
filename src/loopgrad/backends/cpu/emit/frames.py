"""One function of a program: its storages, the words of its call, and how it fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ....ir import BOOL, INT, Failure, Location, Var
from ...llvm.builder import C_INT, POINTER, Operand, Place, Value
from ...llvm.computation import Computation, Environment, in_memory
from ...llvm.procedures import global_variable
from ...llvm.units import Effort
from ...loop_ir.expressions import Expr, Kind, Storage
from ...loop_ir.statements import For, Statement, Swap, walk_statements
from ...loop_ir.target import Target
from ..runtime import c_api, workspace
from ..runtime.executable import Exit, Interface
from ..runtime.linking import RUNTIME

WORDS, WORKSPACE = Place("%words"), Place("%workspace")
TALLIES = "tallies"


@dataclass(slots=True)
class Span:
    """The lines that a statement has become."""

    statement: Statement
    start: int
    stop: int = 0
    # What all of them need.
    effort: Effort = Effort.LEAST
    # Those of the statements inside it.
    bodies: list[list[Span]] = field(default_factory=list)


class Common:
    """What the functions of one program have in common."""

    def __init__(self, body: list[Statement], interface: Interface, target: Target) -> None:
        self.interface, self.target = interface, target
        self.symbols: dict[str, str] = {}
        self.efforts: dict[str, Effort] = {}
        self.slots: dict[Storage, int] = {}
        # Storages that trade memory share a class. LLVM is told that classes never overlap.
        self._classes: dict[Storage | None, Storage | None] = {}
        self.tags: dict[Storage | None, int] = {}
        # As in Program.
        self.if_too_large: Failure | None = None
        self.tally_count = 0
        for statement in walk_statements(body):
            if isinstance(statement, Swap):
                self._classes[self.class_of(statement.first)] = self.class_of(statement.second)

    def class_of(self, storage: Storage | None) -> Storage | None:
        while self._classes.get(storage, storage) is not storage:
            storage = self._classes[storage]
        return storage

    def slot(self, storage: Storage) -> int:
        return self.slots.setdefault(storage, len(self.slots))


class Frame(Environment):
    def __init__(self, common: Common, is_threaded: bool = False) -> None:
        super().__init__(common.target, common.symbols)
        self.common, self.interface, self.is_threaded = common, common.interface, is_threaded
        self.parameters = {"%words": "ptr", "%workspace": "ptr"}
        if is_threaded:
            self.parameters = {
                "%captured": "ptr",
                **self.parameters,
                "%start": "i64",
                "%stop": "i64",
            }
        self.types |= self.parameters
        # The statement that is being written. None in a nest, which is never cut.
        self.span: Span | None = None
        # The rooms on the stack whose addresses are kept for later statements.
        self.pinned: set[str] = set()
        self.bases: dict[Storage, Value] = {}
        self._slots: dict[Storage, Value] = {}
        # While the slots stay where they are: the lines that load their addresses, and those.
        self._steady: tuple[list[str], dict[Storage, Value]] | None = None
        # The addresses of the caller's slots, which a thread trades for itself alone.
        self.traded: dict[Storage, Place] = {}
        # Where a failure goes, if not straight out, and where it leaves its status.
        self.write_back: tuple[str, Place] | None = None
        self.is_in_write_back = False
        # By a write-back's id, the loop that looks for interrupts there.
        self.polls_at: dict[int, For] = {}
        # Where it keeps the tick that it last saw.
        self.seen_tick: Place | None = None
        # Whether other threads may have the caller's generators whenever it polls.
        self.lends_locks = False
        self._tallies: Value | None = None

    @property
    def attributes(self) -> str:
        width = 8 * self.target.vector_bytes
        return f'nounwind "min-legal-vector-width"="{width}" "prefer-vector-width"="{width}"'

    def external(self, symbol: str, home: str = RUNTIME) -> str:
        """The name by which the module knows something outside it."""
        self.interface.externals.add((home, symbol))
        return f"loopgrad_{symbol}"

    def ufunc_loop(self, symbol: str) -> str:
        return self.external(symbol, c_api.UFUNCS)

    def tallies(self) -> Value:
        """Only the calling thread's count. It is the one that has the call's own workspace."""
        if self._tallies is None:
            count, caller = self.common.tally_count, global_variable("callers_workspace", POINTER)
            with self.at_entry():
                self._tallies = self.value(global_variable(TALLIES, count=count))
                if self.is_threaded:
                    is_caller = self.load(caller).equal(self.value(WORKSPACE))
                    spare = self.value(self.alloca(INT, count=count))
                    self._tallies = is_caller.select(self._tallies, spare)
                else:
                    self.store(caller, WORKSPACE)
        return self._tallies

    # Storages.

    def alias_mark(self, storage: Storage | None) -> str:
        """None stands for the workspace's own words."""
        tags = self.common.tags
        return f", !tbaa !{tags.setdefault(self.common.class_of(storage), 2 + 2 * len(tags))}"

    def slot_word(self, storage: Storage, word: int) -> Place:
        if storage not in self._slots:
            index = workspace.first_word(self.common.slot(storage))
            with self.at_entry():
                text = f"getelementptr inbounds i64, ptr %workspace, i64 {index}"
                self._slots[storage] = self.let(text, POINTER)
        address = self.item(self._slots[storage], word, INT)
        return Place(address, workspace.SLOT[word], marks=self.alias_mark(None))

    @contextmanager
    def with_steady_slots(self) -> Iterator[None]:
        """For code in which none moves. Their addresses are loaded once, before it."""
        if self._steady:
            yield
            return
        self._steady, place = ([], {}), len(self.lines)
        self.lines.append("")
        yield
        self.lines[place], self._steady = "\n".join(self._steady[0]), None

    def _slot_data(self, storage: Storage) -> Value:
        if not self._steady:
            return self.load(self.traded.get(storage) or self.slot_word(storage, 0))
        (lines, loaded), steady = self._steady, self._steady
        if storage not in loaded:
            own, self.lines, self._steady = self.lines, lines, None
            loaded[storage] = self._slot_data(storage)
            self.lines, self._steady = own, steady
        return loaded[storage]

    def base(self, storage: Storage) -> Value:
        if storage not in self.bases:
            if storage.kind is Kind.SLOT:
                return self._slot_data(storage)
            array = self.alloca(in_memory(storage.type.dtype), 1, storage.type.count, alignment=32)
            self.bases[storage] = self.value(array)
            # With nothing but stores and one load, LLVM 22's SROA may merge the stored vectors
            # before it has them all.
            with self.at_entry():
                self.do("llvm.lifetime.start.p0", array)
        return self.bases[storage]

    # The call. runtime/executable.py gives its convention.

    def receive(self, words: Place, places: Sequence[Var | Storage]) -> None:
        for number, place in enumerate(places):
            if isinstance(place, Var):
                value = self.load(self.word(words, number, in_memory(place.type.dtype)))
                self.variables[place] = value.truth if place.type.dtype == BOOL else value
            else:
                array = self.load(self.word(words, number, POINTER))
                self.bases[place] = self.load(self.field(array, c_api.ARRAY.data, POINTER))

    def give(self, words: Sequence[Expr]) -> None:
        computation = Computation(self)
        self.store_words(WORDS, (computation.value(x.cast(in_memory(x.dtype))) for x in words))
        self.interface.word_count = max(self.interface.word_count, len(words))

    def status(self, number: int) -> Value:
        """In a function that has a caller, outlining.py counts these from its least."""
        return Value(self, f"#{number}", C_INT)

    def fail(self, status: Operand) -> None:
        if self.write_back:
            self.store(self.write_back[1], status)
            self.jump(self.write_back[0])
        else:
            self.ret(status)

    def fail_if(
        self,
        condition: Value,
        failure: Failure | None,
        location: Location | None,
        values: Sequence[Expr] = (),
    ) -> None:
        """With no `failure`, Python has raised already."""
        exits = self.interface.exits
        exits.append(Exit(failure, [value.dtype for value in values], location))
        with self.when(condition, is_rare=True):
            self.give(values)
            self.fail(self.status(len(exits) - 1) + 1)
