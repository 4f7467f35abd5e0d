"""Run the tests with the oldest and the newest software that inturn supports.

Usage: matrix.py all|lowest|python-3.14|django-6 [ARGUMENTS FOR PYTEST]

lowest        this Python, with each dependency at the lower bound that pyproject.toml declares
python-3.14   Python 3.14, from PATH or else from conda-forge
django-6      the newest Django 6, on that Python

Each leg runs the tests that its software can affect, unless the arguments name other tests.
"""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from setup_venv import ROOT, dev_requirements, install, project, with_extras

ENVIRONMENTS = ROOT / ".cache" / "matrix"
NOT_FOR_LEGS = re.compile(
    r"ruff|import-linter|django-stubs|types-.*|mkdocs.*|pymdown.*|schemathesis"
)

# The legs leave out slow tests that their software has little bearing on. A new test file is in
# the legs until its path is listed here.
IN_NO_LEG = (
    "simulation/",
    "test_checker",
    "test_support",
    "contract/test_depth",
    "contract/test_interleavings",
    "dashboard/test_browser",
    "end_to_end/test_many_workers",
    "faults/test_chaos",
    "faults/test_deployment",
    "faults/test_freezes",
    "faults/test_leases",
    "flow/test_contention",
    "flow/test_limits",
    "flow/test_schedules",
    "http/test_fuzzing",
    "inspect/test_why",
    "release/test_docs",
    "release/test_package",
    "release/test_site",
    "zeebe/test_go_client",
    "zeebe/test_js_sdk",
    "zeebe/test_mixed_workers",
    "zeebe/test_rest_clients",
)
NOT_IN_LOWEST = (
    "faults/test_process_limits",
    "faults/test_shutdown",
    "faults/test_sqlite",
    "faults/test_supervisor",
    "handlers/",
)
NOT_IN_NEWEST = ("connections/test_misuse", "faults/test_outages", "http/test_servers")


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_requirements(*, without):
    return [
        pin
        for pin in dev_requirements()
        if name_of(pin) not in without and not NOT_FOR_LEGS.fullmatch(name_of(pin))
    ]


def lower_bounds():
    """Every dependency and extra that has a lower bound, pinned to that bound."""
    table = project()
    groups = [table["dependencies"], *table["optional-dependencies"].values()]
    declared = {requirement for group in groups for requirement in group}
    return sorted(r.replace(">=", "==") for r in declared if ">=" in r)


def lowest_environment():
    pins = lower_bounds()
    # The usual releases of these test tools need a recent Starlette and a recent protobuf.
    pins += ["fastapi==0.163.2", "grpcio-tools==1.71.2"]
    others = test_requirements(without=set(map(name_of, pins)))
    return environment("lowest", sys.executable, [*pins, *others])


def newest_environment():
    # Django 6 has `django.tasks`. Without the backport, no test can use that by mistake.
    others = test_requirements(without={"django", "django-tasks"})
    return environment("newest", python_314(), ["Django==6.*", *others])


def python_314():
    # A version manager may have put a stub on PATH that does not run.
    found = shutil.which("python3.14")
    if found and subprocess.run([found, "--version"], capture_output=True).returncode == 0:
        return found
    script = ROOT / "scripts" / "conda-forge.sh"
    return Path(subprocess.check_output([script, "python=3.14"], text=True).strip()) / "python"


def environment(name, python, requirements):
    install(ENVIRONMENTS / name, python, "tests", [*with_extras(), *requirements])
    return ENVIRONMENTS / name


def test_files(*, without=()):
    """The test files, except those whose path under tests/ starts with one of `without`."""
    paths = (path.relative_to(ROOT / "tests") for path in ROOT.glob("tests/**/test_*.py"))
    return {f"tests/{path}" for path in paths if not str(path).startswith(without)}


def legs():
    """For each leg, the function that makes its environment, and its test files."""
    django = {path for path in test_files() if "django" in path}
    return {
        "lowest": (lowest_environment, test_files(without=IN_NO_LEG + NOT_IN_LOWEST) - django),
        "python-3.14": (newest_environment, test_files(without=IN_NO_LEG + NOT_IN_NEWEST) - django),
        "django-6": (newest_environment, django),
    }


def run(make_environment, paths, arguments):
    try:
        venv = make_environment()
    except subprocess.CalledProcessError:
        return "FAILED to install"
    # pytest reads `testpaths` only if the arguments name no tests.
    options = ["-n", "4", "--dist", "worksteal", "-o", f"testpaths={' '.join(sorted(paths))}"]
    command = [venv / "bin" / "python", "-m", "pytest", *options, *arguments]
    return "FAILED" if subprocess.run(command, cwd=ROOT).returncode else "passed"


def main():
    known = legs()
    chosen, *arguments = sys.argv[1:] or [""]
    if chosen not in ("all", *known):
        sys.exit(__doc__)
    summary = []
    for name in known if chosen == "all" else [chosen]:
        print(f"Leg {name}", flush=True)
        started = time.monotonic()
        outcome = run(*known[name], arguments)
        summary.append(f"{name:12} {outcome} in {time.monotonic() - started:.0f} s")
    print("\n".join(summary))
    sys.exit(any("FAILED" in line for line in summary))


if __name__ == "__main__":
    main()
