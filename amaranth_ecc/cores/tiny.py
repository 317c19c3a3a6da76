"""The smallest core."""

from functools import partialmethod

from amaranth_ecc.cores.compact import Compact
from amaranth_ecc.field.prime.montgomery_serial import MontgomerySerial
from amaranth_ecc.interfaces import Recipe


class Tiny(Compact):
    """Our smallest GF(p) core; on an iCE40 UP5K it leaves room for a CPU."""

    __init__ = partialmethod(  # pyright: ignore[reportAssignmentType]
        Compact.__init__, multiplier=Recipe(MontgomerySerial), order_multiplier=Recipe(MontgomerySerial)
    )
