"""Checks what a queue depends on: its schema, the database's settings, and its own tables."""

from itertools import islice
from typing import Literal

import msgspec

from inturn._audit.lines import Walk
from inturn._audit.links import find_lost_links
from inturn._audit.stranded import find_stranded
from inturn._core.errors import DatabaseError, DatabaseUnavailable, SchemaError
from inturn._core.words import counted, span
from inturn._inspect.reasons import START_WORKER
from inturn._inspect.view import look
from inturn._stores.contract import FORMAT, Doctor, ReadOnlyStore
from inturn._stores.records import WriteAheadLog

OLD_TRANSACTION_MS = 300_000
LARGE_WAL_BYTES = 256 * 1024 * 1024
SAMPLE = 2000
_FAULTS_SHOWN = 5


class Check(msgspec.Struct):
    name: str
    status: Literal["ok", "warning", "problem"]
    text: str
    fix: str | None = None


class Diagnosis(msgspec.Struct):
    ok: bool  # This is true if no check has found a problem.
    checks: list[Check]


def diagnose(store: ReadOnlyStore, *, full: bool = False) -> Diagnosis:
    """`full` checks every job, lock and line, which can take minutes."""
    doctor = store.doctor()
    schema = _schema(doctor, store.address.kind)
    checks = [schema, _durability(doctor), _wake_ups(doctor), _transactions(doctor)]
    if schema.status != "problem":  # These checks need the tables and their indexes.
        checks += _queue(store, full)
    return Diagnosis(all(check.status != "problem" for check in checks), checks)


def _schema(doctor: Doctor, kind: str) -> Check:
    if missing := doctor.missing_parts():
        text = f"Missing or disabled: {', '.join(sorted(missing))}."
        return Check("schema", "problem", text, "Restore them as `inturn migrate --sql` shows.")
    if leftovers := doctor.leftovers():
        text = f"Release 1's indexes slow every job until they go: {', '.join(sorted(leftovers))}."
        fix = "Run `inturn migrate` again, at a time when no long transaction is open."
        return Check("schema", "warning", text, fix)
    return Check("schema", "ok", f"Format {FORMAT} is complete, on {kind} {doctor.version()}.")


def _durability(doctor: Doctor) -> Check:
    if not (risks := doctor.risks()):
        return Check("durability", "ok", "Commits are flushed to the disk.")
    text = " ".join(risk.text for risk in risks) + " A crash can lose committed jobs."
    return Check("durability", "warning", text, " ".join(risk.fix for risk in risks))


def _wake_ups(doctor: Doctor) -> Check:
    name, found = "wake-ups", doctor.wake_ups()
    fix = "Set INTURN_LISTEN_URL to the same database, direct or through a pool in session mode."
    match found.how:
        case "polled":
            return Check(name, "ok", f"Idle nodes poll every {span(found.ms)}.")
        case "heard":
            return Check(name, "ok", f"A NOTIFY arrived in {span(found.ms)}.")
        case "pooled":
            text = "Behind a pooler, LISTEN may not work, so nodes poll."
            return Check(name, "warning", text, fix)
        case "off":
            text = "inturn.notify is off, so new jobs wait for a poll."
            return Check(name, "warning", text, "Reset inturn.notify, unless that is meant.")
        case "unheard":
            return Check(
                name, "warning", f"A NOTIFY did not arrive within {found.ms // 1000} s.", fix
            )


def _transactions(doctor: Doctor) -> Check:
    name = "transactions"
    try:
        found = doctor.old_readers()
    except (DatabaseUnavailable, SchemaError):
        raise
    except DatabaseError as error:  # The user may lack a privilege.
        return Check(name, "warning", f"Not checked. {error}")
    if isinstance(found, WriteAheadLog):
        text = f"The write-ahead log has {found.size / 2**20:,.0f} MiB."
        if found.size < LARGE_WAL_BYTES:
            return Check(name, "ok", text)
        return Check(name, "warning", f"{text} An open reader may keep it growing.", found.fix)
    if (oldest := found.oldest) and oldest.age_ms >= OLD_TRANSACTION_MS:
        text = f"A transaction ({oldest.what}) has been open for {span(oldest.age_ms)}."
        text += " It keeps dead rows, which slows the queue."
        return Check(name, "warning", text, oldest.fix)
    whose = "" if found.of_all_users else " of this user's"
    return Check(name, "ok", f"No transaction{whose} is older than {span(OLD_TRANSACTION_MS)}.")


def _queue(store: ReadOnlyStore, full: bool) -> list[Check]:
    with look(store) as view:
        walk = Walk(exact=True, every_job=True) if full else Walk(most=SAMPLE)
        faults = dict.fromkeys(f.text for f in islice(walk.faults(view.reader), _FAULTS_SHOWN))
        lost = find_lost_links(view.reader, sample=None if full else SAMPLE)
        for *_, job_id in islice(lost, _FAULTS_SHOWN):
            faults[f"Job {job_id} has lost its link to its group or to what it depends on."] = None
        running, stranded = len(view.nodes), find_stranded(view.reader)
    if faults:
        fix = "Run `inturn doctor --repair`. If nobody has edited inturn's tables, report a bug."
        lines = Check("lines", "problem", " ".join(faults), fix)
    elif walk.partial:
        text = "A sample of the jobs, locks and lines agrees."
        lines = Check("lines", "ok", text, "To check them all, run `inturn doctor --full`.")
    else:
        lines = Check("lines", "ok", "All jobs, locks and lines agree.")
    if stranded:
        text, fix = " ".join(s.text for s in stranded), " && ".join(s.fix for s in stranded)
        return [lines, Check("nodes", "warning", text, fix)]
    if running:
        return [lines, Check("nodes", "ok", f"{counted(running, 'node')} running.")]
    return [lines, Check("nodes", "warning", "No node is running.", START_WORKER)]
