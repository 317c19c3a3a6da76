"""The core of Javeed, El-Moursy and Gregg, "EC-Crypto", IEEE Access, 2023."""

from amaranth_ecc.cores.prime.core import PrimeCore
from amaranth_ecc.field.prime.addsub import AddSub
from amaranth_ecc.field.prime.divider import Divider
from amaranth_ecc.field.prime.interleaved_booth4 import InterleavedBooth4
from amaranth_ecc.interfaces import Family, Recipe
from amaranth_ecc.microcode.prime.formulas import CO_Z_LADDER
from amaranth_ecc.model.curves import PrimeCurve


class Javeed2023(PrimeCore):
    """Co-Z ladder on four Booth radix-4 multipliers and a divider, with a loadable curve (javeed2023).

    One netlist serves every curve up to its width, with no DSP and no block RAM. ``as_published`` leaves
    out the validation of k and the point.
    """

    def __init__(self, curve: PrimeCurve, *, family: Family = "ecp5", as_published: bool = False) -> None:
        super().__init__(
            curve,
            family=family,
            multiplier=Recipe(InterleavedBooth4),
            multipliers=4,
            word=0,
            modulus="loadable",
            ladder=CO_Z_LADDER,
            adder=AddSub,
            divider=Divider,
            block_rom=False,
            as_published=as_published,
        )
