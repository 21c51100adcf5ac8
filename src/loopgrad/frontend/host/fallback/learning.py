"""Host calls whose results have a form that is guessed, or learned. See Note [Learning]."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ....ir import FALSE, INT, Atom, CompileError, Failure, Location
from ...containers.trees import Tree
from ...state import Trace
from ...state.strategy import Restart
from ...values import Value, object_at
from .. import calls, journal
from ..forms import NOTHING, Lent, described, form_of_sample, snapshot, take
from ..reaching import Memento, reach_of, shows_its_state, state_of_draws
from .lending import Lender
from .loans import Loan, Receipt
from .watching import Watch

_MOST_FORMS = 6


class Outcome(NamedTuple):
    """Of one call: the form of its result, and that of a dict of what it changed."""

    result: Tree
    changes: Tree = Tree(dict)
    # The numbers of what was lent, and shares memory with the result or is kept by the callee.
    shares: tuple[int, ...] = ()
    kept: tuple[int, ...] = ()
    # The shares of earlier calls that it changes, by their labels. See sharing.py.
    spoils: frozenset[str] = frozenset()

    @property
    def form(self) -> Tree:
        return Tree(tuple, (self.result, self.changes))


@dataclass(frozen=True)
class Lesson:
    """All the outcomes that a call must provide for. It outdates the site's earlier lessons."""

    site: str
    number: int
    spelling: str
    outcomes: tuple[Outcome, ...] = field(compare=False, repr=False)

    def __str__(self) -> str:
        return "A call of Python gave a result of a form that was not foreseen."


class Surprise(Restart):
    """`problem` is only for people: the Lesson is what the next version must provide for."""

    def __init__(self, name: str, lesson: Lesson, location: Location | None) -> None:
        super().__init__(
            f"`{name}` runs under Python, and gave {described(lesson.outcomes[-1].result)}.",
            "This call cannot start again with that known, since it is on a mesh or has had"
            " gigabytes from Python. Call the function through `lg.callback`, which is told the"
            " type of its result.",
            location,
        )
        self.lesson = lesson


def lessons_within(cx: Trace) -> int:
    """How many have been learned inside the call that is about to be made."""
    lessons = [x for x in cx.inputs.symbolic if isinstance(x, Lesson)]
    return sum(f"caller={cx.b.location!r}" in x.site for x in lessons)


def lesson_for(cx: Trace, site: str) -> Lesson | None:
    own = (x for x in cx.inputs.symbolic if isinstance(x, Lesson) and x.site == site)
    return max(own, key=lambda lesson: (lesson.number, lesson.spelling), default=None)


