"""What surrounds the code that is being traced, in a record for each concern."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ... import ops
from ...ir import Atom, CompileError, Failure, Location, Op, Scope, Size, Var
from ..values import Cell, Container, Memo
from .strategy import Strategy

Heap = dict[Any, Any]
Notice = tuple[type[Warning], str, Location]
Exceptions = tuple[type[BaseException], ...]

_MOST_VALUES = 200_000
# After this many, the pace shows whether a nest of unrolled loops is far over the limit.
_ENOUGH_TO_JUDGE = 3000


@contextmanager
def setting(record: object, **fields: Any) -> Iterator[None]:
    """Give a record these fields for the length of a block."""
    outer = {name: getattr(record, name) for name in fields}
    vars(record).update(fields)
    try:
        yield
    finally:
        vars(record).update(outer)


@dataclass
class Calls:
    """Those of the user's functions, in the innermost transformation. See functions/choosing.py."""

    running: dict[Any, Any] = field(default_factory=dict)
    # What is known of each function from its earlier calls in the same loop.
    earlier: dict[Any, Any] = field(default_factory=dict)
    # The results so far of each cached function that is from outside it.
    memos: dict[Any, Memo] = field(default_factory=dict)


@dataclass
class Transformations:
    """Those that will rewrite the code."""

    # Whether there are any.
    is_staged: bool = False
    # How many derivatives will be taken of it.
    derivative_depth: int = 0
    derivatives_begun: int = 0
    # The comparisons that the user has made under a derivative.
    decisions: set[Atom] = field(default_factory=set)
    # Whether it is in a custom rule, which may be transposed.
    in_linear_rule: bool = False
    # If it may write only to its own arrays: the identity of the first, and the error otherwise.
    own_arrays: tuple[Size, str] | None = None
    # What each axis name in scope stands for, and the axes of the enclosing maps over meshes.
    named_axes: dict[Any, tuple[Any, ...]] = field(default_factory=dict)
    mesh_axes: tuple[ops.MeshAxis, ...] = ()
    calls: Calls = field(default_factory=Calls)
    # The scope in which compiled code made each transformed function.
    made_in: dict[Any, Scope] = field(default_factory=dict)


@dataclass
class Handlers:
    """The enclosing statements."""

    # What each `try` catches, innermost first, and the heap at each check that they would catch.
    caught: Exceptions = ()
    heaps_at: dict[Op, Heap] = field(default_factory=dict)
    # In the body of one of the user's generators, what `caught` was at its start.
    outside_generator: Exceptions | None = None
    # The setting that each block such as `with np.errstate` will restore.
    scopes: tuple[str, ...] = ()
    # While a call that is a statement runs, how many frames there were around it.
    discarded_at: int | None = None

    def leaves_generator(self, failure: Failure) -> bool:
        if self.outside_generator is None:
            return False
        own = self.caught[: len(self.caught) - len(self.outside_generator)]
        return not failure.is_caught_by(own)


@dataclass
class Loops:
    # For the counter of each enclosing rolled loop, the loops to unroll to make it a constant.
    unrollable: dict[Var, list[Any]] = field(default_factory=dict)
    # What each loop was last found to change, so that nested loops need not find it out again.
    changes: dict[Any, Any] = field(default_factory=dict)
    # Each list or dict whose items have been asked for, so that a loop can watch its length.
    iterated: list[Container] = field(default_factory=list)
    # Whether the container that a loop is about to go through should be packed if it can be.
    is_rolling: bool = False
    # In a nest of unrolled loops: the count of values at its start, the part of it that is done,
    # and the part that the current trip is.
    _nest: tuple[int, float, float] | None = None
    _is_hopeless: bool = False

    @contextmanager
    def unrolling(
        self, count: int, strategy: Strategy
    ) -> Iterator[Callable[[int, Location | None], None]]:
        """Gives what to call before each trip. Nested loops that are unrolled multiply up."""
        outer = self._nest
        start, done, share = outer or (strategy.values_made(), 0.0, 1.0)

        def begin(number: int, location: Location | None) -> None:
            progress = done + share * number / count
            self._nest = start, progress, share / count
            most = _MOST_VALUES // (5 if strategy.avoids_packing else 1)
            made = strategy.values_made() - start
            self._is_hopeless |= made > _ENOUGH_TO_JUDGE and 0 < 2 * most * progress < made
            # A short loop is not to blame for a long program.
            if (start + made > most and made > _ENOUGH_TO_JUDGE) or self._is_hopeless:
                raise CompileError(
                    f"Unrolling loops here would make more than {most:,} values.",
                    "Loop over ranges, arrays or lists of alike things, which are not unrolled.",
                    location,
                )

        try:
            yield begin
        finally:
            self._nest = outer
            self._is_hopeless &= outer is not None


@dataclass
class Log:
    """What tracing has done, besides its changes to the IR and the heap."""

    # The warning for each function that Python runs.
    host_calls: dict[str, Location | None] = field(default_factory=dict)
    # Whether one may have written a file.
    has_host_effects: bool = False
    # If so, the text of an array must be made where it is asked for.
    has_set_print_options: bool = False
    # Whether the heap may hold a `Deferring`.
    defers: bool = False
    preludes: list[Any] = field(default_factory=list)
    # What settles each Watch, once the program is traced.
    watches: list[Callable[[], None]] = field(default_factory=list)
    # What Python has a copy of too. See host/fallback/sharing.py.
    shares: list[Any] = field(default_factory=list)
    # Warnings to give once the function has compiled.
    notices: list[Notice] = field(default_factory=list)
    written_at: dict[Any, Location | None] = field(default_factory=dict)
    # The caller's objects whose attributes were read, and whether each leads to its own class.
    visited: dict[Any, bool] = field(default_factory=dict)
    # The cells that a derivative has written to, though only for itself to see.
    scratch: set[Cell] = field(default_factory=set)
    # The object that stands for each function that a linked one holds, and their variables.
    stored_functions: dict[Any, Container] = field(default_factory=dict)
    captured: set[Any] = field(default_factory=set)
    # How many objects, lists and arrays have moved to pools, rows or arenas.
    moves: int = 0
    # Those that are on their way to a pool.
    moving: tuple[Container, ...] = ()
    recursive_calls: int = 0
    # How many branches have given a float for what is an int on one of their paths.
    promotions: int = 0
    # Each takes back a change that was made to a value in place.
    undoings: list[Callable[[], None]] = field(default_factory=list)
