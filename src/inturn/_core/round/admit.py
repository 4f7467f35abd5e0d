"""The second half of admission gives jobs their turns. Waiting jobs then get the freed locks."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from inturn._core.job import Job
from inturn._core.lines import stands_at
from inturn._core.round.arrivals import Arrival, Examined
from inturn._core.round.changes import Changes, Claim, Progress, Starts
from inturn._core.round.dependents import Dependents
from inturn._core.round.facts import DedupeKey, Held
from inturn._core.round.journal import Journal


def admit(
    journal: Journal,
    examined: Examined | None,
    held: Held,
    seen_turn: int = 0,
    dependents: Dependents | None = None,
) -> Changes:
    """Put the examined jobs in line, and return the changes that are final already.

    Those are the locks and lines, and the admitted jobs that cannot start in this round, so a
    store can write them while the round goes on. The jobs that are ready stay in `journal`.
    No turn up to `seen_turn` is given again, whatever the stored count says.
    """
    final = Journal(journal.now, journal.lines)
    if examined:
        stored = held.control.last_turn
        journal.lines.damaged |= stored < seen_turn  # Other nodes may have got further.
        last_turn = _give_turns(journal, final, examined, held, max(stored, seen_turn), dependents)
        final.changes.new_versions = examined.new_versions
        final.changes.progress = Progress(
            last_turn,
            examined.unpark_after,
            examined.new_ids,
            not examined.more_new,
            examined.last_id,
        )
    final.changes.lines = journal.lines.changes()
    return final.changes


def remember_turn(starts: Starts, seen_turn: int, held: Held, final: Changes) -> Starts:
    """Have the node keep the highest count of turns that it has read or written."""
    turn = max(seen_turn, final.progress.last_turn if final.progress else held.control.last_turn)
    return replace(starts, memory=replace(starts.memory, last_turn=turn))


def inherit(journal: Journal, heirs: Iterable[int], jobs: Mapping[int, Job]) -> None:
    """Count down the missing locks of the jobs that were handed one. A job may be named twice."""
    lines = journal.lines
    strangers = {i for _, turn, i in lines.handed if not stands_at(jobs.get(i), turn)}
    for job_id in heirs:
        job = jobs.get(job_id)
        if not job or job.missing <= 0 or job_id in strangers:
            lines.damaged = True  # The job was deleted or ended by hand, and the line is stuck.
            continue
        job.missing -= 1
        if job.missing or job.state != "waiting" or job.node is not None:
            journal.amend(job)
        else:
            journal.move(job, "lock")


def _give_turns(
    ready: Journal,
    final: Journal,
    examined: Examined,
    held: Held,
    turn: int,
    dependents: Dependents | None,
) -> int:
    """Give the turns after `turn`, and return the last that was given."""
    now, join = final.now, final.lines.join
    firsts = {key.digest: key for key in held.dedupe_keys}
    for arrival in examined.arrivals:
        job = arrival.job
        if arrival.turned_away:
            final.admit(job, arrival.turned_away)
        elif arrival.dedupe_key and not _claim(final, arrival, arrival.dedupe_key, firsts, held):
            _repeat(final, arrival, firsts[arrival.dedupe_key])
        elif dependents and dependents.holds_back(final, arrival):
            continue
        elif arrival.due_at is not None and arrival.due_at > now:
            final.admit(job, "delay", wake_at=arrival.due_at)
        else:
            job.turn = turn = turn + 1
            job.missing = join(job, job.digests()) if job.objects else 0
            if job.missing:
                final.admit(job, "queue")
            else:
                ready.admit(job, "lock")
    return turn


def _claim(
    journal: Journal, arrival: Arrival, key: str, firsts: dict[str, DedupeKey], held: Held
) -> bool:
    """Make the job the first with its dedupe key, or return False if another job is."""
    job, first = arrival.job, firsts.get(key)
    if first is not None and first.job_id == job.id:
        return True
    keep_ms = held.catalog.rules(job.type, job.version).keep_dedupe_keys_ms
    if first is None or (first.ended_at is not None and first.ended_at + keep_ms <= journal.now):
        if first and first.job_id > job.id:  # Of two rows, the one with the higher id would count.
            journal.changes.stale_keys.append(first.job_id)
        firsts[key] = DedupeKey(key, job.id, None, arrival.payload_digest)
        journal.changes.claims.append(Claim(key, job.id, job.type, arrival.payload_digest))
        return True
    return False


def _repeat(journal: Journal, arrival: Arrival, first: DedupeKey) -> None:
    """End a job whose dedupe key is taken."""
    job = arrival.job
    if len({arrival.payload_digest, first.payload_digest} - {None}) > 1:
        job.error = (
            f"The job repeats the dedupe_key of job {first.job_id} with another payload, "
            "and its type has strict_dedupe."
        )
        journal.admit(job, "reject")
    else:
        job.duplicate_of, job.error = first.job_id, None
        journal.admit(job, "dedupe")
