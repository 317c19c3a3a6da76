"""Results side by side, as ratios to the first, and whether a difference could be the placer's luck."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from amaranth_ecc.bench.metrics import METRICS
from amaranth_ecc.bench.record import Record

MOST_COMPARED = 12
# How far the placer's seed moves a figure either way, where a record does not show that itself.
LONE_SEED_NOISE = 0.10
SLICE_NOISE = 0.03


class Figure(BaseModel):
    value: float
    low: float = Field(description="The least that another seed is likely to give")
    high: float = Field(description="The most that another seed is likely to give")


class Ratio(Figure):
    ratio: float | None = Field(description="To the first result's figure")
    within_noise: bool = Field(description="The figures differ, but their ranges overlap")


def figures(record: Record) -> dict[str, Figure]:
    """Every metric that the record has, with its range over seeds."""
    lucky, unlucky = _with_luck(record, 1), _with_luck(record, -1)
    found = {}
    for name in METRICS:
        if (value := getattr(record, name)) is not None:
            low, high = sorted((getattr(lucky, name), getattr(unlucky, name)))
            found[name] = Figure(value=value, low=low, high=high)
    return found


def _with_luck(record: Record, luck: int) -> Record:
    clocks = record.seed_fmax_mhz
    if len(clocks) == 1:
        clocks = [clocks[0] * (1 + luck * LONE_SEED_NOISE)]
    slices = record.slices
    if slices and record.device.startswith("ecp5"):  # An iCE40's cells are counted before placement.
        slices = round(slices * (1 - luck * SLICE_NOISE))
    return record.model_copy(update={"seed_fmax_mhz": sorted(clocks)[::-luck][:1], "slices": slices})


def ratios(records: Sequence[Record]) -> dict[str, list[Ratio | None]]:
    """For each metric, one entry for each record."""
    columns = [figures(record) for record in records]
    return {name: [_ratio(column.get(name), columns[0].get(name)) for column in columns] for name in METRICS}


def _ratio(figure: Figure | None, base: Figure | None) -> Ratio | None:
    if figure is None:
        return None
    ratio = figure.value / base.value if base and base.value else None
    overlap = base is not None and figure.low <= base.high and base.low <= figure.high
    return Ratio(**dict(figure), ratio=ratio, within_noise=overlap and ratio not in (None, 1))


def differences(records: Sequence[Record]) -> list[str]:
    """What makes these records unlike, so that their ratios are no ranking."""
    aspects = ("kind", "curve", "device", "category", "status")
    return [aspect for aspect in aspects if len({getattr(record, aspect) for record in records}) > 1]
