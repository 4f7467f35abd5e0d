"""Which streams take which jobs, and how many each has room for."""

from collections import Counter, deque
from collections.abc import Iterable, Mapping, Set
from operator import attrgetter

from inturn._core.catalog import TypeVersion
from inturn._core.dispatch import Capacity, Delivery, Subscription
from inturn._core.job import ActivationKey, Job

Wanted = Mapping[str, frozenset[int] | None]  # Each type has its versions, or None for all.

_VERSION, _LOST = attrgetter("version"), attrgetter("lost")


class Streams:
    """A node's open streams by job type, so that a round spends nothing on the idle ones."""

    def __init__(self, streams: Iterable[Subscription] = ()) -> None:
        self.all: dict[Subscription, None] = {}
        self.by_type: dict[str, dict[Subscription, None]] = {}
        self.local: dict[Subscription, None] = {}  # These are under the node's own lease.
        self.capacities = Counter[Capacity]()
        self.batched = Counter[str]()  # This counts the takers of each type's batches.
        self._wanted: dict[str, frozenset[int] | None] = {}
        self._changed_types: set[str] | None = None  # This is None while nothing has changed.
        for stream in streams:
            self.add(stream)

    def add(self, stream: Subscription) -> None:
        self.remove(stream)
        self.all[stream] = None
        if stream.timeout_ms is None:
            self.local[stream] = None
        self.capacities[stream.capacity] += 1
        self.batched.update(job_type for job_type, _ in stream.batch_sizes)
        for job_type in stream.types:
            self.by_type.setdefault(job_type, {})[stream] = None
        self._note_change(stream)

    def remove(self, stream: Subscription) -> None:
        if stream not in self.all:
            return
        del self.all[stream]
        self.local.pop(stream, None)
        if stream.batch_sizes:
            self.batched -= Counter(job_type for job_type, _ in stream.batch_sizes)
        self.capacities[stream.capacity] -= 1
        if not self.capacities[stream.capacity]:
            del self.capacities[stream.capacity]
        for job_type in stream.types:
            del self.by_type[job_type][stream]
            if not self.by_type[job_type]:
                del self.by_type[job_type]
        self._note_change(stream)

    def wanted(self) -> Wanted:
        """This returns the same object until the streams change, and never changes that object."""
        if self._changed_types is not None:
            self._wanted = self._wanted.copy()
            for job_type in self._changed_types:
                if job_type in self.by_type:
                    self._wanted[job_type] = self._versions_of(job_type)
                else:
                    self._wanted.pop(job_type, None)
            self._changed_types = None
        return self._wanted

    def ahead(self, now: float, most: int) -> dict[Capacity, int]:
        """How many jobs each worker that reserves any takes beyond its free slots."""
        return {each.capacity: n for each in self.local if (n := min(each.ahead(now), most))}

    def _note_change(self, stream: Subscription) -> None:
        if self._changed_types is None:
            self._changed_types = set()
        self._changed_types.update(stream.types)

    def _versions_of(self, job_type: str) -> frozenset[int] | None:
        versions: frozenset[int] = frozenset()
        for stream in self.by_type[job_type]:
            if (taken := stream.types[job_type]) is None:
                return None
            versions |= taken
        return versions


