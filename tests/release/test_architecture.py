"""The page on the architecture keeps in step with the code."""

import re
from pathlib import Path

from inturn._core.job import IN_LINE
from inturn._core.transitions import TRANSITIONS

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "architecture.md").read_text("utf-8")
SEVERAL = {"arriving": ("new", "parked", "scheduled"), "in line": IN_LINE}


def test_its_table_of_events_has_exactly_the_transitions_of_the_code():
    section = PAGE.split("## The states")[1].split("\n## ")[0]
    listed = {
        (state, event): after
        for event, before, after in re.findall(r"^\| `(.+?)` \| (.+?) \| `(\w+)`", section, re.M)
        for name in before.split(", ")
        for state in SEVERAL.get(name, [name.strip("`")])
    }
    assert listed == TRANSITIONS


def test_every_path_that_it_names_exists():
    package = ROOT / "src" / "inturn"
    folders = ROOT, package, package / "_core" / "round", package / "_stores"
    paths = re.findall(r"`(\w+(?:/[\w./]+|\.py))`", PAGE)
    assert paths
    assert [p for p in paths if not any((folder / p).exists() for folder in folders)] == []
