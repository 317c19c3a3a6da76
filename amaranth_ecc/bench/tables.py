"""Tables as plain text, CSV, LaTeX and Markdown. In each, a cell's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from amaranth_ecc.bench.metrics import format_figure

Cell = str | float | None
Rows = Iterable[Sequence[Cell]]

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # After \\ they would be its arguments.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "µ": r"$\mu$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "–": "--",
}


def cell_text(cell: Cell) -> str:
    """A cell on one line, with a number rounded for reading."""
    return " ".join(cell.split()) if isinstance(cell, str) else format_figure(cell)


def to_text(header: Sequence[str], rows: Rows) -> str:
    """Aligned columns for a terminal. Nothing is cut or wrapped, and no control character gets through."""
    rows = list(rows)
    texts = [[printable(cell_text(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    texts.insert(1, ["-" * width for width in widths])
    pads = [str.rjust if numeric else str.ljust for numeric in numeric_columns(header, rows)]
    lines = ("  ".join(pad(text, n) for pad, text, n in zip(pads, row, widths, strict=True)) for row in texts)
    return "".join(f"{line.rstrip()}\n" for line in lines)


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def to_csv(header: Sequence[str], rows: Rows) -> str:
    """Numbers are given in full. Text that a spreadsheet would run as a formula gets a leading quote."""

    def inert(cell: Cell) -> Cell:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([map(inert, row) for row in (header, *rows)])
    return text.getvalue()


def to_latex(header: Sequence[str], rows: Rows) -> str:
    """A ``tabular`` that needs no package."""
    rows = list(rows)
    escapes = str.maketrans(_LATEX)
    head, *body = (
        " & ".join(cell_text(c).translate(escapes) for c in row) + r" \\" for row in (header, *rows)
    )
    columns = "".join("r" if numeric else "l" for numeric in numeric_columns(header, rows))
    lines = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        head,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def to_markdown(header: Sequence[str], rows: Rows) -> str:
    """Cells may hold Markdown of their own; only the column separator is escaped."""
    rows = list(rows)
    rule = ["--:" if numeric else "---" for numeric in numeric_columns(header, rows)]
    lines = (" | ".join(cell_text(c).replace("|", r"\|") for c in row) for row in (header, rule, *rows))
    return "".join(f"| {line} |\n" for line in lines)


def numeric_columns(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[bool]:
    return [not any(isinstance(row[i], str) for row in rows) for i in range(len(header))]
