"""Race loopgrad against NumPy and Numba on programs that are not in race.py.

python race_others.py [CASE ...]
"""

import sys
from statistics import geometric_mean

import numba
import numpy as np
import others
from race_apps import timed

import loopgrad as lg


def main() -> None:
    cases, leads = others.cases(), []
    print("| Case | NumPy | Numba | loopgrad | Lead |")
    print("|---" + "|--:" * 4 + "|")
    for name in sys.argv[1:] or cases:
        function, args = cases[name]
        want, plain, _ = timed(function, args)
        times = [plain]
        for compiler in (numba.njit, lg.jit):
            got, seconds, _ = timed(compiler(function), args)
            np.testing.assert_allclose(got, want, 1e-8, 1e-8)
            times.append(seconds)
        leads.append(min(times[:-1]) / times[-1])
        cells = " | ".join(f"{seconds * 1e3:.2f}" for seconds in times)
        print(f"| `{name}` | {cells} | {leads[-1]:.1f}x |", flush=True)
    print(
        "\nIn ms. Lead over the better peer:"
        f" geometric mean {geometric_mean(leads):.1f}x, worst {min(leads):.1f}x."
    )


if __name__ == "__main__":
    main()
