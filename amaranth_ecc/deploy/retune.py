"""Setting the clock of a design that is already routed.

The PLL's dividers and the UART's divisor are settings of cells that are in place. Changing them moves no
cell and no wire, so the timing that chose the clock is the bitstream's own, and one routing is enough.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from amaranth import Const, Elaboratable, Instance, Module, Signal

from amaranth_ecc.bus.uart import DIVISOR_BITS
from amaranth_ecc.errors import DesignError
from amaranth_ecc.interfaces import Family
from amaranth_ecc.toolchain.yosys import run_tool

Cell = dict[str, Any]
_LUT_BITS = 16
_UNEXPECTED = "The clock cannot be set in what this nextpnr wrote; no bitstream was written"
_LUT_NAME = re.compile(r".*\bsettable_bit(\d+)(?:_LC)?")


class SettableDivisor(Elaboratable):
    """A constant with a LUT for each bit, which synthesis may not fold away. It is 0 until `retune`."""

    def __init__(self, family: Family) -> None:
        self._family = family
        self.value = Signal(DIVISOR_BITS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for index, bit in enumerate(self.value):
            if self._family == "ice40":
                inputs = {f"i_I{n}": 0 for n in range(4)}
                lut = Instance("SB_LUT4", a_keep=1, p_LUT_INIT=Const(0, _LUT_BITS), o_O=bit, **inputs)
            else:
                inputs = {f"i_{name}": 0 for name in "ABCD"}
                lut = Instance("LUT4", a_keep=1, p_INIT=Const(0, _LUT_BITS), o_Z=bit, **inputs)
            m.submodules[f"settable_bit{index}"] = lut
        return m


def retune(folder: Path, family: Family, pll: Mapping[str, int], divisor: int, flags: Sequence[str]) -> None:
    """Change the configuration that nextpnr, with ``flags``, wrote into ``folder`` beside ``routed.json``."""
    routed = json.loads((folder / "routed.json").read_bytes())
    (module,) = routed["modules"].values()
    luts = {int(bit[1]): cell for name, cell in module["cells"].items() if (bit := _LUT_NAME.fullmatch(name))}
    if len(luts) != DIVISOR_BITS:
        raise DesignError(_UNEXPECTED)
    ones = [cell for index, cell in luts.items() if divisor >> index & 1]
    if family == "ecp5":
        (path,) = folder.glob("*.config")
        path.write_text(_retuned_ecp5(path.read_text(encoding="utf-8"), pll, ones), encoding="utf-8")
        return

    # An iCE40's PLL is strewn over the tiles of its rim. nextpnr knows where, so it writes the file again.
    (settings,) = (cell["parameters"] for cell in module["cells"].values() if cell["type"] == "ICESTORM_PLL")
    settings |= {name: f"{value:032b}" for name, value in pll.items()}
    for cell in ones:
        cell["parameters"]["LUT_INIT"] = "1" * _LUT_BITS
    (folder / "retuned.json").write_text(json.dumps(routed), encoding="utf-8")
    (path,) = folder.glob("*.asc")
    before = _ice40_tiles(path)
    stages = ("--no-pack", "--no-place", "--no-route")
    run_tool("nextpnr-ice40", ["--json", "retuned.json", *stages, *flags], folder)
    changed = {name for name, _ in before ^ _ice40_tiles(path) if not name.startswith("io_tile")}
    if changed != {"logic_tile {} {}".format(*_site(cell)) for cell in ones}:
        raise DesignError(_UNEXPECTED)


def _retuned_ecp5(text: str, pll: Mapping[str, int], ones: Sequence[Cell]) -> str:
    """Trellis's text is edited: nextpnr-ecp5, given a routed design again, forgets its constant inputs."""
    # A divider is stored less one.
    changes = [(r"tile_group \S+:PLL", name, value - name.endswith("_DIV")) for name, value in pll.items()]
    for cell in ones:
        x, y, lut = _site(cell)
        changes.append((f"tile R{y}C{x}:PLC2", f"{lut}.INIT", (1 << _LUT_BITS) - 1))
    for tile, word, value in changes:
        found = re.search(rf"^\.{tile}.*\n(?:\w.*\n)*?word: {word} ([01]+)$", text, re.M)
        if found is None:
            raise DesignError(_UNEXPECTED)
        text = f"{text[: found.start(1)]}{value:0{len(found[1])}b}{text[found.end(1) :]}"
    return text


def _site(cell: Cell) -> tuple[str, str, str]:
    x, y, bel = cell["attributes"]["NEXTPNR_BEL"].split("/")
    return x.removeprefix("X"), y.removeprefix("Y"), bel


def _ice40_tiles(path: Path) -> set[tuple[str, str]]:
    sections = (section.partition("\n") for section in path.read_text(encoding="utf-8").split("\n."))
    return {(name, bits.strip()) for name, _, bits in sections if not name.startswith("sym")}
