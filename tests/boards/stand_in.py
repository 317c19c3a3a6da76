"""A processor small enough for Amaranth's own simulator: it looks kG up in a table."""

from amaranth import Array, Cat, Module, Signal
from amaranth.lib import wiring

from amaranth_ecc.cores.port import Port
from amaranth_ecc.interfaces import Processor
from amaranth_ecc.model.curves import PrimeCurve
from amaranth_ecc.protocol import Format, Operation, Status


class StandIn(Processor):
    """kG on a toy curve, by table; any other point is invalid. `broken` flips a bit of every y."""

    def __init__(self, curve: PrimeCurve, *, broken: bool = False, work: int = 20):
        self.broken, self.work = broken, work
        super().__init__(curve, {Operation.MULTIPLY: Format(operands=3, results=2, bits=8)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.port = port = Port(self, limb_bits=8)
        wiring.connect(m, wiring.flipped(self.i), port.i)
        wiring.connect(m, port.o, wiring.flipped(self.o))
        curve = self.curve
        multiples = [curve.multiply(k, curve.g) or (0, 0) for k in range(curve.n)]
        table = Array(x | (y ^ self.broken) << 8 for x, y in multiples)
        k, x, y, answer, timer = Signal(8), Signal(8), Signal(8), Signal(16), Signal(range(self.work + 1))
        m.d.comb += [port.job.ready.eq(1), port.results.payload.eq(answer)]
        with m.FSM():
            for name, following in [("k", "x"), ("x", "y"), ("y", "work")]:
                with m.State(name):
                    m.d.comb += port.operands.ready.eq(1)
                    with m.If(port.operands.valid):
                        m.d.sync += Cat(k, x, y).eq(Cat(x, y, port.operands.payload))
                        m.next = following
            with m.State("work"):
                m.d.sync += [timer.eq(timer + 1), answer.eq(table[k])]
                m.d.sync += port.status.payload.eq(Status.INFINITY * (k == 0))
                with m.If((k >= curve.n) | (x != curve.g.x) | (y != curve.g.y)):
                    m.d.sync += port.status.payload.eq(Status.INVALID)
                with m.If(timer == self.work):
                    m.d.sync += timer.eq(0)
                    m.next = "status"
            with m.State("status"):
                m.d.comb += port.status.valid.eq(1)
                with m.If(port.status.ready):
                    m.next = "result x"
            for name, following in [("result x", "result y"), ("result y", "k")]:
                with m.State(name):
                    m.d.comb += port.results.valid.eq(1)
                    with m.If(port.results.ready):
                        m.d.sync += answer.eq(answer >> 8)
                        m.next = following
        return m
