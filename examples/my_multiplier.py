"""A multiplier to copy and change: double-and-add modulo any prime, one bit of ``b`` a cycle.

    amaranth-ecc verify my_multiplier.py:MyMultiplier --curve P-256

docs/adding-a-multiplier.md goes on from there.
"""

from amaranth import Module, Mux, Signal, Value

from amaranth_ecc.interfaces import Multiplier
from amaranth_ecc.model.fields import PrimeField


class MyMultiplier(Multiplier):
    """Double-and-add, from the top bit of b down."""

    def __init__(self, field: PrimeField) -> None:
        # One cycle takes the operands, and then there is one for each bit.
        super().__init__(field, latency=field.bits + 1, interval=field.bits + 1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width, modulus = self.field.bits, self.field.modulus
        a, b = Signal(width, reset_less=True), Signal(width, reset_less=True)
        total = Signal(width, reset_less=True)
        bits_left = Signal(range(width + 1))
        busy = Signal()

        def reduced(name: str, number: Value) -> Signal:
            """``number`` mod p, if it is below 2p. The sign of the difference is the comparison."""
            excess, result = Signal(width + 2, name=f"{name}_excess"), Signal(width, name=name)
            m.d.comb += [excess.eq(number - modulus), result.eq(Mux(excess[-1], number, excess))]
            return result

        doubled = reduced("doubled", total << 1)
        added = reduced("added", doubled + Mux(b[-1], a, 0))

        # The next job may start in the cycle that takes the product.
        m.d.comb += [
            self.i.ready.eq(~busy & (self.o.ready | ~self.o.valid)),
            self.o.payload.product.eq(total),
        ]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(busy):
            m.d.sync += [total.eq(added), b.eq(b << 1), bits_left.eq(bits_left - 1)]
            with m.If(bits_left == 1):
                m.d.sync += [busy.eq(0), self.o.valid.eq(1)]
        with m.Elif(self.i.valid & self.i.ready):
            m.d.sync += [a.eq(self.i.payload.a), b.eq(self.i.payload.b), total.eq(0)]
            m.d.sync += [bits_left.eq(width), busy.eq(1)]
        return m
