"""The type checker notices a store that lacks a part of the contract."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import inturn

# Each of these is renamed in a copy of the source. They are a method of the store, methods of its
# round and of its reader, a step that each database adds to the round, and a statement.
REMOVED = {
    "common/store.py": "administer",
    "common/round.py": "lock_types",
    "common/reader.py": "longest_lines",
    "sqlite/round.py": "_first_after",
    "sqlite/sql.py": "READ_OBJECTS",
}
# mypy names a missing method of the round or the reader by a method that leads to it.
COMPLAINTS = [
    r'missing following "Store" protocol member:\n.* administer',
    r"def connect\(.*-> Connection",
    r"def (read|snapshot|pruner)\(.*\[(Reader|Pruner)\b",
    r'"SqliteRound" with abstract attribute "_first_after"',
    r'"SqliteSql" with abstract attribute "READ_OBJECTS"',
]


@pytest.mark.databases("sqlite")
def test_mypy_refuses_a_store_that_lacks_a_method_or_a_statement(tmp_path):
    # Without the rest of the package, mypy needs only a few seconds.
    for package in ("_core", "_stores"):
        shutil.copytree(Path(inturn.__file__).parent / package, tmp_path / "inturn" / package)
    (tmp_path / "inturn" / "__init__.py").touch()
    for name, member in REMOVED.items():
        path = tmp_path / "inturn" / "_stores" / name
        text, count = re.subn(
            rf"^(    (?:def )?){member}\b", rf"\1no_{member}", path.read_text(), flags=re.M
        )
        assert count == 1, member
        path.write_text(text)

    command = [sys.executable, "-m", "mypy", "--strict", "inturn/_stores/sqlite/store.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert [each for each in COMPLAINTS if not re.search(each, output)] == [], output
