"""Programs whose objects refer to one another, as people write them.

Each of `CASES` is a function and its arguments. One whose first is a float array has a gradient.
"""

import heapq
import math
from dataclasses import dataclass, field

import numpy as np

rng = np.random.default_rng(0)
CASES = {}


def case(*args):
    def register(function):
        CASES[function.__name__] = function, args
        return function

    return register


# Binary search trees.


class Search:
    def __init__(self, key):
        self.key, self.left, self.right = key, None, None


class SearchTree:
    def __init__(self):
        self.root = None

    def add(self, key):
        if self.root is None:
            self.root = Search(key)
            return
        node = self.root
        while True:
            if key < node.key:
                if node.left is None:
                    node.left = Search(key)
                    return
                node = node.left
            else:
                if node.right is None:
                    node.right = Search(key)
                    return
                node = node.right

    def in_order(self):
        stack, node = [], self.root
        while stack or node:
            while node:
                stack.append(node)
                node = node.left
            node = stack.pop()
            yield node.key
            node = node.right


def search_tree(keys):
    tree = SearchTree()
    for key in keys:
        tree.add(key)
    return tree


@case(rng.random(40))
def ranked_sum(x):
    total = 0.0
    for key in search_tree(x).in_order():
        total = 0.9 * total + key**2
    return total


@case(rng.random(30))
def returned_tree(x):
    return search_tree(x)


@case(rng.random(20), search_tree(rng.random(25).tolist()))
def grown_tree(x, tree):
    for key in x:
        tree.add(float(key))
    return sum(math.sin(key) for key in tree.in_order())


class Balanced:
    __slots__ = ("height", "key", "left", "right")

    def __init__(self, key):
        self.key, self.height = key, 1
        self.left = self.right = None


def height(node):
    return node.height if node else 0


def rotated(node, to_left):
    top = node.right if to_left else node.left
    if to_left:
        node.right, top.left = top.left, node
    else:
        node.left, top.right = top.right, node
    for changed in (node, top):
        changed.height = 1 + max(height(changed.left), height(changed.right))
    return top


def inserted(node, key):
    if node is None:
        return Balanced(key)
    if key < node.key:
        node.left = inserted(node.left, key)
    else:
        node.right = inserted(node.right, key)
    node.height = 1 + max(height(node.left), height(node.right))
    lean = height(node.left) - height(node.right)
    return rotated(node, lean < 0) if abs(lean) > 1 else node


def depth_weighted(node, depth):
    if node is None:
        return 0.0
    below = depth_weighted(node.left, depth + 1) + depth_weighted(node.right, depth + 1)
    return node.key**2 * depth + below


@case(rng.random(50))
def balanced_tree(x):
    root = None
    for key in x:
        root = inserted(root, key)
    return depth_weighted(root, 1)


# Union-find.


class Member:
    def __init__(self, weight):
        self.parent, self.rank, self.weight = self, 0, weight

    def find(self):
        node = self
        while node.parent is not node:
            node.parent = node.parent.parent
            node = node.parent
        return node


@case(rng.random(60), rng.integers(0, 60, (45, 2)))
def clusters(weights, edges):
    members = [Member(w) for w in weights]
    for i, j in edges:
        a, b = members[i].find(), members[j].find()
        if a is b:
            continue
        if a.rank < b.rank:
            a, b = b, a
        b.parent = a
        a.weight += b.weight
        a.rank += a.rank == b.rank
    return sum(m.weight**2 for m in members if m.parent is m)


# A k-d tree.


@dataclass
class Split:
    point: np.ndarray
    axis: int
    low: "Split | None"
    high: "Split | None"


def kd_tree(points, depth=0):
    if len(points) == 0:
        return None
    axis = depth % points.shape[1]
    points = points[np.argsort(points[:, axis])]
    middle = len(points) // 2
    low, high = kd_tree(points[:middle], depth + 1), kd_tree(points[middle + 1 :], depth + 1)
    return Split(points[middle], axis, low, high)


