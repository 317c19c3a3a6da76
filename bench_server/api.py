"""The JSON API for browsing. ``/api/openapi.json`` describes it."""

from typing import Annotated, Any, Generic, TypeVar

import fastapi
from amaranth_ecc.bench_server import comparison, leaderboards
from amaranth_ecc.bench_server.leaderboards import Leaderboard
from amaranth_ecc.bench_server.looks import recorded_curve
from amaranth_ecc.bench_server.rendering import ThisVisit
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from amaranth_ecc.bench.metrics import DEFAULT_METRIC, METRICS, Metric
from amaranth_ecc.bench.published import Paper, Peer, papers, peers
from amaranth_ecc.bench.record import Category, Kind, Origin, Record, Status
from amaranth_ecc.bench.store import Query, Store

MOST_ITEMS = 200
Item = TypeVar("Item")
Offset = Annotated[int, fastapi.Query(ge=0, le=10**9, description="How many items to skip")]
Limit = Annotated[int, fastapi.Query(ge=1, le=MOST_ITEMS, description="The most items to give")]
Sort = Annotated[str, fastapi.Query(json_schema_extra={"enum": [*METRICS, "bits", "design", "measured_at"]})]


class Problem(BaseModel):
    detail: str = Field(description="What was wrong, in one line")


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem} for status in statuses}


class Page(BaseModel, Generic[Item]):
    total: int = Field(description="How many items there are on all pages")
    offset: int
    items: list[Item]


class Comparison(BaseModel):
    results: list[str] = Field(description="The ids, in the order of each metric's entries")
    differences: list[str] = Field(description="What makes the results unlike, so that this is no ranking")
    metrics: dict[str, list[comparison.Ratio | None]]


router = APIRouter(prefix="/api", responses=problems(422))


def found(store: Store, id: str) -> Record:
    if record := store.get(id):
        return record
    raise HTTPException(404, f"There is no result {id[:60]!r}")


@router.get("/results")
def list_results(
    visit: ThisVisit,
    design: Annotated[str | None, fastapi.Query(description="With its non-default parameters")] = None,
    kind: Kind | None = None,
    curve: Annotated[str | None, fastapi.Query(description="By any of its names")] = None,
    device: str | None = None,
    category: Category | None = None,
    status: Status | None = None,
    origin: Origin | None = None,
    history: Annotated[bool, fastapi.Query(description="Include superseded records")] = False,
    sort: Sort = DEFAULT_METRIC,
    reverse: Annotated[bool, fastapi.Query(description="Worst first")] = False,
    offset: Offset = 0,
    limit: Limit = 50,
) -> Page[Record]:
    """The records that match every filter given, best first. Failed runs come last."""
    query = Query(
        design=design,
        kind=kind,
        curve=curve and recorded_curve(curve),
        device=device,
        category=category,
        status=status,
        origin=origin,
        current=None if history else True,
    )
    items = visit.store.page(query, sort=sort, reverse=reverse, offset=offset, limit=limit)
    return Page[Record](total=visit.store.count(query), offset=offset, items=items)


@router.get("/results/{id}", responses=problems(404))
def get_result(visit: ThisVisit, id: str) -> Record:
    """One record."""
    return found(visit.store, id)


@router.get("/compare", responses=problems(404))
def compare_results(
    visit: ThisVisit, id: Annotated[list[str], fastapi.Query(max_length=comparison.MOST_COMPARED)]
) -> Comparison:
    """Every metric of these records, as a ratio to the first one's."""
    records = [found(visit.store, one) for one in id]
    return Comparison(
        results=id, differences=comparison.differences(records), metrics=comparison.ratios(records)
    )


@router.get("/leaderboards")
def list_leaderboards(visit: ThisVisit, offset: Offset = 0, limit: Limit = MOST_ITEMS) -> Page[Leaderboard]:
    """Each kind, curve and device that has results."""
    boards = leaderboards.leaderboards(visit.store)
    return Page[Leaderboard](total=len(boards), offset=offset, items=boards[offset : offset + limit])


@router.get("/metrics")
def list_metrics() -> list[Metric]:
    """Each metric's definition, unit and better direction."""
    return list(METRICS.values())


@router.get("/papers")
def list_papers() -> list[Paper]:
    """The papers and their published figures, which come from other chips and tools."""
    return list(papers().values())


@router.get("/peers")
def list_peers() -> list[Peer]:
    """Other open cores, measured outside the runner."""
    return list(peers())
