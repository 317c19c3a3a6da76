"""The core with the least area × time."""

from amaranth_ecc.cores.prime.core import PrimeCore
from amaranth_ecc.field.prime.montgomery_lut import MontgomeryLut
from amaranth_ecc.field.prime.systolic_divider import SystolicDivider
from amaranth_ecc.interfaces import Family, Modulus, Multiplier, Recipe
from amaranth_ecc.model.curves import MontgomeryCurve, PrimeCurve


class Compact(PrimeCore):
    """Our GF(p) core with the least area × time; it needs no DSP."""

    def __init__(
        self,
        curve: PrimeCurve | MontgomeryCurve,
        *,
        family: Family = "ecp5",
        multiplier: Recipe[Multiplier] = Recipe(MontgomeryLut),
        multipliers: int = 1,
        word: int = 32,
        divider: bool = False,
        lanes: int = 1,
        modulus: Modulus = "fixed",
        ecdsa: bool = False,
        order_multiplier: Recipe[Multiplier] = Recipe(MontgomeryLut, {"radix": 2}),
    ) -> None:
        super().__init__(
            curve,
            family=family,
            multiplier=multiplier,
            multipliers=multipliers,
            word=word,
            divider=SystolicDivider if divider else None,
            lanes=lanes,
            modulus=modulus,
            order_multiplier=order_multiplier if ecdsa else None,
        )
