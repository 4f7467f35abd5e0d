"""What a node's threads do on connections of their own: rounds, heartbeats and polls."""

from collections.abc import Callable, Collection

import msgspec

from inturn._core.catalog import Catalog
from inturn._core.leases import JobStatus
from inturn._core.slots import Wanted
from inturn._stores.common import rows
from inturn._stores.common.round import AdmissionLock, SqlRound, begin
from inturn._stores.contract import Reader
from inturn._stores.records import NodeRecord, Probe
from inturn._stores.session import Later, Rows, Session

_DELETE_NODE = "DELETE FROM inturn_nodes WHERE id = ?"


class SqlConnection:
    """A `Connection`."""

    def __init__(
        self,
        session: Session,
        reader: Reader,
        new_round: Callable[[Session, Later[Rows]], SqlRound],
    ) -> None:
        self.session, self._sql, self._new_round = session, session.sql, new_round
        self._reader = reader
        self._change_counter: object = None

    def begin_round(self, *, try_admission: bool) -> SqlRound:
        admission = begin(self.session, AdmissionLock.TRY if try_admission else AdmissionLock.LEAVE)
        return self._new_round(self.session, admission)

    def roll_back(self) -> None:
        self.session.rollback()

    def now(self) -> int:
        return rows.as_control(self.session.rows(self._sql.READ_CONTROL)).now

    def renew(self, node: NodeRecord) -> None:
        info = msgspec.json.encode(node.info).decode()
        times = node.lease_ms, node.started_at, node.expires_at
        self.session.rows(self._sql.RENEW_NODE, node.id, node.name, info, *times, node.release)

    def resign(self, node: int) -> None:
        self.session.rows(_DELETE_NODE, node)

    def end_frozen_rounds(self) -> None:
        if self._sql.END_FROZEN_ROUNDS:
            self.session.rows(self._sql.END_FROZEN_ROUNDS)

    def may_have_changed(self) -> bool:
        if self._sql.CHANGE_COUNTER is None:
            return True
        before = self._change_counter
        self._change_counter = self.session.value(self._sql.CHANGE_COUNTER)
        return bool(self._change_counter != before)

    def probe(self, wanted: Wanted, catalog: Catalog) -> Probe:
        answer = self.session.query(self._sql.PROBE)
        ready = self._reader.find_ready(wanted, catalog).keys()
        [(revision, new_job, *times)] = answer()
        next_wake_at = min((time for time in times if time is not None), default=None)
        return Probe(revision, bool(new_job), next_wake_at, ready)

    def job_statuses(self, ids: Collection[int]) -> list[JobStatus]:
        return rows.job_statuses(self.session, ids)()

    def close(self) -> None:
        self.session.close()
