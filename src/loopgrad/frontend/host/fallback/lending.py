"""Gives Python copies of the program's values, and takes back what it changes in them."""

from __future__ import annotations

import ast
import gc
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from ....ir import CompileError, Location
from ... import containers
from ...arrays import memory
from ...inputs import reads
from ...registry import DATA_PACKAGES, Intrinsic, package_of
from ...state import Trace, behaviour
from ...state.places import Variable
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
    object_at,
    sample_of,
)
from ..forms import Lent
from ..handles import handle_of
from ..materialising import Materialiser, read_only
from ..reaching import Memento, are_equal, are_identical, reach_of, share_memory


@dataclass(eq=False, slots=True)
class Receipt:
    """What one call gave, and what has changed in each thing that it was lent."""

    result: Any
    changes: dict[int, Any]
    # All that was made for it, and how many references there were to each that can change.
    made: dict[int, Any]
    counts: dict[int, int]
    parts: Any = None
    spoils: frozenset[str] = frozenset()
    # The result and the changes as they were at first, for a run that starts again.
    snapshot: tuple[Any, dict[int, Any]] | None = None

    def held(self, shares: Sequence[int], kept: Sequence[int]) -> dict[int | None, list[Any]]:
        """The real things of which the program has copies too. None stands for the result."""
        held: dict = {n: [self.made[n]] for n in (*shares, *kept) if n in self.counts}
        is_plain = type(self.result) in (np.ndarray, tuple, list, dict)
        return held | ({None: reach_of([self.result]).arrays} if shares and is_plain else {})

    def shares(self) -> tuple[int, ...]:
        """The numbers of those whose memory the result shares."""
        return tuple(n for n, x in self.made.items() if n >= 0 and share_memory(self.result, x))

    def kept(self) -> tuple[int, ...]:
        """Those of the others that can change, and that something still holds."""
        made, counts = self.made, self.counts
        if any(sys.getrefcount(made[n]) > count for n, count in counts.items()):
            gc.collect()  # Most often that is garbage.
        held = [made[n] for n, count in counts.items() if sys.getrefcount(made[n]) > count]
        reached, shared = reach_of(held, follows_code=True).objects, self.shares()
        data = (n for n in counts if not isinstance(made[n], FunctionType))
        is_shared = {n for n in shared if isinstance(made[n], np.ndarray)}
        return tuple(n for n in data if id(made[n]) in reached and n not in is_shared)


class Loan(NamedTuple):
    """Makes a call with real objects. It holds no value and no trace."""

    name: str
    # Makes a call from what looks like the user's line.
    caller: Callable[[Any, tuple, tuple], Any]
    fills: list[Recipe]
    parts: Recipe
    # The slot of each array, by its number.
    arrays: dict[int, int]
    # The numbers of those whose changes can be taken back, and of those whose changes cannot.
    shallow: list[int]
    deep: list[int]
    functions: list[int]

    def call(self, values: Sequence[Any], may_change: bool = True) -> Receipt:
        made: dict[int, Any] = {}
        run = Run(values, (), made)
        for fill in self.fills:
            fill(run)
        parts = self.parts(run)
        if not (may_change and (self.arrays or self.shallow or self.deep)):
            result = self.caller(*parts)
            is_new = result is None or not made
            return Receipt(result if is_new else _marked(result, _numbers(made)), {}, made, {})
        before = {n: _contents(made[n]) for n in self.shallow if n in made}
        inner = [before.get(n, made[n]) for n in self.deep if n in made]
        memento = inner and Memento(reach_of(inner).objects.values())
        lent = (*self.arrays, *self.shallow, *self.functions)
        counts = {n: sys.getrefcount(made[n]) for n in lent if n in made}
        result = self.caller(*parts)
        if memento and not memento.is_current():
            raise self._lost("an item of a long list, a linked object, or an array of records")
        numbers, changes = _numbers(made), {}
        for n, old in before.items():
            if change := self._change(made[n], old):
                changes[n] = _marked(change, numbers)
        for n, slot in self.arrays.items():
            if n in made and not are_equal(made[n], np.asarray(values[slot])):
                changes[n] = made[n]
        return Receipt(_marked(result, numbers), changes, made, counts, (parts, before))

    def _change(self, x: Any, old: Any) -> Any:
        if package_of(type(x)) in DATA_PACKAGES:
            if not x.equals(old):
                raise self._lost("a series or a frame")
            return None
        new = _contents(x)
        if isinstance(new, list):
            if are_identical(new, old):
                return None
            return {"extend": new[len(old) :]} if are_identical(new[: len(old)], old) else {"": new}
        if list(new)[: len(old)] != list(old):
            raise self._lost("a dict or an object, by removing from it")
        return {k: v for k, v in new.items() if k not in old or old[k] is not v} or None

    def _lost(self, what: str) -> CompileError:
        return CompileError(
            f"`{self.name}` runs under Python, and has changed its copy of {what}.",
            "Give it a copy of your own, and use what it returns.",
        )


def call_method(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(owner, name)(*args, **kwargs)


# Each is on one line, which is given the user's number.
_CALLERS = (
    lambda function, args, named: function(*args, **dict(named)),
    lambda _, args, named: getattr(*args[:2])(*args[2:], **dict(named)),
)


def _caller_at(where: Location | None, is_method: bool) -> Callable[[Any, tuple, tuple], Any]:
    """Logs, warnings and tracebacks name the line that makes a call."""
    code = _CALLERS[is_method].__code__
    if where:
        code = code.replace(
            co_filename=where.file, co_firstlineno=where.line, co_name=where.function
        )
    return FunctionType(code, globals())


def _contents(x: Any) -> Any:
    if package_of(type(x)) in DATA_PACKAGES:
        return x.copy()
    if isinstance(x, np.ma.MaskedArray):
        return {"$mask": None if (mask := np.ma.getmask(x)) is np.ma.nomask else mask}
    if isinstance(x, CellType):
        return {"value": x.cell_contents} if x != CellType() else {}
    if isinstance(x, list | dict):
        return list(x) if isinstance(x, list) else dict(x)
    return {name: reads.own_attribute(x, name) for name in reads.attribute_names(x, "").split()}


def _numbers(made: dict[int, Any]) -> dict[int, int]:
    return {id(x): n for n, x in made.items() if n >= 0}


def _marked(x: Any, numbers: dict[int, int]) -> Any:
    if id(x) in numbers:
        return Lent(numbers[id(x)])
    if type(x) is dict:
        return {key: _marked(item, numbers) for key, item in x.items()}
    is_short = type(x) in (tuple, list) and len(x) <= containers.SHORT
    return type(x)(_marked(item, numbers) for item in x) if is_short else x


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
        caller = _caller_at(self.cx.b.location, function is call_method)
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
            self.classes += [container.kind] * isinstance(container, Instance)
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

        def make(run: Run) -> FunctionType:
            given, own = dict(defaults(run)), tuple(cell(run) for cell in cells)
            positional = tuple(x for name, x in given.items() if name not in by_name)
            function = FunctionType(code, owner(run).__globals__, None, positional, own)
            function.__kwdefaults__ = {name: x for name, x in given.items() if name in by_name}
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
