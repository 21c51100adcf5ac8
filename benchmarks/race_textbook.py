"""Race loopgrad against NumPy, Numba and JAX on textbook kernels, in float32 and float64.

    python race_textbook.py [--tools a,b] [--grad] [--json FILE] [--peers FILE] [--check] [CASE ...]

A case is a kernel's name (`gemm`), with a precision if only one is wanted (`gemm:32`).
`--peers` takes the times of the tools that do not run from an earlier `--json`.
`--grad` times gradients by the first argument, and gives them as multiples of the value's time.
`--check` only compiles and checks.

Each tool gets a process of its own. JAX runs its rewrite in textbook/twins.py; the others run the
same source. NumPy sits out the loops over single elements, whose results are checked against
Numba's. Numba keeps its code on disk, so only the first run waits for it.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import race
from textbook import KERNELS

CASES = [f"{name}:{bits}" for name in KERNELS for bits in (32, 64)]


def plain(name: str) -> Callable:
    """The oracle."""
    return prepare("numba" if KERNELS[name].scalar else "numpy", name)


def loss_of(function: Callable, weights: np.ndarray) -> Callable:
    return lambda *args: (weights * function(*args) ** 2).sum()


def prepare(tool: str, name: str, args: tuple = (), weights: np.ndarray | None = None) -> Callable:
    """The kernel under `tool`, or its gradient if there are `weights`."""
    function = KERNELS[name].function
    if tool == "numba":
        import numba

        return numba.njit(function, cache=True)
    if tool == "loopgrad":
        import loopgrad as lg

        return lg.jit(function if weights is None else lg.grad(loss_of(function, weights)))
    if tool == "jax":
        import jax
        from textbook import twins

        jax.config.update("jax_enable_x64", True)
        twin = getattr(twins, name)
        static = [i for i, arg in enumerate(args) if isinstance(arg, int)]
        function = twin if weights is None else jax.grad(loss_of(twin, weights))
        compiled = jax.jit(function, static_argnums=static)
        placed = [jax.device_put(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
        return lambda *_: compiled(*placed).block_until_ready()
    return function


def takes_part(tool: str, name: str) -> bool:
    if tool == "jax":
        from textbook import twins

        return hasattr(twins, name)
    return tool != "numpy" or not KERNELS[name].scalar


def timed(function: Callable, args: tuple, calls: int) -> tuple[np.ndarray, dict[str, float]]:
    """The result and its times, from at most `calls` calls after the first."""
    times: list[float] = []
    while len(times) <= calls and (len(times) < 4 or sum(times[1:]) < 0.12):
        start = time.perf_counter()
        result = function(*args)
        times.append(time.perf_counter() - start)
    if not calls:
        return np.asarray(result), {}
    run = median(times[1:])
    return np.asarray(result), {"run": run, "compile": max(times[0] - run, 0.0)}


def check_gradient(gradient: np.ndarray, name: str, args: tuple, weights: np.ndarray) -> None:
    loss = loss_of(plain(name), weights)
    first, *rest = (x.astype(float) if getattr(x, "dtype", None) == "f4" else x for x in args)
    step = 1e-8 * np.random.default_rng(1).standard_normal(first.shape)
    difference = (loss(first + step, *rest) - loss(first - step, *rest)) / 2
    tolerance = (3e-2 if gradient.dtype == np.float32 else 1e-3) * np.linalg.norm(gradient * step)
    np.testing.assert_allclose(np.sum(gradient * step), difference, 0, tolerance, equal_nan=False)


def time_case(tool: str, case: str, grad: bool, calls: int) -> dict:
    name, bits = case.split(":")
    if not takes_part(tool, name):
        return {"failed": "-"}
    args = KERNELS[name].arguments(f"float{bits}")
    result, row = timed(
        prepare(tool, name, args), args, min(calls, 1) if tool == "numpy" else calls
    )
    # Numba widens float32 where a Python float meets it.
    assert tool == "numba" or result.dtype == f"float{bits}", result.dtype
    if grad:
        weights = np.cos(np.arange(result.size)).reshape(result.shape).astype(result.dtype)
        gradient, times = timed(prepare(tool, name, args, weights), args, calls)
        check_gradient(gradient, name, args, weights)
        return times and times | {"value": row["run"]}
    if tool != "numpy":
        expected = plain(name)(*args)
        tolerance = (1e-4 if bits == "32" else 1e-10) * np.abs(expected).max()
        np.testing.assert_allclose(result, expected, 0, tolerance, equal_nan=False)
    return row


def measure(tool: str, suite: str, names: list[str]) -> dict[str, dict]:
    warnings.simplefilter("ignore")
    rows = {}
    for case in names:
        try:
            rows[case] = time_case(tool, case, "grad" in suite, 0 if "check" in suite else 100)
        except Exception as error:  # a refusal or a wrong result is a row of the table
            rows[case] = {"failed": type(error).__name__, "why": str(error)[:600]}
    return rows


def report(results: dict[str, dict], names: list[str]) -> None:
    def cell(row: dict) -> str:
        if "run" not in row:
            return row.get("failed", "right")
        ratio = f" ({row['run'] / row['value']:.1f}x)" if "value" in row else ""
        return f"{row['run'] * 1e3:.2f}{ratio} [{row['compile'] * 1e3:.0f}]"

    leads, ours = race.leads(results), results.get("loopgrad", {})
    print(f"{'ms: run [compile]':21}" + "".join(f"{tool:>24}" for tool in results) + "    lead")
    for name in names:
        cells = "".join(f"{cell(rows[name]):>24}" for rows in results.values())
        print(f"{name:21}{cells}" + (f"{leads[name]:7.2f}x" if name in leads else ""))
    ratios = {name: row["run"] / row["value"] for name, row in ours.items() if "value" in row}
    for title, found, pick in (
        ("Lead over the best peer", leads, min),
        ("Gradient over value", ratios, max),
    ):
        if found:
            worst = pick(found, key=found.__getitem__)
            print(
                f"{title}, {len(found)} of {len(names)} cases: geometric mean"
                f" {geometric_mean(found.values()):.2f}x, worst {found[worst]:.2f}x ({worst})"
            )
    for name, row in ours.items():
        if "why" in row:
            print(f"\nloopgrad fails {name}: {row['why']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="CASE")
    parser.add_argument("--tools")
    parser.add_argument("--grad", action="store_true")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--json", type=Path)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    parser.add_argument("--suite", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(measure(options.worker, options.suite, options.names)))
        return
    if unknown := set(options.names) - {*CASES, *KERNELS}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    wanted = set(options.names or KERNELS)
    names = [case for case in CASES if wanted & {case, case.split(":")[0]}]
    names = [case for case in names if KERNELS[case.split(":")[0]].smooth or not options.grad]
    tools = options.tools or ("jax,loopgrad" if options.grad else "numpy,numba,jax,loopgrad")
    suite = ("grad" if options.grad else "forward") + (",check" if options.check else "")
    earlier = json.loads(options.peers.read_text()) if options.peers else {}
    results = {
        tool: {name: rows.get(name, {"failed": "-"}) for name in names}
        for tool, rows in earlier.items()
        if tool != "loopgrad"
    }
    results |= race.race(tools.split(","), suite, names, __file__)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    report(results, names)


if __name__ == "__main__":
    main()
