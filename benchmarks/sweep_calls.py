"""The calls that sweep.py times, and their arguments at any scale.

Each result of a sample in tests/samples/ is a call of its own. Every ufunc, and each function that
has no sample but a row in `FORMS`, gets the first form that NumPy or SciPy accepts.
"""

import ast
import cmath
import copy
import importlib
import inspect
import itertools
import math
import pkgutil
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Number
from pathlib import Path

import numpy as np
import scipy

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

import samples  # noqa: E402
from oracle import define, leaves, wave  # noqa: E402

# Besides the samples' arguments, with a digit for each further one of a kind. Shaped like `A`: `P`
# between 0 and 1, `G` between 1 and 3, `N` small positive ints. `M` is positive definite.
ARGUMENT = re.compile(r"A|v|S|ints|k|[PGNM]\d?")
MATRICES = ["(M)", "(M, M1)", "(M, 3)", "([M, M1, M])", "(M, M1, M2, M3)"]
DRAWS = [
    f"({parameters}size=A.shape)"
    for parameters in ("", "0.4, ", "3, ", "5, 0.4, ", "5, 4, 3, ", "3, 4, 5, ")
]
FORMS = {
    "math": ["(P[0, 0])", "(G[0, 0])", "(P[0, 0], G[0, 0])", "(k)", "(k, 5)"],
    "cmath": ["(P[0, 0] + 1j)"],
    "numpy.linalg": [*MATRICES, "(v, v)", "(A[:, :3], P[:, :3])"],
    "numpy.fft": ["(A)"],
    "numpy.ma": ["(np.ma.array(P, mask=A > 0.5))", "(np.ma.array(P, mask=A > 0.5), G)"],
    "numpy.random.Generator": DRAWS,
    "numpy.random.RandomState": DRAWS,
    "scipy.linalg": [*MATRICES, "(M, M1, M2)", "((M, True), M1)", "(M[0], M1[0, 1:])"],
    "scipy.special": ["(P)", "(2, P)"],
    "scipy.fft": ["(A)"],
    "scipy.fftpack": ["(A)"],
    "scipy.stats": ["(P)", "(v, v * v)"],
    "scipy.signal": [
        "(v)",
        "(v, v[:3])",
        "(A, A[:3, :3])",
        "(v, 5, 2)",
        "([0.2, 0.1], [1, -0.7], A.ravel())",
        "([[0.2, 0.1, 0.1, 1, -0.7, 0.1]], v)",
    ],
    "scipy.ndimage": [
        "(A, 3)",
        "(A)",
        "(A, A[:3, :3])",
        "(A, A[0, :3])",
        "(A, 2, 3)",
        "(A, [G, P])",
    ],
}
MODULES = {"np": np, "scipy": scipy, "math": math, "cmath": cmath}
OWNERS = {
    "numpy.random.Generator": "np.random.default_rng(0)",
    "numpy.random.RandomState": "np.random.RandomState(0)",
}


