"""Montgomery's multiplier in its plain, radix-2 form."""

from amaranth import Module, Signal

from amaranth_ecc.field.prime.modular import add, gate, named
from amaranth_ecc.field.prime.unit import configuration_bits, modulus_of
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.interfaces import Modulus, Multiplier
from amaranth_ecc.model.fields import PrimeField


class Montgomery(Multiplier):
    """Radix-2 Montgomery multiplier, w + 3 cycles.

    For each bit of b from the bottom: z = (z + bit·a + q·p)/2, where q makes the sum even. With w + 2
    steps, operands below 2p give a product below 2p (Walter, 1999), so there is no final subtraction.
    """

    def __init__(self, field: PrimeField, *, modulus: Modulus = "fixed") -> None:
        steps = field.bits + 2
        super().__init__(
            field,
            latency=steps + 1,
            interval=steps + 1,
            scale=1 << steps,
            operand_bound=2 * field.modulus,
            result_bound=2 * field.modulus,
            configuration_bits=configuration_bits(field, modulus),
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sequencer = job = Sequencer(self.i, self.o, steps=self.latency - 1)
        a = Signal(self.operand_bits, reset_less=True)
        b = Signal(self.operand_bits, reset_less=True)
        z = Signal(self.operand_bits + 1, reset_less=True)  # Below a + p.

        quotient_bit = named(m, "quotient_bit", z[0] ^ (a[0] & b[0]))
        partial = named(m, "partial", add(z, gate(a, b[0]), len(z) + 1))
        total = named(m, "total", add(partial, gate(modulus_of(self), quotient_bit), len(z) + 1))

        with m.If(job.busy):
            m.d.sync += [z.eq(total[1:]), b.eq(b >> 1)]
        with m.Else():
            m.d.sync += [a.eq(self.i.payload.a), b.eq(self.i.payload.b)]
        with m.If(job.start):
            m.d.sync += z.eq(0)
        m.d.comb += self.o.payload.product.eq(z)
        return m
