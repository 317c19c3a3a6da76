"""The core of Javeed, El-Moursy and Gregg, "EC-Crypto", IEEE Access, 2023."""

from amaranth import Module

from amaranth_ecc.cores.cut_carries import with_cut_carries
from amaranth_ecc.cores.prime.core import PrimeCore
from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.prime.addsub import AddSub
from amaranth_ecc.field.prime.divider import Divider
from amaranth_ecc.field.prime.interleaved_booth4 import InterleavedBooth4
from amaranth_ecc.interfaces import Family, Recipe
from amaranth_ecc.microcode.prime.formulas import CO_Z_LADDER
from amaranth_ecc.model.curves import PrimeCurve

_ROUTABLE_BITS = 128  # Every cut costs time, so they are as few as nextpnr allows.


class Javeed2023(PrimeCore):
    """Co-Z ladder on four Booth radix-4 multipliers and a divider, with a loadable curve (javeed2023).

    One netlist serves every curve up to its width, with no DSP and no block RAM. ``as_published`` leaves
    out the validation of k and the point. Each carry chain is in ``pieces``: by default of about 128 bits
    on an ECP5, and whole elsewhere.
    """

    def __init__(
        self,
        curve: PrimeCurve,
        *,
        family: Family = "ecp5",
        as_published: bool = False,
        pieces: int | None = None,
    ) -> None:
        bits = curve.field.bits
        if pieces is None:
            pieces = max(1, round(bits / _ROUTABLE_BITS)) if family == "ecp5" else 1
        if not 1 <= pieces <= bits // 2:
            raise UsageError(f"Parameter pieces must be from 1 to {bits // 2} for this field, not {pieces}")
        self.pieces = pieces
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

    def elaborate(self, platform: object) -> Module:
        m = super().elaborate(platform)
        return with_cut_carries(m, self.curve.field.bits // self.pieces) if self.pieces > 1 else m
