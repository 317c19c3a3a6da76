"""Many measurements at once, each kept as soon as it is done."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any

from amaranth_ecc.bench.measure import identity, measure, one_line
from amaranth_ecc.bench.metrics import format_figure
from amaranth_ecc.bench.pools import MOST_JOBS, Pool, open_pool
from amaranth_ecc.bench.record import DEFAULT_SEEDS, Record
from amaranth_ecc.bench.store import Query, Store
from amaranth_ecc.bench.sweep import Job, plan
from amaranth_ecc.catalog import Design
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.toolchain.devices import Device
from amaranth_ecc.toolchain.flow import DEFAULT_SECONDS, Limits
from amaranth_ecc.toolchain.netlist import Netlist, netlist_of

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 15
_REUSABLE = ("ok", "wrong", "does_not_fit")  # A timeout or an error may have been the machine's doing.


def benchmark(
    designs: str | Design | Iterable[str | Design] = (),
    curves: str | Curve | Iterable[str | Curve] = (),
    devices: str | Device | Iterable[str | Device] = (),
    *,
    seeds: int = DEFAULT_SEEDS,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = DEFAULT_SECONDS,
) -> list[Record]:
    """Verify and measure each design, or sweep, on each curve and device, and store the records.

    The user's earlier record of the same netlist, tools and flags is reused unless ``force``.
    ``timeout`` is in seconds, for each run of a tool.
    """
    planned = plan(_several(designs), _several(curves), _several(devices), seeds)
    limits = checked_limits(timeout)
    store = Store()

    def earlier(job: Job, netlist: Netlist) -> Record | None:
        design, curve, device = job.key
        query = Query(design=design, curve=curve, device=device, origin="user", current=None)
        same = identity(netlist, job.device)
        for record in store.history(query):
            if all(getattr(record, name) == value for name, value in same.items()) and _settles(record, job):
                return record
        return None

    with open_pool(jobs=jobs, scheduler=scheduler) as pool:
        return run_jobs(planned, pool, limits, keep=store.add, earlier=None if force else earlier)


def checked_limits(timeout: float) -> Limits:
    if not 0 < timeout <= 10**6:
        raise UsageError(f"The timeout must be above 0 and at most a million seconds, not {timeout:g}")
    return Limits(seconds=timeout)


def _settles(record: Record, job: Job) -> bool:
    """Whether a record of the job's very netlist and flow makes it needless to run."""
    return record.status in _REUSABLE and len(record.seed_fmax_mhz) in (0, job.seeds)


def _several(items: object) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def run_jobs(
    jobs: Sequence[Job],
    pool: Pool,
    limits: Limits,
    *,
    keep: Callable[[Record], object],
    earlier: Callable[[Job, Netlist], Record | None] | None,
) -> list[Record]:
    """The record of each job. ``earlier`` may give one to reuse; without it, nothing at all is reused.

    Designs are elaborated here, one at a time, as only this machine has the user's files.
    """
    progress = _Progress(len(jobs))
    records: dict[Job, Record] = {}
    running: set[Future[None]] = set()

    def finish(job: Job, record: Record, remark: str = "") -> None:
        keep(record)
        records[job] = record
        progress.finish(job, _outcome(record) + remark)

    def run(job: Job, netlist: Netlist) -> None:
        options: dict[str, Any] = {"seeds": job.seeds, "limits": limits, "force": earlier is None}
        finish(job, measure(netlist, job.device, pool, **options, progress=lambda s: progress.step(job, s)))

    def wait_until_fewer_than(limit: Callable[[], int]) -> None:
        while running and len(running) >= limit():
            done, _ = wait(running, HEARTBEAT_SECONDS, FIRST_COMPLETED)
            running.difference_update(done)
            for future in done:
                future.result()

    threads = ThreadPoolExecutor(MOST_JOBS + 1)
    try:
        for job in jobs:
            wait_until_fewer_than(lambda: pool.width)
            progress.step(job, "elaborating", quiet=True)
            netlist = _elaborate(job)
            if isinstance(netlist, Record):
                finish(job, netlist)
            elif earlier and (record := earlier(job, netlist)):
                finish(job, record, " (measured before)")
            else:
                running.add(threads.submit(run, job, netlist))
        wait_until_fewer_than(lambda: 1)
    except CancelledError:
        raise DesignError("Lost the cluster's scheduler; the finished results are kept") from None
    finally:
        progress.stop()
        if running:
            pool.close()
        threads.shutdown()
    return [records[job] for job in jobs]


def _elaborate(job: Job) -> Netlist | Record:
    try:
        return netlist_of(job.design, job.curve, job.device.family)
    except OSError:
        raise
    except Exception as error:
        return Record(
            design=job.design.name,
            kind=job.design.kind,
            curve=job.curve.name,
            bits=job.curve.field.bits,
            device=job.device.name,
            synthesis_only=job.device.synthesis_only,
            parameters=job.design.parameters(),
            status="error",
            reason=one_line(error),
        )


def _outcome(record: Record) -> str:
    if record.status != "ok":
        return record.status.replace("_", " ")
    figures = {"LUTs": record.luts, "MHz": record.fmax_mhz, "cycles": record.cycles}
    return ", ".join(f"{format_figure(value)} {unit}" for unit, value in figures.items() if value)


class _Progress:
    """Logs each step as it begins, and what is still running whenever it has been quiet for a while."""

    def __init__(self, total: int) -> None:
        self._total, self._finished = total, 0
        self._steps: dict[Job, str] = {}
        self._started = self._spoke = time.monotonic()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        threading.Thread(target=self._beat, daemon=True).start()

    def step(self, job: Job, step: str, *, quiet: bool = False) -> None:
        with self._lock:
            self._steps[job] = step
            if not quiet:
                self._say(f"{job}: {step}")

    def finish(self, job: Job, outcome: str) -> None:
        with self._lock:
            del self._steps[job]
            self._finished += 1
            self._say(f"{job}: {outcome}")

    def stop(self) -> None:
        self._stopped.set()

    def _beat(self) -> None:
        while not self._stopped.wait(1):
            with self._lock:
                if self._steps and time.monotonic() - self._spoke >= HEARTBEAT_SECONDS:
                    (job, step), *others = self._steps.items()
                    self._say(f"{job}: still {step}" + (f" (and {len(others)} more)" if others else ""))

    def _say(self, text: str) -> None:
        self._spoke = time.monotonic()
        minutes, seconds = divmod(int(self._spoke - self._started), 60)
        log.info("[%d:%02d, %d/%d done] %s", minutes, seconds, self._finished, self._total, text)
