"""The Booth radix-4 interleaved multiplier of Javeed, El-Moursy and Gregg (javeed2023, Algorithm 5)."""

from amaranth import Cat, Module, Mux, Signal, Value

from amaranth_ecc.field.prime.modular import BoothDigit, add_or_subtract, double, gate, named
from amaranth_ecc.field.prime.unit import configuration_bits, modulus_of
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.interfaces import Modulus, Multiplier
from amaranth_ecc.model.fields import PrimeField


class InterleavedBooth4(Multiplier):
    """Booth radix-4 interleaved multiplier, ⌈w/2⌉ + 1 cycles (javeed2023).

    For each Booth digit d of b from the bottom: z = z + d·s mod p, while s = 4s mod p, starting from s = a.

        s ──▶ double ──┬──▶ double ──▶ s
        │              ▼
        └────────▶ s or 2s ──▶ ± ──▶ z
    """

    def __init__(self, field: PrimeField, *, modulus: Modulus = "fixed") -> None:
        cycles = (field.bits + 1) // 2 + 1
        super().__init__(
            field, latency=cycles, interval=cycles, configuration_bits=configuration_bits(field, modulus)
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        p = modulus_of(self)
        m.submodules.sequencer = job = Sequencer(self.i, self.o, steps=self.latency - 1)
        s = Signal(self.field.bits, reset_less=True)
        z = self.o.payload.product

        digit = BoothDigit.of(m, self._scan(m, job))
        twice = double(m, s, p)
        next_z = add_or_subtract(m, z, named(m, "row", Mux(digit.two, twice, s)), digit.negative, p)

        m.d.sync += s.eq(Mux(job.busy, double(m, twice, p), self.i.payload.a))
        with m.If(job.start):
            m.d.sync += z.eq(0)
        with m.Elif(job.busy & (digit.one | digit.two)):
            m.d.sync += z.eq(next_z)
        return m

    def _scan(self, m: Module, job: Sequencer) -> Value:
        """The three bits of the multiplier that make this step's digit.

        Booth recoding reads its top bit as a sign. Where b has that bit set, the digits come from b − p,
        which is negative and congruent to b. The subtraction keeps pace with them, two bits a step.
        """
        b = Signal(2 * (self.latency - 1), reset_less=True)
        too_large = Signal(reset_less=True)
        borrow = Signal(reset_less=True)
        previous = Signal(reset_less=True)
        modulus_bits = gate(modulus_of(self).word_select(job.step, 2), too_large)
        pair = named(m, "pair", (b[:2] - modulus_bits - borrow)[:3])

        with m.If(job.busy):
            m.d.sync += [b.eq(b >> 2), previous.eq(pair[1]), borrow.eq(pair[2])]
        with m.Else():
            operand = self.i.payload.b
            m.d.sync += [b.eq(operand), too_large.eq(operand >> len(b) - 1), previous.eq(0), borrow.eq(0)]
        return Cat(previous, pair[:2])
