"""The one pool of threads. Programs call `spread`.

A loop's body is a function `status (captured, words, workspace, start, stop)` of a range of trips.
The trips are dealt into one share for each thread, so that from one loop to the next a thread
meets the data that its cache holds. A thread that is done with its share takes from the others'.
The caller never waits for a helper to arrive, only for one that has begun a range.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ....ir import FLOAT, INT
from ...llvm.builder import C_INT, POINTER, Function, Place, Value
from ...llvm.procedures import Int, Pointer, Procedure, exported, global_variable
from . import interrupts, system
from .system import now
from .workspace import SLOT_WORDS, discard

MOST_THREADS = 64
# Times are in nanoseconds. After a job a helper watches for the next, which usually comes sooner
# than it could be woken. After the first of these it yields its core to any thread that wants it,
# and after the second it sleeps.
_HELPER_SPINS, _HELPER_WAITS = 20_000, 200_000
# A helper that has lost its core may have the caller's after the first of these. After the second,
# the caller looks for interrupts on the helpers' behalf.
_CALLER_SPINS, _CALLER_WAITS = 100_000, 50_000_000
# The pool keeps an account of the time that helpers have saved. Where other work holds their cores
# they lose time instead, and one thread is faster. So once the account is overdrawn, the pool rests
# for twenty times the loss, or 0.1 s at most. With no helpers it rests as if it had lost 4 ms.
_MOST_CREDIT, _OVERDRAFT, _LOSS_IF_ALONE = 2_000_000, 200_000, 4_000_000
_REST_FACTOR, _LONGEST_REST = 20, 100_000_000
# A loop whose time is known has no more threads than give each so much work.
_SHARE_TIME = 3000
# A range is about so much work, and there are 2 to 128 of them for each thread.
_RANGE_TIME, _FEWEST_RANGES, _MOST_RANGES = 4000, 2, 128
# A helper's workspace serves every program, and is kept while it sleeps if it has fewer bytes.
_KEPT_BYTES = 2**26


class _Job(NamedTuple):
    body: Value
    captured: Value
    # The caller's.
    words: Value
    word_count: Value
    slot_count: Value
    share_count: Value
    # How many trips to take at once.
    grain: Value

    @staticmethod
    def current(f: Function) -> _Job:
        dtypes = [POINTER] * 3 + [INT] * 4
        return _Job(*(f.load(f.word(_JOB, i, dtype)) for i, dtype in enumerate(dtypes)))


# LOOPGRAD_NUM_THREADS, or 0.
_SETTING = global_variable("setting")
# Whether a caller holds the pool. That caller alone works on what follows, down to the shares.
_IS_HELD = global_variable("is_held")
_STARTED, _THREADS = map(global_variable, ("started", "threads"))
_CREDIT, _RESTING_UNTIL = map(global_variable, ("credit", "resting_until"))
_JOB = global_variable("job", count=len(_Job._fields))
# The caller's floating-point mode, as a `fenv_t`. Else a helper would keep that of the thread that
# started it, which may flush subnormal numbers to zero, as XLA's do.
_MODE = global_variable("mode", count=8)
# Each has its next trip and its end, on cache lines of their own.
_SHARE_WORDS = 16
_SHARES = global_variable("shares", count=MOST_THREADS * _SHARE_WORDS)
# From the low bits up: 16 for how many threads the job wants, one that is set while they may enter,
# and the job's number. So each turn opens or closes it. Only the caller writes it.
_DOOR, _TURN = global_variable("door"), 2**16
# On cache lines of each helper's own: whether it is in the job, whether it sleeps, and a semaphore.
_HELPERS = global_variable("helpers", count=MOST_THREADS * _SHARE_WORDS)
_IS_INSIDE, _IS_ASLEEP, _BELL = range(3)
# The start of the lowest range that has failed, its status, and a lock on both.
_FAILED, _STATUS = global_variable("failed"), global_variable("status", C_INT)
_IS_REPORTING = global_variable("is_reporting")
# Whether the caller has been interrupted, so that the helpers should stop.
_IS_ABANDONED = global_variable("is_abandoned")


def reset(f: Function) -> None:
    for place in (_IS_HELD, _STARTED, _THREADS, _DOOR, _IS_REPORTING, _IS_ABANDONED):
        f.store(place, 0)
    with f.counting(0, MOST_THREADS) as number:
        f.store_words(_helper(f, number, _IS_INSIDE), (0, 0))
        f.do("sem_init", _helper(f, number, _BELL), np.intc(0), np.intc(0))


@exported
def configure(f: Function, setting: Int) -> None:
    f.store(_SETTING, setting, "monotonic")
    f.store(_RESTING_UNTIL, 0, "monotonic")
    f.store(_THREADS, 0, "monotonic")


def _share(f: Function, number: Value) -> Place:
    return f.word(_SHARES, number * _SHARE_WORDS)


def _helper(f: Function, number: Value, word: int) -> Place:
    return f.word(_HELPERS, number * _SHARE_WORDS + word)


@Procedure
def _wake(f: Function, own: Int, threads: Int) -> None:
    """Each thread wakes two others, so that the caller's time does not grow with their number."""
    with f.counting(own * 2 + 1, (own * 2 + 3).minimum(threads)) as number:
        is_asleep = _helper(f, number, _IS_ASLEEP)
        with f.when(f.load(is_asleep, "monotonic")), f.when(f.atomic("xchg", is_asleep, 0)):
            f.do("sem_post", _helper(f, number, _BELL))


