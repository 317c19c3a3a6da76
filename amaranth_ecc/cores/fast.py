"""The core with the shortest kP."""

from amaranth_ecc.cores.prime.core import PrimeCore
from amaranth_ecc.field.prime.montgomery_dsp import MontgomeryDsp
from amaranth_ecc.field.prime.montgomery_lut import MontgomeryLut
from amaranth_ecc.interfaces import Family, Modulus, Multiplier, Recipe
from amaranth_ecc.model.curves import MontgomeryCurve, PrimeCurve


class Fast(PrimeCore):
    """Our GF(p) core with the shortest kP: whole numbers a cycle, on several DSP multipliers."""

    def __init__(
        self,
        curve: PrimeCurve | MontgomeryCurve,
        *,
        family: Family = "ecp5",
        multiplier: Recipe[Multiplier] = Recipe(MontgomeryDsp),
        multipliers: int = 2,
        word: int = 0,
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
            lanes=lanes,
            modulus=modulus,
            order_multiplier=order_multiplier if ecdsa else None,
        )
