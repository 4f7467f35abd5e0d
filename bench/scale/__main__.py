"""Measures inturn against itself, on Linux. Every run checks order and completeness."""

import argparse
import sys
from contextlib import ExitStack

from bench.report import table
from bench.scale import (
    batches,
    crowds,
    dashboard,
    defaults,
    dependents,
    depth,
    isolation,
    many_types,
    nodes,
    recovery,
    remote,
    remote_batches,
    schedules,
    selection,
    shapes,
    steady,
    tenants,
    upgrade,
)
from bench.scale.stage import JOBS, Stages
from tests.support.databases import KINDS

SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        *(shapes.shapes, depth.depth, depth.blocked, depth.snapshot),
        *(nodes.nodes, nodes.idle, nodes.producers, remote.remote, dashboard.dashboard),
        *(tenants.quiet, tenants.tenants, tenants.burst, many_types.types, many_types.idle_types),
        *(crowds.slow_link, crowds.many_objects, crowds.versions, crowds.idle_streams),
        *(isolation.isolation, recovery.recovery, upgrade.upgrade, selection.selection),
        *(defaults.defaults, defaults.busy, defaults.skewed, steady.arrivals),
        *(schedules.idle_schedules, schedules.due_schedules),
        *(dependents.group, dependents.chain, dependents.failed_chain),
        *(batches.one_object, batches.ledger, remote_batches.http_batches, steady.soak),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.scale", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"default: {' '.join(SCENARIOS)}")
    parser.add_argument("--depth", type=int, default=1_000_000, help="default: 1000000")
    parser.add_argument(
        "--database",
        action="append",
        choices=KINDS,
        help="for quiet, tenants, burst, types, and all from defaults on but busy; repeatable; "
        "default: postgresql. Also for upgrade and selection, whose default is all",
    )
    late = "for the scenarios from defaults on; default: %(default)s"
    parser.add_argument("--jobs", type=int, default=JOBS, help=f"the backlog, {late}")
    parser.add_argument("--repeats", type=int, default=3, help="runs for a median; default: 3")
    parser.add_argument(
        "--minutes", type=float, default=10, help="how long soak lasts; default: 10"
    )
    arguments = parser.parse_args()
    if set(arguments.scenarios) - set(SCENARIOS) or arguments.depth < 50_000:
        parser.error(f"the scenarios are {', '.join(SCENARIOS)}; --depth is at least 50000")
    if arguments.jobs < 100 or arguments.repeats < 1 or not 0 < arguments.minutes < 1e6:
        parser.error("--jobs is at least 100, --repeats at least 1, and --minutes more than 0")
    sizes = {name: getattr(arguments, name) for name in ("jobs", "repeats", "minutes")}

    rows = [["Workload", "Measured", "Target", "Met"]]
    with ExitStack() as stack:
        stages = Stages(stack, arguments.depth, arguments.database or [], **sizes)
        for name in arguments.scenarios or SCENARIOS:
            for figure in SCENARIOS[name](stages):
                met = {True: "yes", False: "no", None: ""}[figure.met]
                rows.append([figure.name, figure.measured, figure.target, met])
                print(" | ".join(rows[-1]), file=sys.stderr, flush=True)
    print(f"\n{table(rows)}")


if __name__ == "__main__":
    main()
