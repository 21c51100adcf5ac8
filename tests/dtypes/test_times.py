"""`datetime64` and `timedelta64`."""

import dataclasses

import numpy as np
import pytest
from oracle import agrees, agrees_on, assert_same, cases, slope_agrees, wave

import loopgrad as lg

DAYS = ["2020-02-28", "2020-03-01", "1969-12-31", "2021-01-31", "2020-03-01", "1600-02-29"]
DAY = np.timedelta64(1, "D")


def values():
    days, gaps = np.array(DAYS, "M8[D]"), np.array([5, -7, 0, 3, 90061, 12], "m8[s]")
    stamps, fine = days + 5000 * gaps, gaps.astype("m8[ms]")
    stamps[2], fine[1] = "NaT", "NaT"
    arrays = {"d": days, "s": np.sort(days), "n": stamps, "w": gaps, "u": fine}
    scalars = {"day": days[0], "gap": np.timedelta64(36, "h"), "i": 2}
    return arrays | scalars | {"x": wave(6), "k": np.arange(6) - 2}


USES = """
d + 1, d - d[0], d + gap, gap + day, n - d, d[1] - i, d + k, -u, abs(u)
w / DAY, u / w, u // w, u % w, w / 2, w // 2, u / k, w * 2.5, 3 * u, w / x, u * np.nan, w / 0
n < d, n >= d, n == n, n != n, w > 0, day < d[1], d >= np.datetime64('2020-03'), bool(w[2])
np.isnat(n), np.isfinite(u), np.maximum(n, d), np.fmin(n, d), np.clip(d, day, day + 5)
np.timedelta64(i, 'h'), np.datetime64(day, 'M'), np.datetime64('NaT'), np.timedelta64(k[0], '15m')
np.diff(d), np.diff(n, prepend=day), np.diff(n) / np.timedelta64(1, 'h'), np.cumsum(u)
np.sort(n), np.argsort(n, kind='stable'), n.min(), n.max(), d.max(), n.argmax(), d.argmin(), max(d)
np.searchsorted(s, day), np.searchsorted(np.sort(n), n, 'right'), np.isin(n, n), day in d
np.unique(np.append(n, n), return_inverse=True), sorted(d)
d.astype('M8[Y]'), n.astype('M8[W]'), n.astype('M8[3M]'), d.astype('M8[Y]').astype('M8[h]')
d.astype(int), u.astype(float), w.astype('m8[m]'), (x * 9).astype('m8[s]'), d.view('i8') % 7
k.astype('m8[Y]').astype('m8[D]'), (x * np.nan).astype('m8[s]'), gap.astype('m8[D]')
x[d > day], d[x > 0], d[::-1], d.reshape(2, 3).T, np.where(x > 0, n, day), np.concatenate([d, n])
d[0] = '2001-01-01'; d[2:4] = n[:2]; d[4] = None; w[0] = 3; u[x > 0] = gap; return d
d += 1; w /= 2; n[1:] -= gap; w[0] += DAY; np.add.at(u, [0, 0], DAY); return d[1:]
w.sum(), u.sum(), w.mean(), np.median(w), np.median(u), w.reshape(2, 3).sum(0), sum(w)
np.zeros(3, 'm8[s]'), np.full(i, day), np.full_like(d, 'NaT'), np.array([day, n[0]])
np.array(['2020-01-01', '2020-01-02T12'], 'M8'), np.arange('2020-01', '2020-03', dtype='M8[D]')
np.arange(day, d[1], gap), np.arange(day, 4), np.arange(DAY, 3 * DAY), f'{day} {w[0]}'
later = [t for t in d if t > day]; return later, np.array(later), np.stack([w * j for j in k])
total = np.timedelta64(0, 'D') | for t in w: total += t | return total
t = day | while t < d[1]: t += np.timedelta64(7, 'h') | return t, min(w[0], DAY) / DAY
"""
MISTAKES = """
d + d
d * 1.5
d + np.timedelta64(1, 'M')
np.timedelta64(x[0], 's')
w[0] = 1.5; return
d[0] = 'soon'; return
np.arange(day, d[1], 0)
"""


@pytest.mark.parametrize("use", cases(USES))
def test_uses(use):
    assert agrees_on(use, values, "reference", DAY=DAY) is None


@pytest.mark.parametrize("use", cases(MISTAKES))
def test_mistakes(use):
    assert agrees_on(use, values, "reference")


def test_the_calendar_over_four_thousand_years(backend):
    days, months = np.arange(-800_000, 800_000, 3), np.arange(-26_000, 26_000)
    given = days.astype("M8[D]"), months.astype("M8[M]")
    agrees(lambda d, m: (d.astype("M8[M]"), m.astype("M8[D]")), *given, backend=backend)


def smoothed(rates, days, x):
    total, last = 0.0, None
    for day, value in zip(days, x, strict=True):
        if last is not None:
            total *= np.exp(-rates[0] * ((day - last) / DAY) / 100)
        total, last = total + rates[1] * value, day
    return total


def test_derivatives_pass_through_the_floats_beside_them():
    rates, days = np.array([0.3, 0.7]), values()["s"][1:]
    slope_agrees(smoothed, rates, days, wave(5))
    curvature = lg.jit(lg.hessian(smoothed), backend="reference")(rates, days, wave(5))
    assert curvature[0, 1] == pytest.approx(curvature[1, 0])
    found = lg.jit(lg.vmap(lambda day: day + 1), backend="reference")(days)
    assert_same(found, days + 1)


@dataclasses.dataclass
class Bond:
    matures: np.datetime64
    issuer: np.str_


def test_a_long_list_of_objects_that_hold_times():
    def f(bonds):
        for bond in bonds:
            bond.matures += DAY * len(bond.issuer)
        return max(bond.matures for bond in bonds)

    days = np.datetime64("2020-01-01") + np.arange(300)
    agrees(f, list(map(Bond, days, days.astype(str))), backend="reference")


def test_days_as_keys():
    def f(stamps, x, rates):
        totals = {}
        for stamp, value in zip(stamps, x, strict=True):
            day = stamp.astype("M8[D]")
            totals[day] = totals.get(day, 0.0) + value * rates[day]
        return totals, len(set(stamps))

    days = np.datetime64("2020-01-01") + np.arange(40)
    stamps = days[0] + 7 * np.arange(20).astype("m8[h]")
    agrees(f, stamps, wave(20), dict(zip(days, wave(40), strict=True)))


def test_each_call_sees_its_own_unit_and_writes_in_place():
    def shift(days, gap):
        days += gap
        return days[0], gap * 2

    compiled, days = lg.jit(shift), values()["n"]
    for count, unit in enumerate("DDDDDh"):
        agrees(shift, days, np.timedelta64(count, unit), compiled=compiled)


def test_what_the_library_lacks_runs_in_python():
    with pytest.warns(lg.HostCallWarning):
        assert not agrees_on("np.busday_offset(d, 1, 'forward') - d, d == 5", values)


def test_the_time_of_the_call_is_not_frozen():
    compiled = lg.jit(lambda start: np.datetime64("now") - start)
    assert compiled(np.datetime64("now")) >= 0
    assert "datetime64" in str(compiled.lower(np.datetime64("now")))
