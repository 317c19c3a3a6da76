"""The tuned multipliers as generators: many primes and parameters, at widths that simulate quickly.

The test that all multipliers share runs their defaults at full size.
"""

import random
from itertools import count

import pytest
from amaranth import ClockDomain, Module
from amaranth.sim import Simulator
from hypothesis import given
from hypothesis import strategies as st

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.prime.montgomery_dsp import MontgomeryDsp
from amaranth_ecc.field.prime.montgomery_lut import MontgomeryLut
from amaranth_ecc.field.prime.montgomery_serial import MontgomerySerial
from amaranth_ecc.field.prime.reduction import scaled_modulus, signed_windows
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.model.fields import PrimeField

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")

DENSE = 0xD3A1F1B58C27E9F16D
GOLDILOCKS = 2**64 - 2**32 + 1
PRIMES = [3, 17, 31, 251, 65537, 2**31 - 1, 2**61 - 1, GOLDILOCKS, 2**64 - 59, 2**130 - 5, DENSE]
NIST = ["P-192", "P-224", "P-256", "P-384", "P-521"]
# With this family the DSP blocks are inferred, so Amaranth's own simulator can run them.
INFERRED = "xc7"


class Bench:
    """Feeds a multiplier, with junk on its inputs between transfers, and checks all that it declares."""

    def __init__(self, unit, p=None):
        self.unit, self.p, self.random = unit, p or unit.field.modulus, random.Random(0)
        self.domain = ClockDomain("sync")
        self.operand_bound, self.result_bound = (
            bound * self.p // unit.field.modulus for bound in (unit.operand_bound, unit.result_bound)
        )

    def run(self, script):
        async def testbench(ctx):
            if self.unit.loadable:
                ctx.set(self.unit.configuration, self.unit.configure(self.p))
            await script(ctx)

        top = Module()
        top.domains.sync, top.submodules.unit = self.domain, self.unit
        simulator = Simulator(top)
        simulator.add_clock(1e-6)
        simulator.add_testbench(testbench)
        simulator.run()

    def jobs(self, number):
        top = self.operand_bound - 1
        edges = [top, 0, 1, self.p, (1 << top.bit_length() - 1) - 1]

        def operand():
            return self.random.choice(edges) if self.random.random() < 0.3 else self.random.randint(0, top)

        return [(top, top), *((operand(), operand()) for _ in range(number - 1))]

    async def exchange(self, ctx, jobs, *, stalls=False, abandon_after=None):
        unit, bits = self.unit, len(self.unit.i.payload.a)
        transfers = [
            {"a": (a >> bits * n) % (1 << bits), "b": (b >> bits * n) % (1 << bits)}
            for a, b in jobs
            for n in range(unit.limbs)
        ]
        taken, given, offering, ready = [], [], False, True
        for cycle in count():
            if cycle == abandon_after:
                return
            if len(given) == len(transfers):
                break
            assert cycle < 20 * len(jobs) * unit.latency, "the multiplier hangs"
            offering = len(taken) < len(transfers) and (offering or not stalls or self.random.random() < 0.4)
            if stalls and self.random.random() < (0.3 if ready else unit.limbs / unit.latency):
                ready = not ready
            junk = {name: self.random.getrandbits(bits) for name in "ab"}
            ctx.set(unit.i.payload, transfers[len(taken)] if offering else junk)
            ctx.set(unit.i.valid, offering)
            ctx.set(unit.o.ready, ready)
            if offering and ctx.get(unit.i.ready):
                taken.append(cycle)
                offering = False
            if ready and ctx.get(unit.o.valid):
                given.append((cycle, ctx.get(unit.o.payload.product)))
            await ctx.tick()

        for number, (a, b) in enumerate(jobs):
            limbs = given[number * unit.limbs : (number + 1) * unit.limbs]
            product = sum(limb << bits * n for n, (_, limb) in enumerate(limbs))
            assert product < self.result_bound
            assert product * unit.scale % self.p == a * b % self.p
        if not stalls:
            assert taken == [job * unit.interval + n for job in range(len(jobs)) for n in range(unit.limbs)]
            assert [cycle for cycle, _ in given] == [cycle + unit.latency for cycle in taken]

    def check(self, jobs=4):
        async def script(ctx):
            await self.exchange(ctx, self.jobs(jobs))
            await self.exchange(ctx, self.jobs(jobs), stalls=True)

        self.run(script)


def random_configurations(number, radices):
    choice = random.Random(1).choice
    for index in range(number):
        radix = choice(radices)
        parameters = {
            "radix": radix,
            "segment": choice([radix, radix + 3, 60]),
            "headroom": choice([1, 3, 8]),
        }
        parameters["modulus"] = choice(["fixed", "fixed", "loadable"])
        p = PRIMES[index % len(PRIMES)]
        yield pytest.param(p, parameters, id="-".join(map(str, [f"{p:x}", *parameters.values()])))


@pytest.mark.parametrize(("p", "parameters"), list(random_configurations(33, [2, 4, 6, 8, 10, 16])))
def test_lut_multiplier_keeps_what_it_declares(p, parameters):
    Bench(MontgomeryLut(PrimeField(p), **parameters)).check()


@pytest.mark.parametrize(("p", "parameters"), list(random_configurations(22, [2, 9, 17, 20, 34, 51])))
def test_dsp_multiplier_keeps_what_it_declares(p, parameters):
    Bench(MontgomeryDsp(PrimeField(p), family=INFERRED, **parameters)).check()


