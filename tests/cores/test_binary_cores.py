"""What is particular to the binary cores. The contract that all cores share is tested elsewhere."""

from itertools import pairwise, product
from pathlib import Path
from random import Random
from statistics import fmean

import pytest

from amaranth_ecc.catalog import resolve
from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.binary.interleaved import InterleavedMultiplier
from amaranth_ecc.field.binary.unscaled import build_multiplier
from amaranth_ecc.host.core import affine, open_core
from amaranth_ecc.interfaces import Multiplier, Recipe
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.model.curves import Point
from amaranth_ecc.protocol import Operation, Status
from amaranth_ecc.sim.simulator import Job, Simulator
from amaranth_ecc.toolchain.netlist import netlist_of


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


class Bench:
    """Runs (curve, k, point) jobs on either curve of a core. An outcome is a point or a status."""

    def __init__(self, design, curve):
        self.netlist = netlist_of(design, curve)
        self.facts, self.simulator = self.netlist.facts, Simulator(self.netlist)
        self.curves = [curve for curve in (self.netlist.curve, self.facts.partner) if curve]

    def run(self, jobs, **options):
        operations = [
            Operation.MULTIPLY_PARTNER if job[0] == self.facts.partner else Operation.MULTIPLY for job in jobs
        ]
        layouts = [self.facts.formats[operation] for operation in operations]
        requests = [
            Job(layout.request(operation, [k, *point]), layout.reply_words)
            for layout, operation, (_, k, point) in zip(layouts, operations, jobs, strict=True)
        ]
        answers = self.simulator.exchange(requests, patience=10**6, blank=True, **options)
        outcomes = []
        for layout, (curve, _, _), answer in zip(layouts, jobs, answers, strict=True):
            status, results = layout.reply(answer.outputs)
            outcomes.append(status or affine(curve, self.facts, results) or Status.INFINITY)
        return outcomes, answers

    def check(self, jobs, **options):
        outcomes, answers = self.run(jobs, **options)
        for job, outcome in zip(jobs, outcomes, strict=True):
            assert outcome == self.expected(*job), job
        return answers

    def expected(self, curve, k, point):
        if not self.facts.as_published and not (k < curve.n and curve.is_valid(point)):
            return Status.INVALID
        return curve.multiply(k, point) or Status.INFINITY


def every_job(curve, *, valid_only):
    """Every valid k with every valid point; then every other k, and every other pair of coordinates."""
    pairs = [Point(*pair) for pair in product(range(curve.field.size), repeat=2)]
    jobs = [(curve, k, point) for point in pairs if curve.is_valid(point) for k in range(curve.n)]
    if not valid_only:
        jobs += [(curve, k, curve.g) for k in range(curve.n, 2 * curve.field.size)]
        jobs += [(curve, 3, point) for point in pairs]
    return jobs


