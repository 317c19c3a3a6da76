"""Putting a `Port` between a core's streams and the part that does its jobs."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from amaranth_ecc.cores.logic_reset import with_logic_reset
from amaranth_ecc.cores.port import Port
from amaranth_ecc.interfaces import Processor
from amaranth_ecc.protocol import WORD_BITS


def add_port(
    m: Module,
    core: Processor,
    *,
    limb_bits: int = WORD_BITS,
    limbs: int | None = None,
    jobs: int = 1,
    crowded: bool = False,
) -> Port:
    """By default with as many ``limbs`` as an operand needs. A ``crowded`` core has a flip-flop a LUT."""
    limbs = limbs or -(-max(layout.bits for layout in core.formats.values() if layout.operands) // limb_bits)
    port = Port(core, limb_bits=limb_bits, limbs=limbs, jobs=jobs, brisk=not crowded)
    m.submodules.port = with_logic_reset(port) if crowded else port
    wiring.connect(m, wiring.flipped(core.i), port.i)
    wiring.connect(m, wiring.flipped(core.o), port.o)
    return port


def serve(m: Module, port: Port, worker: Any) -> None:
    """Connect a port's streams to those of the same names on ``worker``."""
    for name in ("job", "operands", "status", "results"):
        wiring.connect(m, getattr(port, name), getattr(worker, name))
