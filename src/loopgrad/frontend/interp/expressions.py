"""Evaluates expressions in one frame."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from types import CodeType
from typing import Any, NoReturn

from numpy.ma import masked

from ... import ops
from ...ir import Atom, Location
from .. import containers
from ..arrays.conversion import as_atom, as_index
from ..containers.columns import Held
from ..containers.outside_fields import global_field, read_field, write_field
from ..control.branches import branch, narrowed, truth_of
from ..functions.methods import callee
from ..host.text import field, text
from ..inputs import reads
from ..objects import iteration
from ..objects.fields import if_bound
from ..objects.subscripts import get_item, set_item
from ..operators import operators
from ..operators.operators import compare
from ..state import Trace, setting
from ..state.places import Variable
from ..syntax.desugaring import COMPREHENSION, Comprehension, as_function
from ..values import (
    Absent,
    Array,
    Attributes,
    Closure,
    Container,
    Dict,
    External,
    Frame,
    Maybe,
    Scalar,
    Super,
    Value,
    is_object,
    is_static,
    sample_of,
    scalar,
)
from .dict_defaults import each_outcome, looked_up

_REWRITES = {
    "Match": "Use `if` and `elif`, or patterns that only compare.",
    "ClassDef": "Define the class outside the compiled function.",
    "Yield": "Use `yield` as a statement of its own.",
}


class Evaluator:
    def __init__(self, cx: Trace, frame: Frame, caller: Location | None) -> None:
        self.cx, self.frame, self.caller = cx, frame, caller
        # Errors in our own library are reported at the user's call.
        self.is_users = isinstance(frame.function, External)

    def mark(self, node: Any) -> None:
        if self.is_users:
            frame = self.frame
            while frame.parent and frame.definition.name == COMPREHENSION:
                frame = frame.parent
            definition = frame.definition
            self.cx.b.location = Location(
                definition.file, node.lineno, definition.name, self.caller
            )

    def unsupported(self, node: ast.AST) -> NoReturn:
        kind = type(node).__name__
        word = (
            ast.unparse(node).split()[0].rstrip(":")
            if isinstance(node, ast.stmt)
            else ast.unparse(node)
        )
        self.cx.refuse(
            f"`{word}` is not supported in compiled code.",
            _REWRITES.get(kind, "Move it out of the compiled function."),
        )

    def value(self, node: ast.expr) -> Value:
        method = getattr(self, f"_{type(node).__name__}", self.unsupported)
        value = self.cx.usable(method(node))
        return narrowed(self.cx, value) if self.cx.strategy.links.boxes else value

    def values(self, nodes: Sequence[ast.expr]) -> list[Value]:
        found: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                found += iteration.unpack(self.cx, self.value(node.value))
            else:
                found.append(self.value(node))
        return found

    def test(self, node: ast.expr) -> Atom:
        """The truth of an expression.

        Its parts need not have one type, as they would for a value.
        """
        cx = self.cx
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return ops.apply(cx.b, "invert", self.test(node.operand))
        if isinstance(node, ast.BoolOp):
            return as_atom(
                cx, self._short_circuit(node, node.values, lambda x: scalar(self.test(x), True))
            )
        return self._decided(operators.truth(cx, self.value(node)))

    def _decided(self, truth: Atom) -> Atom:
        if self.is_users and self.cx.enclosing.derivative_depth:
            self.cx.enclosing.decisions.add(truth)
        return truth

    # What a dialect may do otherwise.

    def operate(self, kind: type[ast.AST], *operands: Value) -> Value:
        apply = compare if issubclass(kind, ast.cmpop) else operators.operate
        return apply(self.cx, kind, *operands)

    def operate_in_place(self, kind: type[ast.AST], target: Value, operand: Value) -> Value:
        return operators.operate_in_place(self.cx, kind, target, operand)

    def set_item(self, owner: Value, index: Value, item: Value) -> None:
        set_item(self.cx, owner, index, item)

    def apply(self, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
        return self.cx.call(function, *args, **kwargs)

    def end_loop(self, node: ast.For, start: int) -> None:
        """The loop's operations are those of the current scope from `start` on."""

    # Names.

    def variable(self, name: str) -> Variable | None:
        frame: Frame | None = self.frame
        while frame and name not in frame.definition.locals:
            frame = None if name in frame.definition.globals else frame.parent
        return Variable(frame, name) if frame else None

    def name(self, node: ast.Name) -> Value:
        cx, name = self.cx, node.id
        variable = self.variable(name)
        if variable is None:
            return self._outer_name(name)
        value = cx.load(variable)
        kind = UnboundLocalError if variable.frame is self.frame else NameError
        message = f"cannot access variable '{name}' where it is not associated with a value"
        assert value is not Absent.IRRELEVANT, f"`{name}` was taken for dead"
        if (present := if_bound(cx, value, kind, message)) is not value:
            value = cx.heap[variable] = present
        if (
            isinstance(value, Maybe)
            and (is_present := truth_of(cx.b, value.is_present)) is not None
        ):
            return value.value if is_present else None
        return value

    _Name = name

    def _outer_name(self, name: str) -> Value:
        function = self.frame.function
        code = sample_of(function).__code__
        getter = reads.closure_name if name in code.co_freevars else reads.global_name
        if not isinstance(function, External):
            value = getter(function, name)
            is_table = type(value) is dict and not function.__module__.startswith("loopgrad")
            if is_table or value is masked:
                value = self.cx.inputs.constant(value)
        elif name in code.co_freevars:
            value = self.cx.inputs.read(function, getter, name)
        else:
            value = read_field(self.cx.inputs, self.cx.heap, global_field(function, name))
        return if_bound(self.cx, value, NameError, f"name '{name}' is not defined")

    def assign(self, target: ast.expr, value: Value) -> None:
        cx, function, shared = self.cx, self.frame.function, self.frame.definition.globals
        match target:
            case ast.Name(id=name) if name in shared and isinstance(function, External):
                write_field(cx.inputs, cx.heap, global_field(function, name), value)
            case ast.Name(id=name):
                variable = self.variable(name)
                if variable is None:
                    cx.refuse(
                        f"`{name}` belongs to code outside the compiled function, and cannot"
                        " be rebound.",
                        "Return the new value, or keep it in an array or a dict.",
                    )
                if variable in cx.log.captured:
                    cx.refuse(
                        f"`{name}` is set, but a function in a linked object has captured it.",
                        "Keep it in an attribute, or bind it with a default argument.",
                    )
                cx.heap[variable] = value
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for part, item in zip(targets, self._unpacked(targets, value), strict=True):
                    self.assign(part.value if isinstance(part, ast.Starred) else part, item)
            case ast.Subscript():
                self.set_item(self.value(target.value), self.value(target.slice), value)
            case ast.Attribute():
                cx.call(setattr, self.value(target.value), target.attr, value)
            case _:
                self.unsupported(target)

    def _unpacked(self, targets: list[ast.expr], value: Value) -> list[Value]:
        star = next((i for i, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
        if star is None:
            return iteration.unpack(self.cx, value, len(targets))
        cx, after = self.cx, len(targets) - star - 1
        items = cx.call(list, value)
        is_enough = ops.apply(cx.b, "less", star + after - 1, as_index(cx, cx.call(len, items)))
        cx.require(is_enough, ValueError, "not enough values to unpack")
        keys = [*range(star), slice(star, -after or None), *range(-after, 0)]
        return [get_item(cx, items, key) for key in keys]

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.value(node.value))
        return value

    # Literals.

    def _Constant(self, node: ast.Constant) -> Value:
        return node.value

    def _Tuple(self, node: ast.Tuple) -> Value:
        return containers.new_sequence(self.cx, tuple, self._display(node.elts))

    def _List(self, node: ast.List) -> Value:
        return containers.new(self.cx, list, self._display(node.elts))

    def _display(self, nodes: Sequence[ast.expr]) -> Held:
        """What is starred may have any length."""
        cx = self.cx
        held: Held = ()
        for node in nodes:
            if isinstance(node, ast.Starred):
                items = cx.call(list, self.value(node.value))
                assert isinstance(items, Container)
                length = cx.evaluate(containers.count(cx, items))
                is_few = length is not None and length <= containers.SHORT
                more = (containers.list_items if is_few else containers.held_by)(cx, items)
            else:
                more = (self.value(node),)
            held = containers.joined(cx, held, more)
        return held

    def _Set(self, node: ast.Set) -> Value:
        members = tuple(self.values(node.elts))
        # Python makes a long one from a constant, which gives its members another order.
        return self.cx.call(
            set, (len(members) > 2 and self._constant_set(node, members)) or members
        )

    def _constant_set(self, node: ast.Set, members: tuple) -> frozenset | None:
        """The frozenset that Python's compiler made of a set of literals."""
        is_literal = not any(isinstance(x, ast.Name | ast.Starred) for x in ast.walk(node))
        if not (is_literal and self.is_users and is_static(members)):
            return None
        codes, spelling = [sample_of(self.frame.function).__code__], set(map(repr, set(members)))
        for found in (x for code in codes for x in code.co_consts):
            if isinstance(found, CodeType):
                codes.append(found)
            elif isinstance(found, frozenset) and set(map(repr, found)) == spelling:
                return found
        return None

    def _searched(self, node: ast.expr) -> Value:
        """A few comparisons are faster than making a set."""
        return tuple(self.values(node.elts)) if isinstance(node, ast.Set) else self.value(node)

    def only_read(self, node: ast.expr) -> Value:
        """For what is only looped over. There a set of constants is one itself."""
        if not isinstance(node, ast.Set):
            return self.value(node)
        members = tuple(self.values(node.elts))
        kind = frozenset if members and is_static(members) else set
        return self._constant_set(node, members) or self.cx.call(kind, members)

    def _Dict(self, node: ast.Dict) -> Value:
        made = containers.new(self.cx, dict, {})
        for key, item in zip(node.keys, node.values, strict=True):
            if key:
                set_item(self.cx, made, self.value(key), self.value(item))
            else:
                self.cx.call(self.cx.attribute(made, "update"), self._mapping(item))
        return made

    def _mapping(self, node: ast.expr) -> Dict:
        mapping = self.value(node)
        if is_object(mapping):
            mapping = self.cx.call(dict, mapping)
        if not isinstance(mapping, Dict):
            self.cx.refuse("`**` needs a plain dict here.", "Convert it with `dict(...)` outside.")
        return mapping

    def _Slice(self, node: ast.Slice) -> Value:
        return slice(*(part and self.value(part) for part in (node.lower, node.upper, node.step)))

    def closure(self, node: ast.Lambda | ast.FunctionDef) -> Value:
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args]
        pairs = [
            *zip(positional[len(positional) - len(spec.defaults) :], spec.defaults, strict=True)
        ]
        pairs += [(arg, d) for arg, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d]
        defaults = tuple((arg.arg, self.value(default)) for arg, default in pairs)
        return Closure(self.frame.definition.inner(node), self.frame, defaults, Attributes())

    _Lambda = closure

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        return text(self.cx, "".join, tuple(self.values(node.values)))

    def _FormattedValue(self, node: ast.FormattedValue) -> Value:
        value, spec = self.value(node.value), node.format_spec and self.value(node.format_spec)
        return text(self.cx, field, value, node.conversion, spec or "")

    # Operators.

    def _BinOp(self, node: ast.BinOp) -> Value:
        left, right = self._operand(node.left), self._operand(node.right)
        self.mark(node)
        return each_outcome(self.cx, partial(self.operate, type(node.op)), left, right)

    def _operand(self, node: ast.expr) -> Value:
        """In `d.get(key, 0) + x`, the 0 need not meet the dict's arrays before it meets `x`."""
        match node:
            case ast.Call(
                ast.Attribute(ast.Name() as name, "get"), [key, ast.Constant(default)], []
            ) if not isinstance(key, ast.Starred):
                if isinstance(owner := self.value(name), Dict):
                    return looked_up(self.cx, owner, self.value(key), default)
        return self.value(node)

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return scalar(self.test(node), True)
        return self.operate(type(node.op), self.value(node.operand))

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return self._short_circuit(node, node.values, self.value)

    def _short_circuit(self, node: ast.BoolOp, parts: list[ast.expr], evaluate: Callable) -> Value:
        first = evaluate(parts[0])
        if len(parts) == 1:
            return first
        arms = (lambda: self._short_circuit(node, parts[1:], evaluate), lambda: first)
        holds = operators.truth(self.cx, first)
        return branch(self.cx, holds, *(arms if isinstance(node.op, ast.And) else arms[::-1]))

    def _Compare(self, node: ast.Compare) -> Value:
        def chain(left: Value, position: int) -> Value:
            is_search = isinstance(node.ops[position], ast.In | ast.NotIn)
            right = (self._searched if is_search else self.value)(node.comparators[position])
            result = self.operate(type(node.ops[position]), left, right)
            if isinstance(result, Scalar | Array):
                self._decided(as_atom(self.cx, result))
            if position + 1 == len(node.ops):
                return result
            holds = operators.truth(self.cx, result)
            return branch(self.cx, holds, lambda: chain(right, position + 1), lambda: result)

        return chain(self.value(node.left), 0)

    def _IfExp(self, node: ast.IfExp) -> Value:
        holds = self.test(node.test)
        return branch(
            self.cx, holds, lambda: self.value(node.body), lambda: self.value(node.orelse)
        )

    def _Attribute(self, node: ast.Attribute) -> Value:
        return self.cx.attribute(self.value(node.value), node.attr)

    def _Subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.value(node.value), self.value(node.slice)
        self.mark(node)
        return get_item(self.cx, owner, index)

    def call(self, node: ast.Call, is_statement: bool = False) -> Value:
        if isinstance(node.func, ast.Attribute):
            function = callee(self.cx, self.value(node.func.value), node.func.attr)
        else:
            function = self.value(node.func)
        if function is zip and not node.keywords and [type(x) for x in node.args] == [ast.Starred]:
            return iteration.transposed(self.cx, self.value(node.args[0].value))  # type: ignore[attr-defined]
        args = self.values(node.args)
        if function is super and not args:
            frame = self.frame
            while frame.parent:
                frame = frame.parent
            first = next(iter(frame.definition.signature.parameters))
            return Super(
                sample_of(self._outer_name("__class__")), self.cx.load(Variable(frame, first))
            )
        kwargs: dict[str, Value] = {}
        for keyword in node.keywords:
            more = (
                {keyword.arg: self.value(keyword.value)}
                if keyword.arg
                else containers.fields(self.cx, self._mapping(keyword.value))
            )
            if repeated := more.keys() & kwargs.keys():
                self.cx.fail(
                    TypeError, f"got multiple values for keyword argument '{min(repeated)}'"
                )
            kwargs |= more
        self.mark(node)
        with setting(self.cx.handlers, discarded_at=len(self.cx.frames) if is_statement else None):
            return self.apply(function, tuple(args), kwargs)

    _Call = call

    def _ListComp(self, node: Comprehension) -> Value:
        items = self.only_read(node.generators[0].iter)
        self.mark(node)
        return self.cx.call(self.closure(as_function(node)), items)

    _SetComp = _DictComp = _GeneratorExp = _ListComp
