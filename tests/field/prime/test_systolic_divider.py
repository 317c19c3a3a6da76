from random import Random

import pytest

from amaranth_ecc.field.prime.systolic_divider import SystolicDivider
from amaranth_ecc.model.fields import PrimeField
from amaranth_ecc.sim.simulator import Job, Simulator
from amaranth_ecc.toolchain.netlist import elaborate

P256 = 2**256 - 2**224 + 2**192 + 2**96 - 1


def check(divider, simulator, p, pairs):
    bits = divider.field.bits
    jobs = [Job([a | b << bits], 1) for a, b in pairs]
    answers = simulator.exchange(jobs, patience=10_000)
    assert {answer.latency for answer in answers} == {divider.latency}
    stalled = simulator.exchange(jobs[:20], patience=10_000, back_to_back=True, stall=5)
    for (a, b), answer in [*zip(pairs, answers, strict=True), *zip(pairs, stalled, strict=False)]:
        quotient = answer.outputs[0] - (answer.outputs[0] >> bits + 1 << bits + 2)
        assert -p < quotient < 2 * p
        assert quotient * b * divider.scale % p == a


def test_every_denominator_of_every_small_prime():
    divider = SystolicDivider(PrimeField(251), modulus="loadable")
    simulator = Simulator(elaborate(divider))
    for p in (p for p in range(3, 256, 2) if all(p % q for q in range(3, p))):
        simulator.set("configuration", p)
        check(divider, simulator, p, [(a, b) for b in range(1, p) for a in (0, 1, p - 1)])


@pytest.mark.parametrize("p", [2**89 - 1, pytest.param(P256, marks=pytest.mark.slow)])
def test_carries_cross_the_segments(p):
    divider, random = SystolicDivider(PrimeField(p)), Random(0)
    edges = [x for i in range(p.bit_length()) for x in (1 << i, p - (1 << i))]
    pairs = [(random.choice([p - 1, random.randrange(p)]), b) for b in edges]
    pairs += [(random.randrange(p), random.randrange(1, p)) for _ in range(500)]
    check(divider, Simulator(elaborate(divider)), p, pairs)
