"""The K-233 processor of Abdul-Hadi et al. (abdulhadi2020), as they describe it and as they measured it."""

from amaranth import Module

from amaranth_ecc.cores.binary.core import ProgrammedCore
from amaranth_ecc.cores.binary.tau_adic import TauAdic
from amaranth_ecc.cores.front import add_port, serve
from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.binary.interleaved import InterleavedMultiplier
from amaranth_ecc.field.binary.unscaled import build_multiplier
from amaranth_ecc.interfaces import Family, Multiplier, Recipe
from amaranth_ecc.microcode.binary.register_file import with_register_file
from amaranth_ecc.microcode.binary.routines import ladder_program
from amaranth_ecc.model.curves import BinaryCurve

_BIT_SERIAL = Recipe(InterleavedMultiplier)


class AbdulHadi2020(ProgrammedCore):
    """López-Dahab ladder on a bit-serial multiplier, interleaved or Montgomery (abdulhadi2020).

    That is what the paper describes. ``as_published`` is what it measured: an affine τ-adic design for
    Koblitz curves, whose running time gives the scalar away.
    """

    def __init__(
        self,
        curve: BinaryCurve,
        *,
        multiplier: Recipe[Multiplier] = _BIT_SERIAL,
        as_published: bool = False,
        family: Family = "ecp5",
    ) -> None:
        if as_published and (curve.a > 1 or curve.b != 1):
            raise UsageError(f"The τ-adic design needs a Koblitz curve, such as K-233, not {curve.name}")
        program = with_register_file(ladder_program(curve))
        self._unit = build_multiplier(multiplier, curve.field, family)
        super().__init__(curve, program, self._unit, family=family, as_published=as_published)
        self.variable_time = as_published

    def elaborate(self, platform: object) -> Module:
        if not self.as_published:
            return super().elaborate(platform)
        m = Module()
        m.submodules.engine = engine = TauAdic(self.curve, self._unit)
        serve(m, add_port(m, self, limb_bits=self.curve.field.bits), engine)
        return m
