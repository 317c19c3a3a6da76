"""A user's multiplier over GF(2^m), with a dense scale and a product that is only valid on time."""

from amaranth import Const, Module, Mux

from amaranth_ecc.field.binary.karatsuba import pipeline
from amaranth_ecc.field.binary.parallel import multiply
from amaranth_ecc.field.binary.polynomial import stage
from amaranth_ecc.interfaces import Multiplier
from amaranth_ecc.model.fields import BinaryField


class Odd(Multiplier):
    def __init__(self, field: BinaryField, *, stages: int = 5):
        super().__init__(field, latency=stages, interval=1, scale=field.size - 3)

    def elaborate(self, platform):
        m, field = Module(), self.field
        advance = pipeline(m, self)
        product = multiply(m, field, self.i.payload.a, self.i.payload.b)
        product = multiply(m, field, product, Const(field.inv(self.scale), field.bits))
        for _ in range(self.latency):
            product = stage(m, "product", product, advance)
        m.d.comb += self.o.payload.product.eq(Mux(self.o.valid, product, ~product))
        return m
