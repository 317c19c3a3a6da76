"""The programs of the binary cores: validation, the López-Dahab ladder, y recovery and inversion.

The datapath gets one multiplexer input for each distinct term that a register or an operand ever takes,
while a register that takes only products costs no logic. So these routines keep to the ladder's terms,
and move a value by multiplying it with ``one``:

    left operand    Xa, Xd**4, B, x, y, constants       right operand    Za**2, Zd**2, A, C, D, one
"""

from amaranth_ecc.errors import UsageError
from amaranth_ecc.microcode.binary.program import Block, Program, block
from amaranth_ecc.model.curves import BinaryCurve

LOPEZ_DAHAB = (1, 2)  # The powers of Z in a bare program's result.

# The ladder keeps its latest sum as (Xa : Za²) and its latest double as (Xd⁴ : Zd²). Storing those roots puts
# every squarer after a register, and none between a product and the next. Which of the two is doubled next
# depends on whether the scalar's bit changed; the addition treats them alike, so nothing is ever swapped.
_X, _Z = "(Xa if swap else Xd**4)", "(Za if swap else Zd)**2"

START = """
    Xd = A = one * one
    Zd = B = 0 * one
    Xa = x * one
    Za = A + B
"""
# Six products. With a multiplier of latency L that takes one every cycle, a bit takes max(6, 2L + 1) cycles.
LADDER = f"""
    next_bit()
    B = Xa * Zd**2
    T = {_X} * {_Z}
    Xd = fourth_root_of_b * {_Z} + {_X}
    Xa = B * A
    Zd = T
    Za = A + B
    Xa = x * Za**2 + Xa
    A = Xd**4 * Za**2
"""
# The same six on two multipliers, the second of which is free every other cycle: 2L cycles a bit.
TWO_MULTIPLIER_LADDER = f"""
    next_bit()
    B = Xa * Zd**2
    T = {_X} * {_Z}
    Xd = fourth_root_of_b @ {_Z} + {_X}
    Zd = T
    Za = A + B
    Xa = B * A + (A + B)**2 @ x
    A = Xd**4 * Za**2
"""

# With kP = (X1 : Z1) and (k + 1)P = (X2 : Z2), this leaves W = x·Z1·Z2 in A, E = x·X1·Z2 in C, and
# N = (X1 + x·Z1)(X2 + x·Z2) + (x² + y)·Z1·Z2 in Xa. Then kP = (E/W, (x + E/W)·N/W + y), unless Z1 is zero and
# it is infinity, or Z2 is zero and it is −P = (x, x + y).
_RECOVERY = """
    A = x * (Zd if bit else Za)**2
    D = one * (Zd if bit else Za)**2
    negated |= zero(D)
    B = x * Zd**2
    C = (Xa if bit else Xd**4) * A
    Xa = x * Za**2 + Xa
    D = one * (Za if bit else Zd)**2
    infinite |= zero(D)
    A = Xa * one
    Xa = (Xd**4 + B) * A
    A = B * Za**2
    B = y * Zd**2
    Xa = x * A + Xa
    Xa = B * Za**2 + Xa
"""
# A holds 1/W by now, or zero where W was.
_AFFINE = """
    B = one * C
    D = Xa * A
    Xa = (y + (x if negated else 0)) * one
    B = B * A
    Xa = (B + x) * D + Xa
    B = (B + (x if negated else 0)) * one
"""
# (X, Y, Z) = (E, (x·W + E)·N + y·W², W), where x = X/Z and y = Y/Z².
_PROJECTIVE = """
    D = Xa * one
    Xa = one * C
    B = y * A
    C = (Xa + (x if negated else 0)) * one
    Xa = x * A + Xa
    Xa = Xa * D
    Xa = B * A + Xa
    B = one * A
    Xa = (x + y if negated else 0) * one + Xa
    B = (B + (one if negated else 0)) * one
"""

_ON_CURVE = """
    A = y * one
    C = x * one
    D = (x + a) * one
    invalid |= trace(D)
    Xa = (x + y) * A
    A = x * C
    Xa = (x + a) * A + Xa
    D = (Xa + b) * one
    invalid |= nonzero(D)
"""


def check_curve(curve: BinaryCurve) -> None:
    """Refuse a curve that these routines would get wrong."""
    if curve.field.bits % 2 == 0 or curve.cofactor not in (2, 4):
        raise UsageError(
            "The binary cores need a field of odd degree and a cofactor of 2 or 4;"
            f" {curve.name} has degree {curve.field.bits} and cofactor {curve.cofactor}"
        )


def constants(curve: BinaryCurve) -> dict[str, int]:
    root = curve.field.sqrt(curve.field.sqrt(curve.b))
    return {"one": 1, "a": curve.a, "b": curve.b, "fourth_root_of_b": root}


def validation(curve: BinaryCurve) -> list[Block]:
    """Set ``invalid`` unless (x, y) is on the curve and in the subgroup of order n.

    A point is a double if Tr(x + a) = 0, and that settles a cofactor of 2. Its halves are doubles in turn
    if Tr(y + x·H(x + a)) = 0, where the half-trace H(z) is z + z⁴ + z¹⁶ + … over (m + 1)/2 terms.
    """
    if curve.cofactor == 2:
        return [block(_ON_CURVE)]
    halves_are_doubles = block("B = (Xd**4 + Xa) * C; D = (B + y) * one; invalid |= trace(D)")
    return [block(_ON_CURVE), *half_trace(curve.field.bits), halves_are_doubles]


def half_trace(bits: int) -> list[Block]:
    """Make Xd⁴ + Xa the half-trace of x + a."""
    return [block("Xa = Xd = (x + a) * one"), block("Xd = Xd**4 + Xa", bits // 2 - 1)]


def addition_chain(goal: int) -> list[int]:
    """What to add at each step to climb from 1 to ``goal``: the total so far, or 1."""
    addends: list[int] = []
    for bit in f"{goal:b}"[1:]:
        addends += [1 + sum(addends), 1] if bit == "1" else [1 + sum(addends)]
    return addends


def inversion(bits: int) -> list[Block]:
    """Replace A by its inverse, or keep it zero. Xd, Zd and D are lost.

    This is Itoh and Tsujii's chain in fourth powers: with γ(j) = A^(2·4^j − 2), γ(i + j) = γ(i)^(4^j)·γ(j)
    and the inverse is γ((m − 1)/2).
    """
    return [block("Xd = Zd = one * A; A = D = Xd = Xd**4 * Zd**2"), *climb(bits, "D")]


def climb(bits: int, base: str) -> list[Block]:
    """Raise ``base``, which A and Xd hold too, to 1 + 4 + 16 + … over (m − 1)/2 terms, in A."""
    blocks: list[Block] = []
    for addend in addition_chain(bits // 2):
        blocks += [block("Xd = Xd**4", addend - 1), block(f"A = Xd = Xd**4 * {base if addend == 1 else 'A'}")]
    return blocks


def ladder_program(curve: BinaryCurve, *, ladder: str = LADDER, bare: bool = False) -> Program:
    """kP, validated and affine; or if ``bare``, unchecked and in López-Dahab coordinates.

    Starting from infinity and P, and running all m bits, leaves no exceptional scalar.
    """
    check_curve(curve)
    bits = curve.field.bits
    blocks = [block(START), block(ladder, bits), block(_RECOVERY)]
    if bare:
        return Program([*blocks, block(_PROJECTIVE)], ("C", "Xa", "B"), constants(curve))
    return Program(
        [*validation(curve), *blocks, *inversion(bits), block(_AFFINE)], ("B", "Xa"), constants(curve)
    )
