"""The docs' samples run, and their links lead somewhere.

A `python` block is a whole program. A `py` block is a part of one, and is only compiled.
A `console` block has commands after `$ `, each followed by what it prints.
"""

import ast
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from inturn._core.templates import Templates
from tests.support.databases import query

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
TUTORIAL = ROOT / "docs" / "tutorial.md"
ZEEBE = ROOT / "docs" / "zeebe.md"
ISOLATION = ROOT / "docs" / "isolation.md"
TENANTS = ROOT / "docs" / "tenants.md"
DEPENDENCIES = ROOT / "docs" / "dependencies.md"
BATCHES = ROOT / "docs" / "batches.md"
OBJECTS = ROOT / "docs" / "objects.md"
FINDING = ROOT / "docs" / "finding.md"
RECIPES = ROOT / "docs" / "recipes.md"
WALKED_THROUGH = (RECIPES, ROOT / "README.md", TUTORIAL, ZEEBE, ISOLATION, TENANTS, BATCHES)
WALKED_THROUGH += (DEPENDENCIES, FINDING, OBJECTS)
# What differs from one run of a command to the next.
VARYING = {
    r"(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d(Z|,\d+)|\d{4}-\d\d-\d\d": "TIME",
    r"(?<=after )[\d.]+ m?s": "DURATION",
    r"(?<= on )\S+:\d+(?= at )": "WORKER",
    r"sqlite:////.*/": "FOLDER",
    r"─+": "─",
    r"(?<=\S) +": " ",
    r" +\n": "\n",
}


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def pages_with(language, but=()):
    found = sorted(page for page in PAGES if blocks(page, language) and page not in but)
    return pytest.mark.parametrize("page", found, ids=lambda page: str(page.relative_to(ROOT)))


def shell(script, folder):
    env = {name: value for name, value in os.environ.items() if not name.startswith("INTURN_")}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def follow(page, folder, **variables):
    """Run a page's `console` blocks in one shell, and compare the output with the page's."""
    transcript = "".join(blocks(page, "console"))
    script = ["exec 2>&1", *(f"export {n}={shlex.quote(value)}" for n, value in variables.items())]
    for command in re.findall(r"^\$ (.*)", transcript, re.MULTILINE):
        script += [f"printf '$ %s\\n' {shlex.quote(command)}", command]
    output = shell("\n".join(script), folder)
    for pattern, stand_in in VARYING.items():
        output, transcript = (re.sub(pattern, stand_in, text) for text in (output, transcript))
    assert output == transcript


@pages_with("python", but=WALKED_THROUGH)
def test_programs_run(page, tmp_path):
    (tmp_path / "sample.py").write_text("\n".join(blocks(page, "python")))
    shell("python sample.py", tmp_path)


