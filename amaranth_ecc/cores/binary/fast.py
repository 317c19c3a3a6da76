"""gf2-fast: the ladder on one pipelined, bit-parallel multiplier."""

from amaranth_ecc.cores.binary.core import ProgrammedCore
from amaranth_ecc.field.binary.karatsuba import KaratsubaMultiplier
from amaranth_ecc.field.binary.unscaled import build_multiplier
from amaranth_ecc.interfaces import Family, Multiplier, Recipe
from amaranth_ecc.microcode.binary.routines import ladder_program
from amaranth_ecc.model.curves import BinaryCurve

_THREE_STAGES = Recipe(KaratsubaMultiplier, {"stages": 3})


class Gf2Fast(ProgrammedCore):
    """Our fastest kP on a binary curve: a three-stage Karatsuba multiplier, 7 cycles a bit.

    With any multiplier that has latency L and takes a product every cycle, a bit takes max(6, 2L + 1) cycles.
    """

    def __init__(
        self, curve: BinaryCurve, *, multiplier: Recipe[Multiplier] = _THREE_STAGES, family: Family = "ecp5"
    ) -> None:
        unit = build_multiplier(multiplier, curve.field, family)
        super().__init__(curve, ladder_program(curve), unit, family=family)
