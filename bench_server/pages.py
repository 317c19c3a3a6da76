"""The pages for browsing. Each view is its URL: nothing is kept between requests."""

import re
import sys
from collections import defaultdict
from dataclasses import replace
from typing import Annotated, Any

import fastapi
from amaranth_ecc.bench_server import charts, chooser, comparison, leaderboards
from amaranth_ecc.bench_server.api import Sort, found
from amaranth_ecc.bench_server.downloads import Table, table_of
from amaranth_ecc.bench_server.leaderboards import USUAL_CURVE, USUAL_DEVICE, Listing
from amaranth_ecc.bench_server.looks import KINDS, recorded_curve
from amaranth_ecc.bench_server.rendering import ThisVisit, Visit
from fastapi import APIRouter, HTTPException, Response

from amaranth_ecc import catalog
from amaranth_ecc.bench import schema
from amaranth_ecc.bench.metrics import DEFAULT_METRIC, METRICS, find_metric
from amaranth_ecc.bench.published import find_paper, papers, peers
from amaranth_ecc.bench.record import Kind, Record
from amaranth_ecc.bench.reproduce import DEVICES as PAPER_DEVICES
from amaranth_ecc.bench.reproduce import reproduce
from amaranth_ecc.bench.store import Query
from amaranth_ecc.errors import unknown
from amaranth_ecc.model.catalogue import CURVES, curve_label, find_curve
from amaranth_ecc.toolchain.devices import DEVICES, find_device

router = APIRouter(include_in_schema=False)

PAGE_ROWS = 100
Ids = Annotated[list[str], fastapi.Query(default_factory=list, max_length=comparison.MOST_COMPARED)]
PageNumber = Annotated[int, fastapi.Query(ge=1, le=10**6)]


def _listing(visit: Visit, query: Query, sort: str, reverse: bool = False, page: int = 1) -> Listing:
    size = sys.maxsize if visit.link.static else PAGE_ROWS  # A static table is sorted in the browser.
    return leaderboards.listing(visit.store, query, sort, reverse, page, size)


def _whole(visit: Visit, query: Query, sort: str, reverse: bool = False) -> Table:
    return table_of(visit.store.page(query, sort=sort, reverse=reverse, limit=sys.maxsize))


def _known_curve(name: str, boards: list[leaderboards.Leaderboard]) -> str:
    """A user's own curve is known only by its results."""
    return name if any(board.curve == name for board in boards) else find_curve(name).name


@router.get("/")
@router.get("/leaderboard")
def leaderboard(
    visit: ThisVisit,
    kind: Kind | None = None,
    curve: str = USUAL_CURVE,
    device: str = USUAL_DEVICE,
    sort: str = DEFAULT_METRIC,
    reverse: bool = False,
    page: PageNumber = 1,
) -> Response:
    store, link = visit.store, visit.link
    boards = leaderboards.leaderboards(store)
    curve, device = _known_curve(curve, boards), find_device(device).name
    if kind is None and (near := leaderboards.nearest(boards, "processor", curve, device)):
        kind, curve, device = near.kind, near.curve, near.device
    kind = kind or "processor"
    here = Query(kind=kind, curve=curve, device=device)

    synthesis_only = DEVICES[device].synthesis_only
    sort = "luts" if synthesis_only and sort == DEFAULT_METRIC else find_metric(sort).name
    ranked = replace(here, category="synthesis_only" if synthesis_only else "ranked", status="ok")
    queries = {"ranked": ranked, "as-published": replace(here, category="as_published", status="ok")}
    queries["failed"] = replace(here, failed=True)
    lists = {name: _listing(visit, query, sort, reverse, page) for name, query in queries.items()}
    rows = lists["ranked"].rows
    edge = leaderboards.front(store, ranked)

    shown = charts.charted(rows)
    sizes = leaderboards.across_sizes(store, ranked, [record.design for record in shown], sort)
    figures = [charts.area_against_time(rows, edge, link)] if edge else []
    figures += [charts.growth(sizes, sort, curve, link)]
    figures += [charts.bars(shown, name, link) for name in charts.BARS] + [charts.seeds(shown, link)]

    others = [peer for peer in peers() if (kind, peer.curve, peer.device) == ("processor", curve, device)]
    printed = [
        f for p in papers().values() for f in p.figures if (f.kind, f.curve) == (kind, curve) and f.ours
    ]
    tables = {name: lambda q=query: _whole(visit, q, sort, reverse) for name, query in queries.items()}
    tables |= {"peers": lambda: table_of(others), "published": lambda: table_of(printed)}
    return visit.page(
        "leaderboard.html",
        tables,
        here=here,
        menus=_menus(boards, kind, curve, device),
        sort=sort,
        reverse=reverse,
        page=page,
        more=max(part.total - part.offset - len(part.rows) for part in lists.values()) > 0,
        lists=lists,
        synthesis_only=synthesis_only,
        on_front={row.id for row in edge},
        leaders=leaderboards.leaders(store, ranked, edge),
        charts=[chart for chart in figures if any(trace["x"] for trace in chart.data)],
        peers=others,
        printed=printed,
    )


