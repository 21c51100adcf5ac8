"""Dynamic programming."""

import numpy as np

from .registry import kernel


@kernel(lambda r: (r.normal(-0.5, 1, (20, 20)), *r.integers(20, size=(2, 1200)), 0.7), scalar=True)
def smith_waterman(scores, a, b, gap):
    H = np.zeros((len(a) + 1, len(b) + 1), scores.dtype)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            match = H[i - 1, j - 1] + scores[a[i - 1], b[j - 1]]
            H[i, j] = max(0.0, match, H[i - 1, j] - gap, H[i, j - 1] - gap)
    return H


@kernel(lambda r: (r.uniform(1, 3, 4), r.integers(4, size=320)), scalar=True)
def nussinov(bonds, bases):
    n = len(bases)
    table = np.zeros((n, n), bonds.dtype)
    for i in range(n - 2, -1, -1):
        for j in range(i + 1, n):
            best = max(table[i + 1, j], table[i, j - 1])
            if j - i > 3 and bases[i] + bases[j] == 3:
                best = max(best, table[i + 1, j - 1] + bonds[bases[i]])
            for k in range(i + 1, j):
                best = max(best, table[i, k] + table[k + 1, j])
            table[i, j] = best
    return table


@kernel(lambda r: (r.random(500), r.integers(1, 300, 500), 20_000))
def knapsack(values, weights, capacity):
    best = np.zeros(capacity + 1, values.dtype)
    for i in range(len(values)):
        w = weights[i]
        best[w:] = np.maximum(best[w:], best[:-w] + values[i])
    return best


@kernel(lambda r: (-3 * r.random((64, 64)), -3 * r.random((64, 30)), r.integers(30, size=1500)))
def viterbi(log_moves, log_emissions, seen):
    """The score of each step of the likeliest path."""
    length, states = len(seen), len(log_moves)
    score = np.zeros((length, states), log_moves.dtype)
    came_from = np.zeros((length, states), np.int64)
    score[0] = log_emissions[:, seen[0]]
    for t in range(1, length):
        candidates = score[t - 1][:, None] + log_moves
        came_from[t] = np.argmax(candidates, axis=0)
        score[t] = np.max(candidates, axis=0) + log_emissions[:, seen[t]]
    state = np.argmax(score[-1])
    along = np.zeros(length, log_moves.dtype)
    for t in range(length - 1, -1, -1):
        along[t] = score[t, state]
        state = came_from[t, state]
    return along
