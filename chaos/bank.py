"""The accounts of a chaos run."""

from typing import NamedTuple

from tests.support.processes import ROOT

LEDGER = ROOT / "examples" / "ledger"
OPENING_CENTS = 10**9  # no transfer overdraws
# Each of these job types is worked over a transport of its own.
STATEMENTS = {
    "statement.http": "HTTP",
    "statement.batch": "HTTP in batches",
    "statement.grpc": "gRPC",
    "statement.rest": "REST",
}


class Region(NamedTuple):
    """Transfers stay within a branch, and batched ones also pay into the region's fee account.

    So the lines are long and tangled, yet a job on a frozen worker does not stall them all.
    """

    branches: list[list[str]]
    fees: str


REGIONS = [
    Region([[f"{n}.{branch}{letter}" for letter in "abcd"] for branch in range(6)], f"{n}.fees")
    for n in range(100)
]
OPENING = {
    name: OPENING_CENTS
    for region in REGIONS
    for names in (*region.branches, [region.fees])
    for name in names
}
