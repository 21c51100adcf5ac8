"""Programs whose trees are made of tuples, lists and dicts."""

import heapq
from typing import NamedTuple

import numpy as np
from oracle import wave


def fitted(x, y, depth):
    if depth == 0 or len(y) < 4:
        return {"value": y.mean()}
    feature = depth % x.shape[1]
    threshold = x[:, feature].mean()
    below = x[:, feature] < threshold
    return {
        "feature": feature,
        "threshold": threshold,
        "left": fitted(x[below], y[below], depth - 1),
        "right": fitted(x[~below], y[~below], depth - 1),
    }


def predicted(node, row):
    if "value" in node:
        return node["value"]
    return predicted(
        node["left"] if row[node["feature"]] < node["threshold"] else node["right"], row
    )


def regression(y, x):
    tree = fitted(x, y, 9)
    return sum(predicted(tree, row) ** 2 for row in x)


def walked(node, row):
    while node.get("value") is None:
        node = node["left" if row[node["feature"]] < node["threshold"] else "right"]
    return node["value"]


def regression_tree(y, x):
    tree = fitted(x, y, 9)
    return tree, walked(tree, x[0])


def halved(x):
    if len(x) == 1:
        return x[0]
    node = {"at": x.mean()}
    node["low"], node["high"] = halved(x[: len(x) // 2]), halved(x[len(x) // 2 :])
    return node


def nearest_leaf(node, v):
    child = "low" if v < node["at"] else "high"
    if isinstance(node[child], dict):
        return nearest_leaf(node[child], v)
    return node[child]


def bare_leaves(x):
    tree = halved(np.sort(x))
    return sum(nearest_leaf(tree, v / 2) ** 2 for v in x)


def grown(x):
    node = {"mean": x.mean()}
    if x.max() - x.min() > 0.3:
        node["low"] = grown(x[x < x.mean()])
        node["high"] = grown(x[x >= x.mean()])
    return node


def damped(node):
    node["mean"] *= 0.5
    for side in ("low", "high"):
        if side in node:
            damped(node[side])


def keys_added_later(x):
    tree = grown(x)
    damped(tree)
    return tree


def clade(x):
    parts = [clade(x[i + 1 :: 3]) for i in range(min(3, len(x) - 1))]
    return {"length": x[0], "children": parts}


def spread(node):
    return node["length"] ** 2 + sum(spread(child) / 2 for child in node["children"])


def phylogeny(x):
    tree = clade(x)
    return spread(tree), tree


class KD(NamedTuple):
    point: np.ndarray
    left: object
    right: object


def kd_tree(points, axis=0):
    if len(points) == 0:
        return None
    points, middle = points[points[:, axis].argsort()], len(points) // 2
    left, right = kd_tree(points[:middle], 1 - axis), kd_tree(points[middle + 1 :], 1 - axis)
    return KD(points[middle].copy(), left, right)


def distance(node, target, axis=0):
    if node is None:
        return np.inf
    point, near, far = node
    if target[axis] >= node.point[axis]:
        near, far = far, near
    best = min(np.sum((point - target) ** 2), distance(near, target, 1 - axis))
    if (target[axis] - point[axis]) ** 2 < best:
        best = min(best, distance(far, target, 1 - axis))
    return best


def neighbours(points):
    tree = kd_tree(points)
    return sum(distance(tree, target * 0.9) for target in points)


def inserted(node, key):
    if node is None:
        return key, None, None
    own, left, right = node
    return (own, inserted(left, key), right) if key < own else (own, left, inserted(right, key))


def in_order(node):
    if node:
        yield from in_order(node[1])
        yield node[0]
        yield from in_order(node[2])


def persistent(x):
    tree = None
    for key in x:
        tree = inserted(tree, key)
    return tree, list(in_order(tree))


def consed(x):
    cells = None
    for v in x:
        if v > -0.5:
            cells = (v, cells)
    return cells


def folded(x):
    cells, total = consed(x), 0.0
    while cells is not None:
        v, cells = cells
        total = total / 2 + v * v
    return total


def ended_by_empty(x):
    cells, total = (), 0.0
    for v in x:
        cells = (v, cells)
    while cells:
        total, cells = total / 2 + cells[0] ** 2, cells[1]
    return total


def code_lengths(node, depth, lengths):
    if isinstance(node, tuple):
        code_lengths(node[0], depth + 1, lengths)
        code_lengths(node[1], depth + 1, lengths)
    else:
        lengths[node] = depth


def huffman(x):
    heap = [(w * w, i, i) for i, w in enumerate(x)]
    heapq.heapify(heap)
    count = len(heap)
    while len(heap) > 1:
        (a, _, left), (b, _, right) = heapq.heappop(heap), heapq.heappop(heap)
        heapq.heappush(heap, (a + b, count, (left, right)))
        count += 1
    lengths = np.zeros(len(x))
    code_lengths(heap[0][2], 0, lengths)
    return lengths @ x**2, heap[0][2]


def paired(x):
    return x[0] if len(x) == 1 else (paired(x[::2]), paired(x[1::2]))


def by_stack(x):
    stack, total = [paired(x)], 0.0
    while stack:
        top = stack.pop()
        if isinstance(top, tuple):
            stack.extend(top)
        else:
            total = total / 2 + top * top
    return total


def compared(x):
    return paired(x) == paired(x + 0.0), paired(x) == paired(np.abs(x))


def parsed(x):
    if len(x) == 1:
        return ("number", x[0]) if x[0] > 0 else ("variable",)
    if len(x) % 3 == 0:
        return "negative", parsed(x[1:])
    if x[0] > 0:
        return "sum", parsed(x[::2]), parsed(x[1::2])
    return "product", parsed(x[::2]), parsed(x[1::2])


def value_of(term, at):
    if term[0] == "number":
        return term[1]
    if term[0] == "variable":
        return at
    if term[0] == "negative":
        return -value_of(term[1], at)
    tag, left, right = term
    a, b = value_of(left, at), value_of(right, at)
    return a + b if tag == "sum" else a * b


def expression(x):
    return value_of(parsed(x), x[0])


def nested(x):
    return x[0] if len(x) == 1 else [nested(x[i::3]) for i in range(min(3, len(x)))]


def squares(tree):
    return sum(squares(x) / 2 for x in tree) if isinstance(tree, list | tuple) else tree * tree


def nested_lists(x):
    tree = nested(x)
    return squares(tree), tree


def list_nodes(x):
    root = [x[0], None, None]
    for key in x[1:]:
        node = root
        while True:
            side = 1 if key < node[0] else 2
            if node[side] is None:
                node[side] = [key, None, None]
                break
            node = node[side]
    return root


def dict_nodes(x):
    root = {"key": x[0], "left": None, "right": None}
    for key in x[1:]:
        node = root
        while True:
            side = "left" if key < node["key"] else "right"
            if node[side] is None:
                node[side] = {"key": key, "left": None, "right": None}
                break
            node = node[side]
    return root


X = wave(40)
# Each of these gives one number.
SMOOTH = {
    regression: (X, wave(40, 3)),
    neighbours: (wave(40, 2),),
    **dict.fromkeys((bare_leaves, folded, ended_by_empty, by_stack, expression), (X,)),
}
OTHERS = {
    regression_tree: (X, wave(40, 3)),
    kd_tree: (wave(40, 2),),
    **dict.fromkeys((keys_added_later, phylogeny, persistent, consed, huffman, compared), (X,)),
    **dict.fromkeys((parsed, nested_lists, list_nodes, dict_nodes), (X,)),
}
