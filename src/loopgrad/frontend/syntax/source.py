"""Finds a function's syntax tree, and makes sure that it is the code that would really run."""

from __future__ import annotations
import __future__

import ast
import dis
import inspect
import linecache
import sys
import warnings
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from types import CodeType, FunctionType
from typing import Any

from ...ir import CompileError, Location
from .desugaring import Desugarer
from .liveness import Liveness

FunctionNode = ast.FunctionDef | ast.Lambda


class Definition:
    """A function, and what its syntax says of its names."""

    def __init__(self, node: Any, file: str, name: str) -> None:
        self.node, self.file, self.name = node, file, name
        self._inner: dict[ast.AST, Definition] = {}

    def inner(self, node: ast.AST) -> Definition:
        if node not in self._inner:
            name = "<lambda>" if isinstance(node, ast.Lambda) else getattr(node, "name", self.name)
            self._inner[node] = Definition(node, self.file, name)
        return self._inner[node]

    @cached_property
    def body(self) -> list[ast.stmt]:
        body = self.node.body
        return body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]

    @cached_property
    def signature(self) -> inspect.Signature:
        """The parameters, without their defaults."""
        spec, parameter = self.node.args, inspect.Parameter
        positional: list[tuple[ast.arg, Any]] = [
            (arg, parameter.POSITIONAL_ONLY) for arg in spec.posonlyargs
        ]
        positional += [(arg, parameter.POSITIONAL_OR_KEYWORD) for arg in spec.args]
        found = [parameter(arg.arg, kind) for arg, kind in positional]
        found += [parameter(spec.vararg.arg, parameter.VAR_POSITIONAL)] if spec.vararg else []
        found += [parameter(arg.arg, parameter.KEYWORD_ONLY) for arg in spec.kwonlyargs]
        found += [parameter(spec.kwarg.arg, parameter.VAR_KEYWORD)] if spec.kwarg else []
        return inspect.Signature(found)

    @cached_property
    def globals(self) -> set[str]:
        return {name for n in self._own_nodes if isinstance(n, ast.Global) for name in n.names}

    @cached_property
    def locals(self) -> set[str]:
        names, outer = set(self.signature.parameters), set(self.globals)
        for node in self._own_nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                names.add(node.id)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
                names.add(node.name)
            elif isinstance(node, ast.alias):
                names.add(node.asname or node.name.partition(".")[0])
            elif isinstance(node, ast.Nonlocal):
                outer.update(node.names)
        return names - outer

    @cached_property
    def captured(self) -> set[str]:
        """The names that inner functions and generators may read or write at any time."""
        inner = (
            n
            for n in self._all_nodes
            if isinstance(n, FunctionNode | ast.GeneratorExp) and n is not self.node
        )
        names = {n.id for node in inner for n in ast.walk(node) if isinstance(n, ast.Name)}
        if any(isinstance(n, ast.Name) and n.id == "super" for n in self._all_nodes):
            names.update(list(self.signature.parameters)[:1])  # which `super()` reads
        return names | self.locals if "locals" in self.calls else names

    @cached_property
    def outer_names(self) -> set[str]:
        """Those that it, or a function inside it, may take from the functions around it."""
        return {n.id for n in self._all_nodes if isinstance(n, ast.Name)} - self.locals

    @cached_property
    def calls(self) -> Counter[str]:
        """How often it calls a function or a method of each name. Not those of modules."""
        counts, names = Counter[str](), (x for x in self._all_nodes if isinstance(x, ast.Name))
        own = self.locals | {x.id for x in names if isinstance(x.ctx, ast.Store)}
        for node in self._own_nodes:
            match node:
                case ast.Call(ast.Attribute(ast.Name(owner))) if owner not in own:
                    pass
                case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                    counts[name] += 1
        return counts

    @cached_property
    def length(self) -> int:
        return len(self._own_nodes)

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.body)

    @cached_property
    def is_generator(self) -> bool:
        return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in self._own_nodes)

    @cached_property
    def _all_nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @cached_property
    def _own_nodes(self) -> list[ast.AST]:
        nodes: list[ast.AST] = list(self.body)
        for node in nodes:
            if isinstance(node, ast.comprehension):
                nodes += [node.iter, *node.ifs]
            elif not isinstance(node, FunctionNode | ast.Name):
                nodes += ast.iter_child_nodes(node)
        return nodes


class NoSource(CompileError):
    pass


def _excerpt(code: CodeType, file: str) -> str:
    """A function at the top level of its file, alone on its own lines. It is quick to parse."""
    before = code.co_firstlineno - 1
    lines = linecache.getlines(file)[before:]
    start = next((i for i, line in enumerate(lines) if line.startswith("def ")), len(lines))
    after = (i for i in range(start + 1, len(lines)) if lines[i][:1] not in " \t\n#)")
    # Python compiles calls through an imported name in a way of their own.
    return "\n" * before + "".join(lines[: next(after, None)]) + "\nimport np, math"


