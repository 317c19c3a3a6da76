"""The scalar of a job, given out one bit at a time from the top."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.cores.binary.ram import ram
from amaranth_ecc.protocol import WORD_BITS

PLACE_BITS = (WORD_BITS - 1).bit_length()
PREFETCH = 2


class Scalar(wiring.Component):
    """Takes the words of a scalar, and then shows one more of its bits after each ``next_bit``.

    ``restart`` comes before the words, and ``prefetch`` is high for `PREFETCH` cycles after them. ``swap``
    says whether ``bit`` differs from the one before. Once all bits have been shown, ``in_range`` says whether
    the scalar is below ``limit``; comparing them as they pass needs no wide comparator.
    """

    restart: Signal
    top_bit: Signal
    limit: Signal
    word: Signal
    word_number: Signal
    write: Signal
    prefetch: Signal
    next_bit: Signal
    bit: Signal
    swap: Signal
    in_range: Signal

    def __init__(self, bits: int) -> None:
        self._words = -(-bits // WORD_BITS)
        inputs = {name: In(1) for name in ("restart", "write", "prefetch", "next_bit")}
        outputs = {name: Out(1) for name in ("bit", "swap", "in_range")}
        numbers = {"top_bit": In(range(bits)), "limit": In(bits), "word_number": In(range(self._words))}
        super().__init__({**inputs, **outputs, **numbers, "word": In(WORD_BITS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The index runs on below zero, where it must find zeros in the limit.
        index = Signal(range(len(self.limit) + PREFETCH + 2), reset_less=True)
        place = Signal(PLACE_BITS, reset_less=True)
        upcoming = Signal(reset_less=True)
        limit_bits = Signal(PREFETCH, reset_less=True)
        decided = Signal(reset_less=True)
        advance = self.prefetch | self.next_bit
        word = Signal(WORD_BITS, reset_less=True)
        write = ram(m, "words", self._words, address=index[PLACE_BITS:], enable=advance, output=word)
        m.d.comb += [write.addr.eq(self.word_number), write.data.eq(self.word), write.en.eq(self.write)]
        with m.If(advance):
            limit = self.limit | Const(0, 1 << len(index))
            m.d.sync += [
                index.eq(index - 1),
                place.eq(index),
                upcoming.eq(word.bit_select(place, 1)),
                limit_bits.eq(Cat(limit.bit_select(index, 1), limit_bits)),
            ]
        with m.If(self.next_bit):
            m.d.sync += [self.bit.eq(upcoming), self.swap.eq(self.bit ^ upcoming)]
            with m.If(~decided & (upcoming != limit_bits[-1])):
                m.d.sync += [decided.eq(1), self.in_range.eq(limit_bits[-1])]
        with m.If(self.restart):
            m.d.sync += [index.eq(self.top_bit), self.bit.eq(0), decided.eq(0), self.in_range.eq(0)]
        return m
