"""Designs that break one promise each."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from amaranth_ecc.cores.compact import Compact
from amaranth_ecc.interfaces import Multiplier, Processor
from amaranth_ecc.model.curves import PrimeCurve
from amaranth_ecc.model.fields import PrimeField


class Flawed(Multiplier):
    """A two-cycle multiplier with operands below 2p."""

    def __init__(self, field: PrimeField, *, flaw: str = "none"):
        self.flaw = flaw
        super().__init__(field, latency=2, interval=3, operand_bound=2 * field.size)

    def elaborate(self, platform):
        m = Module()
        flaw, p = self.flaw, self.field.size
        a, b = Signal.like(self.i.payload.a), Signal.like(self.i.payload.b)
        busy, done = Signal(), Signal(reset_less=flaw == "unreset")
        m.d.comb += [self.i.ready.eq(~busy & ~done), self.o.valid.eq(done)]
        with m.If(self.o.ready | (flaw == "impatient")):
            m.d.sync += done.eq(0)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [a.eq(self.i.payload.a), b.eq(self.i.payload.b), busy.eq(1)]
        with m.If(busy & ((a != p) | (flaw != "stuck"))):
            factor = self.i.payload.b if flaw == "forgetful" else b
            product = a * factor % p + ((a == 2 * p - 1) & (flaw == "corner"))
            m.d.sync += [self.o.payload.product.eq(product), done.eq(1), busy.eq(0)]
        return m


class FlawedCore(Processor):
    """``compact``, with a flaw in front of it."""

    def __init__(self, curve: PrimeCurve, *, flaw: str):
        self.flaw, self.inner = flaw, Compact(curve)
        super().__init__(curve, self.inner.formats)

    def elaborate(self, platform):
        m = Module()
        m.submodules.inner = inner = self.inner
        wiring.connect(m, wiring.flipped(self.i), inner.i)
        wiring.connect(m, inner.o, wiring.flipped(self.o))
        last = Signal(32)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += last.eq(self.i.payload)
        if self.flaw == "leaky":
            m.d.comb += self.o.payload.eq(Mux(inner.o.valid, inner.o.payload, last))
        elif self.flaw == "credulous":  # Drops what does not fit a coordinate, instead of refusing it.
            m.d.comb += inner.i.payload.eq(Mux(self.i.payload[:31] < 8, self.i.payload, self.i.payload[:31]))
        elif self.flaw == "hesitant":
            delay = Signal()
            m.d.sync += delay.eq(inner.o.valid)
            with m.If(last[0] & ~delay):
                m.d.comb += [self.o.valid.eq(0), self.o.payload.eq(0), inner.o.ready.eq(0)]
        return m
