"""Trees, lists and graphs of objects. See Note [Linked objects]."""

import copy
import itertools

import linked_programs as programs
import numpy as np
import pytest
from fuzzing.linked import Heavy, Node, chain
from linked_programs import CASES, Cons, Folder, Link
from oracle import Linked, agrees, assert_same, slope_agrees, wave

import loopgrad as lg
from loopgrad.frontend.functions import sharing

for kind in vars(programs).values():
    if isinstance(kind, type) and kind.__module__ == programs.__name__:
        Linked.register(kind)

SMOOTH = ["clusters", "move_to_front", "forest", "evaluated", "routes", "shapes", "swung_rows"]


@pytest.mark.parametrize("name", CASES)
def test_a_program_gives_what_python_does(name):
    function, args = CASES[name]
    agrees(function, *args, strict=False, backend="cpu" if name in SMOOTH else "reference")


@pytest.mark.parametrize("name", SMOOTH)
def test_a_gradient_passes_through_attributes(name):
    function, (x, *rest) = CASES[name]
    slope_agrees(function, x, *copy.deepcopy(rest))


def test_both_modes_and_lanes_agree():
    f, x = programs.ranked_sum, wave(6)
    gradient = slope_agrees(f, x)
    assert_same(lg.jvp(f, (x,), (x,))[1], gradient @ x, strict=False)
    assert_same(lg.jit(lg.hessian(f), backend="reference")(x), np.diag(gradient / x))
    assert_same(lg.vmap(f)(wave(3, 6)), np.array([f(row) for row in wave(3, 6)]))


def total(head):
    found = 0.0
    while head is not None:
        found, head = found / 2 + head.value**2, head.rest
    return found


def test_one_version_serves_every_size_without_recursion():
    compiled = lg.jit(total)
    for count in (10, 20_000, 11):
        head = programs.chain(wave(count).tolist())
        assert compiled(head) == pytest.approx(total(head))
    assert compiled.compilations == 1


def test_a_change_between_calls_is_seen():
    def weighed(nodes):
        return sum(x.x * x.v[0] * (1 + len(x.kids)) + getattr(x, "extra", 0.0) for x in nodes)

    nodes, compiled = chain(wave(40, 2)), lg.jit(weighed, backend="reference")
    nodes[0].extra = nodes[1].other = 2.0
    for change in (
        lambda: None,
        lambda: setattr(nodes[3], "x", 7.0),
        lambda: nodes[4].v.fill(3.0),
        lambda: nodes[6].kids.insert(0, nodes[5].kids.pop()),
        lambda: vars(nodes[1]).update(extra=vars(nodes[1]).pop("other")),
        nodes.pop,
    ):
        change()
        assert compiled(nodes) == pytest.approx(weighed(nodes))


def test_a_version_is_loaded_from_the_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPGRAD_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("LOOPGRAD_CACHE_MB", "9")
    function, args = CASES["grown_tree"]
    for is_from_disk in (False, True):
        monkeypatch.setattr(lg.dispatch.functions, "_shared", {})
        compiled = lg.jit(function)
        for _ in range(4):  # The last is after a native entry would have been made.
            agrees(function, *args, compiled=compiled, strict=False)
        assert compiled.resolve(args)[0].is_from_disk == is_from_disk


def test_a_gradient_by_a_structure_has_its_form():
    def energy(root):
        stack, found = [root], 0.0
        while stack:
            node = stack.pop()
            found += node.x * node.v[0] * len(node.kids)
            stack.extend(node.kids)
        return found

    nodes = chain(wave(12, 2))
    before, pairs = copy.deepcopy(nodes), [(lg.grad(energy)(nodes[0]), nodes[0])]
    assert_same(nodes, before)
    for slope, node in pairs:
        count = len(node.kids)
        assert_same((slope.x, slope.v), (node.v[0] * count, np.array([node.x * count, 0.0])))
        assert (slope.tag, slope.pair) == ("new", (0.0, None))
        assert slope.right is slope is not node
        assert all(kid.left is slope for kid in slope.kids)
        pairs += zip(slope.kids, node.kids, strict=True)
    assert len(pairs) == len(nodes)
    with pytest.raises(lg.CompileError, match="Only `grad`"):
        lg.jvp(energy, (nodes[0],), (nodes[0],))


