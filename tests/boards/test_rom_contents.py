"""Yosys 0.71 on its own loses bits of an iCE40 ROM that leaves part of a RAM block's word unused."""

import json
import random

import pytest
from amaranth import Module
from amaranth.back import rtlil
from amaranth.lib.memory import Memory

from amaranth_ecc.toolchain.devices import DEVICES
from amaranth_ecc.toolchain.synthesis import mapping_script
from amaranth_ecc.toolchain.yosys import run_yosys


@pytest.mark.parametrize(("width", "depth", "device"), [(8, 85, "ice40-hx8k"), (24, 149, "ice40-up5k")])
def test_every_one_of_a_rom_reaches_the_ram_blocks(width, depth, device, tmp_path):
    generator = random.Random(1)
    rows = [generator.getrandbits(width) for _ in range(depth - 1)] + [2**width - 1]
    rom = Memory(shape=width, depth=depth, init=rows, attrs={"rom_style": "block"})
    port, m = rom.read_port(), Module()
    m.submodules.rom = rom
    (tmp_path / "rom.il").write_text(rtlil.convert(m, ports=[port.addr, port.data]))
    run_yosys("read_rtlil rom.il\n" + mapping_script(DEVICES[device], "top", for_nextpnr=True), tmp_path)
    cells = json.loads((tmp_path / "mapped.json").read_text())["modules"]["top"]["cells"].values()
    contents = [
        bits for cell in cells for name, bits in cell["parameters"].items() if name.startswith("INIT_")
    ]
    assert "".join(contents).count("1") == sum(row.bit_count() for row in rows)
