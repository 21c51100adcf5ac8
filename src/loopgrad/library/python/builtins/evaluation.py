"""`eval`, as it is used to find a function by its name."""

from __future__ import annotations

import ast
from functools import reduce
from typing import Any

from ....frontend.control.branches import each_case
from ....frontend.interp.expressions import Evaluator
from ....frontend.registry import intrinsic
from ....frontend.state import Trace
from ....frontend.values import Value

_REWRITE = "Look it up in a dict of your own."


@intrinsic(eval)
def eval_(cx: Trace, source: Value, /) -> Value:
    def evaluate(text: Value) -> Value:
        if not isinstance(text, str):
            cx.refuse("`eval` needs a string that is known at compile time.", _REWRITE)
        tree = cx.run_now(ast.parse, text.strip(), mode="eval").body
        evaluator = Evaluator(cx, cx.frames[-1], None)
        first, *names = parts = ast.unparse(tree).split(".")
        if not all(map(str.isidentifier, parts)) or first in ("True", "False", "None"):
            return cx.inputs.constant(_literal(cx, tree))
        if evaluator.variable(first):
            cx.refuse("`eval` of a local variable is not supported.", _REWRITE)
        return reduce(cx.attribute, names, evaluator.name(ast.Name(first)))

    return each_case(cx, evaluate, source)


def _literal(cx: Trace, tree: ast.expr) -> Any:
    if not isinstance(tree, ast.Constant):
        cx.refuse("`eval` is supported only for a global's name or a literal.", _REWRITE)
    return tree.value
