"""The digit-serial interleaved multiplier over GF(2^m)."""

from amaranth import Module, Signal

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.binary.logic import reduce, rows, total
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.interfaces import Multiplier
from amaranth_ecc.model.fields import BinaryField


class InterleavedMultiplier(Multiplier):
    """Interleaved multiplier over GF(2^m), ⌈m/digit⌉ + 1 cycles (abdulhadi2020).

    For each digit of b from the top: z = (z mod f)·x^digit + a·(that digit). Reducing z on its way out of
    the register keeps the reduction off the path through the rows. A digit is one bit, as in the
    papers, unless a core offers another.
    """

    field: BinaryField

    def __init__(self, field: BinaryField, *, digit: int | None = None) -> None:
        if digit is not None and digit < 1:
            raise UsageError(f"A digit has at least 1 bit, not {digit}")
        self.digit = min(digit or 1, field.bits)
        cycles = -(-field.bits // self.digit) + 1
        super().__init__(field, latency=cycles, interval=cycles)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, digit, steps = self.field.bits, self.digit, self.latency - 1
        m.submodules.sequencer = job = Sequencer(self.i, self.o, steps=steps)
        a = Signal(bits, reset_less=True)
        b = Signal(steps * digit, reset_less=True)
        z = Signal(bits + digit, reset_less=True)
        reduced = reduce(m, self.field, z)
        m.d.comb += self.o.payload.product.eq(reduced)

        with m.If(job.busy):
            m.d.sync += z.eq(total([*rows(a, b[-digit:]), reduced.shift_left(digit)]))
            m.d.sync += b.eq(b.shift_left(digit))
        with m.Else():
            m.d.sync += [a.eq(self.i.payload.a), b.eq(self.i.payload.b)]
        with m.If(job.start):
            m.d.sync += z.eq(0)
        return m
