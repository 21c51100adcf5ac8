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
            r"\]\(([\w./-]*\.(?:md|rst|svg))?#?([\w-]*)\)", page.read_text()
        ):
            text = (page.parent / target if target else page).read_text().lower()
            headings = [
                re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in re.findall(r"#+ (.*)", text)
            ]
            assert not anchor or anchor in headings, (page.name, target, anchor)


def test_the_readme_lists_every_page():
    """The site's navigation is made from that list."""
    listed = (ROOT / "README.md").read_text().partition("\n## Documentation\n")[2]
    assert [x.name for x in (ROOT / "docs").glob("*.md") if f"(docs/{x.name})" not in listed] == []


@pytest.mark.parametrize("script", sorted(x.name for x in (ROOT / "examples/gallery").glob("*.py")))
def test_the_gallery_runs(script, monkeypatch, capsys):
    """Each script asserts that its own answer is right."""
    from matplotlib import pyplot

    shown = []
    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    runpy.run_path(str(ROOT / "examples/gallery" / script))
    pyplot.close("all")
    (figure,) = shown
    assert any(x.get_xlabel() for x in figure.axes) and any(x.get_ylabel() for x in figure.axes)
    assert re.search(r"NumPy \S+ ms, loopgrad \S+ ms", capsys.readouterr().out)


def test_the_fractal_has_the_right_area(tmp_path):
    area = runpy.run_path(str(ROOT / "examples/escape_times.py"))["main"](tmp_path / "plot.png")
    assert 1.5 <= area <= 1.6
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
