"""Synthesis of a circuit in its harness."""

import errno
import json
import tempfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from amaranth_ecc.toolchain.cache import cached_value, digest
from amaranth_ecc.toolchain.devices import Device, Resources, resources_of
from amaranth_ecc.toolchain.flow import DEFAULT_LIMITS, Limits, mapping_script, short_version
from amaranth_ecc.toolchain.harness import HARNESS, harness_verilog
from amaranth_ecc.toolchain.hierarchy import WHOLE_GATES, Hierarchy
from amaranth_ecc.toolchain.netlist import Circuit
from amaranth_ecc.toolchain.yosys import run_yosys

LOGGED_WARNINGS = 10


@dataclass(frozen=True)
class Synthesis:
    """The cells of each type, and the netlist for nextpnr, which a sum over submodules does not have."""

    cells: dict[str, int]
    warnings: list[str]
    summed_over_submodules: bool
    compressed_json: bytes = field(repr=False)

    @property
    def resources(self) -> Resources:
        return resources_of(self.cells)

    @property
    def json(self) -> bytes:
        return zlib.decompress(self.compressed_json)

    @property
    def log(self) -> str:
        return "\n".join([*self.warnings, *(f"{number:7} {cell}" for cell, number in self.cells.items())])


def synthesize(
    circuit: Circuit, device: Device, limits: Limits = DEFAULT_LIMITS, *, force: bool = False
) -> Synthesis:
    """Map a circuit to the device's cells. Unless ``force``, an earlier result is reused."""
    harness = harness_verilog(circuit)

    def attempt(rtlil: str, *, summed: bool) -> Synthesis:
        script = "read_rtlil unit.il\nread_verilog -sv harness.v\n"
        script += mapping_script(device, HARNESS, for_nextpnr=not (summed or device.synthesis_only))
        version = short_version("yosys", pinned=circuit.untrusted)

        def run() -> Synthesis:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                (folder / "unit.il").write_text(rtlil, encoding="utf-8")
                (folder / "harness.v").write_text(harness, encoding="utf-8")
                output = run_yosys(script, folder, **vars(limits), pinned=circuit.untrusted)
                return read_results(folder, output, summed=summed)

        return run() if force else cached_value("synthesis", digest(version, script, harness, rtlil), run)

    hierarchy = Hierarchy(circuit)
    if hierarchy.gates > WHOLE_GATES:
        parts = attempt(hierarchy.in_parts(), summed=True)
        if device.synthesis_only or device.shortage(parts.resources):
            return parts
    return attempt(circuit.rtlil, summed=False)


def read_results(folder: Path, output: str, *, summed: bool) -> Synthesis:
    statistics = json.loads(_whole_json(folder / "cells.json"))
    cells = {
        cell: number
        for cell, number in statistics["design"]["num_cells_by_type"].items()
        if not cell.startswith("$") and f"\\{cell}" not in statistics["modules"]
    }
    warnings = [line[:200] for line in output.splitlines() if "Warning" in line][:LOGGED_WARNINGS]
    mapped = _whole_json(folder / "mapped.json") if (folder / "mapped.json").exists() else b""
    return Synthesis(cells, warnings, summed, zlib.compress(mapped, 1))


def _whole_json(path: Path) -> bytes:
    """Yosys does not notice a write that fails, and what it left must never reach the cache."""
    text = path.read_bytes()
    if not text.rstrip().endswith(b"\n}"):
        raise OSError(errno.ENOSPC, "Yosys could not finish a file; is the disk full?", str(path))
    return text