def nearest(node, query, best):
    if node is None:
        return best
    best = min(best, np.sum((node.point - query) ** 2))
    gap = query[node.axis] - node.point[node.axis]
    near, far = (node.low, node.high) if gap < 0 else (node.high, node.low)
    best = nearest(near, query, best)
    return nearest(far, query, best) if gap**2 < best else best


@case(rng.random((70, 2)), rng.random((9, 2)))
def chamfer(points, queries):
    tree = kd_tree(points)
    return sum(nearest(tree, query, math.inf) for query in queries)


# A tape of nodes.


class Value:
    def __init__(self, data, children=()):
        self.data, self.grad, self.children = data, 0, children
        self.pass_back = lambda: None

    def __add__(self, other):
        out = Value(self.data + other.data, (self, other))

        def pass_back():
            self.grad += out.grad
            other.grad += out.grad

        out.pass_back = pass_back
        return out

    def __mul__(self, other):
        out = Value(self.data * other.data, (self, other))

        def pass_back():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad

        out.pass_back = pass_back
        return out

    def tanh(self):
        out = Value(math.tanh(self.data), (self,))

        def pass_back():
            self.grad += (1 - out.data**2) * out.grad

        out.pass_back = pass_back
        return out

    def backward(self):
        order, seen = [], set()

        def visit(node):
            if node not in seen:
                seen.add(node)
                for child in node.children:
                    visit(child)
                order.append(node)

        visit(self)
        self.grad = 1
        for node in reversed(order):
            node.pass_back()


@case(rng.random(25))
def taped_slope(x):
    weight, state = Value(x[0]), Value(0.1)
    for value in x[1:]:
        state = (state * weight + Value(value)).tanh()
    state.backward()
    return weight.grad


# Lists.


class Link:
    def __init__(self, value=0.0):
        self.value, self.before, self.after = value, None, None


class Ring:
    def __init__(self):
        self.end = Link()
        self.end.before = self.end.after = self.end

    def push(self, link):
        link.before, link.after = self.end, self.end.after
        self.end.after.before = link
        self.end.after = link

    def remove(self, link):
        link.before.after, link.after.before = link.after, link.before


@case(rng.random(20), rng.integers(0, 20, 50))
def move_to_front(x, uses):
    ring, links = Ring(), []
    for value in x:
        links.append(Link(value))
        ring.push(links[-1])
    for i in uses:
        ring.remove(links[i])
        ring.push(links[i])
    total, link = 0.0, ring.end.after
    while link is not ring.end:
        total, link = total / 2 + link.value**2, link.after
    return total


@dataclass
class Cons:
    value: float
    rest: "Cons | None" = None


def chain(values):
    head = None
    for value in values:
        head = Cons(value, head)
    return head


@case(chain(rng.random(30).tolist()))
def reversed_in_place(head):
    last = None
    while head is not None:
        head.rest, last, head = last, head, head.rest
    return last


# Trees that are passed in.


class Decision:
    def __init__(self, feature=None, threshold=None, left=None, right=None, value=None):
        self.feature, self.threshold, self.value = feature, threshold, value
        self.left, self.right = left, right

    def predict(self, row):
        if self.value is not None:
            return self.value
        return (self.left if row[self.feature] <= self.threshold else self.right).predict(row)


def decision_tree(leaves):
    if leaves == 1:
        return Decision(value=rng.random())
    split = int(rng.integers(1, leaves))
    sides = decision_tree(split), decision_tree(leaves - split)
    return Decision(int(rng.integers(3)), rng.random(), *sides)


@case(rng.random((15, 3)), [decision_tree(12) for _ in range(3)])
def forest(rows, trees):
    return sum(tree.predict(row) * row[0] for row in rows for tree in trees)


@dataclass(frozen=True)
class Constant:
    value: float


@dataclass(frozen=True)
class Input:
    position: int


@dataclass(frozen=True)
class Operation:
    symbol: str
    left: object
    right: object


def expression(leaves):
    if leaves == 1:
        return Constant(rng.random()) if rng.random() < 0.4 else Input(int(rng.integers(4)))
    split = int(rng.integers(1, leaves))
    return Operation("+*-"[rng.integers(3)], expression(split), expression(leaves - split))


