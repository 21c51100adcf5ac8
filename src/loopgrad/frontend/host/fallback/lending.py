"""Gives Python copies of the program's values, and takes back what it changes in them."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from types import CellType, CodeType, FunctionType
from typing import Any

from ... import containers
from ...arrays import memory
from ...registry import Intrinsic
from ...state import Trace, behaviour
from ...state.places import Variable, attribute_places
from ...state.recipes import Applied, Converted, Fixed, Once, Recipe, Run
from ...syntax.source import Definition
from ...values import (
    Absent,
    Array,
    Closure,
    Container,
    Dict,
    Encoded,
    External,
    Frame,
    Instance,
    Iterator_,
    List,
    Opaque,
    Reference,
    Scalar,
    Transformed,
    Value,
    is_static,
    kind_of,
    object_at,
    sample_of,
)
from ..handles import handle_of
from ..materialising import Materialiser, read_only
from .loans import Loan, call_method, caller_at


class Lender(Materialiser):
    """What is one object in compiled code is one for Python, and has a number."""

    def __init__(self, cx: Trace) -> None:
        super().__init__(cx)
        self.lent: list[Any] = []
        # For each function made here, a real one that names the same globals, and its outer cells.
        self.code: list[FunctionType | CellType] = []
        # Those of the objects that are made for it, whose methods Python may call.
        self.classes: list[type] = []
        self._recipes: dict[Any, Recipe] = {}
        self._slots: dict[int, int] = {}
        self._shallow: list[int] = []
        self._deep: list[int] = []
        self._functions: list[int] = []

    def loan(self, name: str, function: Value, args: tuple, named: tuple) -> Loan:
        parts = self.recipe((function, args, named))
        caller = caller_at(self.cx.b.location, function is call_method)
        return Loan(
            name,
            caller,
            self.structures.fills,
            parts,
            self._slots,
            self._shallow,
            self._deep,
            self._functions,
        )

    def _numbered(self, key: Any, plan: Callable[[int], Recipe]) -> Recipe:
        if key not in self._recipes:
            self.lent.append(key)
            number = len(self.lent) - 1
            self._recipes[key] = Once(number, plan(number))
        return self._recipes[key]

    def recipe(self, value: Value) -> Recipe:
        if is_static(value):
            return super().recipe(value) if isinstance(value, Intrinsic) else Fixed(value)
        plain = partial(super().recipe, value)
        if isinstance(value, Closure):
            return self._numbered(value, partial(self._function, value))
        if isinstance(value, Transformed):
            return Applied(partial(self.cx.wrap, value.transformation), self.recipe((value.parts,)))
        if isinstance(value, Iterator_):
            items = self.recipe(self.cx.call(list, value))
            return items if value.view else lambda run: iter(items(run))
        self.classes += [value.kind] if isinstance(value, Reference) else []
        if isinstance(value, Reference | Encoded):
            return self._numbered(value, lambda n: self._deep.append(n) or plain())  # type: ignore[func-returns-value]
        is_float = type(value) is Scalar and value.atom.type.dtype.kind in "fc"
        is_object = isinstance(value, External | Opaque)
        return self._numbered(value, lambda _: plain()) if is_float or is_object else plain()

    def array(self, array: Array) -> Recipe:
        def plan(number: int) -> Recipe:
            self._slots[number] = len(self.atoms)
            copy = Materialiser.array(self, array)
            return (
                copy if array.cell.is_writeable is not False else lambda run: read_only(copy(run))
            )

        return self._numbered(array, plan)

    def container(self, container: Container) -> Recipe:
        def plan(number: int) -> Recipe:
            held = containers.contents_of(self.cx, container)
            is_plain = isinstance(container, List | Dict | Instance)
            kind = getattr(container.kind, "POSES_AS", container.kind)
            self.classes += [kind] * isinstance(container, Instance)
            self._shallow += [number] * is_plain
            self._deep += [number] * (not is_plain or not isinstance(held, tuple | dict))
            return Materialiser.container(self, container)

        return self._numbered(container, plan)

    # Functions that compiled code has made.

    def _function(self, closure: Closure, number: int) -> Recipe:
        self._functions.append(number)
        home, definition = closure.frame.function, closure.definition
        sample = sample_of(home)
        places = {name: _variable(closure.frame, name) for name in sorted(definition.outer_names)}
        outer = [name for name in places if places[name] or name in sample.__code__.co_freevars]
        code = _code_of(definition, outer)
        self.code.append(FunctionType(code, sample.__globals__, closure=_blank_cells(code)))
        owner: Recipe = Fixed(home)
        if isinstance(home, External):  # Only its globals and cells are used.
            owner = Converted(object_at, self.slot(handle_of(self.cx.inputs, home)))
        spec = definition.node.args
        cells = [self._cell(places[name] or (sample, name), owner) for name in code.co_freevars]
        defaults, by_name = self.recipe(closure.defaults), {x.arg for x in spec.kwonlyargs}
        names = [place.name for place in attribute_places(closure)]
        self._shallow += [number] * bool(names)
        attributes = self.recipe(tuple((name, self.cx.attribute(closure, name)) for name in names))

        def make(run: Run) -> FunctionType:
            given, own = dict(defaults(run)), tuple(cell(run) for cell in cells)
            positional = tuple(x for name, x in given.items() if name not in by_name)
            function = FunctionType(code, owner(run).__globals__, None, positional, own)
            function.__kwdefaults__ = {name: x for name, x in given.items() if name in by_name}
            vars(function).update(attributes(run))
            return function

        return make

    def _cell(self, place: Any, owner: Recipe) -> Recipe:
        """It is filled afterwards, since a function may refer to itself."""
        if not isinstance(place, Variable):
            sample, name = place
            position = sample.__code__.co_freevars.index(name)
            self.code.append(sample.__closure__[position])
            return lambda run: owner(run).__closure__[position]
        is_new = place not in self._recipes
        cell = self._numbered(place, lambda _: lambda run: CellType())
        if is_new:
            self._shallow.append(self.lent.index(place))
            held = self.cx.load(place)
            if held is not Absent.UNBOUND:
                self.structures.fills.append(partial(_fill, cell, self.recipe(held)))
        return cell

    # Afterwards.

    def take_back(self, number: int, change: Value) -> None:
        cx, own = self.cx, self.lent[number]
        if isinstance(own, Array):
            others = (x for x in self.lent if isinstance(x, Array) and x != own)
            if any(x.cell is own.cell or x.cell in own.cell.aliases for x in others):
                cx.refuse(
                    "Python writes to an array, and is given another that may share its memory.",
                    "Pass it a `.copy()` of the one that it only reads.",
                )
            behaviour(cx, own).set_item(..., change)
            return
        assert isinstance(change, Container)
        for key, item in containers.fields(cx, change).items():
            if isinstance(own, Variable):
                cx.heap[own] = item
            elif hasattr(kind_of(own), "POSES_AS"):
                cx.refuse(
                    f"Python changes this {own.kind.STANDS_FOR}, which compiled code holds.",
                    "Give it a copy, and use what it returns.",
                )
            elif isinstance(own, Closure):
                cx.call(setattr, own, key, item)
            elif isinstance(own, Instance):
                containers.contents.set_field(cx, own, key, item)
            elif isinstance(own, List) and key:
                cx.call(cx.attribute(own, key), item)
            else:
                behaviour(cx, own).set_item(slice(None) if isinstance(own, List) else key, item)

    def returned(self, number: int) -> Value:
        """What Python gave back as it got it. Of an array in another layout, it may make a copy."""
        own = self.lent[number]
        if isinstance(own, Array) and (own.view or own.cell.strides != "C"):
            return memory.overlapping_copy(self.cx, own, memory.read(self.cx, own))
        return own


def _fill(cell: Recipe, contents: Recipe, run: Run) -> None:
    if (value := contents(run)) is not Absent.UNBOUND:
        cell(run).cell_contents = value


def _variable(frame: Frame | None, name: str) -> Variable | None:
    while frame and name not in frame.definition.locals:
        frame = None if name in frame.definition.globals else frame.parent
    return Variable(frame, name) if frame else None


def _code_of(definition: Definition, outer: list[str]) -> CodeType:
    """As Python would compile it, inside a function that has these variables."""
    module: Any = ast.parse(f"def outer({', '.join(outer)}): pass")
    node = definition.node
    module.body[0].body = [ast.Expr(node) if isinstance(node, ast.Lambda) else node]
    compiled = compile(ast.fix_missing_locations(module), definition.file, "exec")
    return _last_code(_last_code(compiled))


def _last_code(code: CodeType) -> CodeType:
    """Those of its defaults and decorators come before a function's own."""
    return [const for const in code.co_consts if isinstance(const, CodeType)][-1]


def _blank_cells(code: CodeType) -> tuple[CellType, ...]:
    return tuple(CellType() for _ in code.co_freevars)
