"""kP in the ladder's own six registers, for a datapath in which each further one is dear.

It takes a few cycles more than `ladder_program`, whose registers C and D cost a single job no logic. The
names are those of `routines`.
"""

from amaranth_ecc.microcode.binary.program import Program, block
from amaranth_ecc.microcode.binary.routines import (
    LADDER,
    START,
    check_curve,
    climb,
    constants,
    half_trace,
)
from amaranth_ecc.model.curves import BinaryCurve

_ON_CURVE = """
    A = y * one
    Zd = x * one
    B = (x + a) * one
    invalid |= trace(B)
    Xa = (x + y) * A
    Xa = (x + a) * Zd**2 + Xa
    B = (Xa + b) * one
    invalid |= nonzero(B)
"""
_HALVES_ARE_DOUBLES = "A = x * one; B = (Xd**4 + Xa) * A; B = (B + y) * one; invalid |= trace(B)"

# Multiplied out, N = x·X1·Z2 + x·X2·Z1 + y·Z1·Z2 + X1·X2, and the ladder has left one of the cross products
# in A. This leaves N in Xa, E in B and W in Zd. In the subgroup x is not zero, so x·Z is zero only if Z is.
_RECOVERY = """
    B = x * A
    A = Xa * one
    Xa = B * one
    B = y * Zd**2
    Xa = B * Za**2 + Xa
    B = x * Zd**2
    Xa = (B + Xd**4) * A + Xa
    B = one * A
    A = (B if bit else Xd**4) * one
    B = x * (Za if bit else Zd)**2
    infinite |= zero(B)
    B = x * (Zd if bit else Za)**2
    negated |= zero(B)
    Zd = B * (Za if bit else Zd)**2
    B = B * A
    A = Xd = one * Zd**2
"""
# The chain climbed from W² and not from W⁶, so 1/W is the cube of A.
_AFFINE = """
    Zd = one * A
    B = B * A
    Xa = Xa * A
    A = Xa * Zd**2
    B = B * Zd**2
    Xa = (y + (x if negated else 0)) * one
    Xa = (B + x) * A + Xa
    B = (B + (x if negated else 0)) * one
"""


def six_register_program(curve: BinaryCurve) -> Program:
    """kP, validated and affine."""
    check_curve(curve)
    bits = curve.field.bits
    blocks = [block(_ON_CURVE)]
    if curve.cofactor == 4:
        blocks += [*half_trace(bits), block(_HALVES_ARE_DOUBLES)]
    blocks += [block(START), block(LADDER, bits), block(_RECOVERY), *climb(bits, "Zd**2"), block(_AFFINE)]
    return Program(blocks, ("B", "Xa"), constants(curve))
