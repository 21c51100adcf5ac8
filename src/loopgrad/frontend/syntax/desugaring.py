"""Rewrites syntax that only abbreviates other syntax, so that the interpreter has less to know."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

# The name of each function that stands for a comprehension. Errors do not list its frame.
COMPREHENSION = "<comprehension>"
# For each kind: what starts its function, what takes an item, and what ends it.
_FORMS: dict[type, tuple[str, str, str]] = {
    ast.ListComp: ("_lg_made = []", "_lg_made.append(ELT)", "return _lg_made"),
    ast.SetComp: ("_lg_made = {*()}", "_lg_made.add(ELT)", "return _lg_made"),
    ast.DictComp: ("_lg_made = {}", "_lg_key = KEY; _lg_made[_lg_key] = VALUE", "return _lg_made"),
    ast.GeneratorExp: ("pass", "yield ELT", "pass"),
}
_NAME_FIELDS: dict[type, str] = {
    ast.Attribute: "attr",
    ast.Name: "id",
    ast.arg: "arg",
    ast.Global: "names",
    ast.Nonlocal: "names",
    ast.ExceptHandler: "name",
}


def _filled(template: str, at: ast.AST, **parts: ast.AST) -> Any:
    """Statements at this place in the source, with `parts` for the names in capitals."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return parts.get(node.id.lower(), node) if node.id.isupper() else node

    module = ast.parse(template)
    for node in ast.walk(module):
        ast.copy_location(node, at)
    return Filler().visit(module).body


@lru_cache(maxsize=4096)
def as_function(node: Comprehension) -> ast.FunctionDef:
    """It takes the first iterable, which Python evaluates outside the comprehension."""
    start, each, end = (_filled(text, node, **vars(node)) for text in _FORMS[type(node)])
    for clause in reversed(node.generators):
        for test in reversed(clause.ifs):
            each = [ast.copy_location(ast.If(test, each, []), node)]
        items = ast.Name("_lg_items", ast.Load()) if clause is node.generators[0] else clause.iter
        each = [ast.copy_location(ast.For(clause.target, items, each, []), node)]
    outer = [n.target.id for n in ast.walk(node) if isinstance(n, ast.NamedExpr)]
    (function,) = _filled("def f(_lg_items, /): pass", node)
    function.name = COMPREHENSION
    function.body = [ast.copy_location(ast.Nonlocal(outer), node), *start, *each, *end]
    return function


class Desugarer(ast.NodeTransformer):
    """Changes a function's tree in place. Doing so twice changes nothing more."""

    def __init__(self, qualified_name: str) -> None:
        # A name in the path that is not followed by `<locals>` is a class.
        *path, _ = qualified_name.split(".")
        pairs = zip(path, [*path[1:], ""], strict=False)
        classes = [name for name, following in pairs if name[0] != "<" and following != "<locals>"]
        self._prefix = f"_{classes[-1].lstrip('_')}" if classes else ""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """In a class, Python gives each private name the class's as a prefix."""
        if self._prefix and (field := _NAME_FIELDS.get(type(node))):
            name = getattr(node, field)
            is_list = isinstance(name, list)
            setattr(node, field, list(map(self._mangled, name)) if is_list else self._mangled(name))
        return super().generic_visit(node)

    def _mangled(self, name: Any) -> Any:
        is_private = name and name.startswith("__") and not name.endswith("__")
        return f"{self._prefix}{name}" if is_private else name

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        for inner in ast.walk(node) if self._prefix else ():
            if isinstance(inner, ast.FunctionDef) and inner is not node:
                inner.name = self._mangled(inner.name)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.value, ast.YieldFrom):
            return node
        return _filled("for _lg_item in ITEMS: yield _lg_item", node, items=node.value.value)

    def visit_Match(self, node: ast.Match) -> Any:
        self.generic_visit(node)
        subject: Any = ast.copy_location(ast.Name("_lg_subject", ast.Load()), node)
        chain: list[ast.stmt] = []
        for case in reversed(node.cases):
            test = _test_for(case.pattern, subject)
            test = ast.BoolOp(ast.And(), [test, case.guard]) if case.guard else test
            chain = [ast.copy_location(ast.If(test, case.body, chain), case.pattern)]
        first = _filled("_lg_subject = SUBJECT", node, subject=node.subject)
        return [*first, ast.fix_missing_locations(chain[0])]


