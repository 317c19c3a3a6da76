"""The handshake of a unit that works on one job at a time."""

from amaranth import Elaboratable, Module, Signal
from amaranth.lib import stream


class Sequencer(Elaboratable):
    """Drives ``i.ready`` and ``o.valid`` for a job that is loaded in one cycle and then takes ``steps`` more.

    ``start`` is high in the cycle that takes the operands. ``busy`` is high for the next ``steps`` cycles,
    which ``step`` counts from 0 and ``last`` ends. Latency and interval are both ``steps + 1``: the next
    job can start in the cycle that takes the result.

    A register that drives ``o.payload`` may change only on ``start`` or while ``busy``. Any other may
    follow ``i.payload`` whenever ``busy`` is low, which needs no enable.
    """

    def __init__(self, i: stream.Interface, o: stream.Interface, *, steps: int) -> None:
        if steps < 1:
            raise ValueError(f"A job takes at least one step, not {steps}")
        self._i, self._o, self._steps = i, o, steps
        self.start = Signal()
        self.busy = Signal()
        self.step = Signal(range(max(steps, 2)))
        self.last = Signal()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self._i, self._o
        m.d.comb += [
            i.ready.eq(~self.busy & (o.ready | ~o.valid)),
            self.start.eq(i.valid & i.ready),
            self.last.eq(self.busy & (self.step == self._steps - 1)),
        ]
        with m.If(o.ready):
            m.d.sync += o.valid.eq(0)
        with m.If(self.last):
            m.d.sync += [self.busy.eq(0), self.step.eq(0), o.valid.eq(1)]
        with m.Elif(self.busy):
            m.d.sync += self.step.eq(self.step + 1)
        with m.Elif(self.start):
            m.d.sync += self.busy.eq(1)
        return m
