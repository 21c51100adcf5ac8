"""Draw loopgrad's lead in each case, from the files that `race.py --json` writes.

python chart.py Forward=forward.json Gradients=grad.json Batches=batched.json > ../docs/leads.svg
"""

import json
import math
import sys
from pathlib import Path

from race import leads

ROW, LEFT, PER_DOUBLING, TOP = 16, 170, 70, 44
TICKS = (1, 2, 4, 8, 16, 32, 64)


def place(lead: float) -> float:
    return round(LEFT + PER_DOUBLING * math.log2(lead), 1)


def text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:g}" y="{y}" text-anchor="{anchor}" font-weight="{weight}">{words}</text>'


def bar(y: int, case: str, lead: float) -> str:
    start, end = sorted((place(1), place(lead)))
    colour = "#2a6fb0" if lead >= 1 else "#c0392b"
    shape = (
        f'<rect x="{start}" y="{y - 10}" width="{end - start:.1f}" height="12" fill="{colour}"/>'
    )
    return shape + text(LEFT - 40, y, case, "end") + text(end + 4, y, f"{lead:.2f}x")


def chart(suites: dict[str, dict[str, float]]) -> str:
    rows, y = [], TOP
    for title, found in suites.items():
        y += ROW + 6
        rows.append(text(8, y, title, weight="bold"))
        for case in sorted(found, key=found.__getitem__, reverse=True):
            y += ROW
            rows.append(bar(y, case, found[case]))
    grid = [
        f'<path d="M{place(tick)} {TOP}V{y + 6}" stroke="#ddd"/>'
        + text(place(tick), TOP - 6, f"{tick}x", "middle")
        for tick in TICKS
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{place(TICKS[-1]) + 100}"'
            f' height="{y + ROW}" font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            text(8, 18, "The fastest peer's time over loopgrad's (log scale)", weight="bold"),
            *grid,
            *rows,
            "</svg>",
        ]
    )


if __name__ == "__main__":
    files = dict(argument.split("=", 1) for argument in sys.argv[1:])
    print(chart({name: leads(json.loads(Path(file).read_text())) for name, file in files.items()}))
