"""The radix-2 interleaved multiplier from which Javeed et al. start (javeed2023, Algorithm 4)."""

from amaranth import Module, Signal

from amaranth_ecc.field.prime.modular import add, double, gate, named, reduce_once
from amaranth_ecc.field.prime.unit import configuration_bits, modulus_of
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.interfaces import Modulus, Multiplier
from amaranth_ecc.model.fields import PrimeField


class Interleaved(Multiplier):
    """Radix-2 interleaved multiplier, w + 1 cycles (javeed2023).

    For each bit of b from the top: z = 2z mod p, then z = z + bit·a mod p.
    """

    def __init__(self, field: PrimeField, *, modulus: Modulus = "fixed") -> None:
        cycles = field.bits + 1
        super().__init__(
            field, latency=cycles, interval=cycles, configuration_bits=configuration_bits(field, modulus)
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, p = self.field.bits, modulus_of(self)
        m.submodules.sequencer = job = Sequencer(self.i, self.o, steps=bits)
        a = Signal(bits, reset_less=True)
        b = Signal(bits, reset_less=True)
        z = self.o.payload.product

        total = named(m, "total", add(double(m, z, p), gate(a, b[-1]), bits + 1))
        next_z = reduce_once(m, total, p)

        with m.If(job.busy):
            m.d.sync += [z.eq(next_z), b.eq(b << 1)]
        with m.Else():
            m.d.sync += [a.eq(self.i.payload.a), b.eq(self.i.payload.b)]
        with m.If(job.start):
            m.d.sync += z.eq(0)
        return m
