"""The records that ship in ``results/``: which there should be, which are stale, and making them anew."""

import logging
import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from amaranth_ecc.bench.files import write_atomically
from amaranth_ecc.bench.listing import shipped_records
from amaranth_ecc.bench.pools import LocalPool, Pool
from amaranth_ecc.bench.record import DEFAULT_SEEDS, Record
from amaranth_ecc.bench.runner import run_jobs
from amaranth_ecc.bench.sweep import Job, plan
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.model.parameters import load_curve
from amaranth_ecc.toolchain.devices import find_device
from amaranth_ecc.toolchain.flow import Limits, flow_hash
from amaranth_ecc.toolchain.netlist import Netlist, netlist_of

log = logging.getLogger(__name__)

MANIFEST = "manifest.toml"


def manifest_jobs(folder: Path) -> list[Job]:
    """What the manifest in ``folder`` asks for, most important first."""
    if not (folder / MANIFEST).is_file():
        raise UsageError(f"There is no {folder / MANIFEST}; run this at the top of a checkout")
    try:
        entries = tomllib.loads((folder / MANIFEST).read_text("utf-8-sig"))["measure"]
        plans = [
            plan(e["designs"], e["curves"], e.get("devices", ()), e.get("seeds", DEFAULT_SEEDS))
            for e in entries
        ]
    except (tomllib.TOMLDecodeError, KeyError) as error:
        raise UsageError(f"{folder / MANIFEST} is not a manifest: {type(error).__name__} {error}") from None
    jobs: dict[tuple[str, str, str], Job] = {}
    for job in (job for planned in plans for job in planned):
        jobs.setdefault(job.key, job)
    return list(jobs.values())


def narrow(
    jobs: Sequence[Job], designs: Sequence[str], curves: Iterable[str], devices: Iterable[str]
) -> list[Job]:
    """The jobs that pass the filters. ``designs`` are whole names, with shell wildcards."""
    on_curves = {load_curve(curve).name for curve in curves}
    on_devices = {find_device(device).name for device in devices}
    chosen = [
        job
        for job in jobs
        if (not designs or any(fnmatchcase(job.design.name, design.lower()) for design in designs))
        and (not on_curves or job.curve.name in on_curves)
        and (not on_devices or job.device.name in on_devices)
    ]
    if not chosen:
        raise UsageError("Nothing in the manifest matches; `amaranth-ecc regenerate --list` shows it all")
    return chosen


def file_name(design: str, curve: str, device: str) -> str:
    return re.sub(r"[^\w.=,-]", "+", f"{design}+{curve}+{device}") + ".json"


def regenerate(
    jobs: Sequence[Job], folder: Path, pool: Pool, limits: Limits, *, most_seeds: int | None = None
) -> list[Record]:
    """Measure each job whose record in ``folder`` is missing, stale or failed, and write it at once.

    With ``most_seeds``, fewer seeds than the manifest's will do. A later run adds the others.
    """
    present = {(r.design, r.curve, r.device): r for r in shipped_records(folder / "measured")}

    def earlier(job: Job, netlist: Netlist) -> Record | None:
        record = present.get(job.key)
        if record is None or record.status not in ("ok", "does_not_fit"):
            return None
        if 0 < len(record.seed_fmax_mhz) < job.seeds:
            return None
        return None if _mismatch(record, netlist) else record

    def keep(record: Record) -> None:
        old = present.get((record.design, record.curve, record.device))
        same = old and (old.netlist_hash, old.flow_hash) == (record.netlist_hash, record.flow_hash)
        if old and same and old.status == "ok" and record.status in ("timeout", "error"):
            return  # A further seed failed to finish. The seeds that did are still true.
        text = record.model_copy(update={"origin": "shipped"}).model_dump_json(indent=1) + "\n"
        write_atomically(folder / "measured" / file_name(record.design, record.curve, record.device), text)

    (folder / "measured").mkdir(exist_ok=True)
    jobs = [replace(job, seeds=min(job.seeds, most_seeds or job.seeds)) for job in jobs]
    return run_jobs(jobs, pool, limits, keep=keep, earlier=earlier)


def unlisted(jobs: Sequence[Job], folder: Path) -> list[Path]:
    """The files of records that no job asks for."""
    listed = {file_name(*job.key) for job in jobs}
    return sorted(path for path in (folder / "measured").glob("*.json") if path.name not in listed)


def stale(records: Sequence[Record] | None = None, *, jobs: int | None = None) -> list[Record]:
    """The shipped records that today's code would not give, each with the cause as its ``reason``."""
    records = shipped_records() if records is None else records
    found: list[Record] = []
    with LocalPool(jobs) as pool:
        futures = [pool.submit(_staleness, record) for record in records]
        for number, (record, future) in enumerate(zip(records, futures, strict=True), 1):
            if not future.done():
                log.info("[%d/%d] Elaborating %s on %s", number, len(records), record.design, record.curve)
            if cause := future.result():
                found.append(record.model_copy(update={"reason": f"Stale: {cause}"}))
    return found


def _staleness(record: Record) -> str | None:
    try:
        return _mismatch(record, netlist_of(record.design, record.curve, find_device(record.device).family))
    except (UsageError, DesignError) as error:
        return f"it cannot be built: {error}"


def _mismatch(record: Record, netlist: Netlist) -> str | None:
    if netlist.hash != record.netlist_hash:
        return "the netlist has changed"
    # Shipped records come from the pinned tools, whichever this user prefers.
    if flow_hash(netlist, find_device(record.device), pinned=True) != record.flow_hash:
        return "the harness, the tools or their flags have changed"
    return None
