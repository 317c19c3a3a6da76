"""The smallest core."""

from amaranth_ecc.cores.prime.core import PrimeCore
from amaranth_ecc.field.prime.montgomery_serial import MontgomerySerial
from amaranth_ecc.interfaces import Family, Modulus, Multiplier, Recipe
from amaranth_ecc.model.curves import MontgomeryCurve, PrimeCurve


class Tiny(PrimeCore):
    """Our smallest GF(p) core; on an iCE40 UP5K it leaves room for a CPU."""

    def __init__(
        self,
        curve: PrimeCurve | MontgomeryCurve,
        *,
        family: Family = "ecp5",
        multiplier: Recipe[Multiplier] = Recipe(MontgomerySerial),
        multipliers: int = 1,
        word: int = 32,
        lanes: int = 1,
        modulus: Modulus = "fixed",
        ecdsa: bool = False,
        order_multiplier: Recipe[Multiplier] = Recipe(MontgomerySerial),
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
