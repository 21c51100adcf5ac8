"""How to trace each loop, call and list, as far as that can be learned only by trying.

Note [Retracing]
Whether a loop must be unrolled, or a call left to Python, shows only partway through tracing it.
The finding goes in the Strategy, and Retrace unwinds to that loop or call, which alone is traced
again: see `retrying`. The whole function is traced again for what shows only later, such as a read
of a variable that a join lost; for a call that our own library declines, which is rare; and to hold
lists in another way, which changes the arguments.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...ir import ZERO, CompileError, Var


class Retrace(Exception):
    """The strategy has changed for these loops or calls. With none, it has for the function."""

    def __init__(self, *sites: Any) -> None:
        self.sites = set(sites)


class Restart(CompileError):
    """The call has met a rare case, and must start again in a version that provides for it.

    Providing for one costs time, so only a program that cannot start again does so at once.
    """

    # What Python has done in the call so far, if that was recorded. See Note [Learning].
    journal: Any = None


@dataclass
class Linking:
    """Which objects are rows. See Note [Linked objects] in linked/."""

    is_allowed: bool = True
    # Whether to link wherever that may help, and not only objects that lead to their own class.
    is_eager: bool = False
    has_candidates: bool = False
    # Whether the nodes of trees of tuples, lists and dicts are linked, and whether that may help.
    boxes: bool = False
    has_trees: bool = False
    # The classes whose instances are linked: those that compiled code makes, and the caller's.
    made: set[type] = field(default_factory=set)
    given: frozenset[type] = frozenset()
    # The reads that may lead to the caller's, each with its owner.
    reads: list[tuple[Any, Any]] = field(default_factory=list)
    # The attributes that have held tuples, and whether those differ in length.
    tuples: dict[Any, bool] = field(default_factory=dict)
    # The class that stands for the functions of each definition. See linked/closures.py.
    functions: dict[Any, type] = field(default_factory=dict)
    attempts: set[Any] = field(default_factory=set)


@dataclass
class Strategy:
    """What earlier attempts found necessary, by place in the source."""

    # Branches to settle from the arguments, under a guard, loops whose first trip to peel,
    # attributes of linked objects whose arrays to keep in an arena, and classes to link at joins.
    decided: set[Any] = field(default_factory=set)
    unrolled: set[Any] = field(default_factory=set)
    # Short loops that cost too much unrolled.
    rolled: set[Any] = field(default_factory=set)
    # Loops over a list that changes its length meanwhile, as the queue of a search does.
    chasing: set[Any] = field(default_factory=set)
    # Recursive functions that cost too much inlined, and the generators among them that must be
    # run to their end at once.
    recursive: set[Any] = field(default_factory=set)
    eager: set[Any] = field(default_factory=set)
    # For each function that calls itself, the arguments that are None only in its first call.
    filled: dict[Any, list[str]] = field(default_factory=dict)
    # Those that also call back a recursion around them.
    mutual: set[Any] = field(default_factory=set)
    inlines_recursion: bool = False
    is_too_deep: bool = False
    # Large functions that are called more than once, and where their arguments differ.
    shared: dict[Any, Any] = field(default_factory=dict)
    # The same, as far as it can be told from the source.
    foreseen: dict[Any, Any] = field(default_factory=dict)
    avoids_sharing: bool = False
    # Calls to make on the host, and why they did not compile.
    hosted: dict[Any, CompileError | None] = field(default_factory=dict)
    # Whether those may be of an installed package's functions, which is the last resort.
    hosts_packages: bool = False
    has_failed_in_package: bool = False
    # What must stay out of the prelude: calls by their locations, and objects by their ids.
    volatile: set[Any] = field(default_factory=set)
    # Whether to keep each item of a list a value of its own wherever that can be done.
    avoids_packing: bool = False
    has_packed: bool = False
    # Whether the lists in packed lists may change, which makes them slower.
    pools_lists: bool = False
    has_nested_lists: bool = False
    # Whether lists or tables that meet at a join go to a pool, so that a write reaches either.
    pools_aliases: bool = False
    has_aliases: bool = False
    # The keys of dicts that were taken for records, but must be tables.
    open_records: set[tuple] = field(default_factory=set)
    # The pool to use in the place of each that turned out to meet it.
    pools: dict[Any, Any] = field(default_factory=dict)
    # Whether a join may leave to the running program what it cannot merge, which is slower.
    defers_conflicts: bool = False
    has_conflicts: bool = False
    # Whether exceptions are made as other objects are, since the code uses their attributes.
    opens_exceptions: bool = False
    links: Linking = field(default_factory=Linking)
    # The rare cases that it provides for.
    provisions: set[str] = field(default_factory=set)
    can_restart: bool = True
    # Where the count of values made starts. It runs on through every trace of one strategy.
    first_serial: int = field(default_factory=lambda: Var(ZERO.type).serial)
    # Once compilation has failed: every refusal found so far, by its place.
    blockers: dict[Any, CompileError] | None = None

    def values_made(self) -> int:
        return Var(ZERO.type).serial - self.first_serial

    def report(self, error: CompileError) -> None:
        assert self.blockers is not None
        place = error.location and (error.location.file, error.location.line)
        self.blockers.setdefault(place, error)