def test_a_gradient_by_a_long_list_of_mixed_classes():
    shapes = [programs.Disc(x) if x > 0 else programs.Box(wave(2) * x) for x in wave(40).tolist()]
    slopes = lg.grad(lambda shapes: sum(shape.area() for shape in shapes))(shapes)
    for slope, shape in zip(slopes, shapes, strict=True):
        assert type(slope) is type(shape)
        want = 2 * np.pi * shape.radius if hasattr(shape, "radius") else shape.sides[::-1]
        assert_same(*vars(slope).values(), want, strict=False)


def test_changes_are_kept_after_an_exception():
    def doubled(links):
        link = links[0]
        while True:
            link.value, link.is_doubled = 2 * link.value, True
            link = link.after

    links = [Link(x) for x in wave(40).tolist()]
    for link, after in itertools.pairwise(links[:30]):
        link.after = after
    agrees(doubled, links, raises=AttributeError)


def test_a_cycle_and_a_shared_list_are_returned():
    def made(M):
        nodes = chain(M)
        nodes[0].kids.append(Heavy(0.5, M[0] * 1, nodes[1]))
        nodes[1].kids = nodes[0].kids
        return nodes, nodes[1].kids is nodes[0].kids

    agrees(made, wave(2, 2), strict=False, backend="reference")
    agrees(lambda x: Node(x[0], x * 2), wave(2), backend="reference")


def test_functions_that_are_compiled_once_make_distinct_arrays(monkeypatch):
    def made(M, given):
        nodes = given[:3] + chain(M)
        return nodes, Node(0.5, M[1] * 3, nodes[0])

    monkeypatch.setattr(sharing, "_MANY_CALLS", 1)
    monkeypatch.setattr(sharing, "_LONG_SOURCE", 0)
    agrees(made, wave(2, 2), chain(wave(4, 2)), strict=False, backend="reference")


def test_a_loop_frees_the_trees_that_it_drops():
    def rebuilt(x):
        return sum(programs.search_tree(x * step).root.key for step in range(50))

    outer = next(op for op in lg.jit(rebuilt).lower(wave(30)).program.body.ops if op.regions)
    assert not any(result.type.shape for result in outer.results)


def test_linked_dataclasses_are_compared_by_their_fields():
    def compared(first, second):
        return first == second, first.rest == second, second.rest in [first, first.rest]

    values = [1.0, 2.0, 3.0] * 4
    agrees(compared, programs.chain(values), programs.chain(values), backend="reference")


def test_a_list_that_is_reached_in_two_ways_is_not_changed():
    def grown(folders, children):
        children.append(folders[5])
        return len(folders[0].children)

    folders = [Folder(1.0)]
    folders += [Folder(2.0, folders[0]) for _ in range(3)] + [Folder(3.0) for _ in range(40)]
    with pytest.raises(lg.CompileError, match="both in a linked object and outside it"):
        lg.jit(grown, backend="reference")(folders, folders[0].children)


def test_what_a_row_cannot_hold_is_refused():
    def unlike(x):
        head = None
        for value in x:
            head = Cons(value, head)
            if value > 0:
                head.value = x
        return head.rest.value

    def rebound(x):
        head = None
        for value in x:
            head = Cons(lambda: value, head)  # noqa: B023
        return head.rest.value()

    with pytest.raises(lg.CompileError, match=r"`Cons\.value` differs in type"):
        lg.jit(unlike)(wave(300))
    with pytest.raises(lg.CompileError, match="has captured it"):
        lg.jit(rebound)(wave(300))