def _texts(code: CodeType, file: str) -> Iterator[str]:
    """What the code may have been compiled from."""
    if code.co_qualname.isidentifier() and not is_rewritten(code):
        yield _excerpt(code, file)
    yield "".join(linecache.getlines(file))
    linecache.checkcache(file)
    yield "".join(linecache.getlines(file))
    if file == "<string>" and "-c" in sys.orig_argv[:-1]:
        yield sys.orig_argv[sys.orig_argv.index("-c") + 1]
    if file.startswith("<timed") and "IPython" in sys.modules:
        # `%time` compiles a string, which its cell holds as a constant.
        for cell in reversed(
            sys.modules["IPython"].get_ipython().history_manager.input_hist_parsed
        ):
            strings = (
                x for code in _parse(cell, 0)[1] for x in code.co_consts if isinstance(x, str)
            )
            yield from strings


def definition_of(function: FunctionType) -> Definition:
    code = function.__code__
    # Registers the module's loader, for source that is not in a plain file.
    linecache.lazycache(code.co_filename, function.__globals__)
    return _definition(code, code.co_filename)


@lru_cache(maxsize=4096)
def _definition(code: CodeType, file: str) -> Definition:
    where = Location(file, code.co_firstlineno, code.co_name)
    for text in _texts(code, file):
        if node := _find(code, text):
            return Definition(Desugarer(code.co_qualname).visit(node), file, code.co_name)
    # All that `eval` makes is in "<string>", where Python 3.13.0 keeps the `-c` command's lines.
    if file == "<string>" or not linecache.getlines(file):
        raise NoSource(
            f"The source of `{code.co_name}` cannot be found.",
            "Define it in a file or in a notebook cell.",
            where,
        )
    raise CompileError(
        f"The source of `{code.co_name}` is not the code that was imported.",
        "If the file has been edited, reload its module or start Python again.",
        where,
    )


@lru_cache(maxsize=256)
def _parse(text: str, flags: int) -> tuple[list[ast.stmt], list[CodeType]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            codes = [compile(tree, "", "exec", flags, dont_inherit=True)]
    except SyntaxError:
        return [], []
    for code in codes:
        codes += (const for const in code.co_consts if isinstance(const, CodeType))
    return tree.body, codes


def _functions_at(line: int, statements: list[ast.stmt]) -> list[FunctionNode]:
    """Those in the statements that reach this line, outer ones before inner ones."""

    def reaches(node: Any) -> bool:
        first = (getattr(node, "decorator_list", None) or [node])[0]
        return first.lineno <= line <= node.end_lineno

    inside = (node for statement in filter(reaches, statements) for node in ast.walk(statement))
    return [node for node in inside if isinstance(node, FunctionNode)]


def _find(code: CodeType, text: str) -> FunctionNode | None:
    statements, codes = _parse(text, code.co_flags & __future__.annotations.compiler_flag)
    candidates = [
        c for c in codes if (c.co_name, c.co_firstlineno) == (code.co_name, code.co_firstlineno)
    ]
    if not any(_same_code(found, code) for found in candidates):
        return None
    nodes = _functions_at(code.co_firstlineno, statements)
    if code.co_name != "<lambda>":
        named = (n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == code.co_name)
        firsts = {(n.decorator_list[0] if n.decorator_list else n).lineno: n for n in named}
        return firsts.get(code.co_firstlineno)
    lambdas = [n for n in nodes if isinstance(n, ast.Lambda) and n.lineno == code.co_firstlineno]
    if len(lambdas) == 1:
        return lambdas[0]
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if d]

    def holds_code(node: Any) -> bool:
        start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
        return all(start <= first and last <= end for first, last in spans)

    # The walk lists inner lambdas after outer ones.
    return next((n for n in reversed(lambdas) if spans and holds_code(n.body)), None)


def _same_code(compiled: CodeType, running: CodeType) -> bool:
    return compiled == running or is_rewritten(running) or _outline(compiled) == _outline(running)


def is_rewritten(code: CodeType) -> bool:
    """pytest compiles `assert` statements to other bytecode than Python would."""
    inner = (const for const in code.co_consts if isinstance(const, CodeType))
    return "@pytest_ar" in code.co_names or any(map(is_rewritten, inner))


def _outline(code: CodeType) -> list[Any]:
    """The instructions, less what depends on how the surrounding cell or module was compiled."""
    # Releases of Python 3.13 share cached bytecode, but differ in where they put a GET_ITER.
    padding = ("PUSH_NULL", "EXTENDED_ARG", "NOP", "GET_ITER")
    kept = [step for step in dis.get_instructions(code) if step.opname not in padding]
    offsets = [step.offset for step in kept]

    def operand(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasjrel:
            return bisect_left(offsets, step.argval)
        return _outline(step.argval) if isinstance(step.argval, CodeType) else repr(step.argval)

    steps = [(step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), operand(step)) for step in kept]
    return [code.co_varnames, code.co_argcount, code.co_kwonlyargcount, *steps]
