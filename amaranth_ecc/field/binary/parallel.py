"""The bit-parallel schoolbook multiplier over GF(2^m) (hossain2017, Algorithm 2)."""

from amaranth import Module, Value

from amaranth_ecc.field.binary.karatsuba import pipeline
from amaranth_ecc.field.binary.logic import reduce
from amaranth_ecc.field.binary.polynomial import schoolbook, stage
from amaranth_ecc.interfaces import Multiplier
from amaranth_ecc.model.fields import BinaryField


class ParallelMultiplier(Multiplier):
    """Bit-parallel schoolbook multiplier over GF(2^m), one cycle (hossain2017).

    These are the m rounds of the interleaved multiplier, unrolled. The rows are summed in a tree and
    reduced once, which is the same function with a path of log m gates instead of m.
    """

    field: BinaryField

    def __init__(self, field: BinaryField) -> None:
        super().__init__(field, latency=1, interval=1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        product = multiply(m, self.field, self.i.payload.a, self.i.payload.b)
        m.d.comb += self.o.payload.product.eq(stage(m, "product", product, pipeline(m, self)))
        return m


def multiply(m: Module, field: BinaryField, a: Value, b: Value) -> Value:
    """a·b in the field, from a new combinational multiplier."""
    return reduce(m, field, schoolbook(m, a, b))