def _menus(boards: list[leaderboards.Leaderboard], kind: str, curve: str, device: str) -> dict[str, Any]:
    """For each kind, curve and device that has results, its label and the leaderboard most like this one."""
    here = {"kind": kind, "curve": curve, "device": device}
    menus = {}
    for depth, (aspect, label) in enumerate({"kind": KINDS.get, "curve": curve_label, "device": str}.items()):
        groups: defaultdict[str, list[leaderboards.Leaderboard]] = defaultdict(list)
        for board in boards:
            if (board.kind, board.curve)[:depth] == (kind, curve)[:depth]:
                groups[getattr(board, aspect)].append(board)
        options = [
            (label(value), value == here[aspect], leaderboards.nearest(group, **here))
            for value, group in groups.items()
        ]
        menus[aspect] = label(here[aspect]), sorted(options, key=lambda option: str(option[0]).lower())
    return menus


@router.get("/results")
def results(
    visit: ThisVisit,
    id: Ids,
    design: str = "",
    kind: str = "",
    curve: str = "",
    device: str = "",
    sort: Sort = "design",
    reverse: bool = False,
    page: PageNumber = 1,
) -> Response:
    """Every result. ``id`` has those that are already chosen for a comparison."""
    query = Query(
        containing=design.strip() or None,
        kind=kind or None,
        curve=recorded_curve(curve) or None,
        device=device or None,
    )
    listing = _listing(visit, query, sort, reverse, page)
    return visit.page(
        "results.html",
        {"results": lambda: _whole(visit, query, sort, reverse)},
        boards=leaderboards.leaderboards(visit.store),
        listing=listing,
        chosen=id,
        sort=sort,
        reverse=reverse,
        page=page,
        more=listing.total > listing.offset + len(listing.rows),
    )


@router.get("/results/{id}")
def result(visit: ThisVisit, id: str) -> Response:
    store = visit.store
    record = found(store, id)
    slot = Query(design=record.design, curve=record.curve, device=record.device, current=None)
    history = store.page(slot, sort="measured_at", reverse=True, limit=PAGE_ROWS)
    history.sort(key=lambda other: other.measured_at, reverse=True)
    current = bool(store.count(replace(slot, current=True), schema.records.c.id == record.id))
    elsewhere = store.page(Query(design=record.design), sort="bits", limit=PAGE_ROWS)
    elsewhere = [r for r in elsewhere if (r.curve, r.device) != (record.curve, record.device)]
    local_name = (
        re.sub(r"[\w-]+@\w+", "FILE", record.design) if record.origin == "submitted" else record.design
    )
    boards = [name for name, device in chooser.board_devices().items() if device.name == record.device]
    return visit.page(
        "result.html",
        {"history": lambda: table_of(history), "elsewhere": lambda: table_of(elsewhere)},
        record=record,
        current=current,
        rank=store.rank(record) if current else None,
        figures=comparison.figures(record),
        history=history,
        elsewhere=elsewhere,
        local_name=local_name,
        core=_core_to_build(record, local_name),
        boards=boards,
    )


