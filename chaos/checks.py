"""Compares the ledger with what the producers logged. Nothing here imports inturn."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

from chaos.bank import STATEMENTS
from tests.support.checker import Enqueue, Run, check
from tests.support.databases import query

_LINE_TABLES = "locks", "waits", "ranks"


class Entry(NamedTuple):
    reference: str
    source: str
    target: str
    cents: int
    fees: str | None = None  # A batched transfer also pays a fee into this account.
    fee: int | None = None


@dataclass
class Books:
    balances: dict[str, int]
    journal: list[Entry]  # in the order of application
    statements: list[dict[str, Any]]  # the results of remote workers
    states: dict[str, int]
    locks: int

    @classmethod
    def read(cls, url: str) -> Self:
        journal = query(url, f"SELECT {', '.join(Entry._fields)} FROM journal ORDER BY id")
        remote = f"inturn_jobs WHERE type IN {tuple(STATEMENTS)}"
        results = query(url, f"SELECT result FROM {remote} ORDER BY id")
        jobs = f"inturn_jobs WHERE type IN {('transfer', 'post', *STATEMENTS)}"
        return cls(
            dict(query(url, "SELECT name, cents FROM accounts")),
            [Entry(*row) for row in journal],
            [json.loads(result) for (result,) in results if result],
            dict(query(url, f"SELECT state, count(*) FROM {jobs} GROUP BY state")),
            sum(query(url, f"SELECT count(*) FROM inturn_{name}")[0][0] for name in _LINE_TABLES),
        )


def violations(
    books: Books,
    opening: Mapping[str, int],
    enqueues: Sequence[Enqueue],
    others: Iterable[Run] = (),
) -> list[str]:
    """`others` are the runs of the logged jobs that touch no account."""
    found = [*_money(books, opening)]
    applied = Counter(entry.reference for entry in books.journal)
    found += [f"doubled: {key} was applied {n} times" for key, n in applied.items() if n > 1]
    runs = chain(_runs(books), others)
    found += [f"{broken.kind}: {broken.message}" for broken in check(enqueues, runs)]
    found += [f"unfinished: {n} jobs are {s}" for s, n in books.states.items() if s != "completed"]
    done, completed = len(books.journal) + len(books.statements), books.states.get("completed", 0)
    if done != completed:
        found.append(f"count: {completed} jobs are completed, but {done} left their trace")
    if books.locks:
        found.append(f"locks: {books.locks} locks or places in line are left")
    if not books.journal:
        found.append("idle: no transfer was applied")
    return found


def _money(books: Books, opening: Mapping[str, int]) -> Iterator[str]:
    if surplus := sum(books.balances.values()) - sum(opening.values()):
        yield f"money: the accounts hold {surplus:+} cents, compared with the start"
    replayed = dict(opening)
    for entry in books.journal:
        replayed[entry.source] -= entry.cents
        replayed[entry.target] += entry.cents
        if entry.fees:
            replayed[entry.source] -= entry.fee
            replayed[entry.fees] += entry.fee
    for name, cents in books.balances.items():
        if cents != replayed[name]:
            yield f"balance: {name} has {cents} cents, but its transfers give {replayed[name]}"


def _runs(books: Books) -> Iterator[Run]:
    """The jobs on one time line, on which a transfer's time is its place in the journal."""
    places: dict[str, list[int]] = defaultdict(lambda: [0])
    for place, entry in enumerate(books.journal, 1):
        places[entry.source].append(place)
        places[entry.target].append(place)
        yield Run(entry.reference, place, place)

    # A statement lies after the last transfer that it saw. Clocks order those between the same two.
    clocks = sorted(seen[edge][1] for seen in books.statements for edge in ("start", "end"))
    fraction = {clock: n / (len(clocks) + 1) for n, clock in enumerate(clocks, 1)}
    for seen in books.statements:
        own = places[seen["of"]]
        start, end = (
            own[min(moves, len(own) - 1)] + fraction[clock]
            for moves, clock in (seen["start"], seen["end"])
        )
        yield Run(seen["reference"], start, end)
