"""The bit-parallel schoolbook multiplier over GF(2^m) (hossain2017, Algorithm 2)."""

from amaranth import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.field.binary.karatsuba import pipeline
from amaranth_ecc.field.binary.logic import reduce
from amaranth_ecc.field.binary.polynomial import schoolbook, stage, tiled
from amaranth_ecc.interfaces import Multiplier
from amaranth_ecc.model.fields import BinaryField

_TILE_BITS = 24


class _Tile(wiring.Component):
    """The ``product`` of a piece of each operand, from its own copies of them.

    Each tile follows the handshake by itself, or synthesis would merge the copies of a row or column.
    """

    a: Signal
    b: Signal
    offered: Signal
    taken: Signal
    product: Signal

    def __init__(self, a_bits: int, b_bits: int) -> None:
        operands = {"a": In(a_bits), "b": In(b_bits), "offered": In(1)}
        super().__init__({**operands, "taken": In(1), "product": Out(a_bits + b_bits - 1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        occupied = Signal()
        advance = self.taken | ~occupied
        with m.If(advance):
            m.d.sync += occupied.eq(self.offered)
        a, b = stage(m, "left", self.a, advance), stage(m, "right", self.b, advance)
        m.d.comb += self.product.eq(schoolbook(m, a, b))
        return m


class ParallelMultiplier(Multiplier):
    """Bit-parallel schoolbook multiplier over GF(2^m), one cycle (hossain2017).

    These are the m rounds of the interleaved multiplier, unrolled. The rows are summed in a tree and
    reduced once, which is the same function with a path of log m gates instead of m. The registers are at
    the operands, with a copy for each tile of the array: one register for all would crowd the router.
    """

    field: BinaryField

    def __init__(self, field: BinaryField) -> None:
        super().__init__(field, latency=1, interval=1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline(m, self)

        def product_of(a: Value, b: Value) -> Value:
            tile = _Tile(len(a), len(b))
            m.submodules += tile
            m.d.comb += [
                tile.a.eq(a),
                tile.b.eq(b),
                tile.offered.eq(self.i.valid),
                tile.taken.eq(self.o.ready),
            ]
            return tile.product

        product = tiled(self.i.payload.a, self.i.payload.b, _TILE_BITS, product_of)
        m.d.comb += self.o.payload.product.eq(reduce(m, self.field, product))
        return m


def multiply(m: Module, field: BinaryField, a: Value, b: Value) -> Value:
    """a·b in the field, from a new combinational multiplier."""
    return reduce(m, field, schoolbook(m, a, b))