@Procedure
def _work(f: Function, own: Int, workspace: Pointer) -> Value:
    """Runs ranges until none is left, and returns how many trips they had."""
    job, trips = _Job.current(f), f.variable(0)
    words = f.let(f"alloca i64, {job.word_count}", POINTER)
    with f.counting(own, own + job.share_count) as turn:
        share = _share(f, turn % job.share_count)
        with f.loop():
            end = f.load(f.word(share, 1))
            f.break_unless(f.load(share, "monotonic") < end)  # Looking takes it from no cache.
            start = f.atomic("add", share, job.grain)
            f.break_unless(start < end.minimum(f.load(_FAILED, "monotonic")))
            length = (end - start).minimum(job.grain)
            f.store(trips, f.load(trips) + length)
            status = f.call(C_INT, job.body, job.captured, words, workspace, start, start + length)
            with f.when(status):
                with f.loop():
                    f.break_unless(f.atomic("xchg", _IS_REPORTING, 1))
                with f.when(start < f.atomic("min", _FAILED, start)):
                    f.do("memcpy", job.words, words, job.word_count * 8)
                    f.store(_STATUS, status)
                f.store(_IS_REPORTING, 0, "seq_cst")
            f.break_unless(status.equal(0))
    return f.load(trips)


@Procedure
def _help(f: Function, argument: Pointer) -> Value:
    """A helper's life."""
    own, seen = argument.cast(INT), f.variable(0)
    workspace, slot_count = f.variable(None), f.variable(-1)

    def replace_workspace(new: Value | None, count: Value | int) -> None:
        discard(f, f.load(workspace), f.load(slot_count))
        f.store(workspace, new)
        f.store(slot_count, count)

    def assist() -> None:
        needed = _Job.current(f).slot_count
        with f.when(needed > f.load(slot_count)):
            larger = f.call(POINTER, "calloc", needed + 1, 8 * SLOT_WORDS)
            with f.when(larger):
                replace_workspace(larger, needed)
        with f.when(needed <= f.load(slot_count)):
            f.do("fesetenv", _MODE)
            _work(f, own, f.load(workspace))

    interrupts.watch(f, _IS_ABANDONED)
    woke = f.variable(now(f))
    with f.loop():
        door = f.load(_DOOR, "seq_cst")
        is_open, number = (door & _TURN).truth, door & -_TURN
        is_new = is_open & number.not_equal(f.load(seen))
        with f.when(is_new & (own < (door & (_TURN - 1)))):
            # Either the caller sees this once it has closed the door, or we see the door closed.
            f.store(_helper(f, own, _IS_INSIDE), 1, "seq_cst")
            with f.when(f.load(_DOOR, "seq_cst").equal(door)):
                f.store(seen, number)
                _wake(f, own, door & (_TURN - 1))
                assist()
            f.store(_helper(f, own, _IS_INSIDE), 0, "release")
            f.store(woke, now(f))
            f.repeat()
        waited = now(f) - f.load(woke)
        f.repeat_unless(waited >= _HELPER_SPINS)
        f.do("sched_yield")
        f.repeat_unless(waited >= _HELPER_WAITS)
        with f.when(f.load(workspace)), f.when(f.load(f.word(f.load(workspace), 0)) >= _KEPT_BYTES):
            replace_workspace(None, -1)
        with system.apart_from_caller(f):
            f.store(_helper(f, own, _IS_ASLEEP), 1, "seq_cst")
            f.do("sem_wait", _helper(f, own, _BELL))
        f.store(woke, now(f))
    return f.value(None)


@Procedure
def _muster(f: Function) -> Value:
    """How many threads to use, having started those that were missing."""
    setting, usable = f.load(_SETTING, "monotonic"), f.variable(f.load(_THREADS))
    # The affinity is asked for only when helpers must be woken anyway.
    with f.when(
        f.load(_helper(f, f.value(1), _IS_ASLEEP), "monotonic").truth | (f.load(usable) <= 1)
    ):
        f.store(usable, system.usable_cores(f))
    wanted = setting.truth.select(setting, f.load(usable)).minimum(MOST_THREADS)
    with f.counting(f.load(_STARTED) + 1, wanted) as number:
        f.break_unless(interrupts.start_thread(f, _help, number.cast(POINTER)))
        f.store(_STARTED, number)
    threads = wanted.minimum(f.load(_STARTED) + 1)
    f.store(_THREADS, threads, "monotonic")
    return threads


