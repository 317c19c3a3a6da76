"""gf2-compact: the ladder on a digit-serial multiplier and a register file."""

from amaranth_ecc.cores.binary.core import ProgrammedCore
from amaranth_ecc.field.binary.interleaved import InterleavedMultiplier
from amaranth_ecc.field.binary.unscaled import build_multiplier
from amaranth_ecc.interfaces import Family, Multiplier, Recipe
from amaranth_ecc.microcode.binary.register_file import with_register_file
from amaranth_ecc.microcode.binary.routines import ladder_program
from amaranth_ecc.model.curves import BinaryCurve

_DIGIT_SERIAL = Recipe(InterleavedMultiplier)
# Multiples of 6 fill the LUTs of the multiplier's tree. 24 is the best of a sweep; 6 lets K-233 fit a UP5K.
_DIGITS = {"ecp5": 24, "xc7": 24, "ice40": 6}


class Gf2Compact(ProgrammedCore):
    """Our small kP on a binary curve: any multiplier, one accumulator and a register file.

    A bit takes six products, or five on a Koblitz curve. The additions and squarings run in their shadow
    if the multiplier takes about 11 cycles or more.
    """

    def __init__(
        self, curve: BinaryCurve, *, multiplier: Recipe[Multiplier] = _DIGIT_SERIAL, family: Family = "ecp5"
    ) -> None:
        program = with_register_file(ladder_program(curve))
        offers = {"digit": _DIGITS[family]} if multiplier.design is InterleavedMultiplier else {}
        unit = build_multiplier(multiplier, curve.field, family, **offers)
        super().__init__(curve, program, unit, family=family)
