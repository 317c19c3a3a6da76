"""Squaring in GF(2^m), which is linear."""

from amaranth import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.field.binary.logic import reduce
from amaranth_ecc.field.prime.modular import named
from amaranth_ecc.model.fields import BinaryField


class Squarer(wiring.Component):
    """Combinational squarer: it puts a zero between the coefficients of ``a``, and reduces."""

    a: Signal
    square: Signal

    def __init__(self, field: BinaryField) -> None:
        self.field = field
        super().__init__({"a": In(field.bits), "square": Out(field.bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, spread = self.field.bits, self.a
        # Coefficient i moves up by i, one binary digit of i at a time. That is only wiring once it is
        # synthesized, and the simulator takes minutes to compile a concatenation of single bits.
        for distance in reversed([1 << digit for digit in range((bits - 1).bit_length())]):
            mask = sum(1 << i + (i & -2 * distance) for i in range(bits) if i & distance)
            moving = named(m, "moving", spread & mask)
            spread = named(m, "spread", (spread ^ moving | moving.shift_left(distance))[: 2 * bits - 1])
        m.d.comb += self.square.eq(reduce(m, self.field, spread))
        return m


def square(m: Module, field: BinaryField, a: Value) -> Signal:
    """The output of a new `Squarer` of ``a``."""
    squarer = Squarer(field)
    m.submodules += squarer
    m.d.comb += squarer.a.eq(a)
    return squarer.square
