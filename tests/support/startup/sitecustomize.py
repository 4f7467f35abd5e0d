"""Spares the tests' Python processes a third of what it costs to start and end them.

The garbage collector would walk over the libraries' classes and functions again and again while
they are imported, and once more at the exit. So it rests during those imports, and then leaves
out what they have made. At all other times it works as usual.
"""

import gc
import importlib._bootstrap

LIBRARIES = {
    *("inturn", "psycopg", "pymysql", "starlette", "uvicorn", "grpc", "typer", "rich"),
    *("prometheus_client", "django", "sqlalchemy", "fastapi", "pydantic", "httpx", "sentry_sdk"),
    *("camunda_orchestration_sdk", "pyzeebe", "schemathesis"),
}
load = importlib._bootstrap._find_and_load


def load_without_collecting(name, *arguments):
    if name.partition(".")[0] not in LIBRARIES or not gc.isenabled():
        return load(name, *arguments)
    gc.disable()
    try:
        return load(name, *arguments)
    finally:
        gc.freeze()
        gc.enable()


# In a traceback it must pass for a part of the import system, and not for a user's own code.
load_without_collecting.__code__ = load_without_collecting.__code__.replace(co_filename="<import>")
importlib._bootstrap._find_and_load = load_without_collecting
