"""Create .venv if it is missing, and install into it whenever the requirements have changed.

Usage: setup_venv.py base|extras|dev|docs

`base` is inturn alone, `extras` adds every extra, and `dev` adds requirements-dev.txt too.
`docs` is only what builds the manual.
This file keeps to syntax that old Pythons can read, so that they get the version message.
"""

import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLDEST_PYTHON = (3, 11)
FOR_DOCS = ("mkdocs", "pymdown")


def create_venv(venv, python):
    # Debian ships ensurepip apart from Python.
    if subprocess.run([python, "-c", "import ensurepip"], capture_output=True).returncode:
        subprocess.run([ROOT / "scripts" / "install-programs.sh", "venv"], check=True)
    subprocess.run([python, "-m", "venv", venv], check=True)


def project():
    """The `project` table of pyproject.toml."""
    import tomllib

    return tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def with_extras():
    """The arguments with which pip installs this checkout and all of its extras."""
    return ["-e", f".[{','.join(project()['optional-dependencies'])}]"]


def pip_arguments(profile):
    if profile == "base":
        return ["-e", "."]
    if profile == "docs":
        return [pin for pin in dev_requirements() if pin.startswith(FOR_DOCS)]
    if profile == "extras":
        return with_extras()
    # Few of these packages' modules are ever imported, and Python compiles those when they are.
    return ["--no-compile", *with_extras(), *dev_requirements()]


def dev_requirements():
    lines = (ROOT / "requirements-dev.txt").read_text().splitlines()
    pins = [line for line in lines if line and not line.startswith("#")]
    if "mysql" in (os.environ.get("INTURN_TEST_DATABASES") or "mysql"):
        return pins
    # It needs a compiler and MariaDB's headers, which a run without MySQL should not ask for.
    return [pin for pin in pins if not pin.startswith("mysqlclient==")]


def install(venv, python, profile, arguments):
    """Have pip install `arguments`, unless it has done so since pyproject.toml last changed."""
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Two pips in one environment would corrupt it.
        if not (venv / "bin" / "pip").exists():
            create_venv(venv, python)
        pyproject = (ROOT / "pyproject.toml").read_text()
        digest = hashlib.sha256(repr((pyproject, arguments)).encode()).hexdigest()
        stamp = venv / f".installed-{profile}"
        if stamp.exists() and stamp.read_text() == digest:
            return
        where = venv.relative_to(ROOT)
        print(f"Installing Python packages into {where} ({profile})", file=sys.stderr)
        pip = [venv / "bin" / "python", "-m", "pip", "install", "--disable-pip-version-check"]
        subprocess.run([*pip, "--quiet", *arguments], cwd=ROOT, check=True)
        stamp.write_text(digest)


def main():
    if sys.argv[1:] not in (["base"], ["extras"], ["dev"], ["docs"]):
        sys.exit(__doc__)
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            f"inturn needs Python 3.11 or newer, and {sys.executable} is "
            f"{sys.version.split()[0]}. Name another one: make PYTHON=python3.12"
        )
    try:
        install(ROOT / ".venv", sys.executable, sys.argv[1], pip_arguments(sys.argv[1]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"Set-up failed: {' '.join(map(str, error.cmd))}")


if __name__ == "__main__":
    main()
