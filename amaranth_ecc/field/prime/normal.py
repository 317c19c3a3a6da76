"""The schoolbook multiplier of Hossain and Hossain (hossain2019, Algorithm 3)."""

from amaranth import Cat, Module, Mux, Signal, Value

from amaranth_ecc.field.prime.full_product import FullProductMultiplier
from amaranth_ecc.field.prime.modular import gate, named
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.model.fields import PrimeField


class Normal(FullProductMultiplier):
    """Shift-and-add multiplier with a 2w-bit adder, then a reduction (hossain2019).

    For each bit i of b: product += bit·(a << i).
    """

    def __init__(self, field: PrimeField) -> None:
        super().__init__(field, rounds=field.bits)

    def multiply(self, m: Module, job: Sequencer, advance: Value) -> Value:
        bits = self.field.bits
        held_a = Signal(2 * bits - 1, reset_less=True)
        held_b = Signal(bits - 1, reset_less=True)
        product = Signal(2 * bits)
        a = named(m, "a", Mux(job.busy, held_a, self.i.payload.a))
        b = named(m, "b", Mux(job.busy, held_b, self.i.payload.b))

        # The carry leaves its chain halfway. One chain would span half the chip, and be slow to route.
        row = named(m, "row", gate(a, b[0]))
        low = named(m, "low", product[:bits] + row[:bits])
        high = (Cat(1, product[bits:]) + Cat(low[bits], row[bits:]))[1:]

        m.d.sync += [held_a.eq(a << 1), held_b.eq(b >> 1)]
        with m.If(job.last):
            m.d.sync += product.eq(0)
        with m.Elif(advance):
            m.d.sync += product.eq(Cat(low[:bits], high))
        return product
