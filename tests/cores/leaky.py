"""Cores with a leak planted in them, which the audit must find."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from amaranth_ecc.cores.compact import Compact
from amaranth_ecc.interfaces import Processor
from amaranth_ecc.model.curves import PrimeCurve


class _Wrapped(Processor):
    def __init__(self, curve: PrimeCurve):
        self.inner = Compact(curve)
        super().__init__(curve, self.inner.formats)

    def elaborate(self, platform):
        m = Module()
        m.submodules.inner = self.inner
        wiring.connect(m, wiring.flipped(self.i), self.inner.i)
        wiring.connect(m, self.inner.o, wiring.flipped(self.o))
        self.plant(m)
        return m


class Hesitant(_Wrapped):
    """Waits a cycle after one particular word, which no random test would send."""

    def plant(self, m):
        hesitating = Signal()
        m.d.sync += hesitating.eq(self.i.valid & self.i.ready & (self.i.payload == 0xBEEF))
        with m.If(hesitating):
            m.d.comb += [self.i.ready.eq(0), self.inner.i.valid.eq(0)]


class Forgetful(_Wrapped):
    """Shows a checksum of its requests after a reset, until the next request."""

    def plant(self, m):
        checksum, used = Signal(32, reset_less=True), Signal()
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [checksum.eq(checksum + self.i.payload), used.eq(1)]
        m.d.comb += self.o.payload.eq(Mux(used, self.inner.o.payload, checksum))
