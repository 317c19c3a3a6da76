"""The digit-serial datapath for p = 2^k − c with a short, sparse c, from the highest digit of ``b``.

Since 2^k ≡ c, what overflows column k is folded back in, times c. With r = 2^radix, each step does::

    q[i] = S div 2^k
    S    = (S mod 2^k)·r  +  a·b[i]  +  q[i − delay]·c·r^(delay − 1)

Nothing overflows in the last ``delay`` steps, which only await the folds, and the result is S/r^delay. So
unlike a scaled modulus, the delay makes no number longer. Each segment of S is one digit wide and moves up
whole, with its overhang.
"""

from collections.abc import Sequence
from itertools import pairwise

from amaranth import Const, Module, Signal, Value

from amaranth_ecc.field.prime.accumulator import Addend, row_sum, settle, settling_cycles
from amaranth_ecc.field.prime.digit_serial import Datapath, Declaration, load_operands
from amaranth_ecc.field.prime.rows import REGIONS, Reader, Rows, RowsFor, Segment, TableRows, place
from amaranth_ecc.field.prime.timeline import Timeline, delayed
from amaranth_ecc.interfaces import Multiplier

_MOST_SPARE_BITS = 8  # By which a result may be longer than p.


class Folding(Datapath):
    """For the ``terms`` of c, by column, and operands that are ``spare`` bits longer than p at most."""

    def __init__(
        self, p: int, terms: dict[int, int], number_rows: RowsFor, *, spare: int, piece: int
    ) -> None:
        k = p.bit_length()
        self._rows = rows = number_rows(k + spare)
        radix = rows.radix
        self._digits = -(-(k + spare) // radix)
        # The top segment takes every row's bits from column k on, and is the quotient digit.
        self._quotient_bits = bits = radix + spare + len(rows.masks).bit_length()
        self._delay = delay = 1 + TableRows(terms, bits, latency=0).cycles
        self._folds = folds = TableRows(
            {c + radix * delay: sign for c, sign in terms.items()}, bits, latency=0
        )
        self._steps = steps = self._digits + delay
        end = max(k + radix, *(mask.bit_length() for mask in (*rows.masks, *folds.masks)))
        cuts = [0, *reversed(range(k, 0, -radix)), end]
        self._segments = [Segment(a, b, min(a * REGIONS // k, REGIONS - 1)) for a, b in pairwise(cuts)]

        # The initial value cancels what the complemented rows add in each step.
        bias = folds.bias * ((1 << bits) - 1) * sum(1 << radix * step for step in range(steps))
        self._initial = -bias * pow(2, -radix * steps, p) % p
        self._most, self._final = self._bounds()

        result_most = sum(most << column for column, most in self._final.items()) >> radix * delay
        self._fill = max(rows.cycles, folds.cycles)
        self._pieces = -(-result_most.bit_length() // piece)
        settling = settling_cycles(self._pieces)
        self.declaration = Declaration(
            latency=1 + self._fill + steps + settling,
            interval=max(steps, settling) + 1,
            result_bound=(result_most // p + 1) * p,
        )

    @classmethod
    def fitting(
        cls, p: int, terms: dict[int, int], number_rows: RowsFor, *, headroom: int, piece: int
    ) -> "Folding | None":
        """The narrowest whose results fit its operands; none if c or the delay is too long for p."""
        least = (headroom - 1).bit_length()
        for spare in range(least + 1, least + _MOST_SPARE_BITS + 1):
            folding = cls(p, terms, number_rows, spare=spare, piece=piece)
            if folding._holds(headroom, p.bit_length() + spare):
                return folding
        return None

    def _holds(self, headroom: int, operand_bits: int) -> bool:
        return (
            headroom * self.declaration.result_bound <= 1 << operand_bits
            and self._most[-1] < 1 << self._quotient_bits
            # The final adder needs each overhang to end within the next segment.
            and max(self._final.values()) < 1 << 2 * self._rows.radix
        )

    def _bounds(self) -> tuple[list[int], dict[int, int]]:
        """The most that each segment ever holds; and by column, the most in each part of the result."""
        segments, radix = self._segments, self._rows.radix
        own, folded = (
            [sum(map(segment.of_number, rows.masks)) for segment in segments]
            for rows in (self._rows, self._folds)
        )
        history = [[segment.of_number(self._initial) for segment in segments]]
        for step in range(self._steps):
            moved = [0, *(most << rise for most, rise in zip(history[-1], self._rises(), strict=False))]
            parts = zip(moved, folded, own, strict=True)
            history.append([old + fold + product * (step < self._digits) for old, fold, product in parts])
        final = {segment.start: most for segment, most in zip(segments, history[-1], strict=True)}
        final |= {segments[-1].start + radix * age: history[-1 - age][-1] for age in range(1, self._delay)}
        return [max(column) for column in zip(*history, strict=True)], final

    def _rises(self) -> list[int]:
        """Where each segment lands in the next. Only the lowest is narrower than a digit."""
        return [self._rows.radix - segment.width for segment in self._segments[:-1]]

    def build(self, m: Module, unit: Multiplier, timeline: Timeline) -> None:
        radix, segments, start = self._rows.radix, self._segments, 1 + self._fill
        registers = [
            Signal(
                most.bit_length(),
                init=segment.of_number(self._initial),
                reset_less=True,
                name=f"accumulator_{segment.start}",
            )
            for segment, most in zip(segments, self._most, strict=True)
        ]
        a, b = load_operands(m, unit, timeline, bits=radix * self._digits, shift=radix)
        read_product = self._rows.build(m, a, b[-radix:], restart=unit.i.ready)
        folding = timeline.during(start + 1, self._digits, name="folding")
        quotient = registers[-1] & folding.replicate(self._quotient_bits)
        read_fold = self._folds.build(m, Const(0), quotient, restart=Const(0))

        running = [timeline.during(start, self._steps, name="running") for _ in range(REGIONS)]
        moved = [
            Const(0),
            *(own.shift_left(rise) for own, rise in zip(registers, self._rises(), strict=False)),
        ]
        for segment, own, below in zip(segments, registers, moved, strict=True):
            addend = _sum(m, read_product, self._rows, segment, self._fill, "product")
            if (fold := _sum(m, read_fold, self._folds, segment, self._delay - 1, "quotient")).most:
                addend = addend.plus_on_own_chain(fold)
            with m.If(running[segment.region]):
                m.d.sync += own.eq(addend.value + below)
            with m.Else():
                m.d.sync += own.eq(own.init)
        self._finish(m, unit, registers, capture=timeline.at(start + self._steps))

    def _finish(self, m: Module, unit: Multiplier, registers: Sequence[Signal], *, capture: Value) -> None:
        """The last quotient digits are not folded back in: they are the result's high end."""
        radix, low = self._rows.radix, self._rows.radix * self._delay
        parts: list[Value] = [*registers]
        for age in range(1, self._delay):
            parts.append(delayed(m, parts[-1], name=f"unfolded_{age}"))
        words = [
            (column, part[: most.bit_length()])
            for (column, most), part in zip(self._final.items(), parts, strict=True)
            if most
        ]
        bodies = place((column, word[:radix]) for column, word in words)
        overhangs = place((column + radix, word[radix:]) for column, word in words)
        settle(
            m, bodies[low:], overhangs[low:], unit.o, low=Const(0, 0), pieces=self._pieces, capture=capture
        )


def _sum(m: Module, read: Reader, rows: Rows, segment: Segment, age: int, name: str) -> Addend:
    which = rows.touching(segment)
    return row_sum(m, read, rows, which, segment, age, name=name) if which else Addend(Const(0), 0)
