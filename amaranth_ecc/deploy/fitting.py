"""Whether a core can fit a board, as early as that can be known, and which one would."""

import logging

from amaranth_ecc.bench.listing import shipped_records, user_records
from amaranth_ecc.bench.record import Record
from amaranth_ecc.catalog import DESIGNS, Design, resolve
from amaranth_ecc.deploy.board import Board
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.toolchain.devices import Resources
from amaranth_ecc.toolchain.hierarchy import WHOLE_GATES, Hierarchy
from amaranth_ecc.toolchain.netlist import netlist_of
from amaranth_ecc.toolchain.nextpnr import DoesNotFit
from amaranth_ecc.toolchain.synthesis import synthesize

log = logging.getLogger(__name__)

# Room for the bridge, the UART and the clock, on the generous side.
_BOARD_TOP = Resources(luts=900, ffs=500, brams=3)
# Synthesis counts LUTs and flip-flops apart, but they share cells only in part.
_PACKING = 1.25
_SMALLEST = ("tiny", "compact:multiplier.radix=2", "gf2-compact")


def check_early(design: Design, curve: Curve, board: Board) -> None:
    """Raise `DoesNotFit` if a measurement of this very netlist says so, or its parts are far too large."""
    netlist = netlist_of(design, curve, board.family)
    for record in _records(curve, board):
        if record.netlist_hash == netlist.hash and record.status == "does_not_fit":
            raise DoesNotFit(record.reason or "It is too large")
    if Hierarchy(netlist).gates > WHOLE_GATES:
        log.info("Estimating its size")
        if shortage := board.device.shortage(synthesize(netlist, board.device).resources):
            raise DoesNotFit(shortage)


def advice(design: Design, curve: Curve, board: Board) -> str:
    """A sentence that names the fastest measured core that fits, or else a small one that does."""
    signs = design.parameters().get("ecdsa") is True
    measured = [
        record
        for record in _records(curve, board)
        if record.status == "ok" and record.kind == "processor" and not record.as_published
        if record.design.partition(":")[0] in DESIGNS and record.design != design.name
        if record.parameters.get("ecdsa", False) >= signs
        if _leaves_room(
            board, Resources(record.luts or 0, record.ffs or 0, record.dsps or 0, record.brams or 0)
        )
    ]
    if measured:
        return f"{min(measured, key=lambda record: record.time_us or 0).design} does fit"
    for name in _SMALLEST:
        try:
            small = resolve(name).updated(ecdsa=True) if signs else resolve(name)
            if small.name != design.name and small.accepts(curve) and _fits(small, curve, board):
                return f"{small.name} does fit"
        except (UsageError, DesignError):
            continue
    return "None of our cores is known to fit; choose a smaller curve or a larger board"


def _fits(design: Design, curve: Curve, board: Board) -> bool:
    log.info("It does not fit. Seeing whether %s would", design.name)
    needed = synthesize(netlist_of(design, curve, board.family), board.device).resources
    return _leaves_room(board, needed._replace(luts=round(max(needed.luts, needed.ffs) * _PACKING)))


def _leaves_room(board: Board, core: Resources) -> bool:
    return not board.device.shortage(Resources(*map(sum, zip(core, _BOARD_TOP, strict=True))))


def _records(curve: Curve, board: Board) -> list[Record]:
    records = [*shipped_records(), *user_records()]
    return [record for record in records if record.curve == curve.name and record.device == board.device.name]
