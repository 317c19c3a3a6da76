"""Yosys 0.71 on its own loses bits of an iCE40 ROM that leaves part of a RAM block's word unused."""

import json
import random

import pytest
from amaranth import Module, Signal
from amaranth.back import rtlil

from amaranth_ecc.cores.read_only import read_only
from amaranth_ecc.toolchain.devices import DEVICES
from amaranth_ecc.toolchain.synthesis import mapping_script
from amaranth_ecc.toolchain.yosys import run_yosys

OUR_SCRIPT = mapping_script(DEVICES["ice40-up5k"], "top", for_nextpnr=True)
USERS_SCRIPT = "synth_ice40 -top top -json mapped.json"


@pytest.mark.parametrize(
    ("family", "script"),
    [("ecp5", OUR_SCRIPT), ("ice40", USERS_SCRIPT)],
    ids=["bare, ours", "padded, a user's"],
)
def test_every_one_of_a_rom_reaches_the_ram_blocks(family, script, tmp_path):
    generator, m, ports, ones = random.Random(1), Module(), [], 0
    for width, depth in [(8, 85), (24, 149), (49, 256), (29, 347), (57, 512), (8, 700)]:
        rows = [generator.getrandbits(width) & ~0b10 for _ in range(depth - 1)] + [2**width - 3]
        rom = read_only(family, width, rows, style="block")
        m.submodules += rom
        port, word = rom.read_port(), Signal(width)
        m.d.comb += word.eq(port.data)
        ports += [port.addr, word]
        ones += sum(row.bit_count() for row in rom.init)
    (tmp_path / "rom.il").write_text(rtlil.convert(m, ports=ports))
    run_yosys(f"read_rtlil rom.il\n{script}", tmp_path)
    cells = json.loads((tmp_path / "mapped.json").read_text())["modules"]["top"]["cells"].values()
    settings = [setting for cell in cells for setting in cell["parameters"].items()]
    assert sum(bits.count("1") for name, bits in settings if name.startswith("INIT_")) == ones
