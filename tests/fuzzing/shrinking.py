"""Makes a failing program as short as it can be."""

import ast


def _without_statements(tree):
    """Without each statement, or with only one of its bodies. Counters stay, so that loops end."""
    for node in ast.walk(tree):
        for body in (getattr(node, name, None) for name in ("body", "orelse", "finalbody")):
            for place, statement in enumerate(body if isinstance(body, list) else ()):
                if isinstance(node, ast.While) and place == 0:
                    continue
                yield body, slice(place, place + 1), []
                if not isinstance(statement, ast.FunctionDef):
                    for inner in (getattr(statement, name, []) for name in ("body", "orelse")):
                        yield from [(body, slice(place, place + 1), inner)] if inner else ()


def _with_operands(tree):
    """With an operand or an argument in the place of each expression."""
    for node in ast.walk(tree):
        if not isinstance(node, ast.While):
            for name, value in ast.iter_fields(node):
                places = enumerate(value) if isinstance(value, list) else [(name, value)]
                for place, child in places:
                    if isinstance(
                        child, ast.BinOp | ast.BoolOp | ast.IfExp | ast.Call | ast.UnaryOp
                    ):
                        holder = value if isinstance(value, list) else vars(node)
                        parts = (x for x in ast.iter_child_nodes(child) if isinstance(x, ast.expr))
                        parts = (
                            getattr(x, "value", x) if x is getattr(child, "func", 0) else x
                            for x in parts
                        )
                        yield from ((holder, place, part) for part in parts)


def shrink(source, still_fails):
    for edits in (_without_statements, _with_operands, _without_statements):
        tried = 0
        while True:
            tree = ast.parse(source)
            remaining = list(edits(tree))[tried:]
            if not remaining:
                break
            holder, place, replacement = remaining[0]
            holder[place] = replacement
            shorter = ast.unparse(tree) + "\n"
            if "RESULT" in shorter and still_fails(shorter):
                source = shorter
            else:
                tried += 1
    return source
