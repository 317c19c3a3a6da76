"""Static scheduling of tasks on units with fixed latencies, for the compilers of both kinds of field.

Tasks are placed greedily in an order of priority, and a seeded hill climb improves that order. A loop
is scheduled modulo its period: all of an iteration's tasks start within one period, but they may finish
during the next. The result depends on the tasks alone, so netlists are reproducible.

Tasks that claim no resource leave nothing to search. Each starts as early as it can, a loop has the shortest
period that there is, and one iteration may span several.
"""

import heapq
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import NamedTuple


class Claim(NamedTuple):
    """Sole use of ``resource`` for ``length`` cycles, from ``offset`` cycles after a task's start."""

    resource: Hashable
    offset: int = 0
    length: int = 1


class Option(NamedTuple):
    """One way to run a task. A task that needs its result can start ``latency`` cycles after it."""

    unit: Hashable
    latency: int
    claims: tuple[Claim, ...]


class Lag(NamedTuple):
    """At least ``cycles`` after the start of ``task``, or of its ``previous`` iteration. It may be < 0."""

    task: int
    cycles: int
    previous: bool = False


@dataclass
class Task:
    """One operation. Other tasks are named by their index, and within an iteration are earlier ones."""

    options: Sequence[Option]
    needs: list[int] = field(default_factory=list)  # It takes their results.
    after: list[int] = field(default_factory=list)  # It starts no sooner than they do.
    carried: list[int] = field(default_factory=list)  # It takes their results from the previous iteration.
    lags: list[Lag] = field(default_factory=list)
    release: int = 0  # It starts no sooner than this.


@dataclass(frozen=True)
class Schedule:
    starts: tuple[int, ...]
    options: tuple[Option, ...]
    period: int  # From one iteration to the next. For straight-line code, until all is quiet.

    @property
    def finish(self) -> int:
        """The cycle in which the last result is there."""
        return max(start + option.latency for start, option in zip(self.starts, self.options, strict=True))


