"""Python's own values as they change under control flow: lists, dicts, objects and exceptions.

`given` (a list) and `state` (an object) are arguments, so the caller must see what happens to them.
"""

from dataclasses import dataclass

import numpy as np
from oracle import wave

from .writing import Dialect, rules_of


@dataclass
class Body:
    x: float
    v: np.ndarray
    hits: int = 0

    def push(self, force):
        self.hits += 1
        self.v[self.hits % 2] += force / 4
        return self.v[0]

    @property
    def twice(self):
        return 2 * self.x

    @twice.setter
    def twice(self, value):
        self.x = value / 2


def running(items, most):
    total = 0.0
    for item in items:
        total += item
        if total > most:
            return
        yield total


GRAMMAR = r"""
preamble := from fuzzing.containers import Body, running
new_s := M[0, 1] || 0.25 || float(M[1, 1])
new_t := M[2, 0] || -0.5
new_p := k || 0 || int(M[0, 0] > 0)
new_xs := [M[0, 0], M[1, 2]] || list(M[1]) || [z * 0.5 for z in M[:, 0]] || [] || [0.5] * (k + 1)
new_ys := [M[1, 0]] || xs || given[:2] || M[2].tolist()
new_pair := (M[0, 2], M[2, 1]) || (0.5, M[1, 1])
new_table := {"x": M[0, 0], "y": M[0, 1]} || dict(x=0.5, y=M[2, 2])
new_counts := {0: M[1, 0]} || {} || {i: M[i, i] for i in range(3)}
new_body := Body(M[1, 1], M[0] * 2) || state || Body(0.5, M[2], 1)
new_bodies := [Body(z, M[0] * z) for z in M[:2, 0]] || [body, Body(M[2, 2], M[1].copy())]
new_rows := [M[0] * 2] || [M[1], M[2] + 1] || []
new_best := None
result_bodies := [(z.x, z.v + 0, z.hits) for z in bodies]
result_rows := [z + 0 for z in rows]
loss_M := np.sum(M * M[::-1])
loss_s := s * 0.7
loss_t := t * t
loss_p := p * M[1, 1]
loss_given := sum(given) * M[0, 1]
loss_xs := sum(z * i for i, z in enumerate(xs))
loss_ys := np.sin(sum(ys))
loss_pair := pair[0] * pair[1]
loss_table := table["x"] - 2 * table["y"]
loss_counts := sum(z * (i + 1) for i, z in counts.items())
loss_state := state.x * state.v[1]
loss_body := body.x + body.v @ body.v
loss_bodies := sum(z.x * z.v[0] for z in bodies)
loss_rows := sum(z.sum() for z in rows)
passed_xs := xs || ys || given
passed_body := body || state || bodies[0]
num := s || t
list := xs || xs || ys || given
object := body || state || bodies[0] || bodies[-1] || bodies[$index]
key := "x" || "y" || "xy"[k % 2] || ("x" if $test else "y")
level := 0.123 || -0.234 || 0.345 || -0.012
index := 0 || -1 || $counter || p % 2 || 1 || k - 1
sets := = || = || += || -=
caught := IndexError || (IndexError, KeyError) || Exception || LookupError || ValueError

opening := $loop || $loop || $compound
head := for $next in range(3): || for $next in range($counter + 1): || for t in list($list)[:24]:
    || for $next, t in enumerate($list[:3]): || for s, t in zip($list[:4], M[0]):
    || $next = -1\nwhile $next < 2 and $test:\n    $next += 1 || for body in bodies[:2]:
    || for t in running($list[:5], 1.234): || for t in pair: || for $next in reversed(range(k + 1)):
    || for t in sorted($list)[:3]: || for $next in list(counts)[:3]:
compound := if $test:\n$body || if $test:\n$body\nelse:\n$body || $leaving
    || try:\n$body\nexcept $caught:\n$body || try:\n$body\nfinally:\n    $simple
    || try:\n$body\n    if $test:\n        raise ValueError(p)\nexcept $caught:\n$body\nelse:\n$body
    || while $list1 and $list1[-1] > $level:\n    t += $list1.pop()
    || match p % 3:\n    case 0:\n        $simple\n    case 1 | 2 if $test:\n        $simple
    || def change(z):\n    nonlocal s\n    s = s * 0.5 + z\n    return s\nt = change($scalar) + s
test := $element > $level || $index % 2 == 0 || ($test and $test) || ($test or $test) || not $test
    || $list || len($list) > 2 || $index in counts || best is None || $object is $object
    || any(z > 0.456 for z in $list) || all(z.x < 0.789 for z in bodies) || $list is $list
    || (p, $element) < (1, $level) || $element < $level
element := $num || $num || $list[$index] || M[$index, $index] || $object.x || $object.v[$index]
    || table[$key] || pair[$index % 2]
items := $list || $list[1:] || $list[::-1] || $list[:$index] || [z * $element for z in $list]
    || [z for z in $list if z > $level] || [$scalar, $scalar] || [*$list[:3], $scalar]
    || $list[:3] + $list[-2:] || sorted($list) || list(running($list, 0.789)) || list(pair)
    || list(map(np.sin, $list)) || [z.x for z in bodies] || list(counts.values())

scalar := $element || (0.5 * $scalar - 0.4 * $scalar)
    || ($scalar * $scalar / 2) || np.sin(sum($items))
    || ($scalar if $test else $scalar) || max($items, default=0.5) || (len($items) / 8)
    || counts.get($index, 0.25) || counts[$index] || $object.push($scalar) || $object.twice / 2
    || $list.pop() || rows[$index][0] || (0.5 if best is None else best[0]) || (t := $scalar)
    || min(bodies, key=lambda z: z.x).v[0] || next((z for z in $list if z > $level), 0.75)
    || np.sum(np.array($items) ** 2) / 9 || (lambda z, y=$element: z * y)($scalar) || p / 8

simple := $num $sets $scalar || $list.append($scalar) || $list[$index] $sets $scalar || xs = $items
    || ys = $items || $list.extend($items[:2]) || xs += $items[:2] || $list.insert($index, $scalar)
    || del $list[$index] || $list.reverse() || $list.sort() || $list.clear() || xs, ys = ys, xs
    || $list[:1] = $items[:2] || s, *xs = $items || s, t = pair || pair = (pair[1], $scalar)
    || pair = tuple($items)[:2] || table[$key] $sets $scalar || table = {**table, "x": $scalar}
    || counts[$index] = $scalar || counts[$index1] = counts.get($index1, 0.0) + $scalar
    || t = counts.pop($index, 0.5) || counts.setdefault($index, $scalar) || $object.x $sets $scalar
    || $object.v = $object.v * $scalar || $object.v *= $scalar / 2 || $object.twice $sets $scalar
    || body = $object || body = Body($scalar, $object.v.copy()) || $object.push($scalar)
    || bodies.append(Body($scalar, M[$index] * 2)) || $object.v = $object.v || p += 1
    || rows.append(M[$index] * $scalar) || rows[$index][0] $sets $scalar || rows.append($object.v)
    || p = (p * 3 + len($list)) % 5 || best = ($scalar, p) || M[$index, $index] $sets $scalar
    || $list1[0], $list1[$index1] = $list1[$index1], $list1[0] || body, state = state, body
"""


def arguments(n, k, seed):
    waves = wave(n + 2 + k, n)[k:]
    # A list of twenty is packed.
    given = np.cos(wave(20 if seed % 3 == 0 else 3) * (7 + k)).tolist()
    return waves[:n].copy(), given, Body(float(waves[n, 0]), waves[-1].copy()), k


DIALECT = Dialect(
    "containers",
    rules_of(GRAMMAR),
    "M, given, state, k",
    arguments,
    lambda depth, is_slow: (3, 4),
    refusals=("",),
)
