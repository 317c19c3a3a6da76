"""One measurement: the gate, then synthesis, then each seed. Every outcome is a record."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cache
from pathlib import Path
from statistics import median_low
from typing import Any

from amaranth_ecc.bench.gate.verdict import Verdict
from amaranth_ecc.bench.pools import Pool
from amaranth_ecc.bench.record import DEFAULT_SEEDS, Origin, PathStep, Record
from amaranth_ecc.errors import DesignError
from amaranth_ecc.toolchain.cache import cached_value, digest
from amaranth_ecc.toolchain.devices import BRAMS_IN_SPRAM, Device, Resources
from amaranth_ecc.toolchain.facts import ProcessorFacts
from amaranth_ecc.toolchain.flow import (
    DEFAULT_LIMITS,
    Limits,
    flow_hash,
    short_version,
    tool_flags,
    tool_versions,
)
from amaranth_ecc.toolchain.netlist import Netlist
from amaranth_ecc.toolchain.nextpnr import DoesNotFit, Routing, place_and_route
from amaranth_ecc.toolchain.synthesis import Synthesis, synthesize
from amaranth_ecc.toolchain.yosys import ToolError, ToolTimeout

log = logging.getLogger(__name__)

LONGEST_REASON = 3000
FAILURE_LOG_LINES = 12
_STATUSES: dict[type, str] = {DoesNotFit: "does_not_fit", ToolTimeout: "timeout"}


def measure(
    netlist: Netlist,
    device: Device,
    pool: Pool,
    *,
    seeds: int = DEFAULT_SEEDS,
    limits: Limits = DEFAULT_LIMITS,
    force: bool = False,
    origin: Origin = "user",
    gate_seed: int = 0,
    progress: Callable[[str], object] = log.info,
) -> Record:
    """Measure a netlist in ``pool``, and wait. Steps done before are reused unless ``force``.

    Only a fault of this machine, such as a full disk, or the closing of the pool raises an exception.
    """
    fields = identity(netlist, device)
    fields.update(origin=origin, status="ok", logs={})
    tools, pinned = fields["tools"], netlist.untrusted
    try:
        progress("checking in simulation")
        verdict = pool.submit(_gate, netlist, gate_seed, force).result()
        fields["verified"] = verdict.verified
        if not verdict.passed:
            return Record.model_validate(
                {**fields, "status": "wrong", "reason": str(verdict.failure)[:LONGEST_REASON]}
            )
        fields |= {"cycles": verdict.cycles, "interval": verdict.interval}

        progress("synthesizing")
        synthesis = pool.submit(_synthesize, netlist, device, limits, force, fields["flow_hash"]).result()
        fields |= {**_counts(synthesis.resources), "summed_over_submodules": synthesis.summed_over_submodules}
        fields["logs"]["yosys"] = synthesis.log
        if shortage := device.shortage(synthesis.resources):
            raise DoesNotFit(shortage)
        if device.synthesis_only:
            return Record.model_validate(fields)

        futures = [
            pool.submit(_route, synthesis, device, seed, limits, pinned, force, tools)
            for seed in range(1, seeds + 1)
        ]
        routings: list[Routing] = []
        try:
            for future in futures:
                progress(f"placing and routing, seed {len(routings) + 1} of {seeds}")
                routings.append(future.result())
        finally:
            for future in futures:
                future.cancel()
        typical = sorted(routings, key=lambda routing: routing.fmax_mhz)[(seeds - 1) // 2]
        fields["logs"]["nextpnr"] = typical.log
        return Record.model_validate({**fields, **_routed(routings, typical)})
    except (OSError, CancelledError):
        raise
    except Exception as error:
        return _failed(fields, error)


def identity(netlist: Netlist, device: Device) -> dict[str, Any]:
    """The fields of a record that are known before anything is run."""
    facts = netlist.facts
    return {
        "design": netlist.design,
        "kind": netlist.kind,
        "curve": netlist.curve.name,
        "bits": netlist.curve.field.bits,
        "device": device.name,
        "modulus": "loadable" if facts.loadable else "fixed",
        "parameters": netlist.parameters,
        "as_published": isinstance(facts, ProcessorFacts) and facts.as_published,
        "variable_time": isinstance(facts, ProcessorFacts) and facts.variable_time,
        "synthesis_only": device.synthesis_only,
        "netlist_hash": netlist.hash,
        "flow_hash": flow_hash(netlist, device),
        "gate_hash": _gate_hash(netlist),
        "tools": tool_versions(netlist, device),
        "flags": tool_flags(device),
    }


def one_line(error: Exception) -> str:
    prefix = "" if isinstance(error, DesignError) else f"{type(error).__name__}: "
    return " ".join(f"{prefix}{error}".split())[:LONGEST_REASON]


def _failed(fields: dict[str, Any], error: Exception) -> Record:
    status = _STATUSES.get(type(error), "error")
    if isinstance(error, DoesNotFit) and error.resources:
        fields |= _counts(error.resources)
    elif isinstance(error, ToolError) and error.output:
        fields["logs"]["failure"] = "\n".join(x[:200] for x in error.output.splitlines()[-FAILURE_LOG_LINES:])
    return Record.model_validate({**fields, "status": status, "reason": one_line(error)})


def _counts(resources: Resources) -> dict[str, int]:
    luts, ffs, dsps, brams, sprams = resources
    return {"luts": luts, "ffs": ffs, "dsps": dsps, "brams": brams + BRAMS_IN_SPRAM * sprams}


def _routed(routings: list[Routing], typical: Routing) -> dict[str, Any]:
    return {
        **_counts(typical.resources),
        "slices": median_low(routing.slices for routing in routings),
        "seed_fmax_mhz": [routing.fmax_mhz for routing in routings],
        "fmax_cap_mhz": next((routing.fmax_mhz for routing in routings if routing.capped), None),
        "critical_path": [PathStep(signal=name, arrival_ns=time) for name, time in typical.critical_path],
    }


def _gate_hash(netlist: Netlist) -> str:
    return digest(netlist.facts, netlist.curve, _gate_source())[:16]


@cache
def _gate_source() -> str:
    package = Path(__file__).parents[1]
    files = [path for folder in ("bench/gate", "sim") for path in sorted((package / folder).glob("*.*"))]
    return digest(*(path.read_bytes() for path in files))


# The steps. Each may run on another machine, which has only its arguments.


def _gate(netlist: Netlist, seed: int, force: bool) -> Verdict:
    from amaranth_ecc.bench.gate import check

    if force or netlist.untrusted:
        return check(netlist, seed=seed)
    return cached_value(
        "verdict", digest(netlist.hash, _gate_hash(netlist), seed), lambda: check(netlist, seed=seed)
    )


def _synthesize(netlist: Netlist, device: Device, limits: Limits, force: bool, flow: str) -> Synthesis:
    if flow_hash(netlist, device) != flow:
        raise DesignError(f"A worker has another harness or other tools: {tool_versions(netlist, device)}")
    return synthesize(netlist, device, limits, force=force)


def _route(
    synthesis: Synthesis,
    device: Device,
    seed: int,
    limits: Limits,
    pinned: bool,
    force: bool,
    tools: dict[str, str],
) -> Routing:
    tool = f"nextpnr-{device.family}"
    if (version := short_version(tool, pinned=pinned)) != tools[tool]:
        raise DesignError(f"A worker has {tool} {version}, not {tools[tool]}")
    return place_and_route(synthesis, device, seed, limits, pinned=pinned, force=force)