@case(rng.random(4), expression(30))
def evaluated(x, node):
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Input):
        return x[node.position]
    left, right = evaluated(x, node.left), evaluated(x, node.right)
    if node.symbol == "*":
        return left * right
    return left + right if node.symbol == "+" else left - right


@case(expression(20))
def folded(node):
    match node:
        case Operation(symbol, left, right):
            left, right = folded(left), folded(right)
            if symbol == "+" and isinstance(left, Constant) and isinstance(right, Constant):
                return Constant(left.value + right.value)
            return Operation(symbol, left, right)
    return node


class Number:
    def __init__(self, value):
        self.value = value

    def at(self, x):
        return self.value


class Unknown:
    def at(self, x):
        return x


class Binary:
    def __init__(self, left, right):
        self.left, self.right = left, right


class Sum(Binary):
    def at(self, x):
        return self.left.at(x) + self.right.at(x=x)


class Product(Binary):
    def at(self, x):
        return self.left.at(x) * self.right.at(x=x)


@case(rng.random(30))
def horner(x):
    polynomial = Number(1.0)
    for coefficient in x[1:]:
        polynomial = Sum(Product(polynomial, Unknown()), Number(coefficient))
    return polynomial.at(x[0])


# Graphs.


@dataclass(eq=False)
class Town:
    name: str
    roads: list = field(default_factory=list)
    distance: float = math.inf
    previous: "Town | None" = None


def towns(count):
    made = [Town(f"town {i}") for i in range(count)]
    for road, (i, j) in enumerate(rng.integers(0, count, (4 * count, 2)).tolist()):
        made[i].roads.append((made[j], road))
    return made


@case(rng.uniform(1, 9, 160), towns(40))
def routes(lengths, places):
    for town in places:
        town.distance = math.inf
    places[0].distance, queue, count = 0.0, [(0.0, 0, places[0])], 0
    while queue:
        distance, _, town = heapq.heappop(queue)
        for other, road in town.roads:
            if (through := distance + float(lengths[road])) < other.distance:
                other.distance, other.previous, count = through, town, count + 1
                heapq.heappush(queue, (through, count, other))
    return sum(town.distance**2 for town in places if town.previous)


class Folder:
    def __init__(self, size, parent=None):
        self.size, self.parent, self.children = size, parent, []
        if parent is not None:
            parent.children.append(self)

    def total(self):
        return self.size + 0.5 * sum(child.total() for child in self.children) ** 0.9


@case(rng.random(30), rng.random(30))
def hierarchy(sizes, choices):
    folders = [Folder(1.0)]
    for size, choice in zip(sizes, choices, strict=True):
        folders.append(Folder(size, folders[int(choice * len(folders))]))
    return folders[0].total()


# Mixed classes.


class Shape:
    def weight(self):
        return self.area() ** 1.5


class Disc(Shape):
    def __init__(self, radius):
        self.radius = radius

    def area(self):
        return math.pi * self.radius**2


class Box(Shape):
    def __init__(self, sides):
        self.sides = sides

    def area(self):
        return self.sides.prod()


@case(rng.random((300, 2)))
def shapes(x):
    made = [Disc(row[0]) if row[0] < row[1] else Box(row) for row in x]
    return sum(shape.weight() for shape in made)


# Arrays that are written in place.


class Bead:
    def __init__(self, position, neighbour):
        self.position, self.neighbour = position, neighbour
        self.velocity = np.zeros(2)


def beads(positions):
    made = [Bead(positions[0], None)]
    for position in positions[1:]:
        made.append(Bead(position, made[-1]))
    return made


def swing(made):
    for _ in range(20):
        for bead in made:
            if bead.neighbour:
                bead.velocity += 0.1 * np.sin(bead.neighbour.position - bead.position)
            bead.position += 0.1 * bead.velocity


@case(rng.random((20, 2)))
def swung_rows(x):
    positions = x.copy()
    swing(beads(positions))
    return np.sum(positions**3)


@case(beads([rng.random(2) for _ in range(40)]))
def swung_beads(made):
    swing(made)
    return made[3].position
