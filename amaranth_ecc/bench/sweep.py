"""From what the user asked for to a list of jobs.

A parameter may have several values: a range ``radix=2..16``, a range with a step ``radix=2..16..2``, a
list ``multiplier=booth2,booth4``, or a mix. Every combination is measured.
"""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from amaranth_ecc.catalog import DESIGNS, LONGEST_NAME, Design, resolve
from amaranth_ecc.errors import UsageError
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.model.parameters import load_curve
from amaranth_ecc.toolchain.devices import DEFAULT_DEVICE, Device, find_device

log = logging.getLogger(__name__)

MOST_MEASUREMENTS = 2000
MOST_SEEDS = 100
DEFAULT_CURVES = ("P-256", "K-233")  # A design gets the first that suits it.
_RANGE = re.compile(r"\s*(\d{1,9})\s*\.\.\s*(\d{1,9})\s*(?:(?:\.\.|:)\s*(\d{1,9})\s*)?")


@dataclass(frozen=True, eq=False)
class Job:
    design: Design
    curve: Curve
    device: Device
    seeds: int

    @property
    def key(self) -> tuple[str, str, str]:
        """A record's ``design``, ``curve`` and ``device``."""
        return self.design.name, self.curve.name, self.device.name

    def __str__(self) -> str:
        return "{} on {}, {}".format(*self.key)


def expand(text: str) -> list[str]:
    """Every design that a sweep stands for. A plain design stands for itself."""
    if "=" not in text or len(text) > LONGEST_NAME:
        return [text]
    axes: list[list[str]] = []
    size = 1
    for setting in re.findall(r"(?:^|,)([^=]*(?:=[^,=]*)+(?:,[^,=]*(?=,|$))*)", text):
        key, _, values = setting.rpartition("=")
        spans = [_span(value) for value in values.split(",") if value.strip()] or [[""]]
        size = _within_limit(size * sum(map(len, spans)))
        axes.append([f"{key}={value}" for span in spans for value in span])
    return [",".join(settings) for settings in product(*axes)]


def _span(value: str) -> Sequence[object]:
    if not (match := _RANGE.fullmatch(value)):
        return [value]
    first, last, step = (int(number or 1) for number in match.groups())
    if first > last or not step:
        raise UsageError(f"Write a range as FIRST..LAST or FIRST..LAST..STEP, rising, not {value.strip()!r}")
    return range(first, last + 1, step)


def _within_limit(size: int) -> int:
    if size > MOST_MEASUREMENTS:
        raise UsageError(
            f"One command can make {MOST_MEASUREMENTS:,} measurements at most, not {size:,} or more"
        )
    return size


def plan(
    designs: Iterable[str | Design],
    curves: Iterable[str | Curve],
    devices: Iterable[str | Device],
    seeds: int,
) -> list[Job]:
    """Each design on each curve and device, with no repeats.

    Combinations that a design refuses are skipped with a note. If it refuses all, that is the error.
    """
    if not 1 <= seeds <= MOST_SEEDS:
        raise UsageError(f"The number of seeds must be from 1 to {MOST_SEEDS}, not {seeds}")
    on_curves = [load_curve(curve) for curve in curves]
    on_devices = [find_device(device) for device in devices] or [find_device(DEFAULT_DEVICE)]
    sweeps = [expand(design) if isinstance(design, str) else [design] for design in designs]
    _within_limit(prod([sum(map(len, sweeps)), len(on_curves) or 1, len(on_devices)]))
    if not sweeps:
        on_curves = on_curves or [load_curve(DEFAULT_CURVES[0])]
        sweeps = [[name for name in DESIGNS if any(map(resolve(name).accepts, on_curves))]]

    jobs: list[Job] = []
    notes: list[str] = []
    for sweep in sweeps:
        outcomes = [found for design in sweep for found in _attempts(design, on_curves, on_devices, seeds)]
        if not any(isinstance(outcome, Job) for outcome in outcomes):
            raise next(outcome[1] for outcome in outcomes if not isinstance(outcome, Job))
        jobs += [outcome for outcome in outcomes if isinstance(outcome, Job)]
        notes += ["Skipping {}: {}".format(*outcome) for outcome in outcomes if not isinstance(outcome, Job)]
    for note in notes:
        log.warning(note)
    return list({job.key: job for job in jobs}.values())


def _attempts(
    text: str | Design, curves: list[Curve], devices: list[Device], seeds: int
) -> Iterator[Job | tuple[str, UsageError]]:
    try:
        design = resolve(text)
    except UsageError as error:
        yield str(text), error
        return
    defaults = [load_curve(name) for name in DEFAULT_CURVES]
    for curve, device in product(curves or [next(filter(design.accepts, defaults), defaults[0])], devices):
        job = Job(design, curve, device, seeds)
        try:
            design.build(curve, device.family)
        except UsageError as error:
            yield str(job), error
        except Exception:
            yield job  # A fault in the design itself, which its record will tell.
        else:
            yield job