def schedule(tasks: Sequence[Task], *, loop: bool = False, tail: int = 1, effort: int = 20) -> Schedule:
    """A short schedule for at least one task, from about ``effort`` attempts for each task.

    Where tasks claim resources, the last starts at least ``tail`` cycles before the period ends.
    """
    if not any(option.claims for task in tasks for option in task.options):
        return _earliest(tasks, loop)
    random = Random(0)
    ranks = _critical_path_ranks(tasks)
    best = _place_once(tasks, ranks, tail)
    attempts = effort * len(tasks) if len(tasks) > 1 else 1
    for _ in range(attempts // 4 if loop else attempts):
        trial = _place_once(tasks, trial_ranks := _nudged(ranks, random), tail)
        if trial.period <= best.period:
            best, ranks = trial, trial_ranks
    if not loop:
        return best

    floor = _resource_bound(tasks)
    step = max(1, (best.period - floor) // 2)
    lateness = None
    for attempt in range(4 * attempts):
        if best.period <= floor:
            break
        if attempt % (attempts // 4 + 1) == 0 and attempt and step > 1:
            step, lateness = step // 2, None
        trial_ranks = ranks if lateness is None else _nudged(ranks, random)
        late, trial = _place_periodic(tasks, trial_ranks, max(floor, best.period - step), tail)
        if lateness is None or late <= lateness:
            ranks, lateness = trial_ranks, late
        if trial:
            best, lateness = trial, None
    return best


def _earliest(tasks: Sequence[Task], loop: bool) -> Schedule:
    order, once = list(range(len(tasks))), _place_once(tasks, [0.0] * len(tasks), 1)

    def within(period: int) -> Schedule | None:
        # A longest path passes each task once at most.
        for starts, options, early in islice(_relaxations(tasks, order, period), len(tasks) + 1):
            if not early:
                return Schedule(tuple(starts), tuple(options), period)
        return None

    periods = range(1, once.period + max((abs(lag.cycles) for task in tasks for lag in task.lags), default=0))
    return (loop and within(1 + bisect_left(periods, True, key=lambda period: bool(within(period))))) or once


def _critical_path_ranks(tasks: Sequence[Task]) -> list[float]:
    """Lower for a task with a longer chain of work behind it."""
    tails = [task.options[0].latency for task in tasks]
    for index in reversed(range(len(tasks))):
        for earlier in tasks[index].needs:
            tails[earlier] = max(tails[earlier], tasks[earlier].options[0].latency + tails[index])
        for earlier in tasks[index].after:
            tails[earlier] = max(tails[earlier], tails[index])
    return [-tail / max(1, *tails) for tail in tails]


def _nudged(ranks: list[float], random: Random) -> list[float]:
    # Only `random()` is promised to give the same numbers in every Python.
    ranks = ranks.copy()
    for _ in range(1 + int(3 * random.random())):
        ranks[int(len(ranks) * random.random())] += 0.8 * (random.random() - 0.5)
    return ranks


def _resource_bound(tasks: Sequence[Task]) -> int:
    """No period is shorter than the work of the busiest pool of resources."""
    work: Counter[frozenset[Hashable]] = Counter()
    for task in tasks:
        for claims in zip(*(option.claims for option in task.options), strict=False):
            work[frozenset(claim.resource for claim in claims)] += min(claim.length for claim in claims)
    return max((-(-cycles // len(pool)) for pool, cycles in work.items()), default=1)


def _ordered(tasks: Sequence[Task], ranks: list[float]) -> list[int]:
    """The tasks by rank, each after all that it depends on."""
    before = [task.needs + task.after + [lag.task for lag in task.lags if not lag.previous] for task in tasks]
    waiting = list(map(len, before))
    dependants: list[list[int]] = [[] for _ in tasks]
    for index, earlier_ones in enumerate(before):
        for earlier in earlier_ones:
            dependants[earlier].append(index)
    ready = sorted((ranks[index], index) for index, count in enumerate(waiting) if not count)
    order: list[int] = []
    while ready:
        order.append(heapq.heappop(ready)[1])
        for later in dependants[order[-1]]:
            waiting[later] -= 1
            if not waiting[later]:
                heapq.heappush(ready, (ranks[later], later))
    return order


class _Table:
    """When each resource is busy, as one bit a cycle. With a period, time goes round a ring."""

    def __init__(self, period: int | None) -> None:
        self._period = period
        self._busy: defaultdict[Hashable, int] = defaultdict(int)

    def first_free(self, option: Option, earliest: int) -> int | None:
        period, blocked = self._period, 0
        for resource, offset, length in option.claims:
            busy = self._busy[resource]
            if period is None:
                busy >>= earliest + offset
            elif length > period:
                return None
            else:
                busy = (busy | busy << period | busy << 2 * period) >> (earliest + offset) % period
            covered = 1
            while covered < length:
                shift = min(covered, length - covered)
                busy |= busy >> shift
                covered += shift
            blocked |= busy
        delay = (~blocked & blocked + 1).bit_length() - 1
        return earliest + delay if period is None or delay < period else None

    def claim(self, option: Option, start: int) -> None:
        period = self._period
        for resource, offset, length in option.claims:
            cycles = (1 << length) - 1
            if period is None:
                self._busy[resource] |= cycles << start + offset
            else:
                cycles <<= (start + offset) % period
                self._busy[resource] |= cycles & (1 << period) - 1 | cycles >> period


def _place(
    tasks: Sequence[Task], order: list[int], releases: list[int], period: int | None
) -> tuple[list[int], list[Option]] | None:
    table = _Table(period)
    starts, options = [0] * len(tasks), [task.options[0] for task in tasks]
    for index in order:
        task, earliest, chosen = tasks[index], releases[index], None
        for earlier in task.needs:
            earliest = max(earliest, starts[earlier] + options[earlier].latency)
        for earlier in task.after:
            earliest = max(earliest, starts[earlier])
        for earlier, cycles, previous in task.lags:
            earliest = earliest if previous else max(earliest, starts[earlier] + cycles)
        for option in task.options:
            start = table.first_free(option, earliest)
            if start is not None and (
                chosen is None or start + option.latency < chosen[0] + chosen[1].latency
            ):
                chosen = start, option
        if chosen is None:
            return None
        starts[index], options[index] = chosen
        table.claim(options[index], starts[index])
    return starts, options


def _place_once(tasks: Sequence[Task], ranks: list[float], tail: int) -> Schedule:
    """A schedule whose period covers every result and claim, so that nothing overlaps what follows."""
    placed = _place(tasks, _ordered(tasks, ranks), [task.release for task in tasks], None)
    assert placed is not None  # Without a period, there is always a later cycle.
    starts, options = placed
    end = max(
        start + max(option.latency, tail, *(claim.offset + claim.length for claim in option.claims))
        for start, option in zip(starts, options, strict=True)
    )
    return Schedule(tuple(starts), tuple(options), end)


def _relaxations(
    tasks: Sequence[Task], order: list[int], period: int
) -> Iterator[tuple[list[int], list[Option], int]]:
    """Ever later placements, each with the cycles by which it is too early for the previous iteration."""
    releases = [task.release for task in tasks]
    while placed := _place(tasks, order, releases, period):
        starts, options = placed
        early = 0
        for index, task in enumerate(tasks):
            arrivals = [starts[producer] + options[producer].latency - period for producer in task.carried]
            arrivals += [starts[lag.task] + lag.cycles - period for lag in task.lags if lag.previous]
            for arrival in arrivals:
                if arrival > starts[index]:
                    early += arrival - starts[index]
                    releases[index] = max(releases[index], arrival)
        yield starts, options, early


def _place_periodic(
    tasks: Sequence[Task], ranks: list[float], period: int, tail: int
) -> tuple[float, Schedule | None]:
    """By how many cycles these ranks miss ``period``, and the schedule if they meet it."""
    least = float("inf")
    for starts, options, early in islice(_relaxations(tasks, _ordered(tasks, ranks), period), 3):
        first = min(starts)
        overrun = sum(max(0, start - first - period + tail) for start in starts)
        if not overrun and not early:
            return 0, Schedule(tuple(start - first for start in starts), tuple(options), period)
        least = min(least, overrun + early)
        if not early:
            break
    return least, None
