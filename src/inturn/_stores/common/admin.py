"""Changes that are made under the admission lock: declarations, pauses, schedules and actions."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from inturn._core import hints
from inturn._core.catalog import Declaration, Limits
from inturn._core.releases import to_stored
from inturn._stores.common.round import AdmissionLock, SqlRound, begin
from inturn._stores.records import StoredSchedule
from inturn._stores.session import Session

if TYPE_CHECKING:
    from inturn._stores.common.store import SqlStore

_HAS_TYPE = "SELECT 1 FROM inturn_types WHERE type = ? AND version = ?"
_UPDATE_TYPE = "UPDATE inturn_types SET declaration = ? WHERE type = ? AND version = ?"
_FORGET_VERSION = "DELETE FROM inturn_types WHERE type = ? AND version = ? AND declaration IS NULL"
_START_UNPARKING = "UPDATE inturn_control SET unpark_after = 0"
_SAVE_LAST_TURN = "UPDATE inturn_control SET last_turn = ?"
_HAS_FLOW = "SELECT 1 FROM inturn_flows WHERE type = ?"
_INSERT_FLOW = "INSERT INTO inturn_flows (type) VALUES (?)"
_SET_LIMITS = "UPDATE inturn_flows SET limits = ?, next_start_us = 0 WHERE type = ?"
_SET_PAUSED = "UPDATE inturn_flows SET paused = ? WHERE type = ?"
_PAUSE_OBJECT = "INSERT INTO inturn_paused_objects (digest, name) VALUES (?, ?)"
_RESUME_OBJECT = "DELETE FROM inturn_paused_objects WHERE digest = ?"
_INSERT_SCHEDULE = """
    INSERT INTO inturn_schedules (type, schedule, next_at, last_job_id) VALUES (?, ?, ?, ?)
"""
_DELETE_SCHEDULE = "DELETE FROM inturn_schedules WHERE type = ?"
_SAVE_TICK = "UPDATE inturn_schedules SET next_at = ?, last_job_id = ? WHERE type = ?"
_INSERT_ACTION = """
    INSERT INTO inturn_actions (done_at, actor, action, target, job_id) VALUES (?, ?, ?, ?, ?)
"""
_READ_ACTION_IDS = """
    SELECT (SELECT min(id) FROM inturn_actions), (SELECT max(id) FROM inturn_actions)
"""
_AMEND_ACTION = "UPDATE inturn_actions SET target = ? WHERE id = ?"
_DELETE_ACTIONS = "DELETE FROM inturn_actions WHERE id <= ?"
_SHIFT_CLOCK = (
    "UPDATE inturn_control SET clock_offset_ms = clock_offset_ms + ?",
    # Insert times are stored without the offset, so they move the other way.
    "UPDATE inturn_jobs SET created_at = created_at - ?",
    "UPDATE inturn_keyed_schedules SET created_at = created_at - ? WHERE next_at IS NULL",
    "UPDATE inturn_nodes SET expires_at = expires_at + ?",
)


class SqlAdmin:
    """An `AdminTx`."""

    def __init__(self, store: "SqlStore", session: Session) -> None:
        self._store, self._session = store, session
        self._admission = begin(session, AdmissionLock.AWAIT)
        self._catalog_changed = False
        self.reader = store.reader_on(session)

    def round(self) -> SqlRound:
        return self._store.round_on(self._session, self._admission)

    def save_declaration(self, declaration: Declaration) -> None:
        session, key = self._session, (declaration.type, declaration.version)
        statement = _UPDATE_TYPE if session.rows(_HAS_TYPE, *key) else session.sql.INSERT_TYPE
        session.query(statement, to_stored(declaration), *key)
        self._change_catalog(_START_UNPARKING)

    def forget_versions(self, job_type: str, versions: Iterable[int]) -> None:
        for version in sorted(versions):
            self._change_catalog(_FORGET_VERSION, job_type, version)

    def save_last_turn(self, turn: int) -> None:
        self._session.query(_SAVE_LAST_TURN, turn)

    def save_limits(self, job_type: str, limits: Limits) -> None:
        self._add_flow(job_type)
        self._change_catalog(_SET_LIMITS, to_stored(limits), job_type)

    def set_type_paused(self, job_type: str, *, paused: bool) -> None:
        self._add_flow(job_type)
        self._change_catalog(_SET_PAUSED, int(paused), job_type)

    def set_object_paused(self, digest: int, name: str, *, paused: bool) -> None:
        if paused:
            self._change_catalog(_PAUSE_OBJECT, digest, name)
        else:
            self._change_catalog(_RESUME_OBJECT, digest)

    def save_schedule(self, job_type: str, schedule: StoredSchedule | None) -> None:
        self._session.query(_DELETE_SCHEDULE, job_type)
        if schedule:
            plan, next_at, last_job_id = schedule
            self._session.query(_INSERT_SCHEDULE, job_type, to_stored(plan), next_at, last_job_id)

    def save_tick(self, job_type: str, next_at: int, last_job_id: int | None) -> None:
        self._session.query(_SAVE_TICK, next_at, last_job_id, job_type)

    def enqueue(self, envelope: bytes) -> int:
        return self._store.insert(self._session, [envelope])[0]

    def record(self, actor: str, action: str, target: str, job_id: int | None, keep: int) -> None:
        session = self._session
        session.query(_INSERT_ACTION, self.reader.control().now, actor, action, target, job_id)
        [(first, last)] = session.rows(_READ_ACTION_IDS)
        if first <= last - keep:
            session.query(_DELETE_ACTIONS, last - keep)

    def amend_record(self, action_id: int, target: str) -> None:
        self._session.query(_AMEND_ACTION, target, action_id)

    def shift_clock(self, milliseconds: int) -> None:
        for statement in _SHIFT_CLOCK:
            self._change_catalog(statement, milliseconds)

    def commit(self) -> None:
        if self._catalog_changed:
            self._session.query(self._session.sql.RAISE_REVISION)
            self._store.announce(self._session, [hints.CATALOG, hints.READY])
        self._session.commit()

    def _add_flow(self, job_type: str) -> None:
        if not self._session.rows(_HAS_FLOW, job_type):
            self._session.query(_INSERT_FLOW, job_type)

    def _change_catalog(self, statement: str, *parameters: object) -> None:
        """Queue a change after which every node has to read the catalog again."""
        self._session.query(statement, *parameters)
        self._catalog_changed = True