@pytest.mark.parametrize(
    ("p", "radix", "headroom"),
    [
        (127, 3, 1),
        (65521, 4, 1),  # The last segment is whole.
        (2**64 - 59, 9, 4),  # Terms of both signs.
        (GOLDILOCKS, 20, 3),  # Folds reach the top segment.
        (2**130 - 5, 34, 100),
        *((find_curve(name).field.modulus, None, 4) for name in ["secp256k1", "curve25519", "P-384"]),
    ],
    ids=lambda number: f"{(number or 0).bit_length()}bits",
)
def test_a_prime_just_below_a_power_of_two_is_folded(p, radix, headroom):
    unit = MontgomeryDsp(PrimeField(p), radix=radix, headroom=headroom, family=INFERRED)
    assert (unit.scale, unit.result_bound < 64 * p) == (1, True)
    Bench(unit).check(jobs=6)


@pytest.mark.parametrize(
    ("p", "headroom"),
    [
        (17, 1),
        (2**30 - 35, 2),  # The running sum needs a limb more than the operands.
        (2**27 - 39, 8),  # So does the scale.
        (2**89 - 1, 1),
        (DENSE, 4),
        (2**96 - 17, 1),  # This and the next two are folded from the top.
        (2**127 - 39, 1 << 16),
        (2**192 - 2**32 - 4553, 4),
        *(
            (find_curve(name).field.modulus, 4)
            for name in [*NIST, "secp256k1", "curve25519", "brainpoolP160r1"]
        ),
    ],
    ids=lambda number: f"{number.bit_length()}bits",
)
def test_serial_multiplier_keeps_what_it_declares(p, headroom):
    Bench(MontgomerySerial(PrimeField(p), headroom=headroom, family=INFERRED)).check(jobs=2)


@pytest.mark.parametrize("design", [MontgomeryLut, MontgomeryDsp, MontgomerySerial])
@pytest.mark.parametrize("p", [3, 2**31 - 1, GOLDILOCKS])
def test_a_loadable_multiplier_takes_any_prime_up_to_its_width(design, p):
    unit = design(PrimeField(2**64 - 59), modulus="loadable", headroom=4, family=INFERRED)
    Bench(unit, p).check(jobs=3)


@pytest.mark.parametrize(
    ("design", "p", "modulus"),
    [
        *(
            (design, *case)
            for design in (MontgomeryLut, MontgomeryDsp, MontgomerySerial)
            for case in [(2**61 - 1, "fixed"), (0xD3A1F1AF, "fixed"), (251, "loadable")]
        ),
        (MontgomerySerial, 2**96 - 17, "fixed"),
    ],
)
def test_a_reset_in_any_cycle_leaves_no_trace(design, p, modulus):
    bench = Bench(design(PrimeField(p), modulus=modulus, family=INFERRED))

    async def script(ctx):
        for cycles in range(1, bench.unit.latency + 2):
            await bench.exchange(ctx, bench.jobs(3), abandon_after=cycles)
            ctx.set(bench.domain.rst, 1)
            await ctx.tick()
            ctx.set(bench.domain.rst, 0)
            await bench.exchange(ctx, bench.jobs(1))

    bench.run(script)


@pytest.mark.parametrize("name", NIST)
@pytest.mark.parametrize("design", [MontgomeryLut, MontgomeryDsp, MontgomerySerial])
def test_nist_primes_need_no_scaling(design, name):
    field = find_curve(name).field
    unit = design(field, headroom=4)
    folded = unit.scale == 1
    assert folded or (unit.result_bound, unit.operand_bound) == (2 * field.modulus, 8 * field.modulus)


@pytest.mark.parametrize("name", NIST)
def test_nist_primes_take_one_pass_a_round(name):
    unit = MontgomerySerial(find_curve(name).field)
    assert unit.interval <= unit.limbs * max(unit.limbs + 1, 9)


@pytest.mark.parametrize("name", ["secp256k1", "curve25519"])
def test_a_folded_prime_takes_half_the_cycles_of_a_dense_one(name):
    folded, dense = (MontgomerySerial(find_curve(each).field) for each in (name, "brainpoolP256r1"))
    assert 2 * folded.interval <= dense.interval


@given(st.integers(-(2**200), 2**200), st.integers(1, 20))
def test_signed_windows_add_up(number, gap):
    assert sum(value << column for column, value in signed_windows(number, gap=gap).items()) == number


@given(st.sampled_from(PRIMES), st.integers(1, 80), st.booleans())
def test_a_scaled_modulus_is_a_multiple_that_ends_in_ones(p, ones, signed):
    modulus = scaled_modulus(p, ones, signed=signed)
    assert (modulus % p, (modulus + 1) % (1 << ones)) == (0, 0)
    assert abs(modulus) <= p << ones - signed


@pytest.mark.parametrize(
    ("design", "parameters", "message"),
    [
        (MontgomeryLut, {"radix": 3}, "even number of bits from 2 to 32, not 3"),
        (MontgomeryLut, {"radix": 0}, "not 0"),
        (MontgomeryLut, {"radix": 8, "segment": 6}, "at least the radix, 8, not 6"),
        (MontgomeryDsp, {"radix": 73}, "from 2 to 72 bits, not 73"),
        (MontgomeryDsp, {"headroom": 0}, "headroom must be from 1"),
        (MontgomerySerial, {"headroom": 10**9}, "not 1000000000"),
    ],
)
def test_bad_parameters_are_refused(design, parameters, message):
    with pytest.raises(UsageError, match=message):
        design(PrimeField(251), **parameters)