@pages_with("py")
def test_fragments_compile(page):
    for block in blocks(page, "py"):
        compile(block, page, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


def test_the_readmes_job_prints_what_it_says(tmp_path):
    readme = ROOT / "README.md"
    (tmp_path / "jobs.py").write_text(blocks(readme, "python")[0])
    assert shell("python jobs.py", tmp_path) == blocks(readme, "text")[0]


def test_the_isolated_handler_prints_what_its_page_says(tmp_path, url):
    (tmp_path / "jobs.py").write_text(blocks(ISOLATION, "python")[0])
    script = f"INTURN_DATABASE={shlex.quote(url)} python jobs.py"
    assert shell(script, tmp_path) == blocks(ISOLATION, "text")[0]


def test_the_tenants_page_prints_what_it_says_and_its_commands_declare_the_same(tmp_path, url):
    (tmp_path / "jobs.py").write_text(blocks(TENANTS, "python")[0])
    start = f"export INTURN_DATABASE={shlex.quote(url)}\n"
    assert shell(f"{start}python jobs.py", tmp_path) == blocks(TENANTS, "text")[0]
    assert shell(start + blocks(TENANTS, "sh")[0], tmp_path).count("declared so already") == 2


def test_the_batches_page_prints_what_it_says_and_its_other_samples_work(tmp_path, url):
    program, once, test = blocks(BATCHES, "python")
    for name, text in ("jobs", program), ("once", once), ("check", test):
        (tmp_path / f"{name}.py").write_text(text)
    start = f"export INTURN_DATABASE={shlex.quote(url)}\n"
    assert shell(f"{start}python jobs.py", tmp_path) == blocks(BATCHES, "text")[0]
    assert "declared so already" in shell(start + blocks(BATCHES, "sh")[0], tmp_path)
    assert shell("python once.py", tmp_path) == blocks(BATCHES, "text")[1]
    assert shell("python check.py", tmp_path) == "2 transfers in one call\n"


def test_the_progress_page_prints_what_it_says(tmp_path, url):
    page = ROOT / "docs" / "progress.md"
    (tmp_path / "jobs.py").write_text(blocks(page, "python")[0])
    script = f"INTURN_DATABASE={shlex.quote(url)} python jobs.py"
    assert shell(script, tmp_path) == blocks(page, "text")[0]


def test_the_schedules_page_makes_one_schedule_with_sql_and_with_commands(tmp_path, rig):
    page = ROOT / "docs" / "schedules.md"
    for statement in blocks(page, "sql")[0].split(";")[:-1]:
        query(rig.url, statement)
    [commands] = [block for block in blocks(page, "sh") if "inturn unschedule" in block]
    start = f"export INTURN_DATABASE={shlex.quote(rig.url)}\ninturn schedules\n"
    output = shell(start + commands, tmp_path)
    assert re.findall(r"ann +0 8 \* \* \* (\S+) +\d{4}-", output) == ["UTC", *["Europe/Berlin"] * 2]
    assert re.findall(r"Removed (\d)", output) == ["1", "0"]


def test_the_dependencies_page_prints_what_it_says_and_its_sql_makes_a_group(tmp_path, url):
    (tmp_path / "jobs.py").write_text(blocks(DEPENDENCIES, "python")[0])
    (tmp_path / "types_only.py").write_text(blocks(DEPENDENCIES, "python")[0].split("async def")[0])
    start = f"export INTURN_DATABASE={shlex.quote(url)}\n"
    assert shell(f"{start}python jobs.py", tmp_path) == blocks(DEPENDENCIES, "text")[0]
    query(url, blocks(DEPENDENCIES, "sql")[0])
    shell(f"{start}inturn worker types_only:app --drain", tmp_path)
    assert query(url, "SELECT result FROM inturn_jobs ORDER BY id")[-1] == ('["small-c.jpg"]',)


def test_the_objects_page_prints_what_it_says(tmp_path):
    (tmp_path / "jobs.py").write_text(blocks(OBJECTS, "python")[0])
    assert shell("python jobs.py", tmp_path) == blocks(OBJECTS, "text")[0]


def test_each_template_on_the_objects_page_gives_the_objects_beside_it():
    table = OBJECTS.read_text("utf-8").split("| To name |")[1].split("\n\n")[0]
    rows = [re.findall(r"`(.*?)`", row) for row in table.splitlines()[2:]]
    assert len(rows) >= 6
    for template, payload, *names in rows:
        assert Templates([template]).objects(payload.encode()) == names


@pytest.mark.databases("sqlite")
def test_the_page_on_finding_jobs(tmp_path, url):
    for name, block in zip(("hooks.py", "fix.py"), blocks(FINDING, "python"), strict=True):
        (tmp_path / name).write_text(block)
    follow(FINDING, tmp_path, INTURN_DATABASE=url)
    script = f"INTURN_DATABASE={shlex.quote(url)} python fix.py"
    assert shell(script, tmp_path) == blocks(FINDING, "text")[0]


def test_the_tutorial(tmp_path):
    for name, block in zip(("bank.py", "start.py"), blocks(TUTORIAL, "python"), strict=True):
        (tmp_path / name).write_text(block)
    follow(TUTORIAL, tmp_path)
    balances = "from bank import connect; print(dict(connect().execute('SELECT * FROM accounts')))"
    assert shell(f'python -c "{balances}"', tmp_path) == "{'ann': 1, 'bo': 349, 'cy': 150}\n"


@pytest.mark.parametrize(("nth", "flag", "port"), [(0, "--grpc", 26500), (1, "--http", 8080)])
def test_the_zeebe_and_camunda_workers(tmp_path, processes, nth, flag, port):
    database = f"sqlite:///{tmp_path}/inturn.db"
    [declare] = re.findall(r"^inturn declare .*", blocks(ZEEBE, "sh")[nth], re.MULTILINE)
    shell(f"{declare} --database {database}", tmp_path)
    server = processes.python("-m", "inturn", "serve", flag, "127.0.0.1:0", "--database", database)
    address = server.wait_for(lambda: re.search(r"Serving .*(127\.0\.0\.1:\d+)\n", server.log), 60)
    sample = blocks(ZEEBE, "python")[nth].replace(f"127.0.0.1:{port}", address[1])
    assert address[1] in sample
    (tmp_path / "sample.py").write_text(sample)
    assert "'moved': 500" in shell("python sample.py", tmp_path)
    assert query(database, "SELECT state FROM inturn_jobs") == [("completed",)]


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            headings = (
                re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                if anchor and target.is_file()
                else []
            )
            anchors = {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