def _core_to_build(record: Record, name: str) -> str | None:
    """The design whose bitstream has this one in it."""
    if record.status != "ok" or record.as_published or record.kind == "adder":
        return None
    if record.kind == "processor":
        return name
    if record.curve not in CURVES:
        return None
    base, settings = catalog.split(name)
    parts = [f"multiplier={base}", *(f"multiplier.{key}={value}" for key, value in settings.items())]
    # The core decides these two for its multiplier.
    parts = [part.replace("multiplier.modulus=", "modulus=") for part in parts if ".headroom=" not in part]
    return f"{chooser.usual_core(CURVES[record.curve])}:{','.join(parts)}"


@router.get("/compare")
def compare(visit: ThisVisit, id: Ids) -> Response:
    if visit.link.static:  # The page holds every result, and its script shows the chosen ones.
        records = visit.store.page(Query(), limit=sys.maxsize)
    else:
        records = [found(visit.store, one) for one in dict.fromkeys(id)]
    ratios = comparison.ratios(records)
    return visit.page(
        "compare.html",
        {"comparison": lambda: _ratio_table(records, ratios)},
        records=records,
        ratios=ratios,
        differences=comparison.differences(records),
    )


def _ratio_table(records: list[Record], ratios: dict[str, list[comparison.Ratio | None]]) -> Table:
    rows = [
        {"metric": METRICS[name].heading, "design": record.design, "curve": record.curve}
        | {"device": record.device, "value": entry.value, "ratio": entry.ratio}
        | {"notes": "within seed noise" if entry.within_noise else ""}
        for name, entries in ratios.items()
        for record, entry in zip(records, entries, strict=True)
        if entry
    ]
    return Table(["metric", "design", "curve", "device", "value", "ratio", "notes"], rows)


@router.get("/choose")
def choose(visit: ThisVisit, board: str = "ulx3s-85f", curve: str = USUAL_CURVE) -> Response:
    devices, boards = chooser.board_devices(), leaderboards.leaderboards(visit.store)
    if (board := board.strip().lower()) not in devices:
        raise unknown("board", board, devices)
    curve, curves = _known_curve(curve, boards), {b.curve for b in boards if b.kind == "processor"}
    choice = chooser.choose(visit.store, devices[board], curve)
    return visit.page(
        "choose.html",
        {"cores": lambda: table_of(choice.fitting), "too-large": lambda: table_of(choice.too_large)},
        board=board,
        boards=devices,
        curve=curve,
        curves=sorted((name for name in curves if not name.startswith("toy-")), key=curve_label),
        choice=choice,
        goals=chooser.GOALS,
    )


@router.get("/papers")
def paper_list(visit: ThisVisit) -> Response:
    return visit.page("papers.html", papers=papers().values())


@router.get("/papers/{name}")
def paper(visit: ThisVisit, name: str) -> Response:
    chosen = find_paper(name)
    designs = {figure.ours for figure in chosen.figures if figure.ours}
    queries = [Query(design=design, device=device) for design in designs for device in PAPER_DEVICES]
    comparisons = reproduce(name, [record for query in queries for record in visit.store.history(query)])
    beside = [row for c in comparisons for row in (*c.published, *c.measured, c.smaller) if row]
    rivals = [figure for figure in chosen.figures if not (figure.ours and figure.curve)]
    tables = {chosen.name: lambda: table_of(beside), "rivals": lambda: table_of(rivals)}
    return visit.page("paper.html", tables, paper=chosen, comparisons=comparisons, rivals=rivals)


@router.get("/metrics")
def metrics(visit: ThisVisit) -> Response:
    noise = {"lone_seed": comparison.LONE_SEED_NOISE, "slices": comparison.SLICE_NOISE}
    return visit.page("metrics.html", noise=noise)


@router.get("/api")
def api_reference(visit: ThisVisit) -> Response:
    if visit.link.static:
        raise HTTPException(404, "A static copy has no API")
    return visit.page("api.html", schema=visit.request.app.openapi())
