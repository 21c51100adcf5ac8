"""A long dict from outside costs only the entries that are looked up."""

import sys

import pytest
from oracle import agrees, assert_same, cases, define

import loopgrad as lg


def table():
    return {f"k{i}": {"a": 1.0 + i, "name": f"n{i}"} for i in range(40)}


def test_only_the_entries_that_it_uses_are_matched():
    models = table()

    def f(x):
        return x * models["k3"]["a"] + models.get("new", 5.0) + ("no such module" in sys.modules)

    compiled = lg.jit(f)
    for change in ({}, {"k3": {"a": -1.0}}, {"new": 2.0}, {"other": object()}):
        models.update(change)
        for _ in range(5):
            assert_same(compiled(2.0), f(2.0))
        assert compiled._entries
    del models["k3"]
    agrees(f, 2.0, compiled=compiled, raises=KeyError)


USES = """
a = T['k1']['a'] | T['k1'] = {'a': x, 'name': ''} | return a, T['k1']['a'], len(T)
T['k1']['a'] += x | return T['k1']['a'], sum([v['a'] for v in T.values()])
T['k1']['a'] += x | return T['k1']
return T['k1' if x > 0 else 'k2']['a']
d = T if x > 0 else {'k1': {'a': 0.0, 'name': ''}} | return d['k1']['a']
for i in range(30): x += T['k2']['a'] | return x, T is T, dict(T)['k5']
return lg.grad(lambda y: y * T['k7']['a'])(x), lg.grad(lambda t: x * t['k7']['a'])(T)['k7']['a']
"""


@pytest.mark.parametrize("source", cases(USES))
def test_other_uses_see_the_whole(source):
    ours, theirs = table(), table()
    f, g = (define("def f(x):\n " + source.replace(" | ", "\n "), T=T) for T in (ours, theirs))
    assert_same((lg.jit(f, backend="reference")(2.0), ours), (g(2.0), theirs))
