"""What a leaderboard holds. Only records of one kind, curve, device and category are ranked together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field

from amaranth_ecc.bench.metrics import DEFAULT_METRIC
from amaranth_ecc.bench.pareto import pareto_front
from amaranth_ecc.bench.record import Kind, Record
from amaranth_ecc.bench.schema import records
from amaranth_ecc.bench.store import Query, Store

USUAL_CURVE = "secp256r1"
USUAL_DEVICE = "ecp5-85f"


class Leaderboard(BaseModel):
    kind: Kind
    curve: str
    device: str
    results: int = Field(description="Current records, failed and unranked ones included")


def leaderboards(store: Store) -> list[Leaderboard]:
    key = (records.c.kind, records.c.curve, records.c.device)
    select = sa.select(*key, sa.func.count().label("results")).where(*Query().conditions()).group_by(*key)
    with store.reading() as connection:
        return [Leaderboard(**row) for row in connection.execute(select).mappings()]


def nearest(boards: Sequence[Leaderboard], kind: str, curve: str, device: str) -> Leaderboard | None:
    """The leaderboard most like the one described."""

    def likeness(b: Leaderboard) -> tuple[int, ...]:
        usual = (b.curve == USUAL_CURVE, b.device == USUAL_DEVICE)
        return (b.kind == kind, b.curve == curve, b.device == device, *usual, b.results)

    return max(boards, key=likeness, default=None)


@dataclass(frozen=True)
class Listing:
    """One page of the records that ``query`` matches, in order."""

    query: Query
    rows: list[Record]
    total: int
    offset: int


def listing(store: Store, query: Query, sort: str, reverse: bool, page: int, size: int) -> Listing:
    offset, total = (page - 1) * size, store.count(query)
    rows = store.page(query, sort=sort, reverse=reverse, offset=offset, limit=size) if offset < total else []
    return Listing(query, rows, total, offset)


def front(store: Store, query: Query) -> list[Any]:
    """The area-time Pareto front of all that ``query`` matches, from the smallest to the fastest."""
    c = records.c
    points = sa.select(c.area, c.time_us, c.number).where(*query.conditions(), c.area_time > 0)
    with store.reading() as connection:
        # What one of the best beats is not on the front, and leaving that in the database saves most time.
        best = connection.execute(points.order_by(c.area_time).limit(200))
        rivals = pareto_front((area, time, (area, time)) for area, time, _ in best)
        unbeaten = [(c.area < area) | (c.time_us <= time) for area, time in rivals[:: len(rivals) // 20 + 1]]
        edge = pareto_front((area, time, n) for area, time, n in connection.execute(points.where(*unbeaten)))
        numbers = sa.bindparam("numbers", edge, expanding=True, literal_execute=True)
        select = sa.select(c.id, c.design, c.area, c.time_us).where(c.number.in_(numbers))
        return list(connection.execute(select.order_by(c.area)))


def leaders(store: Store, query: Query, edge: Sequence[Any]) -> dict[str, Record]:
    """The best record by each of the figures that people choose on. ``edge`` is the Pareto front."""
    if not edge:
        return {}
    best = {
        DEFAULT_METRIC: store.get(min(edge, key=lambda row: row.area * row.time_us).id),
        "time_us": store.get(edge[-1].id),
        "area": store.get(edge[0].id),
        "throughput": next(iter(store.page(query, sort="throughput", limit=1)), None),
    }
    return {metric: record for metric, record in best.items() if record}


def across_sizes(store: Store, query: Query, designs: Sequence[str], metric: str) -> Sequence[Any]:
    """A figure of these designs on every curve, on the device of ``query``."""
    figure = records.c[metric].label("figure")
    # By design first: the index by leaderboard would scan every curve's records.
    theirs = sa.select(records.c.number).where(records.c.design.in_(designs))
    others = replace(query, kind=None, curve=None, current=None).conditions()
    select = sa.select(records.c.id, records.c.design, records.c.curve, records.c.bits, figure)
    select = select.where(records.c.number.in_(theirs), records.c.current.is_not(False), *others, figure > 0)
    with store.reading() as connection:
        return connection.execute(select.order_by(records.c.number)).all()
