"""A binary-GCD divider over GF(2^m), in fixed time."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.field.binary.logic import divide_by_x
from amaranth_ecc.field.prime.modular import gate, named
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.model.fields import BinaryField


class Divider(wiring.Component):
    """Divider over GF(2^m), 2m cycles whatever the operands.

    Stream ``i`` takes ``a`` and ``b``. Stream ``o`` gives the ``quotient`` a/b, or 0 if b is 0. From
    (u, v, r, s) = (b, f, a, 0), each step keeps r·b = u·a and s·b = v·a:

        if u is odd:  if u is the shorter: swap u with v and r with s
                      u += v;  r += s
        u /= x;  r /= x

    A counter stands in for the comparison: it holds the difference between bounds on the two degrees.
    Each step takes one off their sum, so v is 1 after 2m − 1 steps.
    """

    i: stream.Interface
    o: stream.Interface

    def __init__(self, field: BinaryField) -> None:
        self.field = field
        self.latency = self.interval = 2 * field.bits
        operands = data.StructLayout({"a": field.bits, "b": field.bits})
        result = data.StructLayout({"quotient": field.bits})
        super().__init__({"i": In(stream.Signature(operands)), "o": Out(stream.Signature(result))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits = self.field.bits
        m.submodules.sequencer = job = Sequencer(self.i, self.o, steps=self.latency - 1)
        u = Signal(bits, reset_less=True)
        v = Signal(bits + 1, reset_less=True)
        r = Signal(bits, reset_less=True)
        s = Signal(bits, reset_less=True)
        lead = Signal(range(-2 * bits, 2 * bits), reset_less=True)  # Of u's bound over v's.
        swap = named(m, "swap", u[0] & lead[-1])
        next_r = divide_by_x(self.field, named(m, "total", r ^ gate(s, u[0])))
        m.d.comb += self.o.payload.quotient.eq(s)

        with m.If(job.busy):
            m.d.sync += [u.eq((u ^ gate(v, u[0]))[1:]), r.eq(next_r), lead.eq(Mux(swap, ~lead, lead - 1))]
            with m.If(swap):
                m.d.sync += [v.eq(u), s.eq(r)]
        with m.Else():
            m.d.sync += [
                u.eq(self.i.payload.b),
                v.eq(self.field.modulus),
                r.eq(self.i.payload.a),
                lead.eq(-1),
            ]
        with m.If(job.start):
            m.d.sync += s.eq(0)
        return m
