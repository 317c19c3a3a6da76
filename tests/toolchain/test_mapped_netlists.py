"""The netlist that is counted and routed, harness and all, against its source, pin for pin."""

from random import Random

import pytest

from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.sim.simulator import Simulator
from amaranth_ecc.toolchain.devices import find_device
from amaranth_ecc.toolchain.flow import mapping_script
from amaranth_ecc.toolchain.harness import HARNESS, harness_verilog
from amaranth_ecc.toolchain.netlist import netlist_of, read_circuit
from amaranth_ecc.toolchain.yosys import run_yosys

CELL_MODELS = {"ecp5": "lattice/cells_sim_ecp5.v", "ice40": "ice40/cells_sim.v", "xc7": "xilinx/cells_sim.v"}
RESET, DATA, SHIFT, VALID, READY = (1 << pin for pin in range(5))

BOTH = """
module both(input clk, input [4:0] pins, output [2:0] from_source, from_mapped);
    source source(clk, pins[0], pins[1], pins[2], pins[3], pins[4],
                  from_source[2], from_source[1], from_source[0]);
    mapped mapped(clk, pins[0], pins[1], pins[2], pins[3], pins[4],
                  from_mapped[2], from_mapped[1], from_mapped[0]);
endmodule
"""


def simulate(netlist, device, stimulus, folder):
    """The three output pins in each cycle, of the source and of the mapped netlist."""
    (folder / "both.v").write_text(BOTH)
    (folder / "unit.il").write_text(netlist.rtlil)
    (folder / "harness.v").write_text(harness_verilog(netlist))
    read = ["read_rtlil unit.il", "read_verilog -sv harness.v"]
    script = [*read, mapping_script(device, HARNESS, for_nextpnr=False)]
    script += [f"rename {HARNESS} mapped", "delete =A:blackbox", *read, f"rename {HARNESS} source"]
    script += [f"read_verilog -defer +/{CELL_MODELS[device.family]}", "read_verilog both.v"]
    script += [
        "hierarchy -check -top both",
        "proc",
        "flatten -wb",
        "setundef -zero -undriven",
        "opt -fast -purge",
    ]
    run_yosys("\n".join([*script, "write_rtlil -readable both.il"]), folder)
    simulator = Simulator(read_circuit({"both.il": (folder / "both.il").read_text()}, "both"))
    source, mapped = [], []
    for pins in stimulus:
        source.append(simulator.get("from_source"))
        mapped.append(simulator.get("from_mapped"))
        simulator.set("pins", pins)
        simulator.tick()
    return source, mapped


def multiplications(netlist, pairs):
    """Stimulus that shifts each pair in and its product out, and the cycle after which each comes."""
    width, stimulus, ends = netlist.ports["i__payload"].width, [RESET, RESET, 0], []
    for a, b in pairs:
        bits = [DATA * ((a | b << width // 2) >> i & 1) for i in range(width)]
        # The enable is registered, so it runs a cycle ahead of the data.
        stimulus += [SHIFT, *(bit | SHIFT for bit in bits[:-1]), bits[-1], VALID]
        stimulus += [0] * (netlist.facts.latency + 2) + [READY, 0]
        ends.append(len(stimulus))
        stimulus += [0] * netlist.ports["o__payload"].width
    return [*stimulus, 0, 0], ends


@pytest.mark.parametrize("name", ["ecp5-25f", "ice40-up5k", "xc7"])
def test_the_mapped_netlist_multiplies_and_equals_its_source(name, tmp_path):
    device, curve, random = find_device(name), find_curve("toy-16"), Random(1)
    netlist, p = netlist_of("montgomery-lut:radix=2", curve, device.family), curve.field.modulus
    pairs = [(p - 1, p - 1), *((random.randrange(p), random.randrange(p)) for _ in range(30))]
    stimulus, ends = multiplications(netlist, pairs)
    stimulus += [random.getrandbits(5) & ~RESET | (random.random() < 0.005) for _ in range(5000)]
    source, mapped = simulate(netlist, device, stimulus, tmp_path)
    assert mapped == source
    for (a, b), end in zip(pairs, ends, strict=True):
        bits = [pins & 1 for pins in mapped[end : end + netlist.ports["o__payload"].width]]
        assert sum(bit << i for i, bit in enumerate(bits)) * netlist.facts.scale % p == a * b % p
