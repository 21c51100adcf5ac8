"""Structured arrays: their fields, their records, and writes through both."""

import copy

import numpy as np
import pytest
from oracle import agrees, agrees_on, assert_same, cases, slope_agrees, wave

import loopgrad as lg

INNER = [("a", "f4"), ("b", "i2", (2,))]
BODY = np.dtype([("m", "f8"), ("at", "f8", (3,)), ("in", INNER), ("t", "M8[s]"), ("name", "U4")])
ROW = np.dtype([("x", "f8"), ("v", "f8"), ("k", "i8")])


def bodies():
    table = np.zeros(5, BODY)
    table["m"], table["at"], table["t"] = 2 + wave(5), wave(5, 3), 1000 * np.arange(5)
    table["in"]["a"], table["in"]["b"], table["name"] = (
        wave(5),
        wave(5, 2, dtype=int),
        list("abcab"),
    )
    return table


def rows():
    return np.array([(x, x * x, i % 3) for i, x in enumerate(wave(6))], ROW)


def values():
    tables = {"t": bodies(), "q": rows(), "r": rows().view(np.recarray), "g": rows().reshape(2, 3)}
    return tables | {"one": bodies()[1], "x": wave(6), "i": 2}


USES = """
p = t[i]; p['m'] += 2; p['at'] *= 2; p['in']['b'][1] = 3; return p['m'], p, p['in'], p['t']
t[i] = (1, (1, 2, 3), (2.5, 7), '2020-01-01', 'too long'); t[0]['at'][0] = 5; return t
t[i] = t[0]; t[3:] = t[:2]; t[..., 1] = t[4]; t[[0, 2]] = t[[2, 0]]; return t[1:]
t[0], t[1] = t[1], t[0]; kept = t[2].copy(); t[2] = t[3]; t[4] = kept; return kept
t[t['m'] > 2] = t[2]; t['in'] = 1; q[:] = x; q[1:3] = 0; g.fill(2); np.put(r, 0, r[1]); return 0
z = np.zeros(4, dtype=BODY); z['m'] = 1; z[1]['at'] = x[:3]; return z, np.zeros_like(r)
z = np.empty((2, i), [('a', float), ('b', 'i4', 2)]); z[...] = (1.5, [1, 2]); return z, z[0]
np.ones(2, {'names': ['a', 'b'], 'formats': ['f8', 'i2']}), np.ones(2, 'f8,i4'), np.full(2, q[1])
r.x += r.v; r[1].v = 3; r[2].x += 1; return r.x, r[1], r[1:], r[r.k > 0], np.asarray(r)
q.view(np.recarray).x, len(t), t.shape, t.dtype, t.nbytes, type(q[0]), type(r[0])
t[t['name'] == 'a'], t[[1, 1, 4]], t[::-1], t[..., None], t[np.argsort(t['m'])], copy.copy(q)
np.concatenate([t, t[:2]]), np.append(q, q[0]), np.delete(q, 1), np.roll(t, 1), np.take(q, 1)
np.where(x > 0, q, q[0]), np.stack([q, q]), np.insert(q, 1, q[3]), np.split(q, 2)
g.T, g.ravel(), g.reshape(3, 2), g[1, 2], g[:, 1]['x'], g.T.ravel()
g.ravel()['x'][4] = 9; g.T[0]['v'] = 1; return g['x'].ravel()
a, b, c = q[i]; return a + b + c, q[i][0], len(q[0]), q[0][-1]
q[['x', 'v']] = q[['v', 'x']]; return q[['k']].copy(), q.astype('f4,f8,f8')
one['m'] += 1; one['at'][1] = 0; return one['name'], one
np.array([(1, 2, 3), (x[0], 5, 6)], ROW), np.array((1, 2, 3), ROW), np.array([q[0], q[2]])
np.array([(v, 2 * v, 1) for v in x if v > 0], dtype=ROW), max(q, key=lambda p: p['v'])
kept = [p for p in q if p['x'] > 0]; kept[-1]['v'] = 7; return kept, np.array(kept)
[p.k for p in sorted(r, key=lambda p: p.x)]
for name in q.dtype.names: q[name] *= 2 | return [a * b * c for a, b, c in q]
"""


@pytest.mark.parametrize("use", cases(USES))
def test_uses(use):
    assert agrees_on(use, values, "reference", BODY=BODY, ROW=ROW, copy=copy) is None


@pytest.mark.parametrize(
    "use", ["q['y']", "q[0]['y']", "q[7]", "q.x", "q + 1", "q[0] = 1, 2; return"]
)
def test_mistakes(use):
    assert agrees_on(use, values, "reference")


def test_sorting_by_fields():
    assert not agrees_on("q.sort(order='v'); return np.sort(t, order=['name', 'm'])", values)


def test_python_sees_the_records_as_they_are_and_gives_records_back(capsys):
    def f(q):
        q[0]["x"] = 9
        print(q[0])
        return np.unique(q)["x"] * 2

    with pytest.warns(lg.HostCallWarning, match="unique"):
        agrees(f, rows())
    plain, compiled = capsys.readouterr().out.splitlines()
    assert plain == compiled


def settle(rates, table):
    table, heaviest = table.copy(), None
    for _ in range(10):
        for body in table:
            body["at"] += 0.1 * np.sin(rates[0] * body["at"]) / body["m"]
            if heaviest is None or body["m"] > heaviest["m"]:
                heaviest = body
        heaviest["m"] *= rates[1]
        table[0] = table[2]
    return np.sum(table["at"] ** 2)


def test_a_simulation_under_each_transformation(backend):
    rates, table = np.array([0.3, 0.7]), bodies()
    agrees(settle, rates, table, backend=backend)
    if backend == "reference":
        gradient = slope_agrees(settle, rates, table, backend=backend)
        assert_same(lg.jit(lg.jacfwd(settle), backend=backend)(rates, table), gradient)
        both = lg.jit(lg.vmap(settle, (None, 0)), backend=backend)(rates, np.stack([table] * 2))
        assert_same(both, np.full(2, settle(rates, table)))


def test_records_that_a_loop_replaces_or_leaves_as_they_came():
    def f(q, x):
        for v in x[x > 0]:
            q = q[q["x"] < v]
        return q

    for x in (wave(3), -np.ones(3)):
        agrees(f, rows(), x, backend="reference")


def test_a_gradient_by_records_and_a_map_over_them():
    table, want = bodies(), np.zeros(5, BODY)
    want["m"], want["at"] = table["at"].sum(1), table["m"][:, None]

    def f(table):
        return lg.vmap(lambda body: body["m"] * body["at"].sum())(table).sum()

    assert_same(lg.jit(lg.grad(f), backend="reference")(table), want)


def test_only_the_fields_that_are_used_are_passed():
    lowered = lg.jit(lambda table, i: table[i]["at"][0]).lower(bodies(), 1)
    assert str(lowered).splitlines()[0].count("[") == 1


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lambda q: ((z := q.copy()), z["x"]), "beside a field"),
        (lg.vmap(lambda p: p["x"], -1), "from the end"),
        (lg.jacfwd(lambda q: q), "has no form"),
    ],
)
def test_refusals(f, cause):
    with pytest.raises(lg.CompileError, match=cause):
        lg.jit(f)(rows())
