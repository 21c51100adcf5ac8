"""Sphinx's settings. `make docs` copies the pages to one folder, with the README as `index.md`."""

import logging
import re
from pathlib import Path

project = html_title = "loopgrad"
extensions = ["myst_parser", "sphinx_gallery.gen_gallery"]
myst_heading_anchors = 4  # The same anchors as GitHub's.
highlight_language = "text"
smartquotes = False  # Messages are quoted as they are.

logging.getLogger("loopgrad").setLevel("WARNING")  # Importing the theme turns on INFO for all.
html_theme = "furo"
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_show_copyright = html_copy_source = False

sphinx_gallery_conf = {
    "examples_dirs": str(Path(__file__).parents[2] / "examples/gallery"),
    "gallery_dirs": "examples/gallery",
    "filename_pattern": r"\.py",
    "within_subsection_order": "FileNameSortKey",
    "image_srcset": ["2x"],
    "download_all_examples": False,
    "write_computation_times": False,
    "show_signature": False,
}


def add_navigation(app, page, source):
    """Each of the README's tables of pages is a section. Its other links come before and after."""
    source[0] = source[0].replace("gallery/README.rst", "gallery/index.rst")
    if page != "index":
        return
    text = source[0].partition("\n## Documentation\n")[2]
    blocks = text.strip().split("\n\n")
    for block in blocks:
        if block.startswith("|"):
            caption = block.split("|")[1]
            links = [f"{x} <{y}>" for x, y in re.findall(r"^\| \[(.*?)\]\((.*?)\)", block, re.M)]
        else:
            caption = "Start" if block == blocks[0] else "Development"
            links = re.findall(r"\]\((.*?)\)", block)
        source[0] += "\n".join(
            ["\n```{toctree}", ":hidden:", f":caption: {caption}", *links, "```"]
        )


def setup(app):
    app.connect("source-read", add_navigation)
