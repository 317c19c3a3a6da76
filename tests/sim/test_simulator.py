"""The compiled simulator, against Amaranth's own."""

import random

import pytest
from amaranth import Module, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator as Reference

from amaranth_ecc import run
from amaranth_ecc.sim import build
from amaranth_ecc.sim.simulator import Simulator
from amaranth_ecc.toolchain.netlist import Circuit, elaborate


class Stage(wiring.Component):
    x: In(70)
    y: Out(70)

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = memory.Memory(shape=70, depth=4, init=[1, 2, 3, 4])
        write, read = ram.write_port(), ram.read_port(domain="comb")
        total = Signal(70, init=5)
        m.d.sync += total.eq(total * 3 + read.data)
        m.d.comb += [
            write.addr.eq(self.x),
            write.data.eq(self.x),
            write.en.eq(self.x[9]),
            read.addr.eq(total),
        ]
        m.d.comb += self.y.eq(self.x.rotate_left(7) - total)
        return m


class Chain(wiring.Component):
    """Equal submodules, with state, on one combinational path from pin to pin."""

    x: In(70)
    y: Out(70)
    rare: Out(1)

    def elaborate(self, platform):
        m, value = Module(), self.x
        for _ in range(6):
            m.submodules += (stage := Stage())
            m.d.comb += stage.x.eq(value)
            value = stage.y
        count = Signal(17)
        m.d.sync += count.eq(count + 1)
        m.d.comb += [self.y.eq(value), self.rare.eq(count == 70_000)]
        return m


@pytest.mark.parametrize(
    "limits",
    [{}, {"MOST_FLAT_CELLS": 0}, {"_LONGEST_FUNCTION": 0, "_LONGEST_STATEMENT": 0, "_PIECE": 0}],
    ids=["flat", "hierarchical", "in pieces"],
)
def test_every_way_of_compiling_agrees_with_amaranth(limits, monkeypatch, tmp_path):
    monkeypatch.setenv("AMARANTH_ECC_HOME", str(tmp_path))
    for name, value in limits.items():
        monkeypatch.setattr(build, name, value)
    circuit, design, rng = elaborate(Chain()), Chain(), random.Random(0)
    assert circuit.rtlil.count("\nmodule ") <= 3  # The first stage's input has another name.
    ours = Simulator(circuit)

    async def compare(ctx):
        for _ in range(200):
            ctx.set(design.x, x := rng.getrandbits(70))
            ours.set("x", x)
            if x & 1 << 69:  # Reading settles the circuit, and ticking must not rely on that.
                assert ours.get("y") == ctx.get(design.y)
            await ctx.tick()
            ours.tick()

    reference = Reference(design)
    reference.add_clock(1e-6)
    reference.add_testbench(compare)
    reference.run()
    assert ours.tick_until("rare", 1, limit=100) is None
    assert ours.tick_until("rare", 1, limit=100_000) == 70_001 - 300


def test_ports_and_sizes_are_read_through_the_hierarchy():
    circuit = Circuit(elaborate(Chain()).rtlil)
    assert circuit.ports["x"] == ("input", 70)
    assert circuit.ports["rare"] == ("output", 1)
    assert circuit.cells > 6 * elaborate(Stage()).cells


@pytest.mark.slow  # The first waveform on a machine waits for Zig to build the C++ library.
def test_a_waveform_has_the_designs_own_names_and_the_product(tmp_path):
    (outcome,) = run("interleaved", "toy-16", [{"a": "123", "b": "45"}], vcd=tmp_path / "waves.vcd")
    waves = (tmp_path / "waves.vcd").read_text()
    assert "$scope module sequencer" in waves
    code = next(line.split()[3] for line in waves.splitlines() if " o__payload $end" in line)
    assert f"b{0x123 * 0x45:016b} {code}\n" in waves
    assert f"#{10 * outcome['cycles']}\n" in waves
