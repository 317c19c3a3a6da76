"""The devices that designs are measured on, and how their resources are counted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from amaranth_ecc.errors import unknown

if TYPE_CHECKING:
    from amaranth_ecc.interfaces import Family

BRAMS_IN_SPRAM = 64


class Resources(NamedTuple):
    luts: int = 0
    ffs: int = 0
    dsps: int = 0
    brams: int = 0
    sprams: int = 0


_RESOURCE_NAMES = ("LUTs", "flip-flops", "DSP blocks", "RAM blocks", "SPRAM blocks")


@dataclass(frozen=True)
class Device:
    """``synthesis`` is a Yosys command. A device with no ``nextpnr`` flags is for synthesis only."""

    name: str
    family: "Family"
    synthesis: str
    nextpnr: tuple[str, ...] = ()
    capacity: Resources | None = None

    @property
    def synthesis_only(self) -> bool:
        return not self.nextpnr

    def shortage(self, needed: Resources) -> str | None:
        """Why ``needed`` cannot fit, or ``None`` if it may."""
        if self.capacity is None:
            return None
        short = [
            f"{need:,} {name} of {have:,}"
            for name, need, have in zip(_RESOURCE_NAMES, needed, self.capacity, strict=True)
            if need > have
        ]
        return f"Needs {' and '.join(short)} on {self.name}" if short else None


def _ecp5(size: int, luts: int, dsps: int, brams: int) -> Device:
    flags = (f"--{size}k", "--package", "CABGA381", "--speed", "6")
    return Device(f"ecp5-{size}f", "ecp5", "synth_ecp5 -nowidelut", flags, Resources(luts, luts, dsps, brams))


# No iCE40 has -dsp: Yosys would infer blocks without their registers, which nextpnr cannot time.
_DEVICES = [
    Device(
        "ice40-up5k",
        "ice40",
        "synth_ice40 -device u -spram",
        ("--up5k", "--package", "sg48"),
        Resources(5280, 5280, dsps=8, brams=30, sprams=4),
    ),
    Device(
        "ice40-hx8k",
        "ice40",
        "synth_ice40 -device hx",
        ("--hx8k", "--package", "ct256"),
        Resources(7680, 7680, brams=32),
    ),
    _ecp5(25, luts=24288, dsps=28, brams=56),
    _ecp5(45, luts=43848, dsps=72, brams=108),
    _ecp5(85, luts=83640, dsps=156, brams=208),
    Device("xc7", "xc7", "synth_xilinx -flatten -nowidelut -noiopad -noclkbuf"),
]
DEVICES = {device.name: device for device in _DEVICES}
DEFAULT_DEVICE = "ecp5-85f"


def find_device(name: str | Device) -> Device:
    """The device called ``name``, in any letter case, with or without its family: ``ECP5_85F``, ``up5k``."""
    if isinstance(name, Device):
        return name
    spelling = "-".join(name.lower().replace("_", " ").split())
    for device in _DEVICES:
        part = device.name.rpartition("-")[2]
        if spelling in (device.name, part, device.family + part):
            return device
    raise unknown("device", name, DEVICES)


# What one cell of a mapped netlist occupies. A LUT RAM's write port takes LUT sites of its own.
_COSTS = {
    "LUT4": Resources(luts=1),
    "CCU2C": Resources(luts=2),
    "TRELLIS_DPR16X4": Resources(luts=6),
    **dict.fromkeys(["SB_LUT4", "INV", "LUT1", "LUT2", "LUT3", "LUT5", "LUT6"], Resources(luts=1)),
    **dict.fromkeys(["SRL16E", "SRLC32E", "RAM32X1S", "RAM64X1S"], Resources(luts=1)),
    **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1S"], Resources(luts=2)),
    **dict.fromkeys(["RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"], Resources(luts=4)),
    **dict.fromkeys(["TRELLIS_FF", "SB_DFF", "FDRE", "FDSE", "FDCE", "FDPE"], Resources(ffs=1)),
    **dict.fromkeys(["MULT18X18D", "SB_MAC16", "DSP48E1"], Resources(dsps=1)),
    **dict.fromkeys(["DP16KD", "PDPW16KD", "SB_RAM40_4K", "RAMB18E1"], Resources(brams=1)),
    "RAMB36E1": Resources(brams=2),
    "SB_SPRAM256KA": Resources(sprams=1),
}
_WITH_VARIANTS = ("SB_DFF", "SB_RAM40_4K")


def resources_of(cells: Mapping[str, int]) -> Resources:
    """What a mapped netlist with so many cells of each type needs at least. Packing can only add to it."""
    total = Resources()
    for cell, number in cells.items():
        cost = _COSTS.get(next((base for base in _WITH_VARIANTS if cell.startswith(base)), cell), Resources())
        total = Resources(*(so_far + number * each for so_far, each in zip(total, cost, strict=True)))
    return total._replace(luts=max(total.luts, cells.get("SB_CARRY", 0)))  # A carry shares a LUT's cell.