@lru_cache(200)
def argument(name: str, rows: int = 1, columns: int = 1) -> object:
    """At scale 1 by 1, the samples' own."""
    m, n = 4 * rows, 5 * columns
    random = np.random.default_rng(zlib.crc32(name.encode()))
    match name[0]:
        case "A":
            return wave(m, n)
        case "v":
            return wave(n) * 2
        case "S":
            side = 4 * min(rows, columns)
            return wave(3 * max(rows // columns, 1), side, side) + np.eye(side)
        case "i":
            return wave(6 * max(rows, columns), dtype=int)
        case "P":
            return random.uniform(0.05, 0.95, (m, n))
        case "G":
            return random.uniform(1.1, 3, (m, n))
        case "N":
            return random.integers(1, 5, (m, n))
        case "M":
            root = random.normal(size=(4 * min(rows, columns),) * 2)
            return root @ root.T / len(root) + np.eye(len(root))
    return 2


def names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


@dataclass
class Call:
    text: str  # an expression
    smooth: bool
    namespace: dict
    setup: tuple[str, ...] = ()  # the statements before it

    @cached_property
    def tree(self) -> ast.AST:
        return ast.parse("\n".join([*self.setup, self.text]))

    @cached_property
    def parameters(self) -> list[str]:
        """`A` comes first, and gradients are by the first."""
        return sorted(filter(ARGUMENT.fullmatch, names_in(self.tree)))

    @cached_property
    def function(self) -> Callable:
        body = "\n".join([*self.setup, f"return {self.text}"]).replace("\n", "\n    ")
        return define(f"def f({', '.join(self.parameters)}):\n    {body}\n", **self.namespace)

    def arguments(self, rows: int = 1, columns: int = 1) -> tuple:
        return tuple(copy.copy(argument(name, rows, columns)) for name in self.parameters)

    def elements_read(self, args: tuple) -> int:
        """The size of the largest operand, where that of `A[0]` is a row's."""
        scope = self.namespace | dict(zip(self.parameters, args, strict=True))

        def size(node: ast.AST) -> int:
            base = node.value if isinstance(node, ast.Subscript) else node
            if getattr(base, "id", None) in self.parameters and names_in(node) <= scope.keys():
                return np.size(eval(ast.unparse(node), scope))
            return max(map(size, ast.iter_child_nodes(node)), default=0)

        return size(self.tree)

    def functions(self) -> set[str]:
        """Those that it names, as docs/functions.md does. An attribute may be of any array."""
        found = set()
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Name):
                found.add(f"builtins.{node.id}")
            elif isinstance(node, ast.Attribute):
                name = re.sub(r"^np\.", "numpy.", ast.unparse(node))
                for home, owner in OWNERS.items():
                    name = name.replace(owner.replace("np.", "numpy."), home)
                found |= {name, f"numpy.ufunc.{node.attr}"}
                if not inspect.ismodule(
                    self.namespace.get(name.split(".")[0].replace("numpy", "np"))
                ):
                    found.add(f"numpy.ndarray.{node.attr}")
        return found


def documented() -> dict[str, list[str]]:
    rows = re.findall(r"^\| `(.*?)` \| (.*)", (ROOT / "docs/functions.md").read_text(), re.M)
    return {home: re.findall(r"`(\w+)`", names) for home, names in rows}


def sampled() -> Iterator[Call]:
    for family in pkgutil.iter_modules(samples.__path__, "samples."):
        importlib.import_module(family.name)
    for sample in samples.VALUES:
        *setup, last = ast.parse(inspect.getsource(sample)).body[0].body
        for result in getattr(last.value, "elts", [last.value]):
            result = result.value if isinstance(result, ast.Starred) else result
            needs_setup = any(
                isinstance(node, ast.Name | ast.FunctionDef)
                and not isinstance(getattr(node, "ctx", None), ast.Load)
                and (getattr(node, "id", None) or node.name) in names_in(result)
                for statement in setup
                for node in ast.walk(statement)
            )
            before = tuple(map(ast.unparse, setup)) if needs_setup else ()
            namespace = {name: x for name, x in sample.__globals__.items() if name[0] != "_"}
            yield Call(ast.unparse(result), sample in samples.SMOOTH, namespace, before)


def is_sensible(call: Call) -> bool:
    try:
        result = call.function(*call.arguments())
        arrays = [x for x in leaves(result) if isinstance(x, np.ndarray | Number | np.bool)]
        return bool(arrays) and all(np.isfinite(x).all() for x in arrays)
    except Exception:  # This form is not for that function.
        return False


def made_up(sampled_functions: set[str]) -> Iterator[Call]:
    for home, names in documented().items():
        if home not in FORMS and home != "numpy":
            continue
        for name in names:
            function = getattr(pkgutil.resolve_name(home), name, None)
            forms = [] if f"{home}.{name}" in sampled_functions else FORMS.get(home, [])
            if isinstance(function, np.ufunc):
                # Orders and counts are ints in a ufunc's first loop, if it has a loop for them.
                counts = [home != "numpy" and x in "ilq" for x in function.types[0][: function.nin]]
                kinds = itertools.product(*("N" if count else "PGN" for count in counts))
                forms = [f"({', '.join(x + str(i) for i, x in enumerate(xs))})" for xs in kinds]
            owner = OWNERS.get(home, home.replace("numpy", "np"))
            tries = (Call(f"{owner}.{name}{x}", True, MODULES) for x in forms)
            yield from itertools.islice(filter(is_sensible, tries), 1)


def calls() -> list[Call]:
    found = list(sampled())
    found += made_up(set().union(*(call.functions() for call in found)))
    return list({call.text: call for call in found}.values())
