"""What the manual points to exists, and each of its pages can be found."""

import re

import pytest

from tests.docs.manual import PAGES, ROOT, prose, sections, spans


def links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield ((ROOT / page).parent / target).resolve() if target else ROOT / page, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        if anchor:
            titles = (re.sub(r"[^\w -]", "", title).lower() for title in sections(target))
            assert anchor in [title.replace(" ", "-") for title in titles], target


@pytest.mark.parametrize("page", PAGES)
def test_the_source_files_that_a_page_names_exist(page):
    for span in spans(prose(page)):
        if re.fullmatch(r"(\w+/)+(\w+\.py)", span):
            tops = (".", "tests", "mrcluster", "pyhdfs_lite", "bench")
            assert any((ROOT / top / span).exists() for top in tops), span


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links("README.md")}
    assert [page for page in PAGES if (ROOT / page).resolve() not in linked] == [
        "README.md",
        "bench/README.md",
    ]


def test_the_pages_that_the_product_names_exist():
    patterns = ("mrcluster/**/*.py", "pyhdfs_lite/**/*.py", "proto/**/*.*", "deploy/**/*", "*.yml")
    files = (path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file())
    named = {page for file in files for page in re.findall(rb"docs/\w+\.md", file.read_bytes())}
    assert named and {page.decode() for page in named} <= set(PAGES)
