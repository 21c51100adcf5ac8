"""tqdm's bars move, and end where they would under Python."""

import io
import re

import numpy as np
import pytest
from oracle import assert_same, cases, define, wave

import loopgrad as lg

tqdm = pytest.importorskip("tqdm")
auto = pytest.importorskip("tqdm.auto")


def run(transform, body, x):
    """The result or the class of the exception, and the last thing that each bar showed."""
    out = io.StringIO()
    shown = {"file": out, "bar_format": "<{desc} {n} of {total}{postfix}>"}
    names = {"tqdm": tqdm.tqdm, "trange": tqdm.trange, "auto": auto.tqdm, "shown": shown}
    f = define("def f(x):\n s = 0.0\n " + body.replace(" | ", "\n ") + "\n return s", **names)
    try:
        result = transform(f)(x)
    except IndexError:
        result = IndexError
    return result, [line.split("\r")[-1].strip() for line in out.getvalue().split("\n")]


BODIES = """
for v in tqdm(x, **shown): s += v
for i in trange(1, len(x), desc='steps', **shown): s += x[i] * x[i - 1]
for i, v in enumerate(auto(x, **shown)): |  if v > 0.999: break |  s += i * v
for i in trange(999, **shown): s += x[i]
try: |  for i in trange(999, **shown): s += x[i] | except IndexError: s = -s
for i in trange(400, **shown): |  try: s += x[i] |  except IndexError: s += 1
s = sum([v * w for v, w in tqdm(zip(x, x), total=300, **shown)])
for v in tqdm((v for v in x if v > 0), **shown): s += v
for v in tqdm([1, 'a', x], **shown): s += isinstance(v, str)
for v in tqdm(x, disable=True, **shown): s += v
with tqdm(total=50, **shown) as bar: |  while s < 40: s += abs(x[bar.n]); bar.update()
with tqdm(**shown) as bar: |  for i in range(999): bar.update(2); s += x[i]
bar = tqdm(total=len(x), initial=3, **shown) | for v in x: bar.update(); s += v | s += len(bar)
bar = tqdm(x, **shown) | for v in bar: |  s += v |  bar.set_postfix(s=round(s), kind='sum')
    |  bar.set_description(f'at {v:.2f}') |  if v > 0.999: break
bar = tqdm(total=3, **shown) | bar.update(2) | bar.reset(9) | bar.n = 4 | bar.update() | s += bar.n
    | s += isinstance(bar, tqdm) | bar.close()
for i in trange(20, **shown): |  if i == 7: tqdm.write(f'{x[i]:.1f}', file=shown['file'])
for i in trange(20, **shown): |  for j in trange(i, leave=False, disable=True): s += x[j]
"""


@pytest.mark.parametrize("body", cases(BODIES))
def test_a_bar_ends_as_under_python(body):
    compiled = run(lambda f: lg.jit(f, backend="reference"), body, wave(300))
    assert_same(compiled, run(lambda f: f, body, wave(300)), strict=False)


def test_under_transformations(backend, calls_python):
    body = "for v in tqdm(x, **shown): s += v * v"
    x, line = wave(2, 40), "< 40 of 40>"
    slope = run(lambda f: lg.jit(lg.grad(f), backend=backend), body, x[0])
    assert_same(slope, (2 * x[0], [line, ""]))
    lanes = run(lambda f: lg.jit(lg.vmap(f), backend=backend), body, x)
    assert_same(lanes, ((x * x).sum(1), [line, line, ""]))


def test_a_bar_from_outside():
    def step(v, bar):
        bar.update()
        return v * v

    def f(x, bar):
        return sum(step(v, bar) for v in x) + lg.vmap(lambda v: lg.grad(step)(v, bar))(x), bar.n

    with tqdm.tqdm(file=io.StringIO()) as bar:
        compiled = lg.jit(f, backend="reference")
        assert [compiled(wave(30), bar)[1] for _ in range(2)] == [60, 120]


def test_python_is_seldom_called_and_the_bar_moves(monkeypatch):
    counts, update = [], tqdm.tqdm.update
    monkeypatch.setattr(tqdm.tqdm, "update", lambda bar, n: counts.append(n) or update(bar, n))

    def f(x):
        for i in tqdm.trange(len(x), file=io.StringIO()):
            x[i] += 1

    lg.jit(f)(x := np.zeros(10**6))
    assert (x == 1).all()
    assert sum(counts) == len(x)
    assert 5 < len(counts) < 1000
    assert not re.search(r"check .* else IndexError", str(lg.jit(f).lower(x)))
