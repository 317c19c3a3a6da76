"""gf2-fast: the ladder on one pipelined, bit-parallel multiplier."""

from amaranth_ecc.cores.binary.batch import BatchDatapath, grace_cycles
from amaranth_ecc.cores.binary.core import ProgrammedCore
from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.binary.karatsuba import KaratsubaMultiplier, default_levels, most_stages
from amaranth_ecc.field.binary.unscaled import build_multiplier
from amaranth_ecc.interfaces import Family, Multiplier, Recipe
from amaranth_ecc.microcode.binary.routines import ladder_program
from amaranth_ecc.microcode.binary.six_registers import six_register_program
from amaranth_ecc.model.curves import BinaryCurve

_KARATSUBA = Recipe(KaratsubaMultiplier)
_MOST_JOBS = 8


class Gf2Fast(ProgrammedCore):
    """Our fastest kP on a binary curve: a three-stage Karatsuba multiplier, 7 cycles a bit.

    With any multiplier that has latency L and takes a product every cycle, a bit takes max(6, 2L + 1) cycles.
    For throughput, ``jobs`` requests that come back to back take turns in a multiplier that is deeper.
    """

    def __init__(
        self,
        curve: BinaryCurve,
        *,
        multiplier: Recipe[Multiplier] = _KARATSUBA,
        jobs: int = 1,
        family: Family = "ecp5",
    ) -> None:
        if not 1 <= jobs <= _MOST_JOBS:
            raise UsageError(f"Jobs must be from 1 to {_MOST_JOBS}, not {jobs}")
        offers = {}
        if multiplier.design is KaratsubaMultiplier:
            levels = multiplier.parameters.get("levels")
            levels = default_levels(curve.field.bits) if levels is None else levels
            deepest = 2 * jobs - BatchDatapath.operand_cycles + grace_cycles(jobs)
            offers["stages"] = min(max(3, deepest), most_stages(levels))
            if jobs == 1 and "stages" not in multiplier.parameters:
                offers["first_cut"] = min(
                    2, levels
                )  # One LUT does two halvings, and spares the leaves' stage.
        unit = build_multiplier(multiplier, curve.field, family, **offers)
        if jobs > 1 and unit.interval > 1:
            raise UsageError(f"With jobs={jobs}, the multiplier must take a product every cycle")
        program = ladder_program(curve) if jobs == 1 else six_register_program(curve)
        super().__init__(curve, program, unit, family=family, jobs=jobs)
