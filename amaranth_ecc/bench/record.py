"""The record of one design, on one curve and device. It holds raw counts; `metrics` derives the rest."""

from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256
from statistics import median
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, computed_field

from amaranth_ecc.bench import metrics

Kind = Literal["multiplier", "adder", "processor"]
Status = Literal["ok", "wrong", "does_not_fit", "timeout", "error"]
Origin = Literal["shipped", "user", "submitted"]
Category = Literal["ranked", "as_published", "synthesis_only"]
Figure = TypeVar("Figure")

DEFAULT_SEEDS = 3


class PathStep(BaseModel):
    """A signal on the critical path, and when its value is ready after the clock edge."""

    model_config = ConfigDict(frozen=True)

    signal: str
    arrival_ns: float


class Record(BaseModel):
    """One measurement. A figure that was not measured is ``None``; ``reason`` says why."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    origin: Origin = "user"
    measured_at: datetime = Field(default_factory=lambda: datetime.now(UTC))

    design: str = Field(description="The design's name, with any non-default parameters")
    kind: Kind
    curve: str
    bits: int = Field(description="The width of the curve's field")
    device: str
    modulus: Literal["fixed", "loadable"] = "fixed"
    parameters: dict[str, Any] = Field(default={}, description="Every parameter, as resolved")

    status: Status
    reason: str | None = None
    verified: list[str] = Field(default=[], description="What this very netlist got right in simulation")

    as_published: bool = Field(default=False, description="The bare design that a paper measured")
    variable_time: bool = Field(default=False, description="`cycles` is a mean: it depends on the scalar")
    synthesis_only: bool = Field(default=False, description="The device has counts and no Fmax")
    summed_over_submodules: bool = Field(default=False, description="Modules were synthesized one by one")

    luts: int | None = None
    ffs: int | None = None
    dsps: int | None = None
    brams: int | None = None
    slices: int | None = None
    cycles: int | None = None
    interval: float | None = None
    seed_fmax_mhz: list[float] = Field(default=[], description="The routed Fmax for seeds 1 to N")
    fmax_cap_mhz: float | None = Field(default=None, description="The DSP blocks' limit, if it set an Fmax")
    critical_path: list[PathStep] = Field(default=[], description="Of the median seed")

    netlist_hash: str = ""
    flow_hash: str = Field(default="", description="Of the harness, the tool versions and their flags")
    gate_hash: str = Field(default="", description="Of the curve, what the design declares, and the gate")
    tools: dict[str, str] = Field(default={}, description="Each tool's version")
    flags: dict[str, str] = Field(default={}, description="Each tool's flags")
    logs: dict[str, str] = Field(default={}, description="What matters of each step's log")

    @computed_field
    @property
    def id(self) -> str:
        """Names this measurement, the same on every machine."""
        parts = (self.origin, self.design, self.curve, self.device, self.netlist_hash, self.measured_at)
        return sha256("\n".join(map(str, parts)).encode()).hexdigest()[:16]

    @computed_field
    @property
    def category(self) -> Category:
        """Records are ranked only within a category."""
        if self.synthesis_only:
            return "synthesis_only"
        return "as_published" if self.as_published else "ranked"

    @property
    def board(self) -> tuple[str, str, str, str]:
        """Records compete only with those that have the same ``board``."""
        return self.kind, self.curve, self.device, self.category

    @property
    def labels(self) -> list[str]:
        """What a reader must know before comparing this record with another."""
        applies = {
            "as published": self.as_published,
            "variable time": self.variable_time,
            "synthesis only": self.synthesis_only,
            "summed over submodules": self.summed_over_submodules,
            "capped clock": self.fmax_cap_mhz is not None,
        }
        return [label for label, holds in applies.items() if holds]

    @computed_field
    @property
    def fmax_mhz(self) -> float | None:
        return median(self.seed_fmax_mhz) if self.seed_fmax_mhz else None

    @computed_field
    @property
    def area(self) -> int | None:
        return _derive(metrics.area, self.luts, self.ffs, self.dsps, self.brams)

    @computed_field
    @property
    def time_us(self) -> float | None:
        return _derive(metrics.time_us, self.cycles, self.fmax_mhz)

    @computed_field
    @property
    def area_time(self) -> float | None:
        return _derive(metrics.area_time, self.area, self.time_us)

    @computed_field
    @property
    def cell_seconds(self) -> float | None:
        return _derive(metrics.cell_seconds, self.area, self.time_us)

    @computed_field
    @property
    def adp(self) -> float | None:
        return _derive(metrics.adp, self.slices, self.time_us)

    @computed_field
    @property
    def pi(self) -> float | None:
        return _derive(metrics.pi, self.slices, self.luts, self.ffs, self.time_us)

    @computed_field
    @property
    def pi_defined(self) -> float | None:
        return self.adp

    @computed_field
    @property
    def throughput(self) -> float | None:
        return _derive(metrics.throughput, self.interval, self.fmax_mhz)

    @computed_field
    @property
    def throughput_per_area(self) -> float | None:
        return _derive(metrics.throughput_per_area, self.interval, self.fmax_mhz, self.area)


def _derive(formula: Callable[..., Figure], *figures: float | None) -> Figure | None:
    return None if None in figures else formula(*figures)
