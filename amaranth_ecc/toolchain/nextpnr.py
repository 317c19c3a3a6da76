"""Placing and routing with nextpnr, and reading what it reports."""

import json
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth_ecc.toolchain.cache import cached_value, digest
from amaranth_ecc.toolchain.critical_path import Json, critical_path
from amaranth_ecc.toolchain.devices import Device, Resources
from amaranth_ecc.toolchain.flow import DEFAULT_LIMITS, Limits, short_version
from amaranth_ecc.toolchain.hard_blocks import ClockCap, clock_cap
from amaranth_ecc.toolchain.synthesis import Synthesis
from amaranth_ecc.toolchain.yosys import ToolError, run_tool

_FLAGS = ("--timing-allow-fail", "--report", "report.json", "--write", "routed.json")
_UTILISATION = re.compile(r"^Info:\s+(\w+):\s+(\d+)/\s*(\d+)\s+\d+%$", re.M)
_NO_ROOM = re.compile(r"ERROR: (Unable to (?:place|find (?:a |legal )?placement)|Failed to expand region).*")
_LOGGED = re.compile(r"^(?:Warning: (?!No PCF).*|Info:\s+\w+:\s+[1-9]\d*/.*%)$", re.M)
_LOGGED_LINES = 20


class DoesNotFit(ToolError):
    """The design needs more than the device has. ``resources`` is what it needs."""

    def __init__(self, message: str, output: str = "", resources: Resources | None = None) -> None:
        super().__init__(message, output)
        self.resources = resources


@dataclass(frozen=True)
class Routing:
    """A routed design. ``clocks`` has nextpnr's own figure, in MHz, for each clock net."""

    resources: Resources
    slices: int
    clocks: dict[str, float]
    cap: ClockCap | None
    critical_path: list[tuple[str, float]]  # The named signals on it, each with its arrival in ns.
    log: str

    @property
    def capped(self) -> bool:
        """Whether a hard block, and not a routed path, sets the clock."""
        return self.cap is not None and self.cap.mhz < min(self.clocks.values())

    @property
    def fmax_mhz(self) -> float:
        """What the slowest clock can reach on the chip."""
        return min([*self.clocks.values(), *([self.cap.mhz] if self.cap else [])])


def place_and_route(
    synthesis: Synthesis,
    device: Device,
    seed: int,
    limits: Limits = DEFAULT_LIMITS,
    *,
    pinned: bool = False,
    force: bool = False,
) -> Routing:
    """Route one seed of a measurement. Unless ``force``, an earlier result is reused."""
    arguments = [*device.nextpnr, "--seed", str(seed)]
    mapped = synthesis.json

    def run() -> Routing:
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / "mapped.json").write_bytes(mapped)
            return run_nextpnr(device.family, Path(scratch), "mapped.json", arguments, limits, pinned=pinned)

    version = short_version(f"nextpnr-{device.family}", pinned=pinned)
    return run() if force else cached_value("routing", digest(version, arguments, mapped), run)


def run_nextpnr(
    family: str,
    folder: Path,
    mapped: str,
    arguments: Sequence[str],
    limits: Limits = DEFAULT_LIMITS,
    *,
    pinned: bool = False,
) -> Routing:
    """Route the Yosys JSON file ``mapped`` in ``folder``. Failing a clock constraint is no error here.

    Raises `UntimedPath` before it starts, `DoesNotFit`, `ToolTimeout` or another `ToolError`.
    """
    cap = clock_cap(_read_netlist(folder / mapped))
    arguments = ["--json", mapped, *arguments, *_FLAGS]
    try:
        output = run_tool(f"nextpnr-{family}", arguments, folder, **vars(limits), pinned=pinned)
    except ToolError as error:
        raise _diagnosis(error) from None
    report = json.loads((folder / "report.json").read_bytes())
    if not report["fmax"]:
        raise ToolError("nextpnr found no path between two registers", output)
    (routed,) = _read_netlist(folder / "routed.json")["modules"].values()
    resources = _resources(output)
    if family == "ecp5":
        logic = (cell for cell in routed["cells"].values() if cell["type"] in ("TRELLIS_COMB", "TRELLIS_FF"))
        slices = len({cell["attributes"]["NEXTPNR_BEL"].partition(".")[0] for cell in logic})
    else:
        slices = resources.luts
    clocks = {name: round(clock["achieved"], 2) for name, clock in report["fmax"].items()}
    log = [" ".join(line.removeprefix("Info:").split())[:200] for line in _LOGGED.findall(output)]
    return Routing(
        resources, slices, clocks, cap, critical_path(report, routed), "\n".join(log[-_LOGGED_LINES:])
    )


def _read_netlist(path: Path) -> Json:
    def without_bulk(item: dict[str, Any]) -> dict[str, Any]:
        item.pop("ROUTING", None)
        item.pop("src", None)
        return item

    return json.loads(path.read_bytes(), object_hook=without_bulk)


def _resources(output: str) -> Resources:
    """From the log, which has them even when placement then fails."""
    used = {bel: int(number) for bel, number, _ in _UTILISATION.findall(output)}

    def total(*bels: str) -> int:
        return sum(used.get(bel, 0) for bel in bels)

    ice40_ffs = sum(map(int, re.findall(r"(\d+) LCs used as (?:LUT4 and DFF|DFF only)", output)))
    return Resources(
        luts=total("TRELLIS_COMB", "ICESTORM_LC"),
        ffs=total("TRELLIS_FF") + ice40_ffs,
        dsps=total("MULT18X18D", "ICESTORM_DSP"),
        brams=total("DP16KD", "ICESTORM_RAM"),
        sprams=total("ICESTORM_SPRAM"),
    )


def _diagnosis(error: ToolError) -> ToolError:
    over = [
        f"{int(need):,} {bel} of {int(have):,}"
        for bel, need, have in _UTILISATION.findall(error.output)
        if int(need) > int(have)
    ]
    if over:
        return DoesNotFit(f"Needs {' and '.join(over)} once packed", error.output, _resources(error.output))
    if _NO_ROOM.search(error.output):
        return DoesNotFit("nextpnr found no legal placement", error.output, _resources(error.output))
    return error
