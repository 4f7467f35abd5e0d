"""The simulation's forced retries and cancels, and what they must do to the jobs of a worker."""

from random import Random
from unittest import mock

from inturn._core.commands import Command
from inturn._service import act
from tests.simulation.policy import has_given_up
from tests.simulation.promises import require

SITUATIONS = {
    *("forced retry", "forced cancel", "a forced retry overrode a cancel"),
    *("a batch was taken back through a later job", "a report came after a forced command"),
}


class Forcing:
    def __init__(self, world, seed):
        self._world, self._rng = world, Random(f"forcing {seed}")
        self.is_used = seed % 10 >= 8
        self.taking = set()  # The command that is under way takes back the jobs with these ids.
        self.taken = set()  # These activations were taken back, each given as an id and a number.

    def step(self):
        world, rng = self._world, self._rng
        if not self.is_used or world.is_calm or world.database.down or rng.random() < 0.8:
            return
        active = [row for row in world.promises.rows.values() if row.state == "active"]
        likely = active + [row for row in active if row.slot != row.id] * 3
        if active:
            named = {row.id for row in rng.choices(likely, k=rng.choice([1, 1, 3]))}
            if rng.random() < 0.2:
                world.cancel(min(named))
            self._force(rng.choice(["retry", "retry", "cancel"]), sorted(named))

    def _force(self, verb, ids):
        world, promises = self._world, self._world.promises
        before = promises.rows
        named = [before[i] for i in ids if before[i].state == "active" and before[i].node]
        slots = {row.slot for row in named}
        jobs = [row for row in before.values() if row.slot in slots and row.node is not None]
        stopping = world.database.rows("SELECT id FROM inturn_jobs WHERE cancelling")
        stopping = {job_id for (job_id,) in stopping}
        cancelled = stopping | set(ids) if verb == "cancel" else stopping - set(ids)
        promises.cancelled |= cancelled
        self.taking = {row.id for row in jobs}
        world.note("force", verb, ids)
        # No worker here reserves jobs, so there is nothing to wait for after the command.
        with mock.patch.object(act, "HOLD_S", 0), world.unless_poisoned():
            act.command_jobs(world.store, [r.id for r in named], Command(verb, force=True), None)
            for old in jobs:
                if not promises.is_tampered(old.slot, *(r.id for r in jobs if r.slot == old.slot)):
                    self._check(old, promises.rows[old.id], is_cancelled=old.id in cancelled)
            promises.seen[f"forced {verb}"] += bool(named)
            promises.seen["a forced retry overrode a cancel"] += bool(stopping - cancelled)
            promises.seen["a batch was taken back through a later job"] += not slots <= set(ids)
        self.taking = set()

    def _check(self, old, new, *, is_cancelled):
        require(new.node is None and new.activation > old.activation, "forced: fenced", old, new)
        require(new.lost == old.lost, "forced: no loss is counted", old, new)
        require((new.state == "cancelled") == is_cancelled, "forced: who is cancelled", old, new)
        if not is_cancelled and not has_given_up(new):
            is_in_place = new.state in ("ready", "waiting") and new.turn == old.turn
            require(is_in_place, "forced: in its place", old, new)
            require(new.attempt == old.attempt - 1, "forced: no attempt is used", old, new)
        self.taken.add((old.id, old.activation))
