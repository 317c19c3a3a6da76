"""Every figure of merit: how it follows from the raw counts, its unit and its better direction."""

from dataclasses import dataclass
from typing import Literal

from amaranth_ecc.errors import unknown

DSP_WEIGHT = 623  # javeed2023's.
BRAM_WEIGHT = 400  # An ECP5-85F has about this many LUTs for each RAM block.


def area(luts: int, ffs: int, dsps: int, brams: int) -> int:
    return max(luts, ffs) + DSP_WEIGHT * dsps + BRAM_WEIGHT * brams


def time_us(cycles: float, fmax_mhz: float) -> float:
    return cycles / fmax_mhz


def area_time(area: int, time_us: float) -> float:
    return area * time_us


def cell_seconds(area: int, time_us: float) -> float:
    return area * time_us / 1e6


def adp(slices: int, time_us: float) -> float:
    """javeed2023's ADP, which is also abdulhadi2020's PI as that paper defines it."""
    return slices * time_us / 1e6


def pi(slices: int, luts: int, ffs: int, time_us: float) -> float:
    """abdulhadi2020's PI as that paper's tables compute it."""
    return (slices + luts + ffs) * time_us / 1e6


def throughput(interval: float, fmax_mhz: float) -> float:
    return fmax_mhz * 1e6 / interval


def throughput_per_area(interval: float, fmax_mhz: float, area: int) -> float:
    return throughput(interval, fmax_mhz) / area


@dataclass(frozen=True)
class Metric:
    """A numeric attribute of a record, by ``name``."""

    name: str
    label: str
    unit: str
    better: Literal["lower", "higher"]
    definition: str

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


_METRICS = [
    Metric("luts", "LUTs", "", "lower", "LUT4 sites in use, carry chains and LUT RAM included."),
    Metric("ffs", "FFs", "", "lower", "Flip-flops in use."),
    Metric("dsps", "DSPs", "", "lower", "Multiplier blocks in use."),
    Metric("brams", "RAMs", "", "lower", "RAM blocks in use. An iCE40 SPRAM counts as 64."),
    Metric("slices", "Slices", "", "lower", "Occupied ECP5 slices, or iCE40 logic cells."),
    Metric("area", "Area", "cells", "lower", f"max(LUTs, FFs) + {DSP_WEIGHT}·DSPs + {BRAM_WEIGHT}·RAMs."),
    Metric("fmax_mhz", "Fmax", "MHz", "higher", "The median over seeds of the routed clock frequency."),
    Metric("cycles", "Cycles", "", "lower", "From the first input offered to the last output valid."),
    Metric("interval", "Interval", "cycles", "lower", "The mean cycles between jobs sent back to back."),
    Metric("time_us", "Time", "µs", "lower", "Cycles / Fmax."),
    Metric("area_time", "Area × time", "cell·µs", "lower", "Area × time in µs. The default ranking."),
    Metric("cell_seconds", "Area × time", "cell·s", "lower", "Area × time in seconds."),
    Metric("adp", "ADP", "", "lower", "Slices / 1000 × time in ms (javeed2023). DSPs and RAMs are free."),
    Metric("pi", "PI", "", "lower", "(Slices + LUTs + FFs) × time in µs / 10⁶, as abdulhadi2020 tabulates."),
    Metric("pi_defined", "PI as defined", "", "lower", "Slices × time in µs / 10⁶: the same number as ADP."),
    Metric("throughput", "Throughput", "jobs/s", "higher", "Fmax / interval."),
    Metric("throughput_per_area", "Throughput / area", "jobs/s/cell", "higher", "Throughput / area."),
]
METRICS = {metric.name: metric for metric in _METRICS}
DEFAULT_METRIC = "area_time"


def find_metric(name: str) -> Metric:
    if name not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[name]


def format_figure(value: float | None) -> str:
    """A figure for people: counts in full, anything else to three or four significant digits."""
    if value is None:
        return "–"
    if value >= 1000 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 100 else f"{value:#.3g}"