@dataclass(eq=False)
class Exchange:
    """Makes the call, and gives the number of its outcome and then the leaves of them all."""

    loan: Loan
    known: Lesson
    location: Location | None
    may_change: bool
    # Whether it would be no loss to make it twice.
    is_repeatable: bool
    watch: Watch | None
    # The slots of the real objects that it is given, and whether it is known to have an effect.
    objects: list[int]
    writes: bool

    def __post_init__(self) -> None:
        self._checked: set[int] = set()
        self._blanks = [list(map(_blank, x.form.leaves)) for x in self.known.outcomes]

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        log: Any = journal.CURRENT.get()
        call = partial(self._call, log, values)
        if self.writes:
            log.effects[self.loan.name].add(None)
        found = call() if self.is_repeatable else log.through(self.loan.name, call)
        result, changes = found.snapshot or (found.result, found.changes)
        if not (self.is_repeatable or found.snapshot) and log.can_replay:
            found.snapshot = snapshot((result, changes))
        for number, outcome in enumerate(self.known.outcomes):
            if not found.spoils <= outcome.spoils:
                continue
            leaves = take(outcome.result, result, True)
            if leaves is not None and (found.changes or outcome.changes.keys):
                more = take(outcome.changes, changes, True)
                leaves = None if more is None else leaves + more
            if leaves is not None and (number in self._checked or self._check(found, number)):
                if found.made and (outcome.shares or outcome.kept):
                    for lent, objects in found.held(outcome.shares, outcome.kept).items():
                        log.shares.add(f"{self.known.site} {lent}", objects)
                if self.known.site in log.met:
                    found.made = found.parts = None  # The journal need not keep them.
                log.met.add(self.known.site)
                log.bytes += 0 if self.is_repeatable else sum([x.nbytes for x in leaves])
                if len(self._blanks) == 1:
                    return leaves
                parts = (leaves if i == number else x for i, x in enumerate(self._blanks))
                return [*(leaf for part in parts for leaf in part), np.int64(number)]
        if found.made is None:
            raise journal.astray(self.loan.name)
        raise Surprise(self.loan.name, self._lesson(found, log), self.location)

    def _check(self, found: Receipt, number: int) -> bool:
        """Whether it shares and keeps no more than this outcome. That is too slow to ask twice."""
        outcome = self.known.outcomes[number]
        seen = {*found.shares(), *found.kept()} if found.made and self.may_change else set()
        if not seen <= {*outcome.shares, *outcome.kept}:
            return False
        self._checked.add(number)
        return True

    def _call(self, log: journal.Journal, values: Sequence[Any]) -> Receipt:
        call: Callable[[], Receipt] = partial(self.loan.call, values, self.may_change)
        call = partial(self.watch, log.leaves, call) if self.watch else call
        is_told = self._checked or self.is_repeatable or not self.may_change
        found = call() if is_told else self._seeing_effects(log, values, call)
        if self.watch:
            found.spoils = log.shares.changed()
        return found

    def _seeing_effects(
        self, log: journal.Journal, values: Sequence[Any], call: Callable[[], Receipt]
    ) -> Receipt:
        """Whether it draws or changes a real object. That matters while the program is learned."""
        given = [object_at(x) for slot in self.objects for x in np.ravel(values[slot])]
        held = [reach_of([x]).objects.values() for x in given]
        mementos, state = list(map(Memento, held)), state_of_draws()
        try:
            return call()
        finally:
            effects = log.effects[self.loan.name]
            for x, objects, memento in zip(given, held, mementos, strict=True):
                if not (all(map(shows_its_state, objects)) and memento.is_current()):
                    effects.add(id(x))
            if state != state_of_draws():
                effects.add(None)

    def _lesson(self, found: Receipt, log: journal.Journal) -> Lesson:
        known, result, changes = self.known, found.result, found.changes
        new = Outcome(form_of_sample(result), form_of_sample(changes), found.shares(), found.kept())
        # One that only an earlier call had is dropped, unless a variable can hold either.
        outcomes = tuple(
            x
            for x in known.outcomes
            if known.site in log.met
            or NOTHING in (x.result, new.result)
            or described(x.result) == described(new.result)
            if described(x.form) != described(new.form)
        )
        for same in (x for x in known.outcomes if described(x.form) == described(new.form)):
            shares, kept = {*same.shares, *new.shares}, {*same.kept, *new.kept}
            new = new._replace(shares=tuple(sorted(shares)), kept=tuple(sorted(kept)))
        spoils = found.spoils.union(*(x.spoils for x in known.outcomes))
        if len(outcomes) >= _MOST_FORMS:
            raise CompileError(
                f"`{self.loan.name}` runs under Python, and what it gives keeps changing its form.",
                "Call it through `lg.callback`, in a function that gives arrays of one form.",
                self.location,
            )
        outcomes = tuple(x._replace(spoils=spoils) for x in (*outcomes, new))
        spelling = repr(
            [sorted(spoils), *((described(x.form), x.shares, x.kept) for x in outcomes)]
        )
        return Lesson(known.site, known.number + 1, spelling, outcomes)


def _blank(leaf: Any) -> Any:
    dtype, shape = leaf.promise
    return np.zeros([0 if n is None else n.offset for n in shape], dtype)[()]


def results(
    cx: Trace, lender: Lender, exchange: Exchange, promises: list[Any], **traits: Any
) -> tuple[list[Callable[[], Value]], Atom | None]:
    """For each outcome, what takes its changes back and gives its result. Then which it was."""
    outcomes = exchange.known.outcomes
    promises = [*promises, *[(INT, ())] * (len(outcomes) > 1)]
    name, traits["is_unforeseen"] = exchange.loan.name, not outcomes
    atoms = iter(calls.emit(cx, name, exchange, lender.atoms, promises, is_guess=True, **traits))
    if not outcomes:
        cx.check(FALSE, Failure(CompileError, "A call that must start again has gone on."))

    def finish(form: Tree, own: list[Atom]) -> Value:
        statics = (lender.returned(x.number) if isinstance(x, Lent) else x for x in form.statics)
        leaves = [leaf.value(cx, x) for leaf, x in zip(form.leaves, own, strict=True)]
        result, changes = cx.unpack(form.with_statics(statics).unflatten(cx, leaves))
        for number, change in cx.load(changes).items():
            lender.take_back(number, change)
        return result

    forms = [outcome.form for outcome in outcomes]
    arms = [partial(finish, form, list(islice(atoms, len(form.leaves)))) for form in forms]
    return list(arms), next(atoms, None)