def random_jobs(curve, count):
    rng = Random(curve.name)
    return [(curve, rng.randrange(curve.n // 2, curve.n), curve.g) for _ in range(count)]


@pytest.mark.parametrize(
    ("design", "curve"),
    [
        ("gf2-fast:jobs=4", "toy-k5"),
        ("gf2-fast:multiplier.levels=1,multiplier.passes=3", "toy-b5"),
        ("abdulhadi2020:as_published=true,multiplier=gf2-montgomery", "toy-k7"),
        ("li2021-6cc:as_published=true", "toy-b5"),
        *(
            slow(design, curve)
            for design in ("gf2-compact", "gf2-fast", "gf2-fast:jobs=2", "li2021-6cc", "abdulhadi2020")
            for curve in ("toy-k7", "toy-b7")
        ),
        *(slow(f"gf2-fast:jobs={jobs}", "toy-b5") for jobs in (3, 5, 8)),
        slow("abdulhadi2020:as_published=true", "toy-k7a1"),
        slow("gf2-compact:multiplier=gf2-karatsuba", "toy-b7"),
        slow("gf2-fast:multiplier=gf2-montgomery", "toy-k7"),
        slow("gf2-fast:jobs=2,multiplier=gf2-parallel", "toy-k7a1"),
        slow("hossain2017", "toy-k7"),
        slow("hossain2017:combined=false", "toy-k7a1"),
    ],
)
def test_every_job_on_a_toy_curve(design, curve):
    bench = Bench(design, curve)
    jobs = every_job(bench.netlist.curve, valid_only=bench.facts.as_published)
    times = {answer.cycles for answer in bench.check(jobs)}
    assert (len(times) > 1) == bench.facts.variable_time
    bench.check(Random(0).sample(jobs, min(len(jobs), 300)), back_to_back=True, stall=30)


@pytest.mark.parametrize(
    ("design", "curve"),
    [
        ("li2021-6cc4cc:partner=toy-b9", "toy-b5"),
        ("li2021-6cc6cc:partner=toy-b9", "toy-b5"),
        slow("li2021-6cc4cc:partner=toy-b5", "toy-k7"),
        slow("li2021-6cc6cc:partner=toy-k7", "toy-b5"),
    ],
)
def test_dual_field_jobs_in_any_order(design, curve):
    bench = Bench(design, curve)
    jobs = [
        job
        for curve in bench.curves
        for job in (every_job(curve, valid_only=False) if curve.field.bits <= 7 else random_jobs(curve, 200))
    ]
    Random(0).shuffle(jobs)
    for options in ({}, {"back_to_back": True}, {"back_to_back": True, "stall": 9, "spacing": 50}):
        bench.check(jobs, **options)


@pytest.mark.parametrize("core", ["gf2-compact:", slow("gf2-fast:"), slow("gf2-fast:jobs=2,")])
def test_a_users_multiplier_with_any_scale(core):
    bench = Bench(f"{core}multiplier={Path(__file__).with_name('odd_multiplier.py')}:Odd", "toy-b5")
    assert bench.netlist.parameters["multiplier.stages"] == 5
    bench.check(every_job(bench.netlist.curve, valid_only=False), back_to_back=True)


@pytest.mark.parametrize("combined", [True, slow(False)])
def test_hossain2017_as_published_adds_equal_points(combined):
    """Its doubling meets P itself for k = n + 2, and for the point of order two."""
    bench = Bench(f"hossain2017:as_published=true,combined={combined}", "toy-k5")
    [curve] = bench.curves
    points = [Point(*pair) for pair in product(range(32), repeat=2) if curve.contains(Point(*pair))]
    bench.check([(curve, k, point) for point in points for k in range(32)])


@pytest.mark.parametrize(
    ("design", "curve", "published"),
    [
        ("li2021-6cc", "K-163", 6 * 163 + 14),
        slow("li2021-6cc", "B-283", 1712),
        slow("li2021-6cc", "B-571", 3440),
        slow("li2021-6cc6cc", "B-571", 3440),
        slow("li2021-6cc4cc", "B-571", 3440),
        ("hossain2017", "K-163", 163),
        slow("hossain2017", "B-163", 163),
        slow("hossain2017", "K-233", 233),
        slow("hossain2017", "B-233", 233),
    ],
)
def test_cycles_are_within_5_percent_of_the_paper(design, curve, published):
    bench = Bench(f"{design}:as_published=true", curve)
    [answer] = bench.check(random_jobs(bench.netlist.curve, 1))
    assert answer.computing == pytest.approx(published, rel=0.05)


@pytest.mark.parametrize(("design", "published"), [slow("li2021-6cc6cc", 1712), slow("li2021-6cc4cc", 1148)])
def test_two_small_jobs_at_once_are_within_5_percent_of_the_paper(design, published):
    bench = Bench(f"{design}:as_published=true", "B-571")
    first, second = bench.check(random_jobs(bench.facts.partner, 2), back_to_back=True)
    assert second.last_taken - first.last_taken < 64  # Only the time to send it: the two run together.
    assert [first.computing, second.computing] == pytest.approx([published] * 2, rel=0.05)


@pytest.mark.parametrize(
    ("design", "curve", "jobs"),
    [("li2021-6cc4cc:partner=toy-b9", "toy-b5", 2), ("gf2-fast:jobs=4", "toy-k5", 4)],
)
def test_jobs_that_come_back_to_back_run_together(design, curve, jobs):
    bench = Bench(design, curve)
    curve = bench.netlist.curve
    [alone] = bench.check(random_jobs(curve, 1))
    answers = bench.check(random_jobs(curve, 1 + 4 * jobs), back_to_back=True)
    assert fmean(b.last_valid - a.last_valid for a, b in pairwise(answers)) < 1.2 * alone.cycles / jobs


@pytest.mark.parametrize("multiplier", ["gf2-montgomery", slow("gf2-interleaved")])
def test_abdulhadi2020_gives_its_corrected_test_vector(multiplier):
    with open_core(f"abdulhadi2020:as_published=true,multiplier={multiplier}", "K-233") as core:
        _, point, cycles = core.multiply(0x52)
    assert point == (
        0x0937B58328A0F9630B07800A1A9B950F29D80DCFED51AE16DA275D2F3B8,
        0x1E2005447148D2D85B07406E9307D62E868427423A9FAABB1F3907AE9F9,
    )
    assert cycles == pytest.approx(2180, rel=0.05)  # The paper's 21.805 µs of simulation, at 10 ns a cycle.


@pytest.mark.parametrize(
    ("design", "curve", "complaint"),
    [
        ("abdulhadi2020:as_published=true", "B-233", "needs a Koblitz curve"),
        ("li2021-6cc6cc", "B-163", "no usual partner"),
        ("li2021-6cc4cc:partner=P-256", "B-571", "binary curve of another width"),
        ("li2021-6cc4cc:partner=K-571", "B-571", "binary curve of another width"),
        ("gf2-fast:jobs=0", "B-163", "from 1 to 8"),
        ("gf2-fast:jobs=2,multiplier=gf2-interleaved", "B-163", "a product every cycle"),
        ("gf2-fast:multiplier.levels=-3", "B-163", "-3"),
    ],
)
def test_wrong_configurations_are_refused(design, curve, complaint):
    with pytest.raises(UsageError, match=complaint):
        resolve(design).build(find_curve(curve))


@pytest.mark.parametrize(("curve", "partner"), [("B-571", "sect283r1"), ("K-283", "sect571k1")])
def test_a_nist_curve_brings_its_partner(curve, partner):
    assert resolve("li2021-6cc4cc").build(find_curve(curve)).partner.name == partner


def test_a_limb_serial_multiplier_is_refused():
    class Limbs(InterleavedMultiplier):
        def __init__(self, field):
            Multiplier.__init__(self, field, latency=9, interval=9, limb_bits=4)

    with pytest.raises(UsageError, match="whole operands"):
        build_multiplier(Recipe(Limbs), find_curve("toy-b7").field, "ecp5")
