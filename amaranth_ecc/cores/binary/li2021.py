"""The Montgomery ladders of Li, Wang, Zhang, Luo and Ren (li2021), on a two-stage Karatsuba multiplier."""

from amaranth_ecc.cores.binary.core import ProgrammedCore
from amaranth_ecc.cores.binary.dual_field import STAGES, DualFieldCore
from amaranth_ecc.field.binary.karatsuba import KaratsubaMultiplier
from amaranth_ecc.field.binary.unscaled import build_multiplier
from amaranth_ecc.interfaces import Family, Recipe
from amaranth_ecc.microcode.binary.routines import LADDER, LOPEZ_DAHAB, TWO_MULTIPLIER_LADDER, ladder_program
from amaranth_ecc.model.curves import BinaryCurve


class Li6cc(ProgrammedCore):
    """One field, 6 cycles a bit on a two-stage Karatsuba multiplier (li2021).

    ``as_published`` leaves out validation and the final inversion.
    """

    def __init__(self, curve: BinaryCurve, *, as_published: bool = False, family: Family = "ecp5") -> None:
        program = ladder_program(curve, bare=as_published)
        multiplier = build_multiplier(Recipe(KaratsubaMultiplier, {"stages": STAGES}), curve.field, family)
        super().__init__(curve, program, multiplier, family=family, as_published=as_published)
        self.z_powers = LOPEZ_DAHAB if as_published else None


class Li6cc6cc(DualFieldCore):
    """Dual field: one large job or two small ones at once, 6 cycles a bit in each (li2021).

    ``partner`` names the other curve. A 571- or 283-bit NIST curve brings its own.
    """

    small_ladder = LADDER


class Li6cc4cc(DualFieldCore):
    """Dual field: one large job at 6 cycles a bit, or two small ones at once at 4 (li2021).

    ``partner`` names the other curve. A 571- or 283-bit NIST curve brings its own.
    """

    small_ladder = TWO_MULTIPLIER_LADDER
