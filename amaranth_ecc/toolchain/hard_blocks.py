"""What nextpnr does not time inside DSP and SPRAM blocks, where it would report a clock out of reach.

A block whose inner paths have a known limit caps the clock. One whose paths have none is refused.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from amaranth_ecc.errors import DesignError

Cell = Mapping[str, Any]


class ClockCap(NamedTuple):
    mhz: float
    block: str


CAPS_MHZ = {
    # nextpnr skips the path from the input registers to the output register. Its own figure for the
    # bare multiplier is 3.93 ns. Without both registers it times the block, and reports less than this.
    "MULT18X18D": 254.0,
    # iCE40 UltraPlus Family Data Sheet (FPGA-DS-02008), tables "sysDSP Timing" and "Single Port RAM Timing".
    "SB_MAC16": 50.0,
    "SB_SPRAM256KA": 70.0,
}
UNTIMED = {"ALU54B"}


class UntimedPath(DesignError):
    """The design has a path whose delay is unknown, so no Fmax can be given for it."""


def clock_cap(mapped: Mapping[str, Any]) -> ClockCap | None:
    """The lowest limit among the blocks in a mapped netlist, as Yosys's ``write_json`` gives it."""
    modules = [m for m in mapped["modules"].values() if not {"blackbox", "whitebox"} & m["attributes"].keys()]
    caps = []
    for module in modules:
        cells: Mapping[str, Cell] = module["cells"]
        for name, cell in cells.items():
            if cell["type"] in UNTIMED:
                raise UntimedPath(f"{name[:100]} is an {cell['type']}, which nextpnr does not time")
            if cell["type"] == "SB_MAC16" and (port := _unregistered_port(cell, cells)):
                raise UntimedPath(
                    f"SB_MAC16 {name[:100]} has no register at {port}, so nextpnr cannot time it"
                )
            if cell["type"] in CAPS_MHZ:
                caps.append(ClockCap(CAPS_MHZ[cell["type"]], cell["type"]))
    return min(caps, default=None)


def _unregistered_port(mac: Cell, cells: Mapping[str, Cell]) -> str | None:
    """nextpnr times every port of an SB_MAC16 as a register's, whether it is one or not."""

    def setting(name: str) -> int:
        return int(mac["parameters"].get(name, "0"), 2)

    def nets(port: str) -> list[int]:
        return [bit for bit in mac["connections"].get(port, []) if isinstance(bit, int)]

    def is_read(bits: list[int]) -> bool:
        wanted = set(bits)
        return bool(wanted) and any(
            not wanted.isdisjoint(connected)
            for cell in cells.values()
            for port, connected in cell["connections"].items()
            if cell["port_directions"][port] == "input"
        )

    for port in "ABCD":
        if nets(port) and not setting(f"{port}_REG"):
            return f"input {port}"
    for half, bits in (("BOT", nets("O")[:16]), ("TOP", nets("O")[16:])):
        # The choices are the adder, the accumulator, the 8 × 8 product and the 16 × 16 product.
        registered = [False, True, setting(f"{half}_8x8_MULT_REG"), setting("PIPELINE_16x16_MULT_REG2")]
        if not registered[setting(f"{half}OUTPUT_SELECT")] and is_read(bits):
            return "output O"
    return next((f"output {port}" for port in ("CO", "ACCUMCO") if is_read(nets(port))), None)
