"""Arrays of strings, as labels."""

import gc

import numpy as np
import pytest
from oracle import agrees, agrees_on, assert_same, cases, slope_agrees, wave

import loopgrad as lg

FRUIT = np.array(["pear", "fig", "apple", "fig", "é", "pear"])


def values():
    raw = np.array([b"x", b"yy", b"x", b"\xff", b"", b"yy"])
    arrays = {"L": FRUIT.copy(), "O": FRUIT.astype(object), "B": raw, "x": wave(6)}
    return arrays | {"i": 1, "s": "fig", "many": [*map(str, range(50)), "fig"]}


USES = """
L == 'fig', s != O, B == b'x', L == O, L[i] == L[3], O[i] != O[0], B[0] == B[2], L[:, None] == L
L < 'fig', L >= O[::-1], L[0] < L[1], B > b'x', s in L, L[i] in ('fig', 'b'), x[L == s].sum()
L[i], O[i], B[i], L[1:], O[x > 0], B[[0, 1]], L.reshape(2, 3).T, L.dtype, type(L[0]), f'{L[0]!r}'
np.isin(L, ['fig', 'kiwi']), np.isin(O, many), np.isin(L, L[:2], invert=True), np.isin(B, [b'x'])
np.unique(O, return_inverse=True, return_counts=True), np.unique(B), np.argsort(L, kind='stable')
u = np.unique(L); return np.searchsorted(u, L), u.searchsorted(s, 'right'), np.setdiff1d(L, [s])
sorted(set(L)), sorted(O), max(L), {b: 1 for b in B}
[k for k in L if k != 'fig'], L.tolist(), list(O), {k: x[L == k].mean() for k in np.unique(L)}
L[0] = 'a very long one'; L[1] = L[2]; L[3] = 5; O[0] = s; L[x > 0.9] = 'z'; B[1] = 'w'; return L
z = np.zeros(6, 'U3'); z[0] = L[0]; z[1] = L[1]; z[3:] = L[3:]; return z, z == ''
np.full(2, 'no'), np.where(x > 0, L, 'nothing here'), np.array(['a', 'bb'])[(x > 0).astype(int)]
np.concatenate([L, O]), np.append(L, 'q'), L.astype(object), O.astype('U2'), (x > 0).astype(str)
np.array(['1.5', '2'])[::i].astype(float), np.array(['2020-01-02'])[::i].astype('M8[D]')
"""


@pytest.mark.parametrize("use", cases(USES))
def test_uses(use):
    assert agrees_on(use, values, "reference") is None


def test_what_the_library_lacks_runs_in_python():
    with pytest.warns(lg.HostCallWarning):
        assert not agrees_on("np.strings.upper(L), np.strings.upper(L[0]), L + 'x', L == 1", values)


def spread(x, labels):
    totals = {"pear": 0.0, "fig": 0.0, "apple": 0.0, "é": 0.0}
    for i in range(len(x)):
        totals[labels[i]] += x[i]
    return sum(total**2 for total in totals.values()) + np.sum(x[labels == "fig"] ** 3)


def test_totals_by_label():
    agrees(spread, wave(6), FRUIT)
    slope_agrees(spread, wave(6), FRUIT, backend="reference")
    found = lg.jit(lg.vmap(lambda name, v: v * (name == "fig")), backend="reference")(
        FRUIT, wave(6)
    )
    assert_same(found, wave(6) * (FRUIT == "fig"))


@pytest.mark.parametrize("dtype", ["U9", object])
def test_each_call_sees_the_labels_as_they_are(dtype):
    def f(labels):
        return labels == "name 3", labels[::-1].copy()

    compiled, labels = lg.jit(f), FRUIT.astype(dtype)
    for step in range(6):
        labels[step] = f"name {step}"
        gc.collect(0)
        assert_same(compiled(labels), f(labels))
    if dtype is object:
        labels[0] = None
        with pytest.raises(lg.CompileError, match="other than `str`"):
            compiled(labels)


def test_handles_are_never_taken_for_numbers():
    with pytest.raises(lg.CompileError, match="`psum` cannot take <U5"):
        lg.vmap(lambda row: lg.psum(row, "i"), axis_name="i")(FRUIT.reshape(2, 3))


def test_a_label_that_scan_would_carry_is_not_left_as_it_began():
    with pytest.raises(lg.CompileError, match="carry changes a string"):
        lg.scan(lambda last, name: (name, 1), "none", FRUIT)


def test_labels_that_are_not_read_are_not_passed():
    lowered = lg.jit(lambda labels, x: len(labels) * x).lower(FRUIT, 1.0)
    assert "i64" not in str(lowered)
