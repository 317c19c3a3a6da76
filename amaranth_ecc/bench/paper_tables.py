"""A paper's figures and ours in the same tables, for the terminal and for the docs."""

from collections.abc import Iterable, Sequence
from textwrap import fill

from amaranth_ecc.bench.published import PAPER_CAVEAT, Figure, find_paper
from amaranth_ecc.bench.record import Record
from amaranth_ecc.bench.report import caveats
from amaranth_ecc.bench.reproduce import Comparison
from amaranth_ecc.bench.tables import Cell, printable, to_markdown, to_text


class _SideBySide:
    """Makes table rows of published and measured figures, and numbers the ``notes`` that they refer to."""

    HEADER = ("Source", "Device", "Bits", "Slices", "LUTs", "FFs", "DSPs", "MHz", "Cycles", "µs", "Notes")

    def __init__(self) -> None:
        self.notes: dict[str, int] = {}

    def rows(self, comparison: Comparison) -> list[list[Cell]]:
        records = [*comparison.measured, *filter(None, [comparison.smaller])]
        return [*(self.published(f, "published") for f in comparison.published), *map(self.measured, records)]

    def published(self, figure: Figure, source: str) -> list[Cell]:
        return self._row(source, figure, figure.caveats)

    def measured(self, record: Record) -> list[Cell]:
        failure = [] if record.status == "ok" else [f"Ours: {record.reason or record.status}"]
        labels = [f"Ours: {label}." for label in caveats(record) if label != "as published"]
        if record.kind == "processor" and not record.as_published:
            labels.append("Ours: the whole core, with validation and an affine result.")
        return self._row("ours", record, [*failure, *labels])

    def footnotes(self) -> list[str]:
        return [f"[{number}] {note}" for note, number in self.notes.items()]

    def _row(self, source: str, row: Figure | Record, notes: Iterable[str]) -> list[Cell]:
        numbers = sorted(self.notes.setdefault(note, len(self.notes) + 1) for note in notes)
        area = (row.slices, row.luts, row.ffs, row.dsps)
        marks = "".join(f"[{number}]" for number in numbers)
        return [source, row.device, row.bits, *area, row.fmax_mhz, row.cycles, row.time_us, marks]


def as_text(name: str, comparisons: Sequence[Comparison]) -> str:
    """The citation, each design beside ours, the rivals that the paper quotes, and every caveat."""
    paper, table = find_paper(name), _SideBySide()
    doi = f" doi:{paper.doi}" if paper.doi else ""
    parts = [_wrap(f"{paper.authors}. {paper.title}. {paper.venue}.{doi}") + "\n"]
    for comparison in comparisons:
        title = f"{comparison.design} on {comparison.curve}: {comparison.verdict}\n"
        hint = f"To measure what is missing: {comparison.missing}\n" if comparison.missing else ""
        parts.append(title + to_text(table.HEADER, table.rows(comparison)) + hint)
    if rivals := [table.published(figure, figure.design) for figure in paper.figures if not figure.ours]:
        parts.append("Other work, as this paper quotes it\n" + to_text(table.HEADER, rivals))
    return "\n".join([*parts, *map(_wrap, [*table.footnotes(), *paper.caveats, PAPER_CAVEAT])])


def as_markdown(name: str, comparisons: Sequence[Comparison]) -> str:
    """Each design beside ours, and the caveats."""
    table = _SideBySide()
    parts = [
        f"`{each.design}` on {each.curve}: {each.verdict}.\n\n{to_markdown(table.HEADER, table.rows(each))}"
        for each in comparisons
    ]
    notes = [*table.footnotes(), *find_paper(name).caveats, PAPER_CAVEAT]
    return "\n".join([*parts, "".join(f"- {printable(note)}\n" for note in notes)])


def _wrap(text: str) -> str:
    return fill(printable(text), 100, subsequent_indent="    ", break_on_hyphens=False)
