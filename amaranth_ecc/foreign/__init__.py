"""Designs that come as Verilog or RTLIL.

Yosys reads the file, confined to a folder of its own. What it makes of it is checked, and then built anew
from a fixed list of cell types. So no text of the file gets any further, but for tidied signal names.
"""

from amaranth_ecc.foreign.designs import checked_design, load, read_source, source_of
from amaranth_ecc.foreign.source import Source

__all__ = ["Source", "checked_design", "load", "read_source", "source_of"]
