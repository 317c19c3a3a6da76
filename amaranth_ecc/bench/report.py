"""Records as tables for people and spreadsheets."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from amaranth_ecc.bench.listing import ranked
from amaranth_ecc.bench.metrics import METRICS
from amaranth_ecc.bench.pareto import pareto_ids
from amaranth_ecc.bench.record import DEFAULT_SEEDS, Record
from amaranth_ecc.bench.tables import Cell, printable, to_text
from amaranth_ecc.errors import unknown

_TEXT_COLUMNS: dict[str, tuple[str, Callable[[Record], str]]] = {
    "design": ("Design", lambda r: r.design),
    "kind": ("Kind", lambda r: r.kind),
    "curve": ("Curve", lambda r: r.curve),
    "device": ("Device", lambda r: r.device),
    "modulus": ("Modulus", lambda r: r.modulus),
    "status": ("Status", lambda r: r.status),
    "origin": ("Origin", lambda r: r.origin),
    "labels": ("Labels", lambda r: ", ".join(r.labels)),
    "notes": ("Notes", lambda r: ", ".join(_notes(r))),
    "reason": ("Reason", lambda r: r.reason or ""),
    "seed_fmax_mhz": ("Seeds (MHz)", lambda r: " ".join(f"{mhz:g}" for mhz in r.seed_fmax_mhz)),
    "measured_at": ("Measured", lambda r: f"{r.measured_at:%Y-%m-%d %H:%M}"),
    "netlist_hash": ("Netlist", lambda r: r.netlist_hash),
}
FIGURES = ("luts", "ffs", "dsps", "brams", "area", "fmax_mhz", "cycles", "time_us", "area_time")
BRIEF_COLUMNS = ("design", "curve", "device", *FIGURES, "notes")
ALL_COLUMNS = (
    *("design", "kind", "curve", "device", "modulus", "status", "origin", *METRICS),
    *("seed_fmax_mhz", "labels", "reason", "measured_at", "netlist_hash"),
)


def _notes(record: Record) -> list[str]:
    status = [] if record.status == "ok" else [record.status.replace("_", " ")]
    return [*status, *caveats(record)]


def caveats(record: Record) -> list[str]:
    """The record's labels, and its number of seeds if that is not the usual one."""
    seeds = len(record.seed_fmax_mhz)
    unusual = [] if seeds in (0, DEFAULT_SEEDS) else ["1 seed" if seeds == 1 else f"{seeds} seeds"]
    return [*record.labels, *unusual]


def headings(columns: Sequence[str]) -> list[str]:
    for column in columns:
        if column not in METRICS and column not in _TEXT_COLUMNS:
            raise unknown("column", column, [*_TEXT_COLUMNS, *METRICS])
    return [METRICS[column].heading if column in METRICS else _TEXT_COLUMNS[column][0] for column in columns]


def cells(record: Record, columns: Sequence[str]) -> list[Cell]:
    return [getattr(record, name) if name in METRICS else _TEXT_COLUMNS[name][1](record) for name in columns]


def comparison(records: Sequence[Record], *, origins: bool = False, paths: bool = False) -> str:
    """A table for each group of like records, best first, with the reason for each failure."""
    front = pareto_ids(records)
    sections = [
        _section(list(group), front, origins=origins, paths=paths)
        for _, group in groupby(ranked(records), key=lambda record: record.board)
    ]
    if any("*" in line[:1] for section in sections for line in section.splitlines()):
        sections.append("* On the Pareto front: nothing like it is both smaller and faster.\n")
    return "\n".join(sections)


def _section(records: list[Record], front: set[str], *, origins: bool, paths: bool) -> str:
    best = records[0]
    category = "" if best.category == "ranked" else f" ({best.category.replace('_', ' ')})"
    header = [
        "",
        "Design",
        "LUTs",
        "FFs",
        "DSPs",
        "RAMs",
        "Area",
        "MHz",
        "Cycles",
        "µs",
        "Area×µs",
        "×best",
        "",
    ]
    rows: list[list[Cell]] = [
        [
            "*" if record.id in front and len(records) > 1 else "",
            *cells(record, ("design", *FIGURES)),
            record.area_time / best.area_time if record.area_time and best.area_time else None,
            ", ".join([*([record.origin] if origins else []), *_notes(record)]),
        ]
        for record in records
    ]
    title = f"{best.kind.capitalize()}s on {best.curve}, {best.device}{category}\n"
    details = (line for record in records for line in _details(record, paths=paths))
    return title + to_text(header, rows) + "".join(f"{printable(line)}\n" for line in details)


def _details(record: Record, *, paths: bool) -> Iterator[str]:
    if record.reason:
        yield f"   {record.design}: {record.reason}"
    if paths and record.critical_path:
        yield f"   Critical path of {record.design}:"
        yield from (f"   {step.arrival_ns:8.2f} ns  {step.signal}" for step in record.critical_path)
