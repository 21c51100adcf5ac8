"""Rewrites syntax that only abbreviates other syntax, so that the interpreter has less to know."""

from __future__ import annotations

import ast
import builtins
from functools import lru_cache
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
        for inner in ast.walk(node):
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
            if test is None:
                return node
            test = ast.BoolOp(ast.And(), [test, case.guard]) if case.guard else test
            chain = [ast.copy_location(ast.If(test, case.body, chain), case.pattern)]
        first = _filled("_lg_subject = SUBJECT", node, subject=node.subject)
        return [*first, ast.fix_missing_locations(chain[0])]


def _test_for(pattern: ast.pattern, subject: ast.expr) -> ast.expr | None:
    """None for the patterns of sequences and mappings."""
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
            tests: list[Any] = [_test_for(option, subject) for option in pattern.patterns]
            return None if None in tests else ast.BoolOp(ast.Or(), tests)
    return None


def _all_of(*tests: Any) -> ast.expr | None:
    return None if None in tests else ast.BoolOp(ast.And(), list(tests))


def _class_test(pattern: ast.MatchClass, subject: ast.expr) -> ast.expr | None:
    def filled(template: str) -> Any:
        return _filled(template, pattern, subject=subject, kind=pattern.cls)[0].value

    if pattern.patterns and isinstance(pattern.cls, ast.Name) and pattern.cls.id in vars(builtins):
        (whole,) = pattern.patterns[:1]  # as in `float(x)`
        return _all_of(filled("isinstance(SUBJECT, KIND)"), _test_for(whole, subject))
    names = [f"KIND.__match_args__[{i}]" for i in range(len(pattern.patterns))]
    names += map(repr, pattern.kwd_attrs)
    tests = [filled(f"hasattr(SUBJECT, {name})") for name in names]
    for name, part in zip(names, (*pattern.patterns, *pattern.kwd_patterns), strict=True):
        tests.append(_test_for(part, filled(f"getattr(SUBJECT, {name})")))
    return _all_of(filled("isinstance(SUBJECT, KIND)"), *tests)
