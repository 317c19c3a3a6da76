"""Sums in pieces, against plain integers."""

import random

import pytest
from amaranth import Module, Signal, signed, unsigned
from amaranth.back import rtlil
from amaranth.sim import Simulator

from amaranth_ecc.cores.cut_carries import with_cut_carries


@pytest.mark.parametrize("segment", [2, 5, 8])
@pytest.mark.parametrize(
    "shapes", [(unsigned(17), unsigned(9)), (signed(17), unsigned(17)), (signed(3), signed(16))]
)
def test_sums_and_differences_keep_their_values(shapes, segment):
    a, b = Signal(shapes[0]), Signal(shapes[1])
    total, difference, negated = Signal(signed(24)), Signal(signed(24)), Signal(signed(24))
    m = Module()
    m.d.comb += [total.eq(a + b + 1), difference.eq(a - b), negated.eq(-a)]
    choices = random.Random(1)

    async def bench(sim):
        for _ in range(200):
            for operand in (a, b):
                sim.set(operand, choices.choice([0, 1, -1, choices.getrandbits(17)]))
            x, y = sim.get(a), sim.get(b)
            assert [sim.get(value) for value in (total, difference, negated)] == [x + y + 1, x - y, -x]

    simulator = Simulator(with_cut_carries(m, segment))
    simulator.add_testbench(bench)
    simulator.run()


def test_only_a_long_chain_is_cut():
    def adders(bits):
        a, b, total = Signal(bits), Signal(bits), Signal(bits)
        m = Module()
        m.d.comb += total.eq(a + b)
        return rtlil.convert(with_cut_carries(m, 16), ports=[a, b, total]).count("cell $add")

    assert [adders(bits) for bits in (8, 17, 32, 64)] == [1, 1, 2, 4]
