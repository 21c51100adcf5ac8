"""Writes reference.md from the public docstrings: `python docs/list_interface.py`."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import loopgrad as lg

GROUPS = {
    "Compile": "jit explain profile find_nan export callback"
    " CompileError HostCallWarning ZeroDerivativeWarning",
    "Differentiate": "grad value_and_grad jvp vjp linearize jacfwd jacrev hessian stop_gradient"
    " custom_jvp custom_vjp implicit checkpoint check_grads",
    "Fit": "minimize least_squares",
    "Batch": "vmap Ragged",
    "Loop": "scan fori_loop while_loop cond switch dynamic_slice dynamic_update_slice",
    "Factorise": "linalg",
    "Shard": "Mesh P ShardedArray shard_map pjit pmap xmap psum pmean pmax pmin all_gather"
    " psum_scatter all_to_all ppermute axis_index",
    "Bridge": "to_torch to_jax cfunc",
}
INTRODUCTION = """# Reference

`python docs/list_interface.py` writes this page from the docstrings. These names are the public
interface. [The language](language.md) lists the settings.
"""


def call_form(x: object) -> str:
    if isinstance(x, property) or (isinstance(x, type) and issubclass(x, BaseException)):
        return ""
    signature = inspect.signature(x)
    kept = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(inspect.Signature(kept))


def entries(name: str, x: object) -> Iterator[str]:
    if inspect.ismodule(x):
        for member in x.__all__:
            yield from entries(f"{name}.{member}", getattr(x, member))
        return
    yield f"### `{name}{call_form(x)}`\n\n{inspect.getdoc(x) or ''}".rstrip()
    if isinstance(x, type) and not issubclass(x, BaseException):
        for member in (m for m in vars(x) if m[0] != "_" and getattr(x, m).__doc__):
            if isinstance(own := getattr(x, member), property) or inspect.isfunction(own):
                yield f"- `.{member}{call_form(own)}`: {' '.join(inspect.getdoc(own).split())}"


def page() -> str:
    assert sorted(" ".join(GROUPS.values()).split()) == sorted(lg.__all__)
    parts = [INTRODUCTION.rstrip()]
    for group, names in GROUPS.items():
        parts += [f"## {group}", *(x for n in names.split() for x in entries(n, getattr(lg, n)))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page())
