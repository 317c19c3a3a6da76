"""The arithmetic behind Montgomery multiplication with a scaled modulus (Orup, 1995).

A multiple M of p whose low bits are all ones makes each quotient digit equal to the lowest digit of the
accumulator, so no multiplier is needed to find it. The more ones, the later it may be added back in.
"""

from collections.abc import Callable
from itertools import count


def scaled_modulus(p: int, ones: int, *, signed: bool = False) -> int:
    """The multiple of ``p`` that ends in ``ones`` one bits: the least positive, or the nearest to zero."""
    factor = -pow(p, -1, 1 << ones) % (1 << ones)
    if signed and factor >> (ones - 1):
        factor -= 1 << ones
    return p * factor


def signed_windows(number: int, *, gap: int) -> dict[int, int]:
    """Odd values, by column, that add up to ``number``: its signed-digit form cut at runs of zeros.

    >>> signed_windows(2**64 - 2**32 - 977, gap=8)
    {0: -977, 32: -1, 64: 1}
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


def least(enough: Callable[[int], bool], start: int = 0) -> int:
    """The least number from ``start`` on that is ``enough``."""
    return next(filter(enough, count(start)))
