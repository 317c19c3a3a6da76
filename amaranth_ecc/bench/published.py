"""Figures that the runner did not measure: the papers' tables, and other open cores. None is ever ranked."""

import csv
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from pydantic import BaseModel, ConfigDict, Field, computed_field

from amaranth_ecc.bench import metrics
from amaranth_ecc.bench.record import Kind
from amaranth_ecc.errors import unknown

PAPER_CAVEAT = "Published figures come from other chips and tools: only cycles compare directly with ours."
PEER_CAVEAT = (
    "Measured outside the runner: one affine kP on an ECP5-85F at speed grade 6, with the same versions of "
    "Yosys and nextpnr, one seed, and a harness of its own."
)


class Figure(BaseModel):
    """A row of a paper's table. What the paper omits or evidently mistypes is ``None``."""

    model_config = ConfigDict(frozen=True)

    paper: str
    table: str
    design: str
    kind: Kind
    field: str
    bits: int | None = None
    device: str
    slices: int | None = None
    luts: int | None = None
    ffs: int | None = None
    dsps: int | None = None
    fmax_mhz: float | None = None
    cycles: float | None = None
    time_us: float | None = None
    printed_metric: str | None = None
    printed_value: float | None = None
    output: str | None = Field(default=None, description="Whether the result is affine or projective")
    caveats: tuple[str, ...] = Field(description="To be shown wherever the row is")

    ours: str | None = Field(default=None, description="Our build of this design; a rival's row has none")
    curve: str | None = Field(default=None, description="The curve on which ours is compared")
    job_cycles: int | None = Field(default=None, description="The paper's exact latency of one whole job")


class Paper(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    title: str
    authors: str
    venue: str
    doi: str | None = None
    caveats: tuple[str, ...]
    figures: tuple[Figure, ...]


class Peer(BaseModel):
    """Another open core. `PEER_CAVEAT` says how it was measured."""

    model_config = ConfigDict(frozen=True)

    name: str
    revision: str
    configuration: str
    curve: str
    device: str = "ecp5-85f"
    luts: int
    ffs: int
    dsps: int
    brams: int
    fmax_mhz: float
    cycles: int
    caveat: str

    @computed_field
    @property
    def area(self) -> int:
        return metrics.area(self.luts, self.ffs, self.dsps, self.brams)

    @computed_field
    @property
    def time_us(self) -> float:
        return metrics.time_us(self.cycles, self.fmax_mhz)

    @computed_field
    @property
    def area_time(self) -> float:
        return metrics.area_time(self.area, self.time_us)

    @computed_field
    @property
    def cell_seconds(self) -> float:
        return metrics.cell_seconds(self.area, self.time_us)


@cache
def papers() -> dict[str, Paper]:
    entries = tomllib.loads(_text("papers.toml"))
    figures: dict[str, list[Figure]] = {name: [] for name in entries}
    for row in _rows("figures.csv"):
        caveats = [entries[row["paper"]]["notes"][key] for key in row.get("notes", "").split()]
        figures[row["paper"]].append(Figure.model_validate({**row, "caveats": caveats}))
    return {
        name: Paper.model_validate({**entry, "name": name, "figures": figures[name]})
        for name, entry in entries.items()
    }


def find_paper(name: str) -> Paper:
    if paper := papers().get("".join(filter(str.isalnum, name.lower()))):
        return paper
    raise unknown("paper", name, papers())


@cache
def peers() -> tuple[Peer, ...]:
    return tuple(map(Peer.model_validate, _rows("peers.csv")))


def _text(name: str) -> str:
    return (files("amaranth_ecc.results") / "published" / name).read_text(encoding="utf-8")


def _rows(name: str) -> Iterator[dict[str, str]]:
    for row in csv.DictReader(_text(name).splitlines()):
        yield {column: cell for column, cell in row.items() if cell}
