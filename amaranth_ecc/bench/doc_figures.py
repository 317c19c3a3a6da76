"""The measured figures in the README and the docs, written from the shipped records.

A page has ``<!-- KIND: QUERY -->``, what was last generated, and ``<!-- end -->``. A query is a list of
designs, then clauses after ``;``. ``docs/measuring.md`` lists the kinds and the clauses.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from amaranth_ecc.bench import report
from amaranth_ecc.bench.files import write_atomically
from amaranth_ecc.bench.listing import shipped_records
from amaranth_ecc.bench.metrics import DEFAULT_METRIC, METRICS, find_metric, format_figure
from amaranth_ecc.bench.paper_tables import as_markdown
from amaranth_ecc.bench.pareto import pareto_ids
from amaranth_ecc.bench.published import PEER_CAVEAT, peers
from amaranth_ecc.bench.record import Record
from amaranth_ecc.bench.reproduce import reproduce
from amaranth_ecc.bench.tables import Cell, cell_text, to_markdown
from amaranth_ecc.errors import UsageError, unknown
from amaranth_ecc.model.catalogue import curve_label, find_curve
from amaranth_ecc.toolchain.devices import DEFAULT_DEVICE, find_device

_MARKER = re.compile(r"^```.*?^```|(<!-- ([a-z]+):([^\n]*?) -->)(?:.*?<!-- end -->)?", re.M | re.S)
_CLAUSES = ("curve", "device", "columns", "metric", "over")


@dataclass(frozen=True)
class FigureQuery:
    words: list[str]
    clauses: dict[str, list[str]]
    records: Sequence[Record]

    def found(self, designs: Sequence[str] | None = None) -> list[Record]:
        """By curve, device and design, each in the query's order. Wildcards match in order of numbers."""
        curves = [find_curve(name).name for name in self.clauses.get("curve", [])]
        devices = [find_device(name).name for name in self.clauses.get("device", [DEFAULT_DEVICE])]
        candidates = sorted(self.records, key=lambda r: (r.bits, r.curve, _natural(r.design)))
        matches = {
            record.id: record
            for curve in curves or [None]
            for device in devices
            for design in designs or self.words
            for record in candidates
            if curve in (None, record.curve)
            and record.device == device
            and fnmatchcase(record.design, design)
        }
        return list(matches.values())

    def figure(self, designs: Sequence[str]) -> float | None:
        """The metric of the one record meant; where several match, the best."""
        metric = find_metric(self.clauses.get("metric", [DEFAULT_METRIC])[0])
        values = [value for r in self.found(designs) if (value := getattr(r, metric.name)) is not None]
        return (min if metric.better == "lower" else max)(values, default=None)


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), text)


def _results(query: FigureQuery) -> str:
    records = query.found()
    if not records:
        return "\nNot measured yet.\n"
    constant = [name for name in ("curve", "device") if len({getattr(r, name) for r in records}) == 1]
    columns = query.clauses.get("columns") or [name for name in report.BRIEF_COLUMNS if name not in constant]
    # A failure, a label or too few seeds is shown whether or not the page asks for it.
    noted = any(report.cells(record, ["notes"]) != [""] for record in records)
    columns = [*(name for name in columns if name != "notes"), *(["notes"] if noted else [])]
    front = pareto_ids(records)

    def cell(record: Record, column: str) -> Cell:
        special = {
            "design": f"`{record.design}`",
            "curve": curve_label(record.curve),
            "pareto": "yes" if record.id in front else "",
        }
        return special[column] if column in special else report.cells(record, [column])[0]

    header = ["Pareto front" if column == "pareto" else report.headings([column])[0] for column in columns]
    return f"\n\n{to_markdown(header, ([cell(r, column) for column in columns] for r in records))}\n"


def _figure(query: FigureQuery) -> str:
    return cell_text(query.figure(query.words))


def _ratio(query: FigureQuery) -> str:
    """Either side may be a number, such as a published figure."""
    if not (query.words and query.clauses.get("over")):
        raise UsageError("Write a ratio as `ratio: DESIGN ; over DESIGN`")
    above, below = (
        float(side[0]) if re.fullmatch(r"[\d.e]+", side[0]) else query.figure(side)
        for side in (query.words, query.clauses["over"])
    )
    return format_figure(above / below if above and below else None)


def _paper(query: FigureQuery) -> str:
    name = " ".join(query.words)
    return f"\n\n{as_markdown(name, reproduce(name, query.records))}\n"


def _peers(_: FigureQuery) -> str:
    columns = ("luts", "ffs", "dsps", "brams", "area", "fmax_mhz", "cycles", "time_us", "cell_seconds")
    rows = [
        [f"{peer.name} {peer.revision}, {peer.configuration}", peer.curve]
        + [getattr(peer, column) for column in columns]
        + [peer.caveat]
        for peer in peers()
    ]
    return (
        f"\n\n{PEER_CAVEAT}\n\n{to_markdown(['Core', 'Curve', *report.headings(columns), 'Caveat'], rows)}\n"
    )


def _metrics(_: FigureQuery) -> str:
    rows = [[f"`{m.name}`", m.unit, m.better, m.definition] for m in METRICS.values()]
    return f"\n\n{to_markdown(['Metric', 'Unit', 'Better', 'Definition'], rows)}\n"


GENERATORS: dict[str, Callable[[FigureQuery], str]] = {
    "results": _results,
    "figure": _figure,
    "ratio": _ratio,
    "metrics": _metrics,
    "paper": _paper,
    "peers": _peers,
}


def render(page: str, records: Sequence[Record]) -> str:
    """The page with every marked figure made current. Markers in fenced code are examples, and stay."""

    def fill(match: re.Match[str]) -> str:
        marker, kind, text = match.groups()
        if not marker:
            return match[0]
        if kind not in GENERATORS:
            raise unknown("kind of marker", kind, GENERATORS)
        if match[0].count("<!--") != 2:
            raise UsageError(f"{marker} lacks its <!-- end -->")
        words, *rest = (clause.split() for clause in text.split(";"))
        clauses = {clause[0]: clause[1:] for clause in rest if clause}
        for name in clauses.keys() - _CLAUSES:
            raise unknown("clause", name, _CLAUSES)
        return f"{marker}{GENERATORS[kind](FigureQuery(words, clauses, records))}<!-- end -->"

    return _MARKER.sub(fill, page)


def outdated(checkout: Path) -> Iterator[tuple[Path, str]]:
    """Each page whose figures are not those of ``results/``, and what it should say."""
    records = shipped_records(checkout / "results" / "measured")
    for path in (checkout / "README.md", *sorted((checkout / "docs").rglob("*.md"))):
        page = path.read_text(encoding="utf-8")
        try:
            current = render(page, records)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
        if current != page:
            yield path, current


def update(checkout: Path) -> list[Path]:
    pages = dict(outdated(checkout))
    for path, text in pages.items():
        write_atomically(path, text)
    return list(pages)
