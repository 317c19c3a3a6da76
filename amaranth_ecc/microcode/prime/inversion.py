"""Division in fixed time: on a divider if there is one, or else by Fermat's little theorem."""

import re
from typing import Any

from amaranth_ecc.microcode.prime.program import Operand
from amaranth_ecc.microcode.prime.ring import Element, Ring
from amaranth_ecc.model.curves import Curve

_LONGEST_CHAIN = 24  # Products beside the squarings. Each costs about four instructions.


def divide(ring: Ring, numerator: Element, denominator: Element) -> Element:
    """The quotient, which means nothing if the denominator is 0."""
    arithmetic = ring.arithmetic
    if arithmetic.divider:
        return ring.quotient(arithmetic.divider, numerator, denominator)
    links = _chain(arithmetic.known_modulus - 2) if arithmetic.known_modulus else None
    if links is None or len(links) > _LONGEST_CHAIN:
        return numerator * _invert_bit_by_bit(ring, denominator)
    return numerator * _follow_chain(ring, denominator, links)


def _chain(exponent: int) -> list[tuple[int, int]]:
    """Links (s, r) that each square s times and multiply by x^(2^r − 1), for an odd exponent.

    The first links build the leading run of ones by doubling its length. Each length on the way can
    then be a factor of the later runs. A sparse prime has few runs, so it needs few links.
    """
    (_, leading), *runs = ((len(zeros), len(ones)) for zeros, ones in re.findall("(0*)(1+)", f"{exponent:b}"))
    links: list[tuple[int, int]] = []
    lengths = [1]
    for bit in f"{leading:b}"[1:]:
        for length in (lengths[-1], 1) if bit == "1" else (lengths[-1],):
            links.append((length, length))
            lengths.append(lengths[-1] + length)
    for zeros, ones in runs:
        while ones:
            length = max(length for length in lengths if length <= ones)
            links.append((zeros + length, length))
            zeros, ones = 0, ones - length
    return links


def _follow_chain(ring: Ring, x: Element, links: list[tuple[int, int]]) -> Element:
    power = ring.operand(x)
    runs, bits = {1: power}, 1
    for squarings, length in links:
        # The first squaring is apart, so that the loop need not copy a power that is used again.
        power, rest = power**2, squarings - 1
        if rest > 1:
            (power,) = ring.repeat(rest, [power], lambda state: [state[0] ** 2])
        elif rest:
            power = power**2
        power, bits = power * runs[length], bits + squarings
        runs[bits] = power  # A run of ones while the leading one is built. No link asks for a later entry.
    return power


def _invert_bit_by_bit(ring: Ring, x: Element) -> Element:
    """From the exponent's lowest bit, so that neither of a bit's two products waits for the other."""
    program, modulus, bits = ring.program, ring.arithmetic.modulus, ring.arithmetic.bits

    def mirrored(curve: Curve, room: int) -> int:
        return int(f"{modulus.of(curve, room) - 2:0{room}b}"[::-1], 2)

    def next_bit(exponent: Operand) -> tuple[Operand, Operand]:
        doubled = program.add(exponent, exponent)
        return doubled, program.is_negative(doubled)

    def step(state: list[Any]) -> list[Any]:
        product, power, exponent, bit = state
        return [product * ring.select(bit, power, ring.one), power**2, *next_bit(exponent)]

    exponent = program.constant(f"{modulus.name} − 2, mirrored", mirrored)
    return ring.repeat(bits - 1, [x, x**2, *next_bit(exponent)], step)[0]  # The exponent is odd.
