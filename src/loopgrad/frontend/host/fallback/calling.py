"""Chooses where Python is to make a call, and what to expect of it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np

from .... import ops
from ....ir import FLOAT, INT, ZERO, CompileError
from ...arrays.broadcasting import broadcast_shape
from ...containers import settings
from ...encoded.parts import shape_of
from ...inputs import reads
from ...inputs.codes import names_the_present
from ...state import Trace
from ...state.behaviours import refuse_call
from ...values import Array, External, Opaque, Partial, Value, is_static, kind_of, sample_of
from ..forms import NOTHING, TRUTH, form_of_sample, returning
from ..materialising import require_current
from ..reaching import reach_of
from . import learning, prelude, sharing
from .learning import Exchange, Lesson, Outcome
from .lending import Lender
from .loans import Loan, call_method
from .names import name_of
from .natures import Nature, is_inert, is_numerical, nature_of
from .trials import Trial
from .watching import Watch

# The tests set this, so that no function of the library's can come to run in Python unseen.
WARNS_OUTSIDE_LOOPS = False

# The host gets copies, in C order. These would answer for those, always or unless they are alike.
_ABOUT_ADDRESSES = ("shares_memory", "may_share_memory", "byte_bounds")
_ABOUT_LAYOUT = ("as_strided", "isfortran", "nditer", "nested_iters")
# These would answer for loopgrad's own frames.
_ABOUT_FRAMES = ("_getframe", "currentframe", "inspect.stack", "sys.exc_info", "sys.exception")
# Guesses that save common calls a compilation, by the ends of their names.
_GUESSES = {
    (".isEnabledFor",): TRUTH,
    ("float",): returning(float, FLOAT),
    (".write",): form_of_sample(0),
    (".perf_counter", ".monotonic", ".process_time", "time.time"): returning(float, FLOAT),
    ("_ns",): returning(int, INT),
}


def attribute(cx: Trace, owner: External | Opaque, name: str) -> Value:
    """Or Missing."""
    if isinstance(owner, Opaque) or id(owner.sample) in cx.strategy.volatile:
        return call_on_host(cx, reads.attribute, (owner, name), {})
    cx.log.preludes.append(prelude.Entry("", None, [owner.sample], []))
    return cx.inputs.read(owner, reads.attribute, name)


def call_on_host(
    cx: Trace,
    function: Any,
    args: tuple,
    kwargs: dict[str, Value],
    why: CompileError | None = None,
    name: str = "",
) -> Value:
    """`why` says what kept its source from compiling. A function of ours has the `name` of the one
    that it calls.
    """
    call = _Call(cx, function, args, kwargs, why, name)
    cx.log.has_set_print_options |= call.name.endswith("printoptions")
    found = call.in_prelude()
    if call.nature not in (Nature.REPORTS, Nature.WRITES):
        call.warn(is_in_place=not found)
    return found[0] if found else call.in_place()


class _Call:
    def __init__(
        self,
        cx: Trace,
        function: Any,
        args: tuple,
        kwargs: dict,
        why: CompileError | None,
        name: str,
    ) -> None:
        self.cx, self.function, self.args, self.why = cx, function, args, why
        spelling = _name_of_call(function, args)
        self.named, self.name = tuple(kwargs.items()), name or spelling.replace(":", ".")
        self.is_meant = bool(name)
        self.lender = Lender(cx)
        self.loan: Loan = self.lender.loan(self.name, function, args, self.named)
        # The real things that it is given, other than itself.
        given = (x for x in self.lender.objects.values() if x is not function)
        self.objects = [*(x.sample for x in given), *self.lender.code, *self.lender.classes]
        is_in_place = any(kwargs.get(x, False) is not False for x in ("inplace", "overwrite"))
        self.nature = nature_of(spelling, self.objects, is_in_place)
        if function is reads.attribute:
            member = inspect.getattr_static(args[0].sample, args[1], None)
            is_plain = is_inert(args[0].sample) or not isinstance(
                member, property | cached_property
            )
            self.nature = Nature.COMPUTES if is_plain else Nature.UNKNOWN
        elif names_the_present(args):
            self.nature = Nature.REPORTS

    def in_prelude(self) -> list[Value]:
        """What may be slow, or sees files, must not run unless the program would get to it."""
        cx, is_fixed = self.cx, is_static((self.args, self.named))
        is_sure = not cx.b.scope.is_conditional
        if self.nature is Nature.READS:
            own = cx.strategy
            may_repeat = (
                cx.loops.unrollable or own.recursive or own.shared or any(own.foreseen.values())
            )
            is_free = is_sure and not may_repeat and not cx.log.has_host_effects
        else:
            is_free = is_sure or is_fixed or not is_numerical(self.name)
            is_free &= self.nature is Nature.COMPUTES and not self.name.endswith(_ABOUT_ADDRESSES)
            is_free &= not self.name.endswith(_ABOUT_LAYOUT)
        call = settings.around(cx, self.function, self.args)
        return prelude.call(cx, self.name, *call, self.named) if is_free else []

    def warn(self, is_in_place: bool) -> None:
        """Outside a loop, a call costs little more than it did without loopgrad."""
        cx, name = self.cx, self.name
        is_builtin = "." not in name or name.partition(".")[0] in ("str", "list", "dict", "io")
        is_hot = is_in_place and bool(cx.loops.unrollable) and not is_builtin
        is_tested = WARNS_OUTSIDE_LOOPS and is_numerical(name) and self.nature is not Nature.READS
        has_data = any(x.type != ZERO.type for x in self.lender.atoms)
        if (
            is_hot
            or (self.why and not is_numerical(name))
            or (is_tested and has_data and not self.is_meant)
        ):
            because = f" {self.why.problem}" if self.why else ""
            message = f"`{name}` is not compiled: loopgrad calls it through Python.{because}"
            cx.log.host_calls.setdefault(message, cx.b.location)

    def in_place(self) -> Value:
        cx, lender, nature = self.cx, self.lender, self.nature
        self._refuse_to_ask_where()
        watch = self._watch() if nature in (Nature.CHANGES, Nature.UNKNOWN) else None
        if watch or (nature is Nature.COMPUTES and lender.objects):
            sharing.require_kept_current(cx, self.name, list(lender.objects.values()))
        known, draws = self._expectation()
        is_repeatable = nature is Nature.COMPUTES and not (draws or lender.objects)
        may_change = nature not in (Nature.REPORTS, Nature.WRITES)
        writes = nature is Nature.WRITES
        exchange = Exchange(
            self.loan,
            known,
            cx.b.location,
            may_change,
            is_repeatable,
            watch,
            list(lender.objects),
            writes,
        )
        cx.log.has_host_effects |= nature in (Nature.WRITES, Nature.UNKNOWN)
        arms, number = learning.results(
            cx,
            lender,
            exchange,
            self._promises(known.outcomes),
            may_keep=nature in (Nature.WRITES, Nature.CHANGES, Nature.UNKNOWN),
            may_recall=nature not in (Nature.REPORTS, Nature.WRITES) and not is_repeatable,
            why=self.why,
        )

        def finished(arm: Callable[[], Value], outcome: Outcome) -> Value:
            return sharing.after_call(cx, self.name, known.site, lender.lent, outcome, arm())

        cases = [partial(finished, *pair) for pair in zip(arms, known.outcomes, strict=True)]
        return cases[0]() if number is None else cx.choose(number, cases)

    def _refuse_to_ask_where(self) -> None:
        if self.name.endswith(_ABOUT_FRAMES):
            refuse_call(self.cx, self.name)
        arrays = self.lender.arrays.values()
        is_laid_out_anew = any(x.view or x.cell.strides != "C" for x in arrays)
        if self.name.endswith(_ABOUT_ADDRESSES + _ABOUT_LAYOUT * is_laid_out_anew):
            self.cx.refuse(
                f"`{self.name}` depends on where an array lies in memory.",
                "Call it outside the compiled function, and pass in its result.",
            )

    def _watch(self) -> Watch:
        cx, is_unknown = self.cx, self.nature is Nature.UNKNOWN
        callers = [x.sample for x in self.lender.objects.values() if isinstance(x, External)]
        reach = reach_of([*callers, *self.lender.code, *self.lender.classes], is_unknown)
        require_current(cx, lambda: reach, f"What `{self.name}` can reach")
        prelude.keep_out(cx, reach.objects, spares_inputs=is_unknown)
        if self.function is call_method and isinstance(self.args[0], External):
            prelude.keep_out(
                cx, {id(self.args[0].sample)}, is_unknown and is_inert(self.args[0].sample)
            )
        cx.log.watches.append(partial((watch := Watch(self.name, cx.b.location)).settle, cx, reach))
        return watch

    def _expectation(self) -> tuple[Lesson, bool]:
        """What the call is thought to give, and whether it may draw from `np.random`."""
        cx, name = self.cx, self.name
        site = f"{cx.b.location!r} {name} {_outline((self.args, self.named))}"
        if lesson := learning.lesson_for(cx, site):
            return lesson, True
        forms = [form for ends, form in _GUESSES.items() if name.endswith(ends)]
        guess, draws = Outcome(forms[0]) if forms else None, True
        is_method = self.function is call_method
        is_attribute = self.function is reads.attribute
        is_safe = self.nature is Nature.COMPUTES or (
            self.nature is Nature.CHANGES and is_numerical(name)
        )
        if is_safe:
            trial = Trial(self.lender, self.loan, copies=not is_attribute)
            guess = trial.outcome() or guess
            if is_attribute and guess and guess.result.detail is reads.Missing:
                guess = None  # The sample may be too young to have it.
            draws = trial.draws or guess is None
        is_unused = cx.handlers.discarded_at == len(cx.frames)
        if guess is None and (is_unused or (is_method and self.args[1].startswith("__set"))):
            guess = Outcome(NOTHING)
        return Lesson(site, 0, "", (guess,) if guess else ()), draws

    def _promises(self, outcomes: Sequence[Outcome]) -> list[ops.Promise]:
        promises = [leaf.promise for outcome in outcomes for leaf in outcome.form.leaves]
        ufunc, is_alone = self.function, len(promises) == 1 and not self.named
        is_plain = isinstance(ufunc, np.ufunc) and not ufunc.signature and not self.lender.objects
        if is_plain and is_alone and outcomes[0].result.detail.sample is None:
            shapes = [shape_of(self.cx, x) for x in self.args]
            return [(promises[0][0], broadcast_shape(self.cx, shapes))]
        return promises


def _name_of_call(function: Value, args: tuple) -> str:
    if function is not call_method and function is not reads.attribute:
        return name_of(function.function if isinstance(function, Partial) else function, ":")
    owner, kind = sample_of(args[0]), getattr(kind_of(args[0]), "POSES_AS", kind_of(args[0]))
    prefix = owner.__name__ if isinstance(owner, ModuleType) else name_of(kind)
    return f"{prefix}:{args[1]}"


def _outline(value: Value) -> str:
    """What tells apart the calls of one function on one line."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_outline, value))})"
    if isinstance(value, Array):
        return f"{value.dtype}[{len(value.shape)}]"
    return repr(value) if isinstance(value, str | bool | None) else kind_of(value).__name__
