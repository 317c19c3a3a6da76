"""Several engines behind one port, taking jobs in turn."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring

from amaranth_ecc.cores.prime.engine import Engine


class Lanes(wiring.Component):
    """Looks like one engine. Jobs go round the lanes, and so do the replies, which keeps them in order.

    The lanes lie all over the chip, so every stream passes through a register.
    """

    job: stream.Interface
    operands: stream.Interface
    status: stream.Interface
    results: stream.Interface

    def __init__(self, engines: Sequence[Engine]) -> None:
        self._engines = engines
        super().__init__(engines[0].signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for index, engine in enumerate(self._engines):
            m.submodules[f"lane{index}"] = engine
        # One bit a lane. The port gives a job only after the last one's operands, and asks for a status
        # only after the last one's results.
        count = len(self._engines)
        receiver, sender = Signal(count, init=1 << count - 1), Signal(count, init=1 << count - 1)
        next_receiver, next_sender = receiver.rotate_left(1), sender.rotate_left(1)
        operands_pending = self._spread(m, "operands", receiver, 1)
        self._spread(m, "job", next_receiver, ~operands_pending)
        with m.If(self.job.valid & self.job.ready):
            m.d.sync += receiver.eq(next_receiver)
        self._collect(m, "status", next_sender)
        self._collect(m, "results", sender)
        with m.If(self.status.valid & self.status.ready):
            m.d.sync += sender.eq(next_sender)
        return m

    def _spread(self, m: Module, name: str, lanes: Any, allowed: Any) -> Any:
        """Hand each transfer to the one of ``lanes``, and give whether one is still on its way."""
        source, sinks = getattr(self, name), [getattr(engine, name) for engine in self._engines]
        payload = Signal.like(source.payload, reset_less=True, name=f"{name}_payload")
        offered, pending = Signal(len(sinks), name=f"{name}_offered"), Signal(name=f"{name}_pending")
        m.d.comb += source.ready.eq(~pending & allowed)
        m.d.sync += [offered.eq(offered & ~Cat(sink.ready for sink in sinks)), pending.eq(offered.any())]
        with m.If(~pending):
            m.d.sync += payload.eq(source.payload)
        with m.If(source.valid & source.ready):
            m.d.sync += [offered.eq(lanes), pending.eq(1)]
        for sink, valid in zip(sinks, offered, strict=True):
            m.d.comb += [sink.payload.eq(payload), sink.valid.eq(valid)]
        return pending

    def _collect(self, m: Module, name: str, lanes: Any) -> None:
        """Pass on the transfers of the one of ``lanes``. It learns that one was taken a cycle later."""
        sink, sources = getattr(self, name), [getattr(engine, name) for engine in self._engines]
        payload = Signal.like(sink.payload, reset_less=True, name=f"{name}_payload")
        taken = Signal(len(sources), name=f"{name}_taken")
        chosen: Any = 0
        for source, lane, ready in zip(sources, lanes, taken, strict=True):
            chosen |= Mux(lane, source.payload, 0)
            m.d.comb += source.ready.eq(ready)
        m.d.comb += sink.payload.eq(payload)
        m.d.sync += [payload.eq(chosen), taken.eq(0)]
        m.d.sync += sink.valid.eq((Cat(source.valid for source in sources) & lanes & ~taken).any())
        with m.If(sink.valid & sink.ready):
            m.d.sync += [sink.valid.eq(0), taken.eq(lanes)]
