"""Enqueues in transactions of its own, some of which it holds open or rolls back.

Arguments: the log, a seed, the share of statements among the jobs, the longest backlog, and the
share of transactions whose transfers are batched. Some transactions make a group with callbacks,
and some have chores. Until one has committed, each has every kind of job, so that a short run
has them all.
"""

import json
import sys
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from batched import post
from database import KIND, execute, insert, transaction
from ledger import transfer

import inturn
from chaos import chores, groups, isolated
from chaos.bank import REGIONS, STATEMENTS
from tests.support.checker import Log

# Only the newest jobs are counted, because a scan of a million would take longer than the work.
QUEUED = """
    SELECT count(*) FROM inturn_jobs
    WHERE id BETWEEN ? AND ? AND state IN ('new', 'waiting', 'ready')
"""
CHORES = chores.exports, chores.chain, chores.edits, chores.charges, chores.deliveries, chores.alarm
CHORE_SHARE = 0.05  # Each kind is in this share of the transactions.


@dataclass
class Producer:
    log: Log
    rng: Random
    statement_share: float
    batched_share: float
    has_committed: bool = False

    def produce(self) -> None:
        rng, unwanted = self.rng, None
        group = uuid.uuid4().hex[:12] if rng.random() < groups.SHARE else None
        with self.log.transaction() as logged, transaction() as db:
            desk = chores.Desk(db, logged, rng)
            members = self._transfers(desk, group)
            if group:
                unwanted = groups.close(db, group, members, rng)
            self._chores(desk)
            if KIND != "sqlite" and rng.random() < 0.05:
                time.sleep(rng.uniform(0, 0.5))  # later ids commit first
            if rng.random() < 0.05:
                db.rollback()
                logged.rolled_back()
                unwanted = None  # SQLite gives its id to the next job.
        self.has_committed |= logged.fate == "committed"
        if unwanted:
            with suppress(inturn.Conflict, inturn.JobNotFound):
                unwanted.cancel()

    def _transfers(self, desk: chores.Desk, group: str | None) -> list[inturn.Job]:
        """Enqueue transfers within one region, with statements between them."""
        rng, region = self.rng, self.rng.choice(REGIONS)
        fees = {"fees": region.fees} if rng.random() < self.batched_share else {}
        job_type = (post if fees else transfer).using(connection=desk.db, group=group)
        members, payloads = [], []
        owed = list(STATEMENTS) if self.statement_share and not self.has_committed else []
        for _ in range(rng.choice([1, 10, 100, 200]) + len(owed)):
            source, target = rng.sample(rng.choice(region.branches), 2)
            if owed or rng.random() < self.statement_share:
                members += job_type.enqueue_many(payloads)
                payloads = []
                self._statements(desk, owed.pop() if owed else rng.choice([*STATEMENTS]), source)
            else:
                reference = desk.reference(source, target, *fees.values())
                payload = {"reference": reference, "source": source, "target": target}
                payloads.append(payload | fees | {"cents": rng.randint(1, 1000)})
        return members + job_type.enqueue_many(payloads)

    def _statements(self, desk: chores.Desk, job_type: str, account: str) -> None:
        """These go in with plain SQL. Several in a row make a batch."""
        count = self.rng.randint(2, 8) if job_type == "statement.batch" else 1
        payloads = ({"reference": desk.reference(account), "of": account} for _ in range(count))
        envelopes = [[json.dumps({"format": job_type, "payload": each})] for each in payloads]
        insert(desk.db, "inturn_jobs (envelope)", envelopes)

    def _chores(self, desk: chores.Desk) -> None:
        for enqueue in CHORES:
            if not self.has_committed or self.rng.random() < CHORE_SHARE:
                enqueue(desk)
        if not self.has_committed:
            isolated.conversions(desk, ["returns", self.rng.choice(["crashes", "hangs"])])
        elif self.rng.random() < CHORE_SHARE:
            isolated.conversions(desk)


def main(path: str, seed: str, statement_share: str, most_queued: str, batched: str) -> None:
    producer = Producer(Log(path), Random(seed), float(statement_share), float(batched))
    most = int(most_queued)
    while True:
        try:
            with transaction() as db:
                [(last_id,)] = execute(db, "SELECT coalesce(max(id), 0) FROM inturn_jobs")
                [(queued,)] = execute(db, QUEUED, last_id - 4 * most, last_id)
            if queued < most:
                for _ in range(1 + most // 1000):
                    producer.produce()
            else:
                time.sleep(min(max(0.2, most / 5000), 1))  # counting is not free
        except Exception as error:
            print("A transaction failed:", repr(error))
            time.sleep(0.2)


if __name__ == "__main__":
    main(*sys.argv[1:])
