"""The bit-serial Montgomery multiplier over GF(2^m) (abdulhadi2020, Algorithm 1)."""

from amaranth import Module, Signal

from amaranth_ecc.field.binary.logic import divide_by_x
from amaranth_ecc.field.prime.modular import gate, named
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.interfaces import Multiplier
from amaranth_ecc.model.fields import BinaryField


class MontgomeryMultiplier(Multiplier):
    """Bit-serial Montgomery multiplier over GF(2^m), m + 1 cycles (abdulhadi2020).

    For each bit of a from the bottom: z = (z + bit·b)/x. The product is a·b/x^m.
    """

    field: BinaryField

    def __init__(self, field: BinaryField) -> None:
        cycles = field.bits + 1
        super().__init__(field, latency=cycles, interval=cycles, scale=field.reduce(field.size))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits = self.field.bits
        m.submodules.sequencer = job = Sequencer(self.i, self.o, steps=bits)
        a = Signal(bits, reset_less=True)
        b = Signal(bits, reset_less=True)
        z = Signal(bits, reset_less=True)
        m.d.comb += self.o.payload.product.eq(z)
        next_z = divide_by_x(self.field, named(m, "total", z ^ gate(b, a[0])))

        with m.If(job.busy):
            m.d.sync += [z.eq(next_z), a.eq(a[1:])]
        with m.Else():
            m.d.sync += [a.eq(self.i.payload.a), b.eq(self.i.payload.b)]
        with m.If(job.start):
            m.d.sync += z.eq(0)
        return m
