"""What is particular to the baseline GF(p) units. The test that all multipliers share is elsewhere."""

import itertools
import random

import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.prime.addsub import AddSub
from amaranth_ecc.field.prime.booth import Booth2, Booth4
from amaranth_ecc.field.prime.divider import Divider
from amaranth_ecc.field.prime.interleaved import Interleaved
from amaranth_ecc.field.prime.interleaved_booth4 import InterleavedBooth4
from amaranth_ecc.field.prime.montgomery import Montgomery
from amaranth_ecc.field.prime.moore import Moore
from amaranth_ecc.field.prime.normal import Normal
from amaranth_ecc.field.prime.p256_reduction import reduce_p256
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.model.fields import PrimeField

P256 = find_curve("P-256").field
HOSSAIN = [Normal, Booth2, Booth4, Moore]
LOADABLE = [Interleaved, InterleavedBooth4, Montgomery]
# Their Solinas sums are below −3p and above 4p, which random operands almost never reach.
EXTREME_PRODUCTS = [
    (P256.modulus - 0x15, 0x100000000FFFFFFFEFFFFFFFCFFFFFFFDFFFFFFFF80000000),
    (P256.modulus - 0xE8, 0xFFFFFFFEFFFFFFFE7FFFFFFF80000002000000018000000280000001800000E8),
]


def run(unit, jobs, p):
    """The results of jobs sent back to back, each of which must take exactly the declared time."""
    results = []
    names = [name for name, _ in unit.i.payload.shape()]

    async def bench(ctx):
        if unit.loadable:
            ctx.set(unit.configuration, unit.configure(p))
        ctx.set(unit.o.ready, 1)
        ctx.set(unit.i.valid, 1)
        for job in jobs:
            ctx.set(unit.i.payload, dict(zip(names, job, strict=True)))
            assert ctx.get(unit.i.ready)
            await ctx.tick()
            if unit.latency > 1:
                ctx.set(unit.i.payload.as_value(), -1)
                for _ in range(unit.latency - 1):
                    assert not ctx.get(unit.o.valid)
                    await ctx.tick()
            assert ctx.get(unit.o.valid)
            results.append(ctx.get(unit.o.payload.as_value()))

    simulator = Simulator(unit)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return zip(jobs, results, strict=True)


def all_pairs(bound):
    return list(itertools.product(range(bound), repeat=2))


def edge_pairs(p):
    rng = random.Random(p)
    return [
        (p - 1, p - 1),
        (1, p - 2),
        (0, 1),
        (p - 1, 0),
        *((rng.randrange(p), rng.randrange(p)) for _ in "abc"),
    ]


def check_products(unit, pairs, p):
    for (a, b), product in run(unit, pairs, p):
        assert product < unit.result_bound // unit.field.modulus * p
        assert product * unit.scale % p == a * b % p, (a, b)


def check_quotients(unit, pairs, p):
    for (a, b), quotient in run(unit, pairs, p):
        assert quotient == (a * pow(b, -1, p) % p if b else 0), (a, b)


@pytest.mark.parametrize("p", [3, 7, 13, 17])
@pytest.mark.parametrize("design", HOSSAIN + LOADABLE)
def test_every_product_in_a_small_field(design, p):
    unit = design(PrimeField(p))
    check_products(unit, all_pairs(unit.operand_bound), p)


@pytest.mark.parametrize(("built_for", "p"), [(11, 13), (13, 11), (13, 3), (31, 7)])
@pytest.mark.parametrize("design", LOADABLE)
def test_every_product_modulo_a_loaded_prime(design, built_for, p):
    unit = design(PrimeField(built_for), modulus="loadable")
    check_products(unit, all_pairs(unit.operand_bound // built_for * p), p)


@pytest.mark.parametrize(
    ("design", "cycles"),
    [(Normal, 257), (Booth2, 257), (Moore, 257), (Booth4, 129), (Interleaved, 257), (InterleavedBooth4, 129)],
)
def test_p256_takes_the_cycles_that_the_papers_give(design, cycles):
    unit = design(P256)
    assert unit.latency == unit.interval == cycles
    check_products(unit, EXTREME_PRODUCTS + edge_pairs(P256.modulus), P256.modulus)


@pytest.mark.parametrize(("curve", "cycles"), [("P-384", 193), ("P-521", 262)])
def test_booth_interleaving_takes_the_cycles_that_the_paper_gives_at_larger_widths(curve, cycles):
    field = find_curve(curve).field
    unit = InterleavedBooth4(field, modulus="loadable")
    assert unit.latency == unit.interval == cycles
    check_products(unit, edge_pairs(field.modulus), field.modulus)


def test_p256_reduction_at_every_quotient():
    m, value = Module(), Signal(512)
    reduced = reduce_p256(m, value)
    rng = random.Random(0)
    # The sum is linear in the words, so its extremes lie where each word is all zeros or all ones.
    corners = [
        sum(word << 32 * i for i, word in enumerate((*[low] * 7, *high)))
        for low in (0, 2**32 - 1)
        for high in itertools.product((0, 2**32 - 1), repeat=9)
    ]
    multiples = [rng.getrandbits(255) * P256.modulus + offset for offset in (-1, 0, 1) for _ in range(100)]

    async def bench(ctx):
        for number in corners + multiples + [rng.getrandbits(512) for _ in range(500)]:
            ctx.set(value, number)
            assert ctx.get(reduced) == number % P256.modulus

    simulator = Simulator(m)
    simulator.add_testbench(bench)
    simulator.run()


SMALL_UNITS = [
    (3, 3, "fixed"),
    (13, 13, "fixed"),
    (17, 17, "fixed"),
    (17, 31, "loadable"),
    (31, 5, "loadable"),
]


@pytest.mark.parametrize(("built_for", "p", "modulus"), SMALL_UNITS)
def test_every_sum_and_difference(built_for, p, modulus):
    jobs = list(itertools.product(range(p), range(p), (0, 1)))
    for (a, b, subtract), result in run(AddSub(PrimeField(built_for), modulus=modulus), jobs, p):
        assert result == (a - b if subtract else a + b) % p


@pytest.mark.parametrize(("built_for", "p", "modulus"), SMALL_UNITS)
def test_every_quotient(built_for, p, modulus):
    check_quotients(Divider(PrimeField(built_for), modulus=modulus), all_pairs(p), p)


def test_full_size_quotients_including_the_slowest_kind():
    unit = Divider(P256)
    assert unit.latency == 512
    check_quotients(unit, [*edge_pairs(P256.modulus), (5, 1 << 255), (5, 3 << 254)], P256.modulus)


@pytest.mark.parametrize("design", [*LOADABLE, AddSub, Divider])
def test_a_misspelt_modulus_is_refused(design):
    with pytest.raises(UsageError, match="did you mean 'loadable'"):
        design(P256, modulus="lodable")
