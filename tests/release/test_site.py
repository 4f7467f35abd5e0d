"""The manual builds into a searchable site, and a broken link or a forgotten page stops that."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.databases("sqlite")


def build(root, site):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", site]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=170)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    done = build(ROOT, folder)
    assert done.returncode == 0, done.stderr
    return folder


def test_the_site_has_every_page_in_its_search_and_loads_nothing_from_other_hosts(site):
    index = json.loads((site / "search" / "search_index.json").read_text("utf-8"))
    found = {entry["location"] for entry in index["docs"]}
    assert {f"{page.stem}/" for page in ROOT.glob("docs/*.md")} <= found
    assert {"", "CONTRIBUTING/", "examples/ledger/", "examples/webhooks/webhooks.py/"} <= found

    for page in site.rglob("*.html"):
        html = page.read_text("utf-8")
        assert not re.findall(r'<(?:script|link|img)\b[^>]*(?:src|href)="(?:\w+:)?//', html), page
        # The theme would fetch a script to draw such a block.
        assert 'class="mermaid"' not in html, page
        # A table or a list with no empty line before it stays a part of the paragraph.
        assert not re.findall(r"<p>(?:(?!</p>).)*\n(?:\||- |1\. )", html, re.DOTALL), page


def test_a_broken_link_a_broken_anchor_and_a_page_outside_the_navigation_fail_the_build(tmp_path):
    for folder in "docs", "scripts":
        (tmp_path / folder).mkdir()
    shutil.copy(ROOT / "scripts" / "site_pages.py", tmp_path / "scripts")
    settings = (ROOT / "mkdocs.yml").read_text("utf-8").partition("\nnav:")[0]
    (tmp_path / "mkdocs.yml").write_text(f"{settings}\nnav: [README.md, listed.md]\n")
    (tmp_path / "README.md").write_text("[a](docs/listed.md#here) [b](docs/listed.md#nowhere)")
    (tmp_path / "docs" / "listed.md").write_text("# Here\n[c](../examples/gone) [d](gone.md)")
    (tmp_path / "docs" / "forgotten.md").write_text("# Forgotten")

    done = build(tmp_path, tmp_path / "site")
    assert done.returncode == 1
    assert "Aborted with 4 warnings" in done.stdout + done.stderr
    for fault in "#nowhere", "../examples/gone", "gone.md", "forgotten.md":
        assert fault in done.stderr