def _test_for(pattern: ast.pattern, subject: ast.expr) -> ast.expr:
    match pattern:
        case ast.MatchValue():
            return ast.Compare(subject, [ast.Eq()], [pattern.value])
        case ast.MatchSingleton():
            return ast.Compare(subject, [ast.Is()], [ast.Constant(pattern.value)])
        case ast.MatchAs(pattern=None, name=None):
            return ast.Constant(True)
        case ast.MatchAs(pattern=None, name=str(name)):
            return ast.Tuple([ast.NamedExpr(ast.Name(name, ast.Store()), subject)], ast.Load())
        case ast.MatchAs(pattern=ast.pattern() as inner, name=name):
            return _all_of(_test_for(inner, subject), _test_for(ast.MatchAs(None, name), subject))
        case ast.MatchClass():
            return _class_test(pattern, subject)
        case ast.MatchOr():
            return ast.BoolOp(ast.Or(), [_test_for(option, subject) for option in pattern.patterns])
        case ast.MatchSequence():
            return _sequence_test(pattern, subject)
    assert isinstance(pattern, ast.MatchMapping)
    return _mapping_test(pattern, subject)


def _all_of(*tests: ast.expr) -> ast.expr:
    return ast.BoolOp(ast.And(), list(tests))


def _expression(template: str, at: ast.AST, **parts: ast.AST) -> ast.expr:
    return _filled(template, at, **parts)[0].value


def _sequence_test(pattern: ast.MatchSequence, subject: ast.expr) -> ast.expr:
    filled = partial(_expression, at=pattern, subject=subject, kind=_named(Sequence))
    parts, count = pattern.patterns, len(pattern.patterns)
    star = next((i for i, part in enumerate(parts) if isinstance(part, ast.MatchStar)), count)
    tests = [
        filled("isinstance(SUBJECT, KIND) and not isinstance(SUBJECT, (str, bytes, bytearray))"),
        filled(f"len(SUBJECT) >= {count - 1}" if star < count else f"len(SUBJECT) == {count}"),
    ]
    for i, part in enumerate(parts):
        if isinstance(part, ast.MatchStar):
            rest = filled(f"list(SUBJECT)[{i}:{i + 1 - count or None}]")
            tests.append(_test_for(ast.MatchAs(None, part.name), rest))
        else:
            tests.append(_test_for(part, filled(f"SUBJECT[{i if i < star else i - count}]")))
    return _all_of(*tests)


def _mapping_test(pattern: ast.MatchMapping, subject: ast.expr) -> ast.expr:
    filled = partial(_expression, at=pattern, subject=subject, kind=_named(Mapping))
    tests = [filled("isinstance(SUBJECT, KIND)")]
    for key, part in zip(pattern.keys, pattern.patterns, strict=True):
        tests += filled("KEY in SUBJECT", key=key), _test_for(part, filled("SUBJECT[KEY]", key=key))
    others = "{_lg_k: _lg_v for _lg_k, _lg_v in SUBJECT.items() if _lg_k not in KEYS}"
    rest = filled(others, keys=ast.Tuple(pattern.keys, ast.Load()))
    return _all_of(*tests, _test_for(ast.MatchAs(None, pattern.rest), rest))


def _named(kind: Any) -> ast.expr:
    return ast.Constant(kind)


def _class_test(pattern: ast.MatchClass, subject: ast.expr) -> ast.expr:
    filled = partial(_expression, at=pattern, subject=subject, kind=pattern.cls)
    if pattern.patterns and isinstance(pattern.cls, ast.Name) and pattern.cls.id in vars(builtins):
        (whole,) = pattern.patterns[:1]  # as in `float(x)`
        return _all_of(filled("isinstance(SUBJECT, KIND)"), _test_for(whole, subject))
    names = [f"KIND.__match_args__[{i}]" for i in range(len(pattern.patterns))]
    names += map(repr, pattern.kwd_attrs)
    tests = [filled(f"hasattr(SUBJECT, {name})") for name in names]
    for name, part in zip(names, (*pattern.patterns, *pattern.kwd_patterns), strict=True):
        tests.append(_test_for(part, filled(f"getattr(SUBJECT, {name})")))
    return _all_of(filled("isinstance(SUBJECT, KIND)"), *tests)
