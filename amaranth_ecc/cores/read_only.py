"""A ROM that survives any Yosys script."""

from collections.abc import Sequence
from functools import reduce
from operator import and_, or_
from typing import Any

from amaranth.lib.memory import Memory

from amaranth_ecc.interfaces import Family

_BLOCK_BITS, _BLOCK_ROWS = 4096, 256


def read_only(family: Family, width: int, words: Sequence[int], *, style: str = "auto") -> "Memory[Any, Any]":
    """A memory of ``words``, whose rows may be wider than ``width``. ``style`` is Yosys's ``rom_style``.

    Yosys 0.71 loses bits of an iCE40 RAM block that a ROM fills only in part. Our own flow guards against
    that, but a user's does not. So unless it is for an ECP5, the ROM is padded to fill whole blocks.
    """
    rows = [*words]
    if family != "ecp5" and style != "logic":
        rows += [0] * (-len(rows) % (_BLOCK_ROWS if len(rows) > _BLOCK_ROWS else 8))
        lane = max(2, _BLOCK_BITS // max(_BLOCK_ROWS, len(rows) & -len(rows)))
        # Yosys drops a constant column, so only the others count, and the padding must not be constant.
        padding = -(reduce(or_, rows) ^ reduce(and_, rows)).bit_count() % lane
        rows[0] |= (1 << padding) - 1 << width
        width += padding
    return Memory(shape=width, depth=len(rows), init=rows, attrs={"rom_style": style})
