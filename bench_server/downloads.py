"""The pages' tables as CSV, JSON and LaTeX files."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fastapi import Response

from amaranth_ecc.bench.metrics import METRICS
from amaranth_ecc.bench.published import PEER_CAVEAT, Figure, Peer
from amaranth_ecc.bench.record import Record
from amaranth_ecc.bench.tables import Cell, to_csv, to_latex

FORMATS = {"csv": "CSV", "json": "JSON", "tex": "LaTeX"}


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Mapping[str, Cell]]

    def file(self, name: str) -> Response:
        """The table in the format that the suffix of ``name`` asks for."""
        if name.endswith(".json"):
            text = json.dumps([{key: row.get(key) for key in self.columns} for row in self.rows], indent=1)
            media_type = "application/json"
        elif name.endswith(".csv"):
            text, media_type = to_csv(self.columns, self._cells(self.columns)), "text/csv"
        else:
            # A printed page has no room for empty columns, identifiers or a number given twice.
            columns = [
                key for key in self.columns if key not in ("id", "origin", "cell_seconds", "pi_defined")
            ]
            columns = [key for key in columns if any(row.get(key) not in (None, "") for row in self.rows)]
            headings = [METRICS[key].heading if key in METRICS else key.replace("_", " ") for key in columns]
            text = to_latex([heading[:1].upper() + heading[1:] for heading in headings], self._cells(columns))
            media_type = "text/x-tex"
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(text, media_type=media_type, headers=headers)

    def _cells(self, columns: Sequence[str]) -> list[list[Cell]]:
        return [[row.get(key) for key in columns] for row in self.rows]


def table_of(items: Iterable[Record | Figure | Peer]) -> Table:
    """Records, published figures or peers. A row that is not the runner's says so in its notes."""
    columns = ["design", "curve", "bits", "device", "status", *METRICS, "printed_metric", "printed_value"]
    columns += ["origin", "id", "notes"]
    rows: list[dict[str, Cell]] = []
    for item in items:
        row: dict[str, Cell] = {key: getattr(item, key, None) for key in columns}
        if isinstance(item, Record):
            row["notes"] = "; ".join([*item.labels, *filter(None, [item.reason])])
        elif isinstance(item, Figure):
            row["notes"] = " ".join([f"Published in {item.paper}, table {item.table}.", *item.caveats])
        else:
            row |= {"design": f"{item.name}, {item.configuration}", "notes": f"{PEER_CAVEAT} {item.caveat}"}
        rows.append(row)
    return Table(columns, rows)
