"""Proofs of the arithmetic units at small widths. docs/evidence.md says what each one covers."""

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring

from amaranth_ecc.catalog import DESIGNS, resolve
from amaranth_ecc.field.binary.divider import Divider as BinaryDivider
from amaranth_ecc.field.prime import modular, montgomery
from amaranth_ecc.field.prime.divider import Divider
from amaranth_ecc.field.prime.interleaved import Interleaved
from amaranth_ecc.interfaces import Multiplier, Recipe
from amaranth_ecc.model.fields import BinaryField, PrimeField

POLYNOMIALS = {2: 0b111, 3: 0b1011, 5: 0b100101, 7: 0b10000011, 8: 0b100011011}
DIVIDERS = {"divider": Recipe(Divider), "gf2-divider": Recipe(BinaryDivider)}
PRIME = ["addsub", "normal", "booth2", "booth4", "moore", "interleaved", "interleaved-booth4", "montgomery"]
PRIME += ["divider"]
BINARY = ["gf2-interleaved", "gf2-interleaved:digit=2", "gf2-montgomery", "gf2-parallel", "gf2-divider"]
BINARY += ["gf2-karatsuba:levels=1", "gf2-karatsuba:levels=1,passes=3"]
LUT, DSP, SERIAL = "montgomery-lut:radix=2,segment=2", "montgomery-dsp:radix=2,segment=2", "montgomery-serial"
FOLDING = "montgomery-dsp:radix=3"
LOADABLE = [
    f"{name}:modulus=loadable" for name in ("addsub", "interleaved", "interleaved-booth4", "montgomery")
]


def build(name, size, family="ecp5"):
    """The unit over GF(size), or over GF(2^size) if it is a binary one."""
    field = BinaryField(POLYNOMIALS[size]) if name.startswith("gf2") else PrimeField(size)
    return (DIVIDERS.get(name) or resolve(name).recipe).build(field, family=family)


def on(size, *names, slow=False):
    return [pytest.param(name, size, marks=[pytest.mark.slow] * slow) for name in names]


UNITS = [*on(29, *PRIME), *on(5, *BINARY), *on(3, LUT, SERIAL), *on(29, DSP)]


def test_the_proofs_take_in_every_unit_of_the_catalog():
    units = {name for name, place in DESIGNS.items() if place.startswith("field.")}
    assert units <= {case.values[0].partition(":")[0] for case in UNITS}


def test_the_proofs_take_in_both_datapaths_of_the_dsp_multiplier():
    assert build(FOLDING, 31).scale == 1 < build(DSP, 29).scale


@pytest.mark.parametrize(
    ("name", "size"),
    [
        *UNITS,
        *on(13, "booth4", "interleaved-booth4"),
        *on(65521, "addsub"),
        *on(7, "gf2-karatsuba:levels=2,stages=7"),
        *on(61, *PRIME, slow=True),
        *on(8, *BINARY, slow=True),
        *on(127, LUT, DSP, slow=True),
        *on(31, FOLDING, slow=True),
    ],
)
def test_every_operand_gives_the_right_result(prover, name, size):
    # The serial multiplier keeps p in a RAM, which a state that cannot occur could overwrite.
    assert not prover.every_operand(build(name, size), from_any_state=name != SERIAL)


def test_every_operand_on_the_dsp_block_of_an_ice40(prover):
    assert not prover.every_operand(build(DSP, 7, "ice40"))


@pytest.mark.parametrize("p", [3, 31])
@pytest.mark.parametrize("name", LOADABLE)
def test_every_operand_modulo_a_loaded_prime(prover, name, p):
    assert not prover.every_operand(build(name, 17), PrimeField(p))


@pytest.mark.parametrize(("name", "size"), [*UNITS, *on(31, FOLDING)])
def test_the_handshake_holds_for_all_time(prover, name, size):
    assert not prover.handshake(build(name, size))


@pytest.mark.parametrize(("name", "size"), [*on(3, *PRIME), *on(2, *BINARY), *on(3, DSP, slow=True)])
def test_no_stall_reset_or_other_job_changes_any_result(prover, name, size):
    assert not prover.results(build(name, size))


def test_no_stall_reset_or_other_job_changes_one_product_on_dsp_blocks(prover):
    unit = build(DSP, 3)
    assert not prover.results(unit, dict.fromkeys("ab", unit.operand_bound - 2))


@pytest.mark.parametrize(("module", "name"), [(montgomery, "montgomery"), (modular, "addsub")])
def test_a_dropped_carry_fails_the_proof(prover, monkeypatch, module, name):
    add = modular.add
    monkeypatch.setattr(
        module, "add", lambda a, b, bits, **sign: add(a, b, bits, **sign) ^ (a[:4].all() << 4)
    )
    assert prover.every_operand(build(name, 29)) == {"wrong"}


class Tampered(Multiplier):
    """A sound multiplier, with ``tamper`` between it and the ports."""

    def __init__(self, p, tamper):
        self.inner, self.tamper = Interleaved(PrimeField(p)), tamper
        super().__init__(self.inner.field, latency=self.inner.latency, interval=self.inner.interval)

    def elaborate(self, platform):
        m = Module()
        m.submodules.inner = self.inner
        wiring.connect(m, wiring.flipped(self), self.inner)
        waited = Signal(4)
        m.d.sync += waited.eq((waited + 1) * (self.o.valid & ~self.o.ready))
        self.tamper(m, self, waited)
        return m


def one_wrong_product(m, unit, waited):
    with m.If((unit.i.payload.a == 2) & (unit.i.payload.b == 2)):
        m.d.comb += unit.inner.i.payload.b.eq(1)


def wrong_after_a_long_wait(m, unit, waited):
    with m.If(waited == 15):
        m.d.comb += unit.o.payload.product.eq(0)


def hidden_after_a_long_wait(m, unit, waited):
    with m.If(waited == 15):
        m.d.comb += [unit.o.valid.eq(0), unit.inner.o.ready.eq(0)]


def repeated_after_a_long_wait(m, unit, waited):
    with m.If(waited == 15):
        m.d.comb += unit.inner.o.ready.eq(0)


def deaf_after_a_long_wait(m, unit, waited):
    with m.If(waited == 15):
        m.d.comb += unit.inner.i.valid.eq(0)


def test_a_tampering_that_does_nothing_passes(prover):
    assert not prover.for_all_time(Tampered(3, lambda *_: None))


def test_one_wrong_product_fails_both_proofs_of_results(prover):
    assert prover.every_operand(Tampered(29, one_wrong_product)) == {"wrong"}
    assert prover.results(Tampered(3, one_wrong_product)) == {"wrong"}


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [
        (wrong_after_a_long_wait, "wrong"),
        (wrong_after_a_long_wait, "changed"),
        (hidden_after_a_long_wait, "withdrawn"),
        (repeated_after_a_long_wait, "unasked"),
        (deaf_after_a_long_wait, "stuck"),
        (deaf_after_a_long_wait, "overfull"),
    ],
)
def test_a_rare_handshake_fault_fails_the_proof(prover, tamper, fault):
    assert prover.for_all_time(Tampered(3, tamper), (fault,)) == {fault}


@pytest.mark.parametrize(("claim", "fault"), [("latency", "mistimed"), ("interval", "unready")])
def test_a_false_claim_of_speed_fails_the_proof(prover, claim, fault):
    unit = build("interleaved", 7)
    setattr(unit, claim, getattr(unit, claim) - 1)
    assert prover.handshake(unit) == {fault}
