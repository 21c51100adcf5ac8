"""`sum`, `any` and `all` of a generator expression, rewritten as a function with a rolled loop."""

from __future__ import annotations

import ast
from functools import lru_cache

# Each is the function's statement for one item, and its result if the items run out.
_FORMS: dict[object, tuple[str, str]] = {
    sum: ("_loopgrad_total = _loopgrad_total + ITEM", "_loopgrad_total"),
    any: ("if ITEM: return True", "False"),
    all: ("if not ITEM: return False", "True"),
}


def can_loop(generator: ast.GeneratorExp, consumer: object) -> bool:
    """`:=` would bind its name in the new function, and not in the user's."""
    binds = any(isinstance(node, ast.NamedExpr) for node in ast.walk(generator))
    return not binds and any(consumer is form for form in _FORMS)


@lru_cache(maxsize=1024)
def as_function(generator: ast.GeneratorExp, consumer: object) -> ast.FunctionDef:
    """It takes the first iterable, and then the start of a sum."""
    each, result = _FORMS[consumer]

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return generator.elt if node.id == "ITEM" else node

    def parsed(text: str) -> ast.stmt:
        (statement,) = ast.parse(text).body
        for node in ast.walk(statement):
            ast.copy_location(node, generator)
        return statement

    body: ast.stmt = Filler().visit(parsed(each))
    for clause in reversed(generator.generators):
        for test in reversed(clause.ifs):
            body = ast.copy_location(ast.If(test, [body], []), generator)
        items = (
            ast.Name("_loopgrad_items", ast.Load())
            if clause is generator.generators[0]
            else clause.iter
        )
        body = ast.copy_location(ast.For(clause.target, items, [body], []), generator)
    function = parsed(f"def generator(_loopgrad_items, _loopgrad_total=0, /): return {result}")
    assert isinstance(function, ast.FunctionDef)
    function.name, function.body = "<genexpr>", [body, *function.body]
    return function
