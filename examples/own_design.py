"""A core inside your own Amaranth design: a unit that turns a private key into its public key.

Run this file to simulate it on a small curve. `PublicKey(find_curve("P-256"))` is the real thing.
"""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext

from amaranth_ecc.cores.compact import Compact
from amaranth_ecc.interfaces import Family
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.model.curves import PrimeCurve
from amaranth_ecc.protocol import Operation, Status


class PublicKey(wiring.Component):
    """Stream ``i`` takes a scalar k; stream ``o`` gives a ``status`` and the ``x`` and ``y`` of kG."""

    def __init__(self, curve: PrimeCurve, *, family: Family = "ecp5") -> None:
        self.core = Compact(curve, family=family)
        self.format = self.core.formats[Operation.MULTIPLY]
        number = 32 * self.format.words
        reply = data.StructLayout({"status": 32, "x": number, "y": number})
        super().__init__({"i": In(stream.Signature(number)), "o": Out(stream.Signature(reply))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        generator = (Const(coordinate, len(self.i.payload)) for coordinate in core.curve.g)
        request, reply = Signal(32 * self.format.request_words), self.o.payload.as_value()
        words = Signal(range(self.format.request_words + 1))
        m.d.comb += core.i.payload.eq(request[:32])

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += request.eq(Cat(Const(Operation.MULTIPLY, 32), self.i.payload, *generator))
                    m.next = "request"
            with m.State("request"):
                m.d.comb += core.i.valid.eq(1)
                with m.If(core.i.ready):
                    m.d.sync += [request.eq(request >> 32), words.eq(words + 1)]
                    with m.If(words == self.format.request_words - 1):
                        m.d.sync += words.eq(0)
                        m.next = "reply"
            with m.State("reply"):
                m.d.comb += core.o.ready.eq(1)
                with m.If(core.o.valid):
                    m.d.sync += [reply.eq(Cat(reply[32:], core.o.payload)), words.eq(words + 1)]
                    with m.If(words == self.format.reply_words - 1):
                        m.d.sync += words.eq(0)
                        m.next = "done"
            with m.State("done"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "idle"
        return m


def main() -> None:
    curve, k = find_curve("toy-p251"), 123
    unit = PublicKey(curve)

    async def bench(ctx: SimulatorContext) -> None:
        ctx.set(unit.i.payload, k)
        ctx.set(unit.i.valid, 1)
        (reply,) = await ctx.tick().sample(unit.o.payload).until(unit.o.valid)
        print(f"{Status(reply.status).name}: {k}G = ({reply.x}, {reply.y})")

    simulator = Simulator(unit)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


if __name__ == "__main__":
    main()
