"""Objects that refer to one another, with cycles, shared parts and two classes.

`outer` is an argument. For two seeds in three it holds such objects, and the caller must see what
happens to them.
"""

import numpy as np
from oracle import Linked, wave

from .writing import Dialect, rules_of


@Linked.register
class Node:
    def __init__(self, x, v, left=None):
        self.x, self.v, self.left, self.right = x, v, left, self
        self.kids, self.tag, self.pair = [], "new", (x, 0)

    def weight(self):
        return self.x * self.v[0]

    def total(self, depth):
        if depth == 0:
            return self.x
        below = self.left.total(depth - 1) if self.left else 0.25
        return np.sin(below + sum(kid.total(depth - 1) for kid in self.kids[:2]))


class Heavy(Node):
    def weight(self):
        self.tag = "weighed"
        return np.cos(self.x) + super().weight()


def by_x(node):
    return node.x


def chain(rows):
    nodes = []
    for i, row in enumerate(rows):
        nodes.append(Node(row[0], row[:2] * 1, nodes[i // 2] if i else None))
        if i:
            nodes[i // 2].kids.append(nodes[i])
    return nodes


GRAMMAR = r"""
preamble := from fuzzing.linked import Heavy, Node, by_x, chain
new_s := M[0, 1] || 0.25
new_p := k || 0 || int(M[0, 0] > 0)
new_w := M[1, :2] * 2 || M[2, :2]
new_nodes := chain(M) || outer or chain(M) || outer or chain(M) || outer[:3] + chain(M[:2])
new_a := nodes[0] || nodes[-1] || Node(M[1, 1], M[0, :2] * 2) || Heavy(0.5, M[1, :2] + 1, nodes[k])
new_b := nodes[1] || a || Node(M[2, 1], M[1, :2] * 3, a)
new_c := None || a.left || b
new_stack := [a] || [] || b.kids || list(nodes)
new_named := {0: a} || {}
loss_M := np.sum(M * M[::-1])
loss_s := s * 0.7
loss_p := p * M[1, 1]
loss_w := w[0] * w[1]
loss_nodes := sum(z.x * z.v[1] for z in nodes)
loss_a := a.total(2)
loss_b := b.weight() + b.right.x * b.pair[0]
loss_c := (0.5 if c is None else c.x * c.v[0])
loss_stack := sum(z.x * i for i, z in enumerate(stack)) / 9
loss_named := sum(z.x * (i + 1) for i, z in named.items())
passed_a := a || b || a.right || nodes[0]
passed_c := c || a.left
passed_stack := stack || a.kids
level := 0.123 || -0.234 || 0.345 || -0.012
index := 0 || -1 || $counter || p % 2 || 1
sets := = || += || -=
own := a || b
node := a || b || a || b || nodes[$index] || $own.right || $own.right.right || (c or a) || c
    || $own.left || $own.kids[$index] || (a if $test else b) || named.get($index, b)
fresh := Node($scalar, $vector) || Heavy($scalar, $vector, $maybe) || Node($scalar, $vector, $node)
either := $node || $node || $fresh
maybe := $node || None || c || $node.left || $fresh
list := stack || $node.kids || $own.kids || nodes

opening := $loop || $loop || $compound
head := for $next in range(3): || for $next in range($counter + 1): || for b in $list[:3]:
    || $next = -1\nwhile $next < 3 and c is not None:\n    $next += 1\n    c = c.left
    || $next = -1\nwhile $next < 2 and $test:\n    $next += 1 || for s in M[:, 0]:
    || for $next, a in enumerate(nodes[:3]): || for b in sorted($list, key=by_x)[:2]:
compound := if $test:\n$body || if $test:\n$body\nelse:\n$body || $leaving
    || try:\n$body\nexcept (AttributeError, IndexError):\n$body || if stack:\n    b = stack.pop()
    || match $node:\n    case Heavy(x=s):\n        $simple\n    case Node():\n        $simple
test := $element > $level || $maybe is $maybe || $maybe is None || ($test and $test) || not $test
    || $list || c || isinstance($node, Heavy) || $node.tag == "new" || $node in $list
    || hasattr($node, "extra") || $index % 2 == 0 || $node == $node || $list is $list
element := s || $node.x || $node.x || $node.v[$index] || M[$index, $index] || $node.pair[0] || w[0]
vector := M[$index, :2] * $element || $node.v + 0.5 || np.sin($vector) || w * 1 || $node.v || w
scalar := $element || (0.5 * $scalar - 0.4 * $scalar) || ($scalar * $scalar / 2) || $node.weight()
    || $node.total(2) || ($scalar if $test else $scalar) || np.sin(sum(z.weight() for z in $list))
    || getattr($node, "extra", 0.75) || (len($list) / 8) || np.sum($vector) / 2

simple := $node.x $sets $scalar || s = $scalar || $own = $either || $own = $either || c = $maybe
    || $node.left = $maybe || $node.left = $maybe || $node.right = $either || a, b = b, a
    || $node.v = $vector || $node.v += $vector / 4 || $node.v[$index] $sets $scalar || w *= 0.5
    || $list.append($either) || $own.kids.append($either) || $node.kids = [$either, $node]
    || $node.kids = $own.kids || $node.kids = [] || $list.reverse() || stack = $own.kids
    || $list[$index] = $either || $node.tag = "seen" || $node.extra = $scalar || p += 1
    || $node.pair = ($scalar, p) || named[$index] = $either || a.left, a.right = b, a || w = $node.v
    || $own.kids.extend($list[:2]) || $own = min($list, key=by_x, default=a)
"""


def arguments(n, k, seed):
    waves = wave(2 * n + k + 40, n)[k:]
    outer = chain(waves[n : n + (0, 4, 40)[seed % 3]])
    for node in outer[2::3] if seed % 2 else ():
        node.__class__, node.right = Heavy, outer[1]
    return waves[:n].copy(), outer, k


DIALECT = Dialect(
    "linked",
    rules_of(GRAMMAR),
    "M, outer, k",
    arguments,
    lambda depth, is_slow: (3, 4),
    refusals=("",),
)
