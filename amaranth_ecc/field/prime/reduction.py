"""Montgomery reduction with a scaled modulus (Orup, 1995): which multiple of p, and how it is added.

A multiple M of p whose low bits are all ones makes each quotient digit equal to the lowest digit of the
accumulator, so no multiplier is needed to find it. Each further digit of ones lets it be folded back in
one step later, which gives its pipeline time, and makes M and every operand a digit longer.
"""

from dataclasses import dataclass, field
from itertools import pairwise

from amaranth_ecc.field.prime.rows import Rows, RowsFor


def scaled_modulus(p: int, ones: int, *, signed: bool = False) -> int:
    """The multiple of ``p`` that ends in ``ones`` one bits: the least positive, or the nearest to zero."""
    factor = -pow(p, -1, 1 << ones) % (1 << ones)
    if signed and factor >> (ones - 1):
        factor -= 1 << ones
    return p * factor


def signed_windows(number: int, *, gap: int = 1) -> dict[int, int]:
    """Odd values, by column, that add up to ``number``: its signed-digit form, cut at ``gap`` zeros.

    With a gap of 8, 2^64 − 2^32 − 977 is ``{0: -977, 32: -1, 64: 1}``. With a gap of 1 all values are ±1.
    """
    windows: dict[int, int] = {}
    start = last = -gap - 1
    for column in range(number.bit_length() + 1):
        if number & 1:
            digit = 2 - (number & 3)
            if column - last > gap:
                start = column
            windows[start] = windows.get(start, 0) + (digit << (column - start))
            number, last = number - digit, column
        number >>= 1
    return windows


@dataclass(frozen=True)
class Reduction:
    """How quotient digits are folded back in, ``delay`` steps after they leave the accumulator."""

    modulus: int
    """M, which may be negative. If it is loadable, a power of two above every M."""
    delay: int
    rows: Rows | None = None
    riders: dict[int, int] = field(default_factory=dict)
    """In place of rows, the signs by column of a sparse (M + 1)/2^radix. The digit then needs no adder:
    it rides above the sum of a segment that ends just below each column."""

    @property
    def bias(self) -> int:
        """As `Rows.bias`."""
        return self.rows.bias if self.rows else sum(1 << c for c, sign in self.riders.items() if sign < 0)

    @property
    def unfolded(self) -> int:
        """How many of the last quotient digits stay out of the sum, as the low end of the result."""
        return self.delay + bool(self.rows and self.rows.recodes)

    @classmethod
    def sparse(cls, p: int, radix: int, *, spacing: int) -> "Reduction | None":
        """By wiring alone, if the modulus's terms are at least ``spacing`` columns apart."""
        modulus = scaled_modulus(p, radix, signed=True)
        terms = signed_windows((modulus + 1) >> radix)
        if any(high - low < spacing for low, high in pairwise([0, *terms])):
            return None
        return cls(modulus, 0, riders=terms)

    @classmethod
    def fixed(cls, p: int, radix: int, constant_rows: RowsFor, *, merging: int) -> "Reduction":
        """With the least delay that covers the rows, their tree and ``merging`` cycles more."""
        delay = 0
        while True:
            ones = radix * (delay + 1)
            modulus = scaled_modulus(p, ones, signed=True)
            rows = constant_rows((modulus + 1) >> ones)
            if rows.cycles + merging <= delay:
                return cls(modulus, delay, rows)
            delay += 1

    @classmethod
    def loadable(cls, bits: int, radix: int, rows: Rows, *, merging: int) -> "Reduction":
        """For any modulus of at most ``bits`` bits, through ``rows`` for a number of as many."""
        delay = rows.cycles + merging
        return cls(1 << bits + radix * (delay + 1) + rows.shift, delay, rows)
