import itertools
from random import Random

import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator

from amaranth_ecc.bench.gate import check
from amaranth_ecc.catalog import resolve
from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.binary.divider import Divider
from amaranth_ecc.field.binary.inverter import Inverter
from amaranth_ecc.field.binary.logic import reduce
from amaranth_ecc.field.binary.parallel import multiply
from amaranth_ecc.field.binary.squarer import Squarer
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.model.fields import BinaryField
from amaranth_ecc.toolchain.netlist import netlist_of

GF16 = BinaryField(0b10011)
AES = BinaryField(0x11B)
STEEP = BinaryField(1 << 15 | 1 << 14 | 1)  # A tap next to the top takes the most folding.
NIST = [find_curve(f"K-{bits}").field for bits in (163, 233, 283, 409, 571)]
MULTIPLIERS = ["gf2-interleaved", "gf2-interleaved:digit=3", "gf2-interleaved:digit=99", "gf2-montgomery"]
MULTIPLIERS += [
    "gf2-parallel",
    "gf2-karatsuba",
    "gf2-karatsuba:levels=1,stages=1",
    "gf2-karatsuba:levels=2,stages=7",
    "gf2-karatsuba:passes=3",
    "gf2-karatsuba:levels=1,stages=1,passes=3",
    "gf2-karatsuba:levels=2,stages=7,passes=3",
]


def times(field, a, b):
    """Shift and add, apart from the model."""
    product = 0
    for place in reversed(range(b.bit_length())):
        product = min(product << 1, product << 1 ^ field.modulus, key=int.bit_length) ^ a * (b >> place & 1)
    return product


def samples(field, count=6):
    rng = Random(field.bits)
    return [0, 1, field.size - 1, field.size >> 1, *(rng.randrange(field.size) for _ in range(count))]


def run(unit, jobs, *, stall=0):
    """Each job's result, and the cycles in which it was taken and first offered."""
    taken, results = [], []

    async def bench(ctx):
        rng, offered = Random(0), None
        for cycle in range(len(jobs) * 40 * unit.field.bits):
            ctx.set(unit.i.valid, len(taken) < len(jobs))
            ctx.set(unit.i.payload, jobs[len(taken) % len(jobs)])
            ctx.set(unit.o.ready, rng.random() >= stall)
            _, _, accepted, valid, ready, payload = await ctx.tick().sample(
                unit.i.valid & unit.i.ready, unit.o.valid, unit.o.ready, unit.o.payload.as_value()
            )
            taken.extend([cycle] * accepted)
            offered = cycle if valid and offered is None else offered
            if valid and ready:
                results.append((payload, taken[len(results)], offered))
                offered = None
            if len(results) == len(jobs):
                return

    simulator = Simulator(unit)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert len(results) == len(jobs)
    return results


def evaluate(design, inputs, output, cases):
    values = []

    async def bench(ctx):
        for case in cases:
            for signal, value in zip(inputs, case, strict=True):
                ctx.set(signal, value)
            values.append(ctx.get(output))

    simulator = Simulator(design)
    simulator.add_testbench(bench)
    simulator.run()
    return values


def test_the_reference_agrees_with_fips_197():
    assert (times(AES, 0x57, 0x83), times(AES, 0x57, 0x13)) == (0xC1, 0xFE)


@pytest.mark.parametrize("name", MULTIPLIERS)
@pytest.mark.parametrize(("field", "stall"), [(GF16, 0), (AES, 0.6), (STEEP, 0.3)])
def test_multipliers_give_every_product_on_time(name, field, stall):
    unit = resolve(name).recipe.build(field)
    pairs = list(itertools.product(range(16) if field == GF16 else samples(field, 2), repeat=2))
    results = run(unit, [{"a": a, "b": b} for a, b in pairs], stall=stall)
    assert [times(field, product, unit.scale) for product, _, _ in results] == [
        times(field, *p) for p in pairs
    ]
    if not stall:
        assert {offered - taken for _, taken, offered in results} == {unit.latency}
        assert {b[1] - a[1] for a, b in itertools.pairwise(results)} == {unit.interval}


@pytest.mark.parametrize("field", [BinaryField(0b111), GF16, AES, STEEP, *NIST], ids=lambda field: field.bits)
def test_squarer(field):
    squarer, values = Squarer(field), samples(field)
    squares = evaluate(squarer, [squarer.a], squarer.square, zip(values))
    assert squares == [times(field, a, a) for a in values]


@pytest.mark.parametrize("field", [STEEP, *NIST], ids=lambda field: field.bits)
def test_reduction_of_each_power_of_x(field):
    m, wide = Module(), Signal(2 * field.bits - 1)
    powers = [1 << place for place in range(len(wide))]
    expected = list(itertools.accumulate(powers[1:], lambda power, _: times(field, power, 2), initial=1))
    assert evaluate(m, [wide], reduce(m, field, wide), zip(powers)) == expected


def test_a_tiled_product_with_tiles_of_unequal_size():
    m, field = Module(), find_curve("toy-k83").field
    a, b = Signal(83), Signal(83)
    pairs = list(itertools.combinations(samples(field, 2), 2))
    assert evaluate(m, [a, b], multiply(m, field, a, b), pairs) == [times(field, *pair) for pair in pairs]


@pytest.mark.parametrize("field", [GF16, STEEP, NIST[0]], ids=lambda field: field.bits)
def test_divider_takes_2m_cycles_whatever_the_operands(field):
    values = samples(field, 3)
    pairs = list(
        itertools.product(range(16), repeat=2) if field == GF16 else zip(values[::-1], values, strict=True)
    )
    results = run(Divider(field), [{"a": a, "b": b} for a, b in pairs])
    for (a, b), (quotient, taken, offered) in zip(pairs, results, strict=True):
        assert times(field, quotient, b) == a if b else quotient == 0
        assert offered - taken == 2 * field.bits


@pytest.mark.parametrize(
    ("field", "multiplier"),
    [
        (BinaryField(0b111), "gf2-interleaved"),
        (AES, "gf2-parallel"),
        (STEEP, "gf2-montgomery"),
        (NIST[0], "gf2-interleaved:digit=16"),
    ],
)
def test_inverter_takes_the_same_time_for_every_operand(field, multiplier):
    values = range(field.size) if field.bits <= 8 else samples(field, 1)
    results = run(
        Inverter(field, multiplier=resolve(multiplier).recipe), [{"a": a} for a in values], stall=0.5
    )
    for a, (inverse, _, _) in zip(values, results, strict=True):
        assert times(field, a, inverse) == 1 if a else inverse == 0
    assert len({offered - taken for _, taken, offered in results}) == 1


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("gf2-interleaved:digit=0", "at least 1 bit"),
        ("gf2-karatsuba:levels=4", "from 0 to 3"),
        ("gf2-karatsuba:stages=0", "from 1 to 3"),
        ("gf2-karatsuba:levels=1,stages=6", "from 1 to 5"),
        ("gf2-karatsuba:passes=2", "1 or 3"),
        ("gf2-karatsuba:levels=0,passes=3", "from 1 to 3"),
    ],
)
def test_bad_parameters_are_refused(name, complaint):
    with pytest.raises(UsageError, match=complaint):
        resolve(name).recipe.build(AES)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["gf2-interleaved:digit=8", "gf2-montgomery", "gf2-parallel", "gf2-karatsuba"]
)
@pytest.mark.parametrize("curve", ["K-233", "B-571"])
def test_full_size_multipliers_pass_the_gate(name, curve):
    verdict = check(netlist_of(name, curve))
    assert verdict.passed, verdict.failure
