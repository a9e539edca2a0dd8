"""The checkout is a workspace, and its generated files match their sources."""

import re
from pathlib import Path

from hoc_pipeline.setup.init import RULES
from tools import params_page
from tools.checkout_files import checkout_files

ROOT = Path(__file__).parents[1]


def test_it_has_the_files_that_init_writes():
    for name, text in checkout_files().items():
        assert (ROOT / name).read_text() == text, "run `python -m tools.checkout_files`"
    assert set(RULES[".gitignore"].read_text().split()) <= set((ROOT / ".gitignore").read_text().split())


def test_the_params_page_is_current():
    assert params_page.PAGE.read_text() == params_page.page(), "run `python -m tools.params_page`"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {name}#{anchor}"


def test_the_index_names_every_page():
    index = (ROOT / "docs/README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"({page.name})" not in index] == ["README.md"]
