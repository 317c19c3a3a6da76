"""A binary-GCD divider, within the 2w cycles that Javeed et al. allow for one (javeed2023)."""

from amaranth import Module, Mux, Signal, signed

from amaranth_ecc.field.prime.modular import add, gate, named
from amaranth_ecc.field.prime.unit import PrimeUnit, modulus_of
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.interfaces import Modulus
from amaranth_ecc.model.fields import PrimeField


class Divider(PrimeUnit):
    """Modular divider, 2w cycles whatever the operands.

    Stream ``i`` takes ``a`` and ``b``, both below p. Stream ``o`` gives the ``quotient`` a/b mod p, or 0
    if b is 0. From (u, v, r, s) = (b, p, a, 0), each step keeps r·b ≡ u·a and s·b ≡ v·a:

        if u is odd:  if u < v: swap u with v and r with s
                      u −= v;  r −= s
        u /= 2;  r /= 2 mod p

    Each step takes a bit off u or v, so v is 1 and s is the quotient after 2w − 2 of them. Between steps r
    and s are signed, in (−p, p), so that no adder waits for another's sign. One more step makes s positive.
    """

    def __init__(self, field: PrimeField, *, modulus: Modulus = "fixed") -> None:
        cycles, operands = 2 * field.bits, {"a": field.bits, "b": field.bits}
        super().__init__(
            field, modulus, operands=operands, result="quotient", latency=cycles, interval=cycles
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, p = self.field.bits, modulus_of(self)
        m.submodules.sequencer = job = Sequencer(self.i, self.o, steps=self.latency - 1)
        u = Signal(bits, reset_less=True)
        v = Signal(bits, reset_less=True)
        r = Signal(signed(bits + 1), reset_less=True)
        s = Signal(signed(bits + 1), reset_less=True)

        gap = named(m, "gap", u - v)
        swap = named(m, "swap", (u[0] & gap[-1]) | job.last)
        next_u = Mux(u[0], Mux(swap, (v - u)[:bits], gap[:bits]), u) >> 1

        minuend = named(m, "minuend", Mux(swap, s, r))
        subtrahend = named(m, "subtrahend", gate(Mux(swap, r, s), u[0] & ~job.last).as_signed())
        difference = named(m, "difference", minuend - subtrahend)
        # An odd difference becomes even with p, added or taken so that half of it is back in (−p, p).
        negative = minuend[-1]
        correction = gate(p, Mux(job.last, negative, difference[0]))
        total = named(m, "total", add(difference, correction, bits + 2, subtract=~negative))

        with m.If(job.busy):
            m.d.sync += [u.eq(next_u), r.eq(total[1:])]
            with m.If(swap):
                m.d.sync += [v.eq(u), s.eq(Mux(job.last, total, r))]
        with m.Else():
            m.d.sync += [u.eq(self.i.payload.b), v.eq(p), r.eq(self.i.payload.a)]
        with m.If(job.start):
            m.d.sync += s.eq(0)
        m.d.comb += self.o.payload.quotient.eq(s)
        return m
