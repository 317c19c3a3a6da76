"""The charts, as Plotly figures in plain data. The page's script adds the theme's colours."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from math import log10
from typing import Any

from amaranth_ecc.bench_server.links import Links
from amaranth_ecc.bench_server.looks import colour, family

from amaranth_ecc.bench.metrics import METRICS, format_figure
from amaranth_ecc.bench.record import Record
from amaranth_ecc.model.catalogue import curve_label

BARS = {"slices": "Slices", "fmax_mhz": "Frequency", "pi": "PI", "adp": "ADP"}
MOST_CHARTED = 16
_LONGEST_LABEL = 24
_GREY = "#8b93a1"
_LEGEND = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0}


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    note: str
    data: list[dict[str, Any]]
    layout: dict[str, Any]


def charted(rows: Sequence[Record]) -> list[Record]:
    """As many records as a chart can label. Defaults come before variants, and then the reader's own."""
    return sorted(rows, key=lambda record: ("=" in record.design, record.origin == "shipped"))[:MOST_CHARTED]


def bars(rows: Sequence[Record], name: str, link: Links) -> Chart:
    metric = METRICS[name]
    rows = [record for record in rows if getattr(record, name)]
    rows.sort(key=lambda record: getattr(record, name), reverse=metric.better == "higher")
    values = [getattr(record, name) for record in rows]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": list(range(len(rows))),
        "width": 0.62,
        "text": [format_figure(value) for value in values],
        "textposition": "outside",
        "cliponaxis": False,
        **_points(rows, [format_figure(value) for value in values], link),
    }
    axis = _log_axis(metric.heading, values, below=0.3, above=0.2)
    note = f"{metric.definition} {metric.better.capitalize()} is better."
    return Chart(name, BARS[name], note, [trace], {"xaxis": axis, **_row_layout(rows)})


