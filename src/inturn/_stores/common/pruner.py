"""Deletes old rows. Their keys are found with plain reads, and each batch commits by itself."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from inturn._core import links
from inturn._core.blocks import Summary
from inturn._core.limits import MAX_ID
from inturn._stores.common import rows
from inturn._stores.common.blocks import save_blocks
from inturn._stores.common.dedupe_keys import delete_old_keys
from inturn._stores.common.links import delete_links
from inturn._stores.common.reader import SqlReader
from inturn._stores.records import Shelf
from inturn._stores.session import Session

_FIND_OLD_OBJECT_RATES = """
    SELECT digest, next_start_us FROM inturn_object_rates WHERE next_start_us < ?
    ORDER BY next_start_us LIMIT ?
"""
_FIND_ANY_PROGRESS = "SELECT min(job_id) FROM inturn_progress"
_FIND_STRAY_PROGRESS = """
    SELECT job_id FROM inturn_progress
    WHERE job_id < coalesce((SELECT min(id) FROM inturn_jobs), ?) ORDER BY job_id LIMIT ?
"""
_FIND_ANY_LINK = "SELECT min(kind) FROM inturn_links"
_NEW_JOBS = Shelf("new", "")
_FIND_RANKS = "SELECT digest, turn FROM inturn_ranks ORDER BY digest, turn LIMIT ?"


class SqlPruner:
    """A `Pruner`."""

    def __init__(self, session: Session, reader: SqlReader) -> None:
        self._session, self._sql = session, session.sql
        self.reader = reader

    def delete_jobs(self, shelf: Shelf, ended_until: int, limit: int) -> int:
        found = self.reader.ended_until(shelf, ended_until, limit)
        return len(self._delete_unneeded(dict.fromkeys(found, (shelf.state, ended_until))))

    def delete_ended(self, jobs: Mapping[int, tuple[str, int]]) -> list[int]:
        statuses = rows.job_statuses(self._session, jobs)()
        return self._delete_unneeded({s.job_id: jobs[s.job_id] for s in statuses if s.node is None})

    def delete_dedupe_keys(self, job_type: str, ended_until: int, limit: int) -> int:
        return delete_old_keys(self._session, job_type, ended_until, limit)

    def delete_stray_progress(self, limit: int) -> int:
        if not self._has_progress:
            return 0
        found = self._session.rows(_FIND_STRAY_PROGRESS, MAX_ID, limit)
        return self._delete(self._sql.DELETE_PROGRESS, [job_id for (job_id,) in found])

    def delete_ranks(self, limit: int) -> int:
        # The catalog is read last, so none of the rows can be from after a new declaration.
        found = self._session.rows(_FIND_RANKS, limit)
        if not found or self.reader.catalog().inheriting:
            return 0
        return self._delete(self._sql.DELETE_RANKS, sorted(found))

    def delete_object_rates(self, due_before: int, limit: int) -> int:
        found = self._session.rows(_FIND_OLD_OBJECT_RATES, due_before * 1000, limit)
        return self._delete(self._sql.DELETE_OBJECT_RATES, sorted(found))

    def save_blocks(self, summaries: Mapping[int, Summary], empty: Collection[int]) -> None:
        save_blocks(self._session, summaries, empty)

    def forget_ended_attempts(self) -> None:
        """There is nothing to do where active jobs are found through an index."""

    @cached_property
    def _has_progress(self) -> bool:
        """This is asked once in a pass, so that a queue without progress pays for no more."""
        return self._session.value(_FIND_ANY_PROGRESS) is not None

    def _delete_unneeded(self, jobs: Mapping[int, tuple[str, int]]) -> list[int]:
        session, sql = self._session, self._sql
        own: list[links.Link] = []
        targets: dict[int, list[links.Target]] = {}
        dependents: dict[links.Target, list[int]] = {}
        if jobs and session.value(_FIND_ANY_LINK) is not None:
            own = self.reader.links.links_of(jobs)
            # This comes first, so that a callback is seen either as new or as a dependent.
            jobs = self._allowing_for_backlog(jobs, own)
            targets = links.needing(jobs, own)
            dependents = self.reader.links.dependents({t for ts in targets.values() for t in ts})
        if not (found := links.unneeded(jobs, targets, dependents)):
            return []
        session.begin()
        # An operator may have retried one of the jobs since it was found.
        locked = session.rows(sql.TRY_LOCK_STATES, found)
        old = [i for i, state, at in locked if state == jobs[i][0] and at <= jobs[i][1]]
        ids = links.unneeded(old, targets, dependents)
        for statement in (sql.KEEP_OUTCOMES, sql.DELETE_ATTEMPTS, sql.DELETE_JOBS):
            session.write(statement, ids)
        if self._has_progress:
            session.write(sql.DELETE_PROGRESS, ids)
        gone = set(ids)
        delete_links(session, [link for link in own if link[2] in gone])
        session.commit()
        return ids

    def _allowing_for_backlog(
        self, jobs: Mapping[int, tuple[str, int]], own: Sequence[links.Link]
    ) -> Mapping[int, tuple[str, int]]:
        """Keep a member longer by as much as admission is behind, since its callback may be new."""
        members = {job_id for kind, _, job_id in own if kind == links.MEMBER}
        marks = self.reader.oldest([_NEW_JOBS], 1)[_NEW_JOBS] if members else []
        for oldest in self.reader.jobs([mark.id for mark in marks]):
            control = self.reader.control()
            behind_ms = max(0, control.now - control.clock_offset_ms - oldest.created_at)
            return {**jobs, **{i: (jobs[i][0], jobs[i][1] - behind_ms) for i in members}}
        return jobs

    def _delete(self, statement: str, keys: Sequence[object]) -> int:
        if keys:
            self._session.begin()
            self._session.write(statement, keys)
            self._session.commit()
        return len(keys)
