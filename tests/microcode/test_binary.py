"""The binary compiler, through an emulator of the datapath's timing. No HDL."""

from functools import reduce
from operator import xor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amaranth_ecc.errors import UsageError
from amaranth_ecc.microcode.binary import routines
from amaranth_ecc.microcode.binary.compiler import Sink, compile_program, product_of
from amaranth_ecc.microcode.binary.program import Program, block
from amaranth_ecc.microcode.binary.register_file import with_register_file
from amaranth_ecc.microcode.binary.six_registers import six_register_program
from amaranth_ecc.microcode.binary.timing import Target
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.model.curves import BinaryCurve, Point
from amaranth_ecc.model.fields import BinaryField


def emulate(program, target, field, k=0, **inputs):
    """The results and the flags. Reading a register that was never written is a KeyError."""
    values = {**program.constants, **inputs}
    flags = lagging_flags = dict.fromkeys(("bit", "swap", "invalid", "infinite", "negated"), False)
    earlier, arriving, free, bits = {}, {}, {}, iter(f"{k:0{field.bits}b}")
    tests = {"zero": lambda value: value == 0, "nonzero": bool, "trace": field.trace}

    def total(terms):
        enabled = (term for term in terms if all(lagging_flags[flag] == value for flag, value in term.when))
        powers = (reduce(lambda v, _: field.square(v), range(t.squarings), now[t.source]) for t in enabled)
        return reduce(xor, powers, 0)

    for cycle, settings in enumerate(compile_program(program, target).timeline()):
        now, next_flags = values | arriving.pop(cycle, {}), dict(flags)
        for (kind, name), terms in settings.items():
            if kind == "register":
                values[name] = total(terms)
            elif kind == "address":
                assert terms != settings.get(Sink("register", "read"))
                values[terms[0].source] = total(settings[Sink("write")])
            elif kind == "left":
                assert cycle >= free.get(name, 0)
                free[name] = cycle + target.interval
                product = field.mul(total(terms), total(settings[Sink("right", name)]))
                arriving.setdefault(cycle + target.latency, {})[product_of(name)] = product
            elif kind == "flag":
                test, source = terms[0].source.split(":")
                next_flags[name] |= bool(tests[test](earlier[source]))
            elif name == "next_bit":
                next_flags["bit"] = next(bits) == "1"
                next_flags["swap"] = next_flags["bit"] != flags["bit"]
        earlier, lagging_flags, flags = now, flags, next_flags
    return tuple(values[name] for name in program.results), flags


targets = st.builds(Target, st.integers(1, 16), st.integers(1, 16))
STYLES = {
    "registers": routines.ladder_program,
    "register file": lambda curve: with_register_file(routines.ladder_program(curve)),
    "six registers": six_register_program,
    "two multipliers": lambda curve: routines.ladder_program(curve, ladder=routines.TWO_MULTIPLIER_LADDER),
}


@pytest.mark.parametrize("style", STYLES)
@given(st.sampled_from(["toy-k5", "toy-k7a1", "toy-b7", "toy-k13"]), targets, st.integers(-2, 2000))
def test_any_timing_gives_the_right_multiple(style, name, target, k):
    curve = find_curve(name)
    k, point = k % curve.n, curve.multiply(3, curve.g)
    results, flags = emulate(STYLES[style](curve), target, curve.field, k, x=point.x, y=point.y)
    assert not flags["invalid"]
    assert (None if flags["infinite"] else Point(*results)) == curve.multiply(k, point)


names = st.sampled_from("ABCD")
sums = st.lists(st.builds("{}**{}".format, names, st.sampled_from([1, 1, 2, 4])), min_size=1, max_size=2).map(
    " + ".join
)
values = (
    sums
    | st.builds("({}) * ({})".format, sums, sums)
    | st.builds("({}) * ({}) + {}".format, sums, sums, sums)
)
texts = st.lists(st.builds("{} = {}".format, names, values), min_size=1, max_size=6).map("\n".join)


class Element(int):
    field = BinaryField(0x11B)

    def __add__(self, other):
        return Element(self ^ other)

    def __mul__(self, other):
        return Element(self.field.mul(int(self), int(other)))

    def __pow__(self, exponent):
        return reduce(Element.__mul__, [self] * exponent)


@pytest.mark.parametrize("rewrite", [lambda program: program, with_register_file], ids=["registers", "file"])
@given(texts, st.integers(1, 7), targets)
def test_any_program_does_what_python_does_with_its_text(rewrite, text, repeat, target):
    parts = [("A = x; B = y; C = x * y; D = x * x + y", 1), (text, repeat), ("A = A * B; C = C * D + B", 1)]
    expected = {"x": Element(0x57), "y": Element(0x83)}
    for source, count in parts:
        exec((source + "\n") * count, expected)
    program = rewrite(Program([block(*part) for part in parts], ("A", "C"), {}))
    assert emulate(program, target, Element.field, x=0x57, y=0x83)[0] == (expected["A"], expected["C"])


def cycles_a_bit(program, target, bits):
    loops = compile_program(program, target).loops
    return max(sum(step.cycles for step in steps) for steps, repeat in loops if repeat > bits - 4)


@pytest.mark.parametrize("latency", [1, 2, 3, 4, 6])
def test_a_pipelined_ladder_waits_only_for_its_two_dependent_products(latency):
    program = routines.ladder_program(find_curve("B-163"))
    assert cycles_a_bit(program, Target(latency, 1), 163) == max(6, 2 * latency + 1)


@pytest.mark.parametrize(("name", "products"), [("K-233", 5), ("B-233", 6)])
def test_a_register_file_keeps_a_serial_multiplier_busy(name, products):
    program = with_register_file(routines.ladder_program(find_curve(name)))
    assert cycles_a_bit(program, Target(14, 14), 233) == 14 * products


@pytest.mark.parametrize(("modulus", "cofactor"), [(0b10011, 2), (0b100101, 6)])
def test_curves_that_the_trace_test_cannot_settle_are_refused(modulus, cofactor):
    curve = BinaryCurve("odd one", BinaryField(modulus), 1, 1, Point(0, 1), 5, cofactor)
    with pytest.raises(UsageError, match="odd degree and a cofactor of 2 or 4"):
        routines.ladder_program(curve)


@pytest.mark.parametrize("text", ["A = B**3", "A = B * C * D", "A = B - C", "A += B"])
def test_only_register_transfers_are_read(text):
    with pytest.raises(SyntaxError):
        block(text)
