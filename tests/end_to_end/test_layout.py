"""The shape of the source tree: which folders import which, and how large they are."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import loopgrad as lg

ROOT = Path(lg.__file__).parent
FILES = {
    file.relative_to(ROOT).with_suffix("").parts[: -1 if file.stem == "__init__" else None]: file
    for file in ROOT.rglob("*.py")
}


def imported_by(file):
    """Those under `TYPE_CHECKING` and in functions count too."""
    folder, found = file.relative_to(ROOT).parts[:-1], set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            path = node.module.split(".") if node.module else ()
            base = (*folder[: len(folder) + 1 - node.level], *path)
            found |= {(*base, x.name) if (*base, x.name) in FILES else base for x in node.names}
    return found


IMPORTS = {module: imported_by(file) for module, file in FILES.items()}


def imports_of(*folder):
    """What the folder's modules import from outside it."""
    inside = {module for module in IMPORTS if module[: len(folder)] == folder}
    assert inside
    return {other for module in inside for other in IMPORTS[module]} - inside


def test_each_folder_imports_only_those_before_it():
    order = ["ir", "ops", "passes", "transforms", "frontend", "library", "backends", "dispatch"]
    for rank, folder in enumerate(order):
        assert {module[0] for module in imports_of(folder)} <= set(order[:rank]), folder


def test_the_cpu_back_ends_parts_import_only_those_below_them():
    def siblings_used(*folder):
        parent = folder[:-1]
        return {x[: len(folder)][-1] for x in imports_of(*folder) if x[: len(parent)] == parent}

    order = ["math", "loop_ir", "llvm"]
    for rank, folder in enumerate(order):
        assert siblings_used("backends", folder) <= set(order[:rank]), folder
    for step in ("analysis", "runtime", "prepare", "lower", "schedule"):
        assert siblings_used("backends", "cpu", step) <= {"analysis"}, step
    assert siblings_used("backends", "cpu", "emit") == {"runtime"}


def test_the_last_folders_import_nothing_from_each_other():
    last = {"linalg", "sharding", "bridges"}
    for folder in last:
        assert last.isdisjoint(module[0] for module in imports_of(folder)), folder


def test_the_factorisation_kernels_import_nothing_from_the_rest_of_linalg():
    assert "linalg" not in {module[0] for module in imports_of("linalg", "kernels")}


def test_no_modules_import_each_other_in_a_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(FILES)


def test_no_folder_has_more_than_fifteen_files():
    for folder in {file.parent for file in FILES.values()}:
        assert sum(file.is_file() for file in folder.iterdir()) <= 15, folder
