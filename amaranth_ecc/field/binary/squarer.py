"""Squaring in GF(2^m), which is linear."""

from amaranth import Const, Module, Signal, Value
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
        bits, width = self.field.bits, 2 * self.field.bits - 1
        # Coefficient i moves up by i, one binary digit of i at a time. That is only wiring once it is
        # synthesized, and simulates far quicker than a concatenation of single bits.
        spread, places = self.a, list(range(bits))
        for distance in reversed([1 << digit for digit in range((bits - 1).bit_length())]):
            moving = sum(1 << place for i, place in enumerate(places) if i & distance)
            staying = sum(1 << place for place in places) ^ moving
            moved = (spread & Const(moving, width)).shift_left(distance)[:width]
            spread = named(m, "spread", spread & Const(staying, width) | moved)
            places = [place + (i & distance) for i, place in enumerate(places)]
        m.d.comb += self.square.eq(reduce(m, self.field, spread))
        return m


def square(m: Module, field: BinaryField, a: Value) -> Signal:
    """The output of a new `Squarer` of ``a``."""
    squarer = Squarer(field)
    m.submodules += squarer
    m.d.comb += squarer.a.eq(a)
    return squarer.square
