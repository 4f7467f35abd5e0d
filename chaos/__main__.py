"""Runs examples/ledger on a database of its own, under random faults, and checks the books.

A run lasts until it has reached each of --seconds, --jobs and --faults; 30 seconds without any.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from chaos.run import Plan, run
from tests.support.databases import KINDS


def at_least(least: float, number: type = int):
    def parse(text: str) -> float:
        if not least <= (value := number(text)) < 1e18:
            raise argparse.ArgumentTypeError(f"must be at least {least}, and finite")
        return value

    parse.__name__ = "number"
    return parse


def describe(figures: dict[str, Any]) -> str:
    statements, faults, broken = figures["statements"], figures["faults"], figures["violations"]
    return "\n".join(
        [
            f"{figures['database']} ({figures['version']}), seed {figures['seed']}",
            f"jobs           {figures['jobs']:,} ({figures['transfers']:,} transfers)",
            f"batches        {figures['batches']:,}"
            f" ({figures['batched']:,} transfers, at most {figures['largest_batch']:,} in one)",
            f"statements     {sum(statements.values()):,}"
            f" (at most {figures['largest_remote_batch']:,} in a batch)",
            *(f"  {n:>6,}  over {way}" for way, n in statements.items()),
            "other features",
            *(f"  {n:>6,}  {what}" for what, n in figures["features"].items()),
            f"groups         {sum(figures['groups'].values()):,}",
            *(f"  {n:>6,}  whose last member: {last}" for last, n in figures["groups"].items()),
            f"faults         {sum(faults.values())}",
            *(f"  {n:>6,}  {kind}" for kind, n in faults.items()),
            f"take-backs     {figures['take_backs']:,}",
            f"longest stall  {figures['longest_stall_s']} s",
            f"duration       {figures['duration_s']} s",
            f"violations     {len(broken)}",
            *(f"  {violation}" for violation in broken[:20]),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m chaos", description=__doc__)
    add = parser.add_argument
    add("--database", choices=KINDS, help="default: sqlite, or what --promote or --galera needs")
    add("--seconds", type=at_least(0, float), default=0)
    add("--jobs", type=at_least(0), default=0, help="transfers")
    add("--faults", type=at_least(0), default=0)
    add("--seed", type=int, default=random.randrange(1_000_000), help="default: a random one")
    add(
        "--interval",
        type=at_least(0, float),
        default=Plan.interval,
        help="least pause between faults",
    )
    add("--workers", type=at_least(1), default=Plan.workers, help="Python workers")
    add("--servers", type=at_least(0), default=Plan.servers, help="each with a remote worker")
    add(
        "--batched",
        type=at_least(0, float),
        default=Plan.batched,
        metavar="SHARE",
        help="of the transfers, which pay a fee and run in batches; default: %(default)s",
    )
    add(
        "--no-inheritance",
        dest="inheritance",
        action="store_false",
        help="leave out inherit_priority, which adds writes for every job that waits",
    )
    add("--promote", action="store_true", help="half way, fail over to a synchronous standby")
    add("--galera", action="store_true", help="use three MariaDB nodes, and kill their writer")
    add("--json", action="store_true", help="print the figures as JSON")
    options = vars(parser.parse_args())
    as_json, plan = options.pop("json"), Plan(**options)
    for flag, kind in ("promote", "postgresql"), ("galera", "mysql"):
        if options[flag]:
            if plan.database not in (None, kind):
                parser.error(f"--{flag} needs --database {kind}")
            plan.database = kind
    plan.database = plan.database or "sqlite"
    if not (plan.seconds or plan.jobs or plan.faults):
        plan.seconds = 30

    folder = Path(tempfile.mkdtemp(prefix="inturn-chaos-"))
    print(f"Seed {plan.seed}. Logs go to {folder}, and stay if the run fails.", file=sys.stderr)
    figures = run(plan, folder)
    print(json.dumps(figures) if as_json else describe(figures))
    if figures["violations"]:
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
