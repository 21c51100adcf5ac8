"""Loops whose trips each do a little work on long arrays, and what their machine code moves.

Under NumPy such a program's time is in proportion to its length. So must ours be, and its tapes.
"""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

from oracle import wave

from loopgrad import ops
from loopgrad.backends.cpu import compiling
from loopgrad.backends.cpu.lower import lowering
from loopgrad.backends.loop_ir.expressions import leaf, product
from loopgrad.backends.loop_ir.statements import HostCall, Nest, bodies
from loopgrad.transforms.autodiff.recording import is_save

from .writing import Dialect, rules_of

GRAMMAR = r"""
new_n := len(a)
new_y := M[0] * 0.9 || np.zeros(n) + 0.4 || M[1].copy()
new_z := M[2] - 0.1 || np.ones(n)
new_N := M * 0.8 || M[::-1].copy()
new_c := a || b
new_order := (np.arange(n) * 3 + k) % n
new_s := 0.1 || M[0, 1]
new_kept := [0.5]
loss_y := np.sum(y * b) / n
loss_z := np.sum(z * z) / n
loss_N := np.sum(N[1]) / n
loss_c := c[1] * M[0, 2]
loss_s := s
loss_kept := sum(kept) / n
result_c := c[1]
passed_y := y || z
outside := 2
returned := s
vec := y || y || z
source := a || b || y || z || M[1]
level := 0.3 || 0.05 || -0.2 || 0.61
opening := for $next in range(2, n - 2):\n$steps || for $next in range(n - 3, 1, -1):\n$steps
    || $next = 1\nwhile $next < n - 3:\n    $next += 1\n$steps
head := for _ in range(2): || for _ in range(k): || for _ in range(order[$counter] % 3):
    || for _ in range(int(a[$counter] * 2) + 1):
compound := if $test:\n$body || if $test:\n$body\nelse:\n$body || $leaving
    || if $test:\n$body\nelif $test:\n$body\nelse:\n$body
test := $element > $level || np.isnan(a[$counter]) || $counter % 3 == 0 || a[$counter] > $level
    || ($test and $test) || ($test or $test) || $vec[$index] > $level
index := $counter || $counter - 1 || $counter - 1 || $counter + 1
    || $counter - 2 || order[$counter] || 0
element := $vec[$index] || $vec[$index] || a[$index] || M[1, $index]
    || N[$row, $index] || s || $chosen
chosen := c[$index] || ($source if $test else $source)[$index] || kept[-1]
row := 0 || 1 || k || $counter % 3
near := $vec[$counter - 2 : $counter] || N[:2, $index] || c[$counter : $counter + 2]
    || M[$row, $counter - 1 : $counter + 1]
scalar := $element || (0.5 * $scalar + 0.4 * $scalar) || ($scalar * $scalar / 2) || np.tanh($scalar)
    || ($scalar if $test else $scalar) || ($near @ $near / 4) || np.sum($near) / 3
    || np.sin($scalar)
simple := $vec[$index] = $scalar || $vec[$counter] = $scalar || $vec[$index] += $scalar / n
    || s = 0.5 * s + 0.3 * $scalar || N[$row, $index] = $scalar || c = a if $test else b
    || c = b if $test else c || y, z = z, y || kept.append($scalar) || N[:2, $index] = $near * 0.9
    || (y if $test else z)[$index] = $scalar || $vec[$counter - 1 : $counter + 1] = $near * 0.8
    || d = $source if $test else $source\ns = 0.5 * s + 0.2 * d[$index] * d[$index]
    || d = y if $test else z\nd[$index] = 0.5 * d[$index] + 0.3 * $scalar
"""


def arguments(n, k, seed):
    waves = wave(6 + k, n)[k:]
    return waves[:4].copy(), waves[4].copy(), waves[5].copy(), k


DIALECT = Dialect(
    "costs",
    rules_of(GRAMMAR),
    "M, a, b, k",
    arguments,
    lambda depth, is_slow: (7, 9) if is_slow else (7, 19, 40),
    statements=2,
)


def _counting(tally, kind, size):
    def count(values):
        tally[kind] += int(values[0])
        return []

    return HostCall(ops.HostFunction(kind, count), [size], [], None)


@contextmanager
def counted():
    """Code that is compiled meanwhile counts the bytes that it tapes, and that its nests write."""
    tally, lower_op = Counter(), lowering._Lowering.op

    def count_nests(body):
        for statement in list(body):
            for inner in bodies(statement):
                count_nests(inner)
            if isinstance(statement, Nest):
                size = product(axis.extent for axis in statement.axes)
                size *= leaf(statement.outputs[0].value.dtype.itemsize)
                place = next(i for i, other in enumerate(body) if other is statement)
                body.insert(place, _counting(tally, "written", size))

    def lower(*args):
        plan = lowering.lower(*args)
        count_nests(plan.body)
        return plan

    def count_tape(self, op):
        if is_save(op):
            part = op.operands[1].type
            size = product(map(leaf, part.shape)) * leaf(part.dtype.itemsize)
            self.emit(_counting(tally, "taped", size))
        lower_op(self, op)

    with (
        patch.object(compiling, "lower", lower),
        patch.object(lowering._Lowering, "op", count_tape),
    ):
        yield tally


def assert_linear(compiled, arguments_of, short=80, factor=8):
    """`compiled` must not have been called yet."""
    with counted() as tally:
        found = []
        for n in (short, factor * short):
            tally.clear()
            compiled(*arguments_of(n))
            found.append(dict(tally))
    for kind, count in found[1].items():
        # Other branches are taken at another length, so only a large count is judged by its growth.
        most = max(3 * factor * found[0].get(kind, 0), 400 * factor * short)
        assert count <= most, f"bytes {kind} grow from {found[0].get(kind)} to {count}"
