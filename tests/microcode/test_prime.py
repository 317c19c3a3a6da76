"""The prime-field compiler, on the emulator, for multipliers that use every freedom of the interface."""

from dataclasses import replace
from random import Random

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings
from hypothesis import strategies as st

from amaranth_ecc.errors import DesignError
from amaranth_ecc.microcode.formula import Formula
from amaranth_ecc.microcode.prime.assembler import assemble
from amaranth_ecc.microcode.prime.emulator import emulate
from amaranth_ecc.microcode.prime.formulas import CO_Z_LADDER, LINE_LADDER
from amaranth_ecc.microcode.prime.inversion import divide
from amaranth_ecc.microcode.prime.isa import Action, Machine, Unit
from amaranth_ecc.microcode.prime.operations import FIELD_MODULUS, Weierstrass
from amaranth_ecc.microcode.prime.program import Program
from amaranth_ecc.microcode.prime.ring import Arithmetic, Ring
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.protocol import Operation, Status


class Target:
    """A machine whose multiplier checks its operands and gives the least or the greatest product it may."""

    def __init__(self, curve, *, scale=1, result=1, headroom=1, fixed=True, count=1, timing=(5, 3), word=32):
        self.curve, self.program = find_curve(curve), Program()
        self.p = p = self.curve.field.modulus
        self.arithmetic = Arithmetic(
            FIELD_MODULUS, p.bit_length(), "m", scale, result * headroom, result, known_modulus=p * fixed
        )
        self.units, self.word, self.random = (Unit("m", *timing),) * count, word, Random(0)

    def assemble(self):
        bits, word = self.program.register_bits, self.word
        machine = Machine(word or bits, -(-bits // (word or bits)), not word, self.units)
        self.code = assemble(self.program, machine)
        return self

    def with_multiply(self, ladder=LINE_LADDER):
        bits = max(self.p, self.curve.n).bit_length()
        Weierstrass(self.program, self.arithmetic, None, ladder, bits)
        return self.assemble()

    def multiply(self, a, b, _function):
        p, arithmetic = self.p, self.arithmetic
        assert max(a, b) < arithmetic.operand_bound * p
        return a * b * pow(arithmetic.scale, -1, p) % p + p * self.random.choice(
            [0, arithmetic.result_bound - 1]
        )

    def run(self, *operands):
        return emulate(self.code, self.curve, {"m": self.multiply}, Operation.MULTIPLY, operands)


targets = st.fixed_dictionaries(
    {
        "scale": st.sampled_from([1, 2**40]),
        "result": st.sampled_from([1, 2, 3, 1000]),
        "headroom": st.sampled_from([1, 2, 4, 16]),
        "fixed": st.booleans(),
        "count": st.integers(1, 3),
        "timing": st.tuples(st.integers(1, 20), st.integers(1, 20)),
        "word": st.sampled_from([0, 8, 32]),
    }
)


@settings(max_examples=6)
@given(targets, st.sampled_from([LINE_LADDER, CO_Z_LADDER]))
def test_any_multiplier_gives_right_points_in_the_same_cycles(options, ladder):
    target = Target("toy-p23", **options).with_multiply(ladder)
    curve, cycles = target.curve, set()
    on_axis = next(point for j in range(1, curve.n) if (point := curve.multiply(j, curve.g)).x == 0)
    for point in (curve.multiply(5, on_axis), on_axis):
        expected = None
        for k in range(curve.n):
            outcome = target.run(k, *point)
            assert (outcome.status, outcome.results) == (
                (Status.OK, list(expected)) if expected else (Status.INFINITY, [0, 0])
            )
            expected = curve.add(expected, point)
            cycles.add(outcome.cycles)
    assert len(cycles) == 1


def test_the_emulator_agrees_with_openssl():
    target = Target("P-256", scale=2**264, result=2, headroom=4, timing=(52, 46)).with_multiply()
    k = Random(1).randrange(target.curve.n)
    public = ec.derive_private_key(k, ec.SECP256R1()).public_key().public_numbers()
    assert target.run(k, *target.curve.g).results == [public.x, public.y]


def test_with_headroom_a_ladder_step_is_eleven_products_and_no_reduction():
    code = Target("P-256", scale=2**264, result=2, headroom=4).with_multiply().code
    loops = [
        code.instructions[code.jumps[i.jump - 1].target : n + 1]
        for n, i in enumerate(code.instructions)
        if i.jump
    ]
    step = max(loops, key=len)
    assert sum(i.action > Action.COMPUTE for i in step) == 11
    assert sum(bool(i.verdict) for i in step) == 1  # The scalar's next bit.


@settings(max_examples=25)
@given(
    targets,
    st.lists(st.tuples(st.sampled_from("++--*"), st.integers(0, 99), st.integers(0, 99)), max_size=12),
)
def test_range_tracking_keeps_any_formula_right(options, operations):
    lines = [f"v{n} = v{a % n} {sign} v{b % n}" for n, (sign, a, b) in enumerate(operations, 2)]
    formula = Formula("random", "v0 v1", f"v{len(lines) + 1}", "\n".join(lines))
    target = Target("toy-16", **options)
    program, ring, p = target.program, Ring(target.program, target.arithmetic), target.p
    with program.operation(Operation.MULTIPLY):
        program.reply(ring.leave(*formula(*map(ring.enter, program.receive(2)))))
    target.assemble()
    for a, b in [(0, 0), (0, p - 1), (p - 1, 0), (p - 1, p - 1), (1234, 4321)]:
        assert target.run(a, b).results == [formula(a, b)[0] % p]


@pytest.mark.parametrize("curve", ["P-192", "P-224", "P-384", "P-521", "secp256k1", "brainpoolP160r1"])
def test_division_by_chain_and_by_ladder(curve):
    target = Target(curve)
    program, ring = target.program, Ring(target.program, target.arithmetic)
    with program.operation(Operation.MULTIPLY):
        program.reply(ring.leave(divide(ring, *map(ring.enter, program.receive(2)))))
    target.assemble()
    assert target.run(7, 12345).results == [7 * pow(12345, -1, target.p) % target.p]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda i: replace(i, cycles=1) if i.cycles and not i.jump else i, "at once|read in cycle"),
        (
            lambda i: replace(i, action=Action.WAIT) if i.action == Action.INPUT else i,
            "before this job wrote",
        ),
    ],
)
def test_the_emulator_refuses_hazards_and_stale_registers(damage, complaint):
    target = Target("toy-p23").with_multiply()
    target.code = replace(target.code, instructions=tuple(map(damage, target.code.instructions)))
    with pytest.raises(DesignError, match=complaint):
        target.run(3, *target.curve.g)


def test_a_formula_holds_field_operations_only():
    assert Formula("", "x y", "z x", "z = (x + y)**2 - 2*x; x = z*y")(2, 3) == (21, 63)
    with pytest.raises(SyntaxError, match="x / y"):
        Formula("", "x y", "z", "z = x / y")(2, 3)
