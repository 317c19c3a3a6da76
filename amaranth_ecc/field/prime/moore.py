"""The multiplier that Hossain and Hossain name after its Moore machine (hossain2019, Algorithm 6)."""

from amaranth import Cat, Module, Mux, Signal, Value

from amaranth_ecc.field.prime.full_product import FullProductMultiplier
from amaranth_ecc.field.prime.modular import gate, named
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.model.fields import PrimeField


class Moore(FullProductMultiplier):
    """Add-and-shift multiplier with a w-bit adder, then a reduction (hossain2019).

    The product shifts right, into the register that b shifts out of.
    """

    def __init__(self, field: PrimeField) -> None:
        super().__init__(field, rounds=field.bits)

    def multiply(self, m: Module, job: Sequencer, advance: Value) -> Value:
        bits = self.field.bits
        held_a = Signal(bits, reset_less=True)
        low = Signal(bits, reset_less=True)
        high = Signal(bits)
        a = Mux(job.busy, held_a, self.i.payload.a)
        b = named(m, "b", Mux(job.busy, low, self.i.payload.b))

        with m.If(~job.busy):
            m.d.sync += held_a.eq(self.i.payload.a)
        with m.If(advance):
            m.d.sync += Cat(low, high).eq(Cat(b[1:], high + gate(a, b[0])))
        with m.If(job.last):
            m.d.sync += high.eq(0)
        return Cat(low, high)
