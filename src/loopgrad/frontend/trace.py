"""The state of one compilation: the IR so far, the heap, and what has been assumed."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn, Protocol

import numpy as np

from .. import ops
from ..ir import (
    FALSE,
    TRUE,
    ZERO,
    Atom,
    Backend,
    Builder,
    CompileError,
    Failure,
    Location,
    Op,
    Scope,
    Size,
    Var,
    known,
    variables,
)
from ..passes.evaluation import Guard, evaluate
from .inputs import Inputs
from .packed_arguments import NO_IDENTITY
from .values import Absent, Conflict, Container, External, Frame, Scalar, Value, Variable

Heap = dict[Any, Any]
Notice = tuple[type[Warning], str, Location]

# The heap's entry for the identity that the next new array gets.
NEXT_IDENTITY = "next identity"


_MOST_VALUES = 200_000
# After this many, the pace shows whether a nest of unrolled loops is far over the limit.
_ENOUGH_TO_JUDGE = 3000


class Raised(Exception):
    """This path through the program ends in an exception, for which a check has been emitted."""


class Retrace(Exception):
    """The strategy has changed, and the function must be traced again from its start."""


class TextIsRead(BaseException):
    """The code needs a string that its key leaves open. No handler in the frontend may see this."""


class Reported(Exception):
    """This needs the result of code that has been refused already."""


class Restart(CompileError):
    """The call has met a rare case, and must start again in a version that provides for it.

    Providing for one costs time, so only a program that cannot start again does so at once.
    """


REPORTED = Conflict(CompileError("An earlier blocker kept this from being compiled."))


@dataclass
class Strategy:
    """What earlier attempts at this function found necessary, by place in the source."""

    # Branches to settle from the arguments, under a guard, and loops whose first trip to peel.
    decided: set[Any] = field(default_factory=set)
    unrolled: set[Any] = field(default_factory=set)
    # Loops over short containers that cost too much unrolled.
    rolled: set[Any] = field(default_factory=set)
    # Loops over a list that changes its length meanwhile, as the queue of a search does.
    chasing: set[Any] = field(default_factory=set)
    # Calls of NumPy or SciPy to make on the host, and why they did not compile.
    hosted: dict[Any, CompileError | None] = field(default_factory=dict)
    # Whether to keep each item of a list a value of its own wherever that can be done.
    avoids_packing: bool = False
    has_packed: bool = False
    # Whether the lists in packed lists may change, which makes them slower.
    pools_lists: bool = False
    has_nested_lists: bool = False
    # The rare cases that it provides for.
    provisions: set[str] = field(default_factory=set)
    can_restart: bool = True
    # Where the count of values made starts. It runs on through every trace of one strategy.
    first: Var = field(default_factory=lambda: Var(ZERO.type))
    # Once compilation has failed: every refusal found so far, by its place.
    blockers: dict[Any, CompileError] | None = None

    def report(self, error: CompileError) -> None:
        assert self.blockers is not None
        place = error.location and (error.location.file, error.location.line)
        self.blockers.setdefault(place, error)


class Wills(Protocol):
    """See Note [Wills] in wills.py."""

    def renew(self) -> None: ...
    def witness(self) -> None: ...


class Trace:
    wills: Wills

    def __init__(self, inputs: Inputs, strategy: Strategy, backend: Backend) -> None:
        self.inputs, self.strategy, self.backend = inputs, strategy, backend
        self.b = Builder()
        self.b.early = inputs.scalars
        self.heap: Heap = {NEXT_IDENTITY: Size(NO_IDENTITY + 1)}
        # Arrays that were put in the outermost scope when an inner one first needed them.
        self.outermost: set[Var] = set()
        # How many objects have moved to pools.
        self.moves = 0
        # Whether `is` compares an array of a long list that the caller gave with another of its.
        self.compares_given_items = False
        # Whether the container that a loop is about to go through should be packed if it can be.
        self.is_rolling = False
        self.frames: list[Frame] = []
        self.guards: dict[Atom, Guard] = {}
        # For the counter of each enclosing rolled loop, the loops to unroll to make it a constant.
        self.unrollable: dict[Any, Any] = {}
        # How each loop was last found to go, so that nested loops need not find it out again.
        self.loop_memory: dict[Any, Any] = {}
        # The scope in which compiled code made each transformed function.
        self.made_in: dict[Any, Scope] = {}
        # Each list or dict whose items have been asked for, so that a loop can watch its length.
        self.iterated: list[Container] = []
        self.written_at: dict[Any, Location | None] = {}
        # How many derivatives will be taken of the code being traced.
        self.derivative_depth = 0
        self.derivatives_begun = 0
        # Whether a transformation will rewrite it.
        self.is_staged = False
        # The comparisons that the user has made under a derivative.
        self.decisions: set[Atom] = set()
        # Whether that code is in a custom rule, which may be transposed.
        self.in_linear_rule = False
        # What the enclosing `try` statements catch, innermost first, and the heap at each check
        # that they would catch.
        self.caught: tuple[type[BaseException], ...] = ()
        self.heaps_at: dict[Op, Heap] = {}
        # In the body of one of the user's generators, what `caught` was at its start.
        self.caught_outside_generator: tuple[type[BaseException], ...] | None = None
        # In a nest of unrolled loops: the size at its start, the part of it that is done, and the
        # part that the current trip is.
        self._unrolled: tuple[int, float, float] | None = None
        self._is_hopeless = False
        self.host_calls: dict[str, Location | None] = {}
        # The leaves of the caller's objects that a host call may change, and which call that is.
        self.changed_on_host: dict[int, tuple[str, Location | None]] = {}
        # Warnings to give once the function has compiled.
        self.notices: list[Notice] = []
        # What each axis name in scope stands for, and the axes of the enclosing maps over meshes.
        self.named_axes: dict[Any, tuple[Any, ...]] = {}
        self.mesh_axes: tuple[ops.MeshAxis, ...] = ()

    @property
    def is_in_users_code(self) -> bool:
        return bool(self.frames) and isinstance(self.frames[-1].function, External)

    # The interpreter supplies these, so that the modules beneath it can use them.

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        raise NotImplementedError

    def attribute(self, owner: Value, name: str) -> Value:
        raise NotImplementedError

    def real_string(self, text: Value) -> Value:
        raise NotImplementedError

    def contents(self, container: Container) -> Any:
        raise NotImplementedError

    def host_method(self, owner: Value, name: str) -> Value:
        raise NotImplementedError

    def unpack(self, iterable: Value) -> list[Value]:
        raise NotImplementedError

    def positional(
        self, function: Value, args: tuple, kwargs: dict[str, Value]
    ) -> tuple[Value, ...]:
        """The arguments by position, defaults included, where the function's source tells."""
        raise NotImplementedError

    # The heap.

    @contextmanager
    def entering(self, frame: Frame) -> Iterator[None]:
        """Run in a frame. Afterwards, only the variables that inner functions can see are kept."""
        self.frames.append(frame)
        try:
            yield
        finally:
            self.frames.pop()
        own, captured = frame.definition.locals, frame.definition.captured
        for name in (own - captured) | {"$exit", "$return"}:
            self.heap.pop(Variable(frame, name), None)
        for name in own & captured:  # a join keeps only what was in the heap before its branch
            self.heap.setdefault(Variable(frame, name), Absent.UNBOUND)

    @contextmanager
    def at(self, scope: Scope, heap: Heap) -> Iterator[None]:
        """Go on from the end of another path."""
        outer, self.heap = self.heap, heap
        try:
            with self.b.inside(scope):
                yield
        finally:
            self.heap = outer

    def load(self, place: Any, heap: Heap | None = None) -> Any:
        heap = self.heap if heap is None else heap
        return heap[place] if place in heap else self.inputs.initial.get(place, Absent.UNBOUND)

    def predates(self, marker: Var, atom: Atom) -> bool:
        """Whether the atom is in scope where `marker` was made."""
        outermost = (self.inputs.params, self.b.early, self.outermost)
        return all(
            v.serial < marker.serial or any(v in x for x in outermost) for v in variables(atom)
        )

    def usable(self, value: Value) -> Value:
        """The value, unless it is a Conflict."""
        if not isinstance(value, Conflict):
            return value
        if value.error is REPORTED.error:
            raise Reported
        if not value.causes <= self.strategy.decided:
            self.strategy.decided |= value.causes
            raise Retrace
        self.refuse(value.error.problem, value.error.rewrite)

    # Errors.

    def refuse(self, problem: str, rewrite: str = "") -> NoReturn:
        raise CompileError(problem, rewrite, self.b.location)

    def size(self) -> int:
        """About how many values have been made."""
        return Var(ZERO.type).serial - self.strategy.first.serial

    @contextmanager
    def unrolling(self, count: int) -> Iterator[Callable[[int], None]]:
        """Gives what to call before each trip. Nested loops that are unrolled multiply up."""
        outer = self._unrolled
        start, done, share = outer or (self.size(), 0.0, 1.0)

        def begin(number: int) -> None:
            progress = done + share * number / count
            self._unrolled = start, progress, share / count
            most = _MOST_VALUES // (5 if self.strategy.avoids_packing else 1)
            made = self.size() - start
            self._is_hopeless |= made > _ENOUGH_TO_JUDGE and 0 < 2 * most * progress < made
            if self.size() > most or self._is_hopeless:
                self.refuse(
                    f"Unrolling loops here would make more than {most:,} values.",
                    "Loop over ranges, arrays or lists of alike things, which are not unrolled.",
                )

        try:
            yield begin
        finally:
            self._unrolled = outer
            self._is_hopeless &= outer is not None

    def require(
        self, condition: Atom, kind: type[BaseException], message: str, *values: Atom
    ) -> None:
        """Raise at run time unless `condition` holds. `message` is a template for `values`."""
        self.check(condition, Failure(kind, message), *values)

    @contextmanager
    def generating(self, caught: tuple[type[BaseException], ...] | None) -> Iterator[None]:
        outer, self.caught_outside_generator = self.caught_outside_generator, caught
        try:
            yield
        finally:
            self.caught_outside_generator = outer

    def check(self, condition: Atom, failure: Failure, *values: Atom) -> None:
        outside = self.caught_outside_generator
        if (
            outside is not None
            and issubclass(failure.kind, StopIteration)
            and not failure.is_caught_by(self.caught[: len(self.caught) - len(outside)])
        ):
            failure, values = Failure(RuntimeError, "generator raised StopIteration"), ()
        if condition != TRUE and self.is_in_users_code:
            self.wills.renew()
        if condition == FALSE:
            self.wills.witness()
        count = len(self.b.scope.ops)
        ops.check(self.b, condition, failure, *values)
        if len(self.b.scope.ops) > count and failure.is_caught_by(self.caught):
            self.heaps_at[self.b.scope.ops[count]] = dict(self.heap)
        if condition == FALSE:
            raise Raised

    def provides_for(self, case: str, is_absent: Atom) -> bool:
        """Whether to emit code for this rare case. If not, the call starts again on meeting it."""
        if is_absent != TRUE and case not in self.strategy.provisions:
            ops.check(self.b, is_absent, Failure(Restart, case))
            return False
        return is_absent != TRUE

    def fail(self, kind: type[BaseException], message: str) -> NoReturn:
        """Raise, if the running program gets here."""
        self.rethrow(kind(message))

    def rethrow(self, error: BaseException) -> NoReturn:
        if self.inputs.texts:  # It may have come of the stand-in for one.
            raise TextIsRead
        arguments = error.args
        self.check(FALSE, Failure(type(error), lambda _: arguments))
        raise Raised

    def run_now(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Call a pure function. What it raises, the program raises when it gets here."""
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                return function(*args, **kwargs)
        except Exception as error:
            self.rethrow(error)

    # What the arguments decide.

    def evaluate(self, atom: Atom) -> Any:
        return evaluate(atom, self.inputs.given)

    def settle(self, atom: Atom) -> Any:
        """The value, now guarded, if the scalar arguments and shapes decide it; else None."""
        value = self.evaluate(atom)
        if value is not None and known(atom) is None:
            self.guards[atom] = Guard(atom, value)
        return value

    def constant(self, value: Value, what: str) -> Any:
        """A value that must be known at compile time. Tuples are made so item by item."""
        if isinstance(value, tuple):
            return tuple(self.constant(item, what) for item in value)
        if isinstance(value, Size):
            value = Scalar(value, True)
        if not isinstance(value, Scalar):
            return value
        if (settled := self.settle(value.atom)) is not None:
            return settled.item() if value.is_python else settled
        self.unroll_for(value.atom)
        self.refuse(
            f"{what} must be known at compile time, but it depends on an array's contents or"
            " on a loop.",
            "Use a literal, or an argument of the compiled function.",
        )

    def deciding_loops(self, atom: Atom) -> list[Any]:
        """The short loops that, if they were unrolled, would make `atom` known."""
        used: list[Any] = []

        def given(var: Any) -> Any:
            used.extend(self.unrollable.get(var, ()))
            return 0 if self.unrollable.get(var) else self.inputs.given(var)

        return used if evaluate(atom, given) is not None else []

    def unroll_for(self, atom: Atom) -> None:
        """Trace again with short loops unrolled, if that would make `atom` known."""
        if sites := self.deciding_loops(atom):
            self.strategy.unrolled.update(sites)
            raise Retrace
