"""One submission, from its text to its records. It can be cut short anywhere and begun again."""

import re
import secrets
import sys
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path

from amaranth_ecc.bench_server.chooser import usual_core
from amaranth_ecc.bench_server.submissions.queue import Queue

from amaranth_ecc import foreign
from amaranth_ecc.bench.measure import measure, one_line
from amaranth_ecc.bench.pools import Pool, open_pool
from amaranth_ecc.bench.record import Record
from amaranth_ecc.bench.store import Query, Store
from amaranth_ecc.bench.worker import WorkerDied
from amaranth_ecc.catalog import Design, resolve
from amaranth_ecc.errors import DesignError
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.toolchain.devices import find_device
from amaranth_ecc.toolchain.flow import Limits
from amaranth_ecc.toolchain.netlist import Netlist, netlist_of

LIMITS = Limits(seconds=1800, memory_bytes=4 << 30)
_KILLED = re.compile(r"(The worker process ended with status -|[^:]* was killed by signal )(9|15)")


def run_submission(database: Path, id: str, scheduler: str | None) -> None:
    """Call this in a process of its own. What it raises is not the design's fault, and is worth a retry."""
    if sys.platform == "linux" and LIMITS.memory_bytes:
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (LIMITS.memory_bytes, LIMITS.memory_bytes))
    queue = Queue(Store(database))
    try:
        with open_pool(scheduler=scheduler) as pool:
            queue.finish(id, _Job(queue, id, pool).run())
    except CancelledError:
        raise DesignError("Lost the cluster's scheduler") from None


class _Job:
    def __init__(self, queue: Queue, id: str, pool: Pool) -> None:
        submission = queue.get(id)
        assert submission is not None
        self._queue, self._id, self._pool, self._name = queue, id, pool, submission.design
        self._curve, self._device = find_curve(submission.curve), find_device(submission.device)

    def run(self) -> str | None:
        """Measure the design, and a right multiplier in a processor too. Gives the reason, if it cannot."""
        source, results = self._queue.source(self._id), []
        for place in ("Alone", "Inside a processor"):
            self._queue.note(self._id, f"{place}: building the netlist")
            try:
                design = foreign.checked_design(self._name, source, self._curve)
                design = _processor_around(design, self._curve) if results else design
                netlist = replace(netlist_of(design, self._curve, self._device.family), untrusted=True)
            except OSError:
                raise
            except Exception as error:
                _require_not_killed(one_line(error))
                return f"{place}: {one_line(error)}"
            record = self._earlier(netlist) or self._measure(netlist, place)
            results.append(record.id)
            self._queue.set_results(self._id, results)
            if record.status != "ok" or record.kind == "processor":
                break
        return None

    def _earlier(self, netlist: Netlist) -> Record | None:
        """Sending a wrong design again must not give it a second chance at the random operands."""
        same = Query(
            design=netlist.design, curve=self._curve.name, device=self._device.name, origin="submitted"
        )
        records = self._queue.store.history(replace(same, netlist_hash=netlist.hash))
        return next((record for record in records if record.status not in ("timeout", "error")), None)

    def _measure(self, netlist: Netlist, place: str) -> Record:
        record = measure(
            netlist,
            self._device,
            self._pool,
            limits=LIMITS,
            origin="submitted",
            gate_seed=secrets.randbits(63),
            progress=lambda step: self._queue.note(self._id, f"{place}: {step}"),
        )
        _require_not_killed(record.reason or "")
        self._queue.store.add(record)
        return record


def _require_not_killed(reason: str) -> None:
    if _KILLED.fullmatch(reason):
        raise WorkerDied(reason)


def _processor_around(multiplier: Design, curve: Curve) -> Design:
    core = resolve(usual_core(curve))
    recipe = replace(core.recipe, parameters={**core.recipe.parameters, "multiplier": multiplier.recipe})
    nested = {**core.nested, "multiplier": multiplier}
    return replace(core, recipe=recipe, nested=nested, settings={"multiplier": multiplier.name})