@Procedure
def _open_door(f: Function, start: Int, count: Int, threads: Int) -> None:
    """Deals out the trips, and lets the helpers in."""
    each, following = (count - start - 1) // threads + 1, f.variable(start)
    f.store(_FAILED, count)
    f.store(_STATUS, 0)
    f.do("fegetenv", _MODE)
    with f.counting(0, threads) as number:
        first = f.load(following)
        f.store(following, end := first + (count - first).minimum(each))
        f.store_words(_share(f, number), (first, end))
    f.store(_DOOR, (f.load(_DOOR) & -_TURN) + _TURN + threads, "seq_cst")
    _wake(f, 0, threads)


@Procedure
def _close_door(f: Function, since: Int) -> Value:
    """Waits for the helpers to leave, and returns the time."""
    seen = f.variable(f.load(interrupts.TICK, "monotonic") & -2)
    threads, left = f.atomic("add", _DOOR, _TURN) & (_TURN - 1), f.variable(1)
    with f.loop():
        with f.counting(f.load(left), threads) as number:
            f.break_unless(f.load(_helper(f, number, _IS_INSIDE), "seq_cst").equal(0))
            f.store(left, number + 1)
        time = now(f)
        f.break_unless(f.load(left) < threads)
        f.repeat_unless(time - since >= _CALLER_SPINS)
        f.do("usleep", np.intc(20))
        has_ticked = f.load(interrupts.TICK, "monotonic").not_equal(f.load(seen))
        with f.when(has_ticked & (time - since > _CALLER_WAITS)):
            f.store(seen, tick := interrupts.poll_interrupts(f))
            f.atomic("or", _IS_ABANDONED, (tick < 0).cast(INT))
    f.store(_IS_ABANDONED, 0, "monotonic")
    return time


@Procedure
def _release(f: Function, gain: Int, time: Int) -> None:
    """Settles the account, and leaves the pool to the next caller."""
    credit = (f.load(_CREDIT) + gain).minimum(_MOST_CREDIT)
    is_overdrawn, rest = credit < -_OVERDRAFT, (credit * -_REST_FACTOR).minimum(_LONGEST_REST)
    f.store(_CREDIT, is_overdrawn.select(0, credit))
    f.store(_RESTING_UNTIL, is_overdrawn.select(time + rest, 0), "monotonic")
    f.store(_IS_HELD, 0, "release")


@exported
def spread(
    f: Function,
    body: Pointer,
    took: Pointer,
    captured: Pointer,
    words: Pointer,
    workspace: Pointer,
    count: Int,
    least: Int,
    word_count: Int,
    slot_count: Int,
) -> Value:
    """`took` holds about how long one thread needs for the loop, and is set to what is found.

    Trips run here, in batches that double, until the loop has proved to take `least` and the pool
    is free.
    """
    began, expected = now(f), f.load(Place(took.name), "monotonic")
    is_alone = f.load(_SETTING, "monotonic").equal(1)
    batch = is_alone.select(count, (expected > 0).select(count >> 2, 0))
    done, latest = f.variable(0), f.variable(began)

    def share_the_rest(threads: Value) -> None:
        most = threads * _MOST_RANGES
        ranges = (expected >= spent).select(expected // _RANGE_TIME, most)
        grain = (left - 1) // ranges.maximum(threads * _FEWEST_RANGES).minimum(most) + 1
        f.store_words(_JOB, _Job(body, captured, words, word_count, slot_count, threads, grain))
        _open_door(f, start, count, threads)
        opened, own_trips, finished = now(f), _work(f, 0, workspace), now(f)
        closed, status = _close_door(f, finished), f.load(_STATUS)
        # At our own pace, all the trips would have taken `alone`.
        pace = (finished - opened).cast(FLOAT) / own_trips.maximum(1).cast(FLOAT)
        at_pace = f.call(INT, "llvm.fptosi.sat.i64.f64", pace * left.cast(FLOAT))
        alone = at_pace.minimum((finished - opened) * threads)
        # If this thread lost its own core for a while, its pace says little.
        _release(f, (alone - (closed - time)).minimum(length), closed)
        f.store(Place(took.name), spent + alone, "monotonic")
        f.ret(status)

    with f.loop():
        start, time = f.load(done), f.load(latest)
        spent, left = time - began, count - start
        length, is_rested = spent.maximum(expected), time >= f.load(_RESTING_UNTIL, "monotonic")
        is_wanted = (length >= least) & (left > 1) & is_rested & ~is_alone
        with f.when(is_wanted), f.when(f.atomic("xchg", _IS_HELD, 1).equal(0)):
            threads = _muster(f)
            with f.when(threads > 1):
                worth = (expected >= spent).select(length // _SHARE_TIME, left).minimum(left)
                share_the_rest(threads.minimum(worth.maximum(2)))
            _release(f, -_LOSS_IF_ALONE, time)
        most = start.maximum(batch)
        f.store(done, stop := start + (most >= left).select(left, most + 1))
        status = f.call(C_INT, body, captured, words, workspace, start, stop)
        f.store(latest, now(f))
        f.break_unless(status.equal(0) & (stop < count))
    f.store(Place(took.name), f.load(latest) - began, "monotonic")
    return status
