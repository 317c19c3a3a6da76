"""What is particular to the prime-field cores. `test_contract` has what they share with all others."""

import pytest

from amaranth_ecc.catalog import resolve
from amaranth_ecc.errors import UsageError
from amaranth_ecc.microcode.prime.emulator import emulate
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.protocol import Operation, Status
from amaranth_ecc.sim.simulator import Job, Simulator
from amaranth_ecc.toolchain.netlist import netlist_of


class Bench:
    def __init__(self, design, curve):
        self.core = resolve(design).build(find_curve(curve))
        self.simulator = Simulator(netlist_of(design, curve))

    def send(self, operation, *requests, **options):
        layout = self.core.formats[operation]
        jobs = [Job(layout.request(operation, operands), layout.reply_words) for operands in requests]
        self.answers = self.simulator.exchange(jobs, patience=10**6, **options)
        return [layout.reply(answer.outputs) for answer in self.answers]


@pytest.mark.parametrize(
    ("curve", "published"),
    [
        ("P-256", 137_893),
        pytest.param("P-384", 305_125, marks=pytest.mark.slow),
        pytest.param("P-521", 556_727, marks=pytest.mark.slow),
    ],
)
def test_javeed2023_takes_the_cycles_of_its_paper(curve, published):
    bench = Bench("javeed2023:as_published=true", curve)
    curve = bench.core.curve
    bench.send(Operation.LOAD_CURVE, bench.core.curve_operands(curve))
    assert bench.send(Operation.MULTIPLY, [curve.n - 1, *curve.g]) == [
        (Status.OK, list(curve.negate(curve.g)))
    ]
    assert bench.answers[0].computing == pytest.approx(published, rel=0.05)


def test_a_loadable_netlist_depends_on_the_width_alone():
    design = "compact:modulus=loadable"
    assert netlist_of(design, "P-192").hash == netlist_of(design, "brainpoolP192r1").hash


def test_a_loadable_core_answers_invalid_until_a_loading_has_finished():
    bench = Bench("compact:modulus=loadable", "toy-16")
    refused = [(Status.INVALID, [0, 0])]
    for name in ("toy-16", "toy-p17", "toy-p251"):
        curve = find_curve(name)
        job, loading = [3, *curve.g], bench.core.curve_operands(curve)
        assert bench.send(Operation.MULTIPLY, job) == refused
        assert bench.send(Operation.LOAD_CURVE, loading) == [(Status.OK, [])]
        cycles = bench.answers[0].cycles
        assert bench.send(Operation.MULTIPLY, job) == [(Status.OK, list(curve.multiply(3, curve.g)))]
        bench.send(Operation.LOAD_CURVE, loading, abandon_after=cycles - 4)
        bench.simulator.reset()
        assert bench.send(Operation.MULTIPLY, job) == refused


def test_lanes_answer_in_order_and_work_side_by_side():
    bench = Bench("compact:lanes=3", "toy-16")
    curve, scalars = bench.core.curve, range(100, 112)
    jobs = [[k, *curve.g] for k in scalars]
    expected = [(Status.OK, list(curve.multiply(k, curve.g))) for k in scalars]
    assert bench.send(Operation.MULTIPLY, *jobs, back_to_back=True, stall=9) == expected
    assert bench.send(Operation.MULTIPLY, jobs[0]) == expected[:1]
    alone = bench.answers[0].cycles
    assert (
        bench.send(Operation.MULTIPLY, *jobs[:3], back_to_back=True, abandon_after=alone + 200)
        == expected[:3]
    )


def test_the_emulator_counts_the_gateware_s_cycles_but_for_the_port():
    bench = Bench("compact", "toy-16")
    core, p = bench.core, bench.core.curve.field.modulus
    unscale = pow(core.multiplier.scale, -1, p)
    job = [12345, *core.curve.g]
    outcome = emulate(core.microcode, core.curve, {"multiplier": lambda a, b, _: a * b * unscale % p}, 1, job)
    assert bench.send(Operation.MULTIPLY, job) == [(outcome.status, outcome.results)]
    assert 0 < bench.answers[0].cycles - outcome.cycles < 100


@pytest.mark.parametrize(
    ("design", "curve", "reason"),
    [
        ("compact:multipliers=0", "P-256", "from 1 to 16"),
        ("compact:word=48", "P-256", "word must be"),
        ("tiny:word=64", "P-256", "32-bit limbs"),
        ("compact:multiplier=booth4,modulus=loadable", "P-256", "loadable too"),
        ("compact:lanes=2,modulus=loadable", "P-256", "modulus=fixed"),
        ("compact:ecdsa=true", "curve25519", "X25519 alone"),
    ],
)
def test_impossible_configurations_are_refused(design, curve, reason):
    with pytest.raises(UsageError, match=reason):
        resolve(design).build(find_curve(curve))


@pytest.mark.parametrize(("curve", "reason"), [("P-384", "wider"), ("K-233", "no short Weierstrass")])
def test_a_curve_that_cannot_be_loaded_is_refused(curve, reason):
    with pytest.raises(UsageError, match=reason):
        resolve("javeed2023").build(find_curve("P-256")).curve_operands(find_curve(curve))
