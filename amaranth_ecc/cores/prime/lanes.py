"""Several engines behind one port, taking jobs in turn."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring

from amaranth_ecc.cores.prime.engine import Engine
from amaranth_ecc.field.prime.rows import REGIONS, spans
from amaranth_ecc.field.prime.timeline import delayed, replica


class Lanes(wiring.Component):
    """Looks like one engine. Jobs go round the lanes, and so do the replies, which keeps them in order.

    The lanes lie all over the chip, so every stream passes through a register in the middle and another
    in the lane's region.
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
        receiver, sender = (
            Signal(count, init=1 << count - 1),
            Signal(count, init=1 << count - 1, name="sender"),
        )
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

    def _regions(self) -> list[range]:
        return spans(len(self._engines), -(-len(self._engines) // REGIONS))

    def _spread(self, m: Module, name: str, lanes: Any, allowed: Any) -> Any:
        """Hand each transfer to the one of ``lanes``, and give whether one is still on its way."""
        source, sinks = getattr(self, name), [getattr(engine, name) for engine in self._engines]
        payload = Signal.like(source.payload, reset_less=True, name=f"{name}_payload")
        coming, offered = (Signal(len(sinks), name=f"{name}_{stage}") for stage in ("coming", "offered"))
        pending, taken = Signal(name=f"{name}_pending"), source.valid & source.ready
        m.d.comb += source.ready.eq(~pending & allowed)
        m.d.sync += [
            coming.eq(Mux(taken, lanes, 0)),
            offered.eq(coming | offered & ~Cat(sink.ready for sink in sinks)),
            pending.eq(taken | coming.any() | offered.any()),
        ]
        with m.If(~pending):
            m.d.sync += payload.eq(source.payload)
        for number, region in enumerate(self._regions()):
            copy = replica(m, payload, number, name=f"{name}_copy")
            for lane in region:
                m.d.comb += [sinks[lane].payload.eq(copy), sinks[lane].valid.eq(offered[lane])]
        return pending

    def _collect(self, m: Module, name: str, lanes: Any) -> None:
        """Pass on the transfers of the one of ``lanes``. It learns that one was taken a cycle later."""
        sink, sources = getattr(self, name), [getattr(engine, name) for engine in self._engines]
        payload = Signal.like(sink.payload, reset_less=True, name=f"{name}_payload")
        taken, stale = Signal(len(sources), name=f"{name}_taken"), Signal(name=f"{name}_stale")
        offers, payloads = [], []
        for region in self._regions():
            offer = Cat(sources[lane].valid & lanes[lane] & ~taken[lane] for lane in region).any()
            chosen = reduce(or_, (Mux(lanes[lane], sources[lane].payload, 0) for lane in region))
            offers.append(delayed(m, offer, name=f"{name}_offer", reset_less=False))
            payloads.append(delayed(m, chosen, name=f"{name}_chosen"))
        m.d.comb += [sink.payload.eq(payload), Cat(source.ready for source in sources).eq(taken)]
        m.d.sync += [payload.eq(reduce(or_, payloads)), sink.valid.eq(Cat(offers).any() & ~stale)]
        m.d.sync += [taken.eq(0), stale.eq(0)]
        with m.If(sink.valid & sink.ready):
            m.d.sync += [sink.valid.eq(0), taken.eq(lanes), stale.eq(1)]
