"""The simulation's progress: what workers say, and what must then be shown."""

from collections import defaultdict
from random import Random

from inturn._core.progress import JobProgress, Update
from tests.simulation.promises import require
from tests.simulation.trouble import troubling

SITUATIONS = {
    *("progress was shown", "progress went with its activation", "progress came too late"),
    *("progress was written at a later try", "a remote worker's progress was dropped"),
}


class Progress:
    """Each thing that is said has a higher number than all before it."""

    def __init__(self, world, seed):
        self._world, self._rng = world, Random(f"progress {seed}")
        self._seen = world.promises.seen
        self.is_used = seed % 5 == 2
        self._number = 0
        self._unwritten = defaultdict(dict)  # By node, this has the last number of each activation.
        self._failed = set()  # The last write of these nodes has failed.
        self._writing = {}  # This has the numbers that are being written, by the writer's store.
        self._written = {}
        self._shown = {}
        self._extended = []

    def extended(self, node, job):
        """A remote worker's `extend` was accepted, and its progress is next to be stored."""
        self._extended += [(node, job)] if self.is_used and job.others is None else []

    def step(self):
        if not self.is_used:
            return
        world, rng = self._world, self._rng
        while self._extended:
            self._write_for_remote(*self._extended.pop(0))
        for worker, job in list(world.running):
            if job.others is None and worker.node.awake and rng.random() < 0.7:
                if self._is_stalled(job) and rng.random() < 0.5:  # Its next start may overtake.
                    world.work(worker, job, "yield")
                elif worker.remote:
                    world.extend(rng.choice(world.nodes), job)
                else:
                    self._unwritten[worker.node][job.id, job.number] = self._say()
                    worker.node.progress.post(job.id, job.number, JobProgress(self._number))
        for node in list(world.nodes):
            if node.awake and node.writer not in self._writing and rng.random() < 0.5:
                self._write(node)

    def check_commit(self):
        if not self.is_used:
            return
        world, rows = self._world, self._world.promises.rows
        self._written |= self._writing.get(world.database.committer, {})
        reader = world.store.reader_on(world.database.session)
        found = reader.progress({row.id: row.activation for row in rows.values()})
        shown = {(i, rows[i].activation): progress.done for i, progress in found.items()}
        for key, number in self._shown.items():
            require(shown.get(key, number) >= number, "progress never goes back", key, shown)
        latest = {(row.id, row.activation) for row in rows.values()}
        due = {key: self._written[key] for key in latest & self._written.keys()}
        require(shown == due, "the latest progress is shown", shown, due)
        self._seen["progress was shown"] += bool(shown)
        self._seen["progress went with its activation"] += not self._shown.keys() <= latest
        self._shown = shown

    def _is_stalled(self, job):
        return any((job.id, job.number) in numbers for numbers in self._writing.values())

    def _say(self):
        self._number += 1
        return self._number

    def _write(self, node):
        numbers = self._writing[node.writer] = self._unwritten.pop(node, {})
        with troubling(node, node.writer, self._rng) as trouble:
            node.progress.write()
        del self._writing[node.writer]
        if trouble.failed:
            self._unwritten[node] = numbers | self._unwritten[node]
            self._failed.add(node)
            return
        self._require_shown(numbers)
        self._seen["progress came too late"] += not numbers.keys() <= self._shown.keys()
        self._seen["progress was written at a later try"] += bool(numbers) and node in self._failed
        self._failed.discard(node)

    def _write_for_remote(self, node, job):
        if not node.awake or node.writer in self._writing:
            return
        numbers = self._writing[node.writer] = {(job.id, job.number): self._say()}
        with troubling(node, node.writer, self._rng, may_stall=False) as trouble:
            node.progress.write_now([Update(job.id, job.number, JobProgress(self._number))])
        del self._writing[node.writer]
        if not (trouble.planned or self._world.database.down):
            self._require_shown(numbers)
        self._seen["a remote worker's progress was dropped"] += trouble.commit == "lost"

    def _require_shown(self, numbers):
        rows = self._world.promises.rows
        for (job_id, activation), number in numbers.items():
            if job_id in rows and rows[job_id].activation == activation:
                is_shown = self._shown.get((job_id, activation)) == number
                require(is_shown, "no progress is lost", job_id, number, self._shown)
