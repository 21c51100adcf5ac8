"""Each stated limit is met, and one step past it is a clear refusal."""

import numpy as np
import pytest
from oracle import agrees, wave

import loopgrad as lg


def unlike(count):
    return [np.ones((1,) * (i % 3 + 1)) for i in range(count)]


def total(items):
    return sum([np.sum(item) for item in items])


def triples(x, items):
    for a in items:
        for b in items:
            for c in items:
                x = np.sin(x) + np.sum(a) + np.sum(b) * np.sum(c)
    return x


def nested(x, depth):
    return x if depth == 0 else np.sin(nested(x, depth - 1))


def forked(x, depth):
    return x if depth == 0 else forked(x, depth - 1) + forked(-x, depth - 1)


def of_rank(rank):
    return wave(2, 2, 2).reshape((1,) * (rank - 3) + (2, 2, 2))


@pytest.mark.parametrize("function", [lambda x: nested(x, 64), lambda x: forked(x, 40)])
def test_past_the_limits_of_a_recursion_that_must_be_inlined(function):
    with pytest.raises(lg.CompileError, match=r'(?s)64 deep.*2,000 calls.*test_limits.py", line'):
        lg.jit(function, backend="xla")(1.0)


def test_up_to_the_limits():
    agrees(total, unlike(256), backend="reference")
    agrees(lambda x: nested(x, 60) + forked(x, 8), 1.0, backend="reference")
    agrees(lambda x: np.sin(x.T).T @ x, of_rank(32))


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (total, [unlike(257)], "257 items apart one by one, and the limit is 256"),
        (triples, [1.0, unlike(100)], "would make more than 200,000 values"),
        (lambda x: x + 1, [of_rank(33)], "33 axes, and the limit is 32"),
    ],
)
def test_past_a_limit(function, args, message):
    with pytest.raises(lg.CompileError, match=f'(?s){message}.*test_limits.py", line'):
        lg.jit(function)(*args)
