"""What we need to know of a board, and how one is found by its name or its file."""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from amaranth_ecc import boards
from amaranth_ecc.bus.frames import BAUD_RATES
from amaranth_ecc.catalog import load_module
from amaranth_ecc.errors import UsageError, unknown
from amaranth_ecc.interfaces import Family
from amaranth_ecc.toolchain.devices import DEVICES, Device

_DEVICES = {"UP5K": "ice40-up5k", "HX8K": "ice40-hx8k", "-12F": "ecp5-25f"}
_DEVICES |= {f"-{size}F": f"ecp5-{size}f" for size in (25, 45, 85)}


@dataclass(frozen=True)
class Board:
    """An iCE40 or ECP5 board. ``platform`` is its Amaranth platform class, which also programs it.

    ``uart`` names a resource with ``rx`` and ``tx``. ``led`` names a resource, and its subsignal if it has
    any; ``None`` says that the LED hangs on ``tx`` and lights when that is low.
    """

    name: str
    platform: Any
    uart: tuple[str, int] = ("uart", 0)
    led: tuple[str, int] | tuple[str, int, str] | None = ("led", 0)
    pll_pad: bool = False  # The oscillator is on the pin of an iCE40's PLL.
    max_baud: int = max(BAUD_RATES)

    @property
    def device(self) -> Device:
        """The measured device with the same fabric. To nextpnr, a 12F is a 25F."""
        chip = str(self.platform.device)
        for ending, name in _DEVICES.items():
            if chip.endswith(ending):
                return DEVICES[name]
        raise UsageError(f"{self.name} has a {chip}; a bitstream needs an iCE40 UP5K or HX8K, or an ECP5")

    @property
    def family(self) -> Family:
        return self.device.family


def built_in_boards() -> dict[str, Board]:
    modules = (
        import_module(f"{boards.__name__}.{found.name}") for found in pkgutil.iter_modules(boards.__path__)
    )
    return {board.name: board for module in modules for board in module.BOARDS}


def find_board(name: str | Board) -> Board:
    """One of our boards, or one among the ``BOARDS`` of ``file.py``, ``file.py:name`` or ``module:name``."""
    if isinstance(name, Board):
        return name
    name = name.strip()
    source, _, wanted = (name, "", "") if name.endswith(".py") else name.rpartition(":")
    if source:
        listed = getattr(load_module(source), "BOARDS", None)
        if not isinstance(listed, list | tuple) or not all(isinstance(board, Board) for board in listed):
            raise UsageError(f"{source} must set BOARDS to a list of amaranth_ecc.deploy.board.Board")
        known = {board.name: board for board in listed}
        if not wanted and len(known) == 1:
            return listed[0]
    else:
        known = built_in_boards()
    for board in known.values():
        if _plain(board.name) == _plain(wanted):
            return board
    raise unknown("board", wanted, known)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
