"""The state of one compilation: the IR so far, the heap, and what has been assumed."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, Protocol, TypeVar

import numpy as np

from ... import ops
from ...ir import (
    FALSE,
    TRUE,
    Atom,
    Backend,
    Builder,
    CompileError,
    Failure,
    Scope,
    Size,
    TransformationError,
    Var,
    known,
    variables,
)
from ...passes.evaluation import Guard, evaluate
from ..inputs.long_lists import NO_IDENTITY
from ..inputs.parameters import Inputs
from ..registry import SOURCES
from ..values import Absent, Conflict, Container, Deferring, External, Frame, Scalar, Value
from .context import Handlers, Heap, Log, Loops, Transformations, setting
from .places import Variable
from .strategy import Restart, Retrace, Strategy

T = TypeVar("T")


# The heap's entry for the identity that the next new array gets.
NEXT_IDENTITY = "next identity"


class Raised(Exception):
    """This path through the program ends in an exception, for which a check has been emitted."""


class TextIsRead(BaseException):
    """The code needs a string that its key leaves open. No handler in the frontend may see this."""


class Reported(Exception):
    """This needs the result of code that has been refused already."""


REPORTED = Conflict(CompileError("An earlier blocker kept this from being compiled."))


class Interpreter(Protocol):
    """What the layers beneath the interpreter may ask of it."""

    def call(self, cx: Trace, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value: ...
    def attribute(self, cx: Trace, owner: Value, name: str) -> Value: ...
    def unpack(self, cx: Trace, value: Value) -> list[Value]: ...


class WriteBacks(Protocol):
    """See Note [Write-backs] in outputs/write_backs.py."""

    def renew(self) -> None: ...
    def keep_alive(self) -> None: ...


class Trace:
    write_backs: WriteBacks
    # As `packing.aligned`, or None unless the lists hold linked objects. See linked/deciding.py.
    align_links: Callable[..., list[Any] | None]
    # As `branches.choose`.
    choose: Callable[[Atom, Sequence[Callable[[], Value]]], Value]
    # Makes a real callable of a transformation and its parts.
    wrap: Callable[..., Any]

    def __init__(
        self, inputs: Inputs, strategy: Strategy, backend: Backend, interpreter: Interpreter
    ) -> None:
        self.inputs, self.strategy, self.backend = inputs, strategy, backend
        self._interpreter = interpreter
        self.b = Builder()
        self.b.early = inputs.scalars
        self.heap: Heap = {NEXT_IDENTITY: Size(NO_IDENTITY + 1)}
        self.frames: tuple[Frame, ...] = ()
        self.guards: dict[Atom, Guard] = {}
        self.enclosing, self.handlers = Transformations(), Handlers()
        self.loops, self.log = Loops(), Log()

    @property
    def is_in_users_code(self) -> bool:
        return bool(self.frames) and isinstance(self.frames[-1].function, External)

    @property
    def is_in_listed_source(self) -> bool:
        """Whether the innermost function is one that is compiled `from_source`."""
        return bool(self.frames) and self.frames[-1].function in SOURCES

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        return self._interpreter.call(self, function, args, kwargs)

    def attribute(self, owner: Value, name: str) -> Value:
        return self._interpreter.attribute(self, owner, name)

    def unpack(self, iterable: Value) -> list[Value]:
        return self._interpreter.unpack(self, iterable)

    # The heap.

    @contextmanager
    def entering(self, frame: Frame) -> Iterator[None]:
        """Run in a frame. Afterwards, only the variables that inner functions can see are kept."""
        with setting(self, frames=(*self.frames, frame)):
            yield
        own, captured = frame.definition.locals, frame.definition.captured
        for name in (own - captured) | {"$exit", "$return"}:
            self.heap.pop(Variable(frame, name), None)
        for name in own & captured:  # a join keeps only what was in the heap before its branch
            self.heap.setdefault(Variable(frame, name), Absent.UNBOUND)

    @contextmanager
    def at(self, scope: Scope, heap: Heap) -> Iterator[None]:
        """Go on from the end of another path."""
        with setting(self, heap=heap), self.b.inside(scope):
            yield

    def load(self, place: Any, heap: Heap | None = None) -> Any:
        heap = self.heap if heap is None else heap
        return heap[place] if place in heap else self.inputs.initial.get(place, Absent.UNBOUND)

    def deferring(self) -> list[Any]:
        places = self.heap if self.log.defers else ()
        return [x for x in places if isinstance(x, Container) and issubclass(x.kind, Deferring)]

    def put(self, place: T, contents: Any) -> T:
        self.heap[place] = contents
        return place

    def predates(self, marker: Var, atom: Atom) -> bool:
        """Whether the atom is in scope where `marker` was made."""
        outermost = (self.inputs.params, self.b.early, self.inputs.outermost)
        return all(
            v.serial < marker.serial or any(v in x for x in outermost) for v in variables(atom)
        )

    def usable(self, value: T | Conflict) -> T:
        """The value, unless it is a Conflict."""
        if not isinstance(value, Conflict):
            return value
        if value.error is REPORTED.error:
            raise Reported
        self.strategy.has_conflicts = True
        if not value.causes <= self.strategy.decided:
            self.strategy.decided |= value.causes
            raise Retrace
        self.refuse(value.error.problem, value.error.rewrite)

    # Errors.

    def reject(self, problem: str, rewrite: str) -> NoReturn:
        """`refuse`, for what a transformation cannot take."""
        raise TransformationError(problem, rewrite, self.b.location)

    def refuse(self, problem: str, rewrite: str = "") -> NoReturn:
        raise CompileError(problem, rewrite, self.b.location)

    def require(
        self, condition: Atom, kind: type[BaseException], message: str, *values: Atom
    ) -> None:
        """Raise at run time unless `condition` holds. `message` is a template for `values`."""
        self.check(condition, Failure(kind, message), *values)

    def check(self, condition: Atom, failure: Failure, *values: Atom) -> None:
        if issubclass(failure.kind, StopIteration) and self.handlers.leaves_generator(failure):
            failure, values = Failure(RuntimeError, "generator raised StopIteration"), ()
        if condition != TRUE and self.is_in_users_code:
            self.write_backs.renew()
        if condition == FALSE:
            self.write_backs.keep_alive()
        for owing in self.deferring() if condition != TRUE else ():
            failure, values = owing.kind.at_failure(self, owing, failure, values)
        count = len(self.b.scope.ops)
        ops.check(self.b, condition, failure, *values)
        if len(self.b.scope.ops) > count and failure.is_caught_by(self.handlers.caught):
            self.handlers.heaps_at[self.b.scope.ops[count]] = dict(self.heap)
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

    def constant(self, value: Value | Size, what: str) -> Any:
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
            "Make it an argument of the compiled function, or branch with a literal in each arm.",
        )

    def deciding_loops(self, atom: Atom) -> list[Any]:
        """The short loops that, if they were unrolled, would make `atom` known."""
        used: list[Any] = []

        def given(var: Any) -> Any:
            used.extend(self.loops.unrollable.get(var, ()))
            return 0 if self.loops.unrollable.get(var) else self.inputs.given(var)

        return list(dict.fromkeys(used)) if evaluate(atom, given) is not None else []

    def unroll_for(self, atom: Atom) -> None:
        """Trace again with short loops unrolled, if that would make `atom` known."""
        if sites := self.deciding_loops(atom):
            self.strategy.unrolled.update(sites)
            raise Retrace(*sites)