class Slots:
    """The free slots of a node's streams during one round. The streams are not changed.

    The jobs in `pushed` hold slots, except for the `ended` ones, which the round settles. The
    places of the jobs that a worker takes `ahead` count as slots too.
    """

    def __init__(
        self,
        streams: Streams,
        pushed: Mapping[ActivationKey, Delivery],
        ended: Set[ActivationKey] = frozenset(),
        ahead: Mapping[Capacity, int] | None = None,
    ) -> None:
        self.streams, self._pushed, self._ended = streams, pushed, ended
        self.ahead = ahead or {}
        freed = [each[1].capacity for each in map(pushed.get, ended) if each]
        self._freed: Mapping[Capacity, int] = Counter(freed) if freed else {}
        # These are filled in as the round comes across a capacity, a long poll or a job type.
        self._free: dict[Capacity, int] = {}
        self._poll_room: dict[Subscription, int] = {}
        self._rotations: dict[str, deque[Subscription]] = {}

    def unused(self) -> "Slots":
        """A copy from which nothing has been taken yet."""
        return Slots(self.streams, self._pushed, self._ended, self.ahead)

    def free(self) -> int:
        return sum(map(self._free_in, self.streams.capacities))

    def free_without_reserve(self) -> dict[Capacity, int]:
        """The slots that are really free before the round starts a job, where a worker reserves."""
        return {each: max(0, each.size - self._used_in(each)) for each in self.ahead}

    def wants(self, job_type: str) -> bool:
        return any(map(self._room_of, self.streams.by_type.get(job_type, ())))

    def room_for(self, key: TypeVersion, most: int) -> dict[Capacity, int]:
        """The slots that jobs of the type and version could get. It stops counting at `most`."""
        rooms: dict[Capacity, int] = {}
        for stream in self.streams.by_type.get(key[0], ()):
            if _takes(stream, key) and (room := self._room_of(stream)):
                capacity = stream.capacity
                before = rooms.get(capacity, 0)
                rooms[capacity] = min(self._free[capacity], before + room)
                if (most := most - rooms[capacity] + before) <= 0:
                    break
        return rooms

    def batch_size(self, key: TypeVersion) -> int:
        """The largest batch of such jobs that a stream with room takes, or 0 if none takes any."""
        if key[0] not in self.streams.batched:
            return 0
        streams = self.streams.by_type[key[0]]
        return max((each.batch_size(key) for each in streams if self._room_of(each)), default=0)

    def keep_for(self, key: TypeVersion) -> bool:
        """Give nothing more to the streams that take such jobs. Returns whether any had room."""
        rooms = self.room_for(key, 2**62)
        self._free.update(dict.fromkeys(rooms, 0))
        return bool(rooms)

    def reserve_run(self, job_type: str, jobs: list[Job]) -> tuple[Subscription, int] | None:
        """A shortcut for `reserve` in the usual case of one stream and ordinary jobs.

        It returns that stream and how many of the first `jobs` it takes, or None in any other case.
        """
        streams = self.streams.by_type.get(job_type, ())
        if len(streams) != 1:
            return None
        [stream] = streams
        versions, run = stream.types[job_type], jobs[: self._room_of(stream)]
        if versions is not None and not versions.issuperset(map(_VERSION, run)):
            return None
        if any(map(_LOST, run)):
            return None
        self._take(stream, len(run))
        return stream, len(run)

    def reserve(self, key: TypeVersion) -> Subscription | None:
        """Take a slot for one job from the streams in rotation. Returns None if there is none."""
        streams = self.streams.by_type.get(key[0], ())
        for stream in streams if len(streams) == 1 else self._in_rotation(key):
            if self._room_of(stream) and _takes(stream, key):
                self._take(stream, 1)
                return stream
        return None

    def reserve_alone(self, key: TypeVersion, young_since: int) -> Subscription | None:
        """Take all the slots of a worker that runs nothing.

        If there is none, one worker gets no other job so that it empties, provided that all its
        jobs have started since `young_since`. An older job may run for a long time yet.
        """
        busy = []
        for stream in self._in_rotation(key):
            if self._free[stream.capacity] == self._size_of(stream.capacity):
                self._free[stream.capacity] = 0
                return stream
            busy.append(stream.capacity)
        old = {
            stream.capacity
            for activation, (job, stream) in self._pushed.items()
            if (job.started_at or 0) < young_since and activation not in self._ended
        }
        if emptying := next((capacity for capacity in busy if capacity not in old), None):
            self._free[emptying] = 0
        return None

    def _in_rotation(self, key: TypeVersion) -> Iterable[Subscription]:
        """The streams with room for such a job. Each goes to the back as it is yielded."""
        streams = self._rotations.get(key[0])
        if streams is None:
            streams = self._rotations[key[0]] = deque(self.streams.by_type.get(key[0], ()))
        for _ in range(len(streams)):
            stream = streams.popleft()
            if self._room_of(stream):
                streams.append(stream)
                if _takes(stream, key):
                    yield stream

    def _free_in(self, capacity: Capacity) -> int:
        free = self._free.get(capacity)
        if free is None:
            used = self._used_in(capacity)
            free = 0 if used and capacity.alone else max(0, self._size_of(capacity) - used)
            self._free[capacity] = free
        return free

    def _used_in(self, capacity: Capacity) -> int:
        return capacity.used - self._freed.get(capacity, 0)

    def _size_of(self, capacity: Capacity) -> int:
        return capacity.size + self.ahead.get(capacity, 0)

    def _room_of(self, stream: Subscription) -> int:
        free = self._free_in(stream.capacity)
        return free if stream.once is None else min(free, self._poll_room.get(stream, stream.once))

    def _take(self, stream: Subscription, count: int) -> None:
        self._free[stream.capacity] -= count
        if stream.once is not None:
            self._poll_room[stream] = self._poll_room.get(stream, stream.once) - count


def _takes(stream: Subscription, key: TypeVersion) -> bool:
    versions = stream.types[key[0]]
    return versions is None or key[1] in versions
