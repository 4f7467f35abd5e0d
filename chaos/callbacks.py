"""Checks that each group's callbacks ran once, after its members. Nothing here imports inturn."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

from tests.support.databases import query

TABLE = "CREATE TABLE callbacks (job_id bigint NOT NULL, unended bigint NOT NULL)"


@dataclass
class Groups:
    callbacks: dict[int, dict[str, Any]]  # the envelopes, by id
    states: dict[int, str]  # of every job
    runs: list[tuple[int, int]]  # a callback's id, and how many members it found unended

    @classmethod
    def read(cls, url: str) -> Self:
        envelopes = query(url, "SELECT id, envelope FROM inturn_jobs WHERE type = 'callback'")
        return cls(
            {job_id: json.loads(text) for job_id, text in envelopes},
            dict(query(url, "SELECT id, state FROM inturn_jobs")),
            query(url, "SELECT job_id, unended FROM callbacks"),
        )

    def violations(self) -> list[str]:
        found = [f"early: callback {i} ran with {n} members unended" for i, n in self.runs if n]
        counts = Counter(job_id for job_id, _ in self.runs)
        for job_id, envelope in self.callbacks.items():
            outcomes = {self.states[member] for member in envelope["payload"]["members"]}
            is_due = envelope.get("even_if_failed") or outcomes <= {"completed"}
            state, runs = self.states[job_id], counts[job_id]
            if (state, runs) != (("completed", 1) if is_due else ("cancelled", 0)):
                found.append(f"callback: {job_id} is {state} and ran {runs} times after {outcomes}")
        return found

    def by_last_member(self) -> dict[str, int]:
        lenient = (each for each in self.callbacks.values() if each.get("even_if_failed"))
        return dict(Counter(envelope["payload"]["last"] for envelope in lenient))
