"""The core with the shortest kP."""

from functools import partialmethod

from amaranth_ecc.cores.compact import Compact
from amaranth_ecc.field.prime.montgomery_dsp import MontgomeryDsp
from amaranth_ecc.interfaces import Recipe


class Fast(Compact):
    """Our GF(p) core with the shortest kP: whole numbers a cycle, DSP multipliers and a divider."""

    __init__ = partialmethod(  # pyright: ignore[reportAssignmentType]
        Compact.__init__, multiplier=Recipe(MontgomeryDsp), multipliers=2, word=0, divider=True
    )
