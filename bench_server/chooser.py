"""Which core suits a board and a curve."""

from dataclasses import dataclass
from functools import cache

from amaranth_ecc.bench.record import Record
from amaranth_ecc.bench.store import Query, Store
from amaranth_ecc.deploy.board import built_in_boards
from amaranth_ecc.model.curves import BinaryCurve, Curve
from amaranth_ecc.toolchain.devices import DEVICES, Device, Resources, find_device

GOALS = {
    "area_time": "Best all round",
    "time_us": "Fastest",
    "area": "Smallest",
    "throughput": "Most jobs a second",
}
_CANDIDATES = 40  # Of each device, by each goal.


def usual_core(curve: Curve) -> str:
    """The processor in which a multiplier is tried."""
    return "gf2-compact" if isinstance(curve, BinaryCurve) else "compact"


@cache
def board_devices() -> dict[str, Device]:
    """The device that stands for each board's chip. An ECP5-12F is the die of a 25F."""
    parts = {name: str(board.platform.device).rpartition("-")[2] for name, board in built_in_boards().items()}
    return {name: find_device(part.replace("12F", "25F")) for name, part in parts.items()}


@dataclass(frozen=True)
class Choice:
    fitting: list[Record]  # Best all round first.
    picks: dict[str, Record]  # By metric, for each of the GOALS.
    too_large: list[Record]


def choose(store: Store, device: Device, curve: str) -> Choice:
    """The cores that keep the whole contract and fit ``device``.

    A core that was not measured on it counts if it was on a device of the same family, and its counts fit.
    An iCE40 HX is far quicker than an UltraPlus, so those two stand only for themselves.
    """
    akin = [d for d in DEVICES.values() if d is not device and d.family == device.family == "ecp5"]
    seen: dict[str, Record] = {}
    for measured_on in (device, *akin):
        query = Query(kind="processor", curve=curve, device=measured_on.name, category="ranked")
        count = store.count(query)
        for goal in GOALS if count > _CANDIDATES else ["area_time"]:
            for record in store.page(query, sort=goal, limit=_CANDIDATES):
                seen.setdefault(record.design, record)
    # A reader cannot build what a stranger submitted.
    cores = [r for r in seen.values() if r.status in ("ok", "does_not_fit") and r.origin != "submitted"]
    fitting = [r for r in cores if r.status == "ok" and r.area_time and not device.shortage(_needs(r))]
    fitting.sort(key=lambda record: record.area_time or 0)
    picks = {
        metric: (max if metric == "throughput" else min)(fitting, key=lambda r: getattr(r, metric) or 0)
        for metric in (GOALS if fitting else ())
    }
    kept = {record.design for record in fitting}
    return Choice(fitting, picks, [record for record in cores if record.design not in kept])


def _needs(record: Record) -> Resources:
    brams = record.brams or 0 if record.device.startswith("ecp5") else 0  # An iCE40's include its SPRAM.
    return Resources(record.luts or 0, record.ffs or 0, record.dsps or 0, brams)
