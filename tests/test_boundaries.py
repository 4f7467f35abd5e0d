"""The boundaries between packages that the import rules and ruff cannot see."""

import ast
import re
from pathlib import Path

import pytest

import inturn

PACKAGE = Path(inturn.__file__).parent
SQL = re.compile(r"\b(SELECT|INSERT INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA|(CREATE|ALTER) TABLE)\b")
STORE_WRITES = re.compile(r"store(\(\))?\.(a?enqueue|administer|pruner)")


@pytest.fixture(scope="module")
def nodes():
    """Every node of the package's syntax trees, each with the path of its file."""
    return [
        (path.relative_to(PACKAGE).as_posix(), node)
        for path in sorted(PACKAGE.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
    ]


def packages(paths):
    return {path.partition("/")[0] for path in paths}


def test_only_the_stores_hold_sql(nodes):
    paths = {
        path
        for path, node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and SQL.search(node.value)
    }
    # The demo's bank is an application, with a table of its own.
    assert packages(paths - {"_cli/demo_bank.py"}) == {"_stores"}


def test_no_front_end_writes_to_a_store_itself(nodes):
    paths = {
        path
        for path, node in nodes
        if isinstance(node, ast.Call) and STORE_WRITES.search(ast.unparse(node.func))
    }
    assert packages(paths) - {"_stores"} == {"_node", "_service"}


def test_the_views_know_no_part_of_the_contract_that_can_write(nodes):
    """The type checker then refuses any write among them."""
    names = {
        alias.name
        for path, node in nodes
        if path.startswith("_inspect/")
        and isinstance(node, ast.ImportFrom)
        and node.module in ("inturn._stores", "inturn._stores.contract")
        for alias in node.names
    }
    assert "ReadOnlyStore" in names and names <= {"FORMAT", "Doctor", "Reader", "ReadOnlyStore"}
