"""The manual's links lead somewhere, and the files that it names exist."""

import re

import pytest
from harness import ROOT

pytestmark = pytest.mark.plain_build
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("bench/*.md")]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())
    ]
    assert links
    assert [each for each in links if not leads_somewhere(*each)] == []


def test_source_files_that_are_named_exist():
    folders = "|".join(path.name for path in ROOT.glob("[a-z]*/") if path.name != "build")
    named = [
        (page.name, name)
        for page in PAGES
        for name in re.findall(rf"`((?:{folders})/[\w./]*)`", page.read_text())
        if re.search(r"\.(c|h|def|py|sh|cu|js|mk)$", name)
    ]
    assert named
    assert [(page, name) for page, name in named if not (ROOT / name).exists()] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}
