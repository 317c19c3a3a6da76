"""A paper's table beside our records of the same designs."""

import re
import shlex
from collections.abc import Iterable

from pydantic import BaseModel, computed_field

from amaranth_ecc.bench.listing import shipped_records, user_records
from amaranth_ecc.bench.published import Figure, find_paper
from amaranth_ecc.bench.record import Record

# The first gives a routed clock, and the second counts LUTs in the papers' own unit.
DEVICES = ("ecp5-85f", "xc7")


class Comparison(BaseModel):
    """One of our designs on one curve, with the paper's rows for it, which differ in their device.

    Where it was not routed on that curve, ``smaller`` has it on the largest field that was routed.
    """

    design: str
    curve: str
    published: list[Figure]
    measured: list[Record]
    smaller: Record | None = None

    @computed_field
    @property
    def paper_cycles(self) -> int | None:
        """The latency of one job by the paper, if it gives one that can be compared."""
        return self.published[0].job_cycles

    @computed_field
    @property
    def cycles(self) -> int | None:
        return next((record.cycles for record in self.measured if record.cycles), None)

    @computed_field
    @property
    def cycle_deviation_percent(self) -> float | None:
        return 100 * (self.cycles / self.paper_cycles - 1) if self.cycles and self.paper_cycles else None

    @computed_field
    @property
    def missing(self) -> str | None:
        """The command that measures what has no record yet."""
        measured = {record.device for record in self.measured}
        devices = [word for device in DEVICES if device not in measured for word in ("--device", device)]
        command = ["amaranth-ecc", "bench", self.design, "--curve", self.curve, *devices]
        return shlex.join(command) if devices else None

    @property
    def verdict(self) -> str:
        """Our cycles against the paper's, in words."""
        if self.cycles is None:
            return "no cycles counted"
        count = f"{self.cycles:,} cycle{'s' * (self.cycles != 1)}"
        if self.cycle_deviation_percent is None:
            return f"{count}; the paper has no count to compare"
        return f"{count} against the paper's {self.paper_cycles:,} ({self.cycle_deviation_percent:+.1f}%)"


def reproduce(paper: str, records: Iterable[Record] | None = None) -> list[Comparison]:
    """Each of a paper's own designs beside ``records``, by default the shipped ones and the user's.

    Of several records of the same thing, the latest counts.
    """
    rows: dict[tuple[str, str], list[Figure]] = {}
    for figure in find_paper(paper).figures:
        if figure.ours and figure.curve:
            rows.setdefault((figure.ours, figure.curve), []).append(figure)
    if records is None:
        records = [*shipped_records(), *user_records()]
    # Anyone can submit a design under any name.
    trusted = sorted((r for r in records if r.origin != "submitted"), key=lambda r: r.measured_at)
    latest = {(record.design, record.curve, record.device): record for record in trusted}

    comparisons = []
    for (design, curve), published in rows.items():
        measured = [latest[key] for device in DEVICES if (key := (design, curve, device)) in latest]
        comparison = Comparison(design=design, curve=curve, published=published, measured=measured)
        if measured and not any(record.fmax_mhz for record in measured):
            comparison.smaller = _largest_routed(design, measured[0].bits, latest.values())
        comparisons.append(comparison)
    return comparisons


def _largest_routed(design: str, bits: int, records: Iterable[Record]) -> Record | None:
    smaller = [
        record
        for record in records
        if record.device == DEVICES[0] and record.fmax_mhz and record.bits <= bits
        if _architecture(record.design) == _architecture(design)
    ]
    return max(smaller, key=lambda record: (record.bits, record.as_published), default=None)


def _architecture(design: str) -> list[str]:
    """A small field brings another partner, and the whole core has the datapath of the bare one."""
    return [part for part in re.split("[:,]", design) if not part.startswith(("partner=", "as_published="))]
