"""Inversion in GF(2^m) by Itoh and Tsujii's method."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.field.binary.interleaved import InterleavedMultiplier
from amaranth_ecc.field.binary.squarer import square
from amaranth_ecc.field.binary.unscaled import build_multiplier, plain_product
from amaranth_ecc.interfaces import Family, Multiplier, Recipe
from amaranth_ecc.microcode.binary.routines import addition_chain
from amaranth_ecc.model.fields import BinaryField

_BIT_SERIAL = Recipe(InterleavedMultiplier)


class Inverter(wiring.Component):
    """Itoh-Tsujii inverter over GF(2^m), on any multiplier and in fixed time.

    Stream ``i`` takes ``a``. Stream ``o`` gives its ``inverse``, or 0 if it is 0. The inverse is β(m − 1),
    where β(j) = a^(2·2^j − 2). The rule β(i + j) = β(i)^(2^j)·β(j) climbs there in m − 1 squarings of one
    cycle each and at most 2·log₂ m products. The cores run such a chain as a program instead.
    """

    i: stream.Interface
    o: stream.Interface

    def __init__(
        self, field: BinaryField, *, multiplier: Recipe[Multiplier] = _BIT_SERIAL, family: Family = "ecp5"
    ) -> None:
        self.field = field
        self.multiplier = build_multiplier(multiplier, field, family)
        self._chain = addition_chain(field.bits - 1)
        operand, result = data.StructLayout({"a": field.bits}), data.StructLayout({"inverse": field.bits})
        super().__init__({"i": In(stream.Signature(operand)), "o": Out(stream.Signature(result))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.multiplier = multiplier = self.multiplier  # pyright: ignore[reportArgumentType]
        first, latest, power = (
            Signal(self.field.bits, name=n, reset_less=True) for n in ("first", "latest", "power")
        )
        squarings = Signal(range(self.field.bits))
        product = plain_product(m, self.field, multiplier)
        squared = square(m, self.field, Mux(self.i.ready, self.i.payload.a, power))
        m.d.comb += [
            multiplier.i.payload.a.eq(power),
            multiplier.i.payload.b.eq(latest),
            multiplier.o.ready.eq(1),
            self.o.payload.inverse.eq(latest),
        ]

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [first.eq(squared), latest.eq(squared), power.eq(squared)]
                with m.If(self.i.valid):
                    m.next = "square 0"
            for link, addend in enumerate(self._chain):
                with m.State(f"square {link}"):
                    m.d.sync += [power.eq(squared), squarings.eq(squarings + 1)]
                    if addend == 1:
                        m.d.sync += latest.eq(first)
                    with m.If(squarings == addend - 1):
                        m.d.sync += squarings.eq(0)
                        m.next = f"issue {link}"
                with m.State(f"issue {link}"):
                    m.d.comb += multiplier.i.valid.eq(1)
                    with m.If(multiplier.i.ready):
                        m.next = f"collect {link}"
                with m.State(f"collect {link}"):
                    m.d.sync += [latest.eq(product), power.eq(product)]
                    with m.If(multiplier.o.valid):
                        m.next = f"square {link + 1}"
            with m.State(f"square {len(self._chain)}"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "idle"
        return m
