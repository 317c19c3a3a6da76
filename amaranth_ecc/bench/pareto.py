"""Which designs nothing else beats in both area and time."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf
from typing import TypeVar

from amaranth_ecc.bench.record import Record

Item = TypeVar("Item")


def pareto_front(points: Iterable[tuple[float, float, Item]]) -> list[Item]:
    """The items of the points (x, y, item) that no other matches in both and beats in one, by rising x."""
    front: list[Item] = []
    last = (inf, inf)
    for x, y, item in sorted(points, key=lambda point: point[:2]):
        if y < last[1] or (x, y) == last:
            front.append(item)
            last = (x, y)
    return front


def pareto_ids(records: Iterable[Record]) -> set[str]:
    """The ids of the records on the area-time front of their own kind, curve, device and category."""
    boards: defaultdict[tuple[str, ...], list[tuple[float, float, str]]] = defaultdict(list)
    for r in records:
        if r.status == "ok" and r.area is not None and r.time_us is not None:
            boards[r.board].append((r.area, r.time_us, r.id))
    return {id for points in boards.values() for id in pareto_front(points)}
