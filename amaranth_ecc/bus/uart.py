"""A UART with eight data bits, no parity and one stop bit."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

DIVISOR_BITS = 12
MIN_DIVISOR = 8


class Uart(wiring.Component):
    """Sends the bytes of stream ``i`` on ``tx``, and gives those that arrive on ``rx`` on stream ``o``.

    A bit lasts ``divisor`` cycles, at least ``MIN_DIVISOR``. A byte with no stop bit is dropped, and so
    is one that arrives before the last was taken.
    """

    i: stream.Interface
    o: stream.Interface
    rx: Signal
    tx: Signal
    divisor: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(8)),
                "o": Out(stream.Signature(8)),
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "divisor": In(DIVISOR_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._receive(m)
        self._transmit(m)
        return m

    def _ticks(self, m: Module, name: str, running: Value, first: Value) -> Signal:
        """A pulse after ``first`` cycles of ``running``, and then one for each bit."""
        timer = Signal(DIVISOR_BITS, name=f"{name}_timer", reset_less=True)
        tick = Signal(name=f"{name}_tick")
        m.d.sync += tick.eq(running & (timer == 2))
        m.d.sync += timer.eq(Mux(running, Mux(tick, self.divisor, timer - 1), first))
        return tick

    def _receive(self, m: Module) -> None:
        line, before = Signal(init=1), Signal(init=1, name="before")
        m.submodules.synchronizer = FFSynchronizer(self.rx, line, init=1)
        m.d.sync += before.eq(line)
        running = Signal()
        tick = self._ticks(m, "rx", running, self.divisor >> 1)
        # Filled with ones, so the start bit's arrival at the far end says that the byte is complete.
        bits, started = Signal(9, reset_less=True), Signal(name="started")
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(~running):
            m.d.sync += [running.eq(before & ~line), bits.eq(-1), started.eq(0)]
        with m.Elif(tick):
            m.d.sync += [bits.eq(Cat(bits[1:], line)), started.eq(1)]
            m.d.sync += running.eq(Mux(started, bits[0], ~line))
            with m.If(~bits[0] & line & ~self.o.valid):
                m.d.sync += [self.o.payload.eq(bits[1:]), self.o.valid.eq(1)]

    def _transmit(self, m: Module) -> None:
        running = Signal()
        tick = self._ticks(m, "tx", running, self.divisor)
        bits, sent = Signal(8, reset_less=True), Signal(range(10), reset_less=True, name="sent")
        m.d.comb += self.i.ready.eq(~running)
        with m.If(~running):
            m.d.sync += [running.eq(self.i.valid), self.tx.eq(~self.i.valid)]
            m.d.sync += [bits.eq(self.i.payload), sent.eq(0)]
        with m.Elif(tick):
            m.d.sync += [Cat(self.tx, bits).eq(Cat(bits, 1)), sent.eq(sent + 1), running.eq(sent != 9)]