def area_against_time(rows: Sequence[Any], edge: Sequence[Any], link: Links) -> Chart:
    """``edge`` is the Pareto front; it may have records that ``rows`` lacks."""
    families: defaultdict[str, list[Any]] = defaultdict(list)
    points = {r.id: r for r in (*rows, *edge[:: len(edge) // 200 + 1]) if r.area and r.time_us}
    for record in points.values():
        families[family(record.design)].append(record)
    on_front = {record.id for record in edge}
    staircase = {"shape": "hv", "color": _GREY, "width": 1.5, "dash": "dot"}
    line = {"name": "Pareto front", "mode": "lines", "line": staircase, "hoverinfo": "skip"}
    data: list[dict[str, Any]] = [{**line, "x": [r.area for r in edge], "y": [r.time_us for r in edge]}]
    for name, members in families.items():
        figures = [f"{format_figure(r.area)} cells, {format_figure(r.time_us)} µs" for r in members]
        trace = _points(members, figures, link)
        trace["marker"] |= {"size": [14 if r.id in on_front else 9 for r in members], "opacity": 0.9}
        trace |= {"x": [r.area for r in members], "y": [r.time_us for r in members]}
        data.append({**trace, "name": _label(name), "mode": "markers", "showlegend": len(data) <= 16})
    layout = {
        "xaxis": _log_axis(METRICS["area"].heading, [r.area for r in points.values()]),
        "yaxis": _log_axis(METRICS["time_us"].heading, [r.time_us for r in points.values()]),
        "legend": _LEGEND,
        "height": 420,
    }
    note = "Lower left is better. Nothing beats a design on the dotted front in both."
    return Chart("area-time", "Area against time", note, data, layout)


def growth(rows: Sequence[Any], name: str, curve: str, link: Links) -> Chart:
    """One line for each design. Of several curves of one size in bytes, it takes that most like ``curve``."""

    def likeness(row: Any) -> tuple[bool, bool]:
        return row.curve == curve, re.sub(r"\d", "", row.curve) == re.sub(r"\d", "", curve)

    lines: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    for row in sorted(rows, key=likeness):
        lines[row.design][-(-row.bits // 8)] = row
    data = []
    for design, by_size in sorted(lines.items()):
        points = [by_size[size] for size in sorted(by_size)]
        figures = [f"{curve_label(row.curve)}: {format_figure(row.figure)}" for row in points]
        line = {"color": colour(design), "dash": "dash" if "=" in design else "solid"}
        trace = {"x": [row.bits for row in points], "y": [row.figure for row in points], "line": line}
        if len(points) > 1:
            data.append({**trace, **_points(points, figures, link), "name": _label(design)})
    sizes = sorted({bits for trace in data for bits in trace["x"]})
    layout = {
        "xaxis": _log_axis("Field size (bits)", sizes, below=0.02, above=0.02)
        | {"tickvals": sizes, "ticktext": sizes},
        "yaxis": _log_axis(METRICS[name].heading, [figure for trace in data for figure in trace["y"]]),
        "legend": _LEGEND,
        "showlegend": True,
        "height": 420,
    }
    note = f"{METRICS[name].label} of each design that is measured on more than one size."
    return Chart("growth", "Growth with field size", note, data, layout)


def seeds(rows: Sequence[Record], link: Links) -> Chart:
    rows = [record for record in rows if len(record.seed_fmax_mhz) > 1]
    data = []
    for place, record in enumerate(rows):
        clocks = record.seed_fmax_mhz
        figures = [f"Seed {seed}: {format_figure(clock)} MHz" for seed, clock in enumerate(clocks, 1)]
        trace = _points([record] * len(clocks), figures, link)
        trace["marker"]["size"] = 9
        shifts = [100 * (clock / (record.fmax_mhz or clock) - 1) for clock in clocks]
        line = {"color": colour(record.design), "width": 1.5}
        data.append({**trace, "x": shifts, "y": [place] * len(clocks), "mode": "lines+markers", "line": line})
    reach = 1.15 * max([2, *(abs(shift) for trace in data for shift in trace["x"])])
    axis = {
        "title": {"text": "Fmax against the median"},
        "ticksuffix": "%",
        "tickangle": 0,
        "range": [-reach, reach],
    }
    note = "One point for each placement. A difference no larger than this spread is luck."
    return Chart("seeds", "Spread over seeds", note, data, {"xaxis": axis, **_row_layout(rows)})


def _points(rows: Sequence[Any], figures: Sequence[str], link: Links) -> dict[str, Any]:
    """Colours, hover texts and links. Plotly reads tags in text, so a user's names are escaped."""
    texts = zip(rows, figures, strict=True)
    return {
        "marker": {"color": [colour(row.design) for row in rows]},
        "hovertext": [f"<b>{escape(row.design, False)}</b><br>{escape(text, False)}" for row, text in texts],
        "hoverinfo": "text",
        "customdata": [link(f"/results/{row.id}") for row in rows],
    }


def _label(design: str) -> str:
    """A design's name in at most two short lines."""
    lines = design.split(":", 1) if len(design) > _LONGEST_LABEL else [design]
    half = _LONGEST_LABEL // 2
    lines = [line if len(line) <= _LONGEST_LABEL else f"{line[: half - 1]}…{line[-half:]}" for line in lines]
    return "<br>".join(escape(line, False) for line in lines)


def _row_layout(rows: Sequence[Record]) -> dict[str, Any]:
    """One line of the chart for each record, the first on top."""
    axis = {
        "tickvals": list(range(len(rows))),
        "ticktext": [_label(record.design) for record in rows],
        "ticklabelstandoff": 8,
        "range": [len(rows) - 0.5, -0.5],
        "showgrid": False,
    }
    return {"yaxis": axis, "height": 70 + 31 * len(rows), "showlegend": False}


def _log_axis(
    title: str, values: Sequence[float], below: float = 0.08, above: float = 0.08
) -> dict[str, Any]:
    """A logarithmic axis with a few round ticks. ``below`` and ``above`` are its margins, as fractions."""
    low, high = log10(min(values, default=1)), log10(max(values, default=1))
    span = max(high - low, 0.3)
    low, high = low - below * min(span, 1.5), high + above * span
    steps = (1,) if span > 2 else (1, 3) if span > 1.2 else (1, 2, 5) if span > 0.5 else (1, 1.5, 2, 3, 5, 7)
    candidates = (step * 10.0**power for power in range(int(low) - 1, int(high) + 1) for step in steps)
    ticks = [tick for tick in candidates if low <= log10(tick) <= high]
    ticks = ticks[:: len(ticks) // 7 + 1]
    axis = {"type": "log", "title": {"text": f"{title}, log scale"}, "range": [low, high], "tickangle": 0}
    return {**axis, "tickvals": ticks, "ticktext": [_short(tick) for tick in ticks]}


def _short(value: float) -> str:
    for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{prefix}"
    return f"{value:g}"
