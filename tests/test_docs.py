"""The manual's code runs, and its table of functions is complete."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    page.name: code
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
    if (code := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("page", sorted(EXAMPLES))
def test_examples_run(page, tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(EXAMPLES[page]))
    assert "lg" in runpy.run_path(str(script))


def test_the_table_of_functions_is_complete():
    rows = dict(re.findall(r"\| `(.*?)` \| (.*) \|", (ROOT / "docs/functions.md").read_text()))
    for home, names in runpy.run_path(str(ROOT / "docs/list_functions.py"))[
        "names_by_home"
    ]().items():
        assert set(names) <= set(re.findall(r"\w+", rows[home])), "run docs/list_functions.py"
