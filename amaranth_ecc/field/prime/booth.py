"""The Booth multipliers of Hossain and Hossain (hossain2019, Algorithms 4 and 5)."""

from amaranth import Cat, Module, Mux, Signal, Value, signed

from amaranth_ecc.field.prime.full_product import FullProductMultiplier
from amaranth_ecc.field.prime.modular import BoothDigit, add, gate, named
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.model.fields import PrimeField


class _Booth(FullProductMultiplier):
    """Adds a signed multiple of a and shifts right, ``digit_bits`` at a time.

    Booth recoding reads its top bit as a sign, so all w bits of b would need one round more than the paper
    counts. Instead the product starts from b₀·a, and only b >> 1, whose sign is 0, is recoded.
    """

    def __init__(self, field: PrimeField, digit_bits: int) -> None:
        self._digit_bits = digit_bits
        super().__init__(field, rounds=-(-field.bits // digit_bits))

    def multiply(self, m: Module, job: Sequencer, advance: Value) -> Value:
        bits, shift, operands = self.field.bits, self._digit_bits, self.i.payload
        held_a = Signal(bits, reset_less=True)
        lowest = Signal(reset_less=True)
        held_low = Signal(self._rounds * shift + 1, reset_less=True)
        held_high = Signal(signed(bits + 1), reset_less=True)
        a = named(m, "a", Mux(job.busy, held_a, operands.a))
        low = Signal.like(held_low)
        high = Signal.like(held_high)
        m.d.comb += [
            low.eq(Mux(job.busy, held_low, Cat(0, operands.b[1:]))),
            high.eq(Mux(job.busy, held_high, gate(operands.a[1:], operands.b[0]))),
        ]

        # A radix-2 digit is the radix-4 digit of its two bits with their sign repeated.
        digit = BoothDigit.of(m, Cat(low[:2], low[shift]))
        row = named(m, "row", gate(a, digit.one) | gate(a, digit.two).shift_left(1))
        total = named(m, "total", add(high, row, len(high) + shift, subtract=digit.negative))

        with m.If(~job.busy):
            m.d.sync += [held_a.eq(operands.a), lowest.eq(operands.a[0] & operands.b[0])]
        with m.If(advance):
            m.d.sync += Cat(held_low, held_high).eq(Cat(low[shift:], total))
        return Cat(lowest, held_low[1:], held_high)[: 2 * bits]


class Booth2(_Booth):
    """Booth radix-2 multiplier, then a reduction (hossain2019)."""

    def __init__(self, field: PrimeField) -> None:
        super().__init__(field, digit_bits=1)


class Booth4(_Booth):
    """Booth radix-4 multiplier, then a reduction (hossain2019)."""

    def __init__(self, field: PrimeField) -> None:
        super().__init__(field, digit_bits=2)
