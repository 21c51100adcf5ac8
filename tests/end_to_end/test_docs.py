"""The manual's code runs, and its generated pages and its links are true."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from loopgrad.frontend import registry
from loopgrad.frontend.host.fallback import calling

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    page.name: code
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
    if (code := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("page", sorted(EXAMPLES))
def test_examples_run(page, tmp_path, monkeypatch):
    module = None
    monkeypatch.setattr(calling, "WARNS_OUTSIDE_LOOPS", page != "python.md")
    if page == "contributing.md":  # Its code is the library's. Other tests keep the real `ptp`.
        module = "loopgrad.library.example"
        monkeypatch.setitem(registry._functions, id(np.ptp), registry._functions[id(np.ptp)])
    script = tmp_path / "example.py"
    script.write_text("\n".join(EXAMPLES[page]))
    assert "lg" in runpy.run_path(str(script), run_name=module)


def test_the_table_of_functions_is_complete():
    rows = dict(re.findall(r"\| `(.*?)` \| (.*) \|", (ROOT / "docs/functions.md").read_text()))
    for home, names in runpy.run_path(str(ROOT / "docs/list_functions.py"))[
        "names_by_home"
    ]().items():
        assert set(names) <= set(re.findall(r"\w+", rows[home])), "run docs/list_functions.py"


def test_the_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs/list_interface.py"))["page"]()
    assert (ROOT / "docs/reference.md").read_text() == page, "run docs/list_interface.py"


def test_the_index_of_errors_quotes_real_messages():
    source = "".join(file.read_text() for file in (ROOT / "src").rglob("*.py"))
    source = re.sub(r'"\s*\n\s*f?"', "", source)
    quoted = re.findall(r'"(.+?)"', (ROOT / "docs/errors.md").read_text())
    assert len(quoted) > 25
    assert [words for words in quoted if words not in source] == []


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md"])
def test_the_files_and_notes_that_a_page_names_exist(page):
    text = (ROOT / "docs" / page).read_text()
    files = [
        file for folder in ("src", "tests", "benchmarks") for file in (ROOT / folder).rglob("*.py")
    ]
    paths, source = "\n".join(map(str, files)), "".join(file.read_text() for file in files)
    assert [x for x in re.findall(r"`(\w[\w/]*(?:\.py|/))`", text) if f"/{x}" not in paths] == []
    assert [x for x in re.findall(r"Note \[.*?\]", text) if f"\n{x}\n" not in source] == []


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(
            r"\]\(([\w./-]*\.(?:md|svg))?#?([\w-]*)\)", page.read_text()
        ):
            text = (page.parent / target if target else page).read_text().lower()
            headings = [
                re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in re.findall(r"#+ (.*)", text)
            ]
            assert not anchor or anchor in headings, (page.name, target, anchor)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("predator_prey", 0, 0.05), ("lens", 0, 0.01), ("escape_times", 1.5, 1.6)],
)
def test_examples_end_in_a_plot(name, low, high, tmp_path):
    """Each returns a figure: the rates' error, the spot's radius, and the set's area."""
    found = runpy.run_path(str(ROOT / f"examples/{name}.py"))["main"](tmp_path / "plot.png")
    assert low <= found <= high
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
