"""What we need to know of a board, and how one is found by its name or its file."""

import pkgutil
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from typing import Any, NamedTuple

from amaranth.build.res import ResourceError

from amaranth_ecc import boards
from amaranth_ecc.bus.frames import BAUD_RATES
from amaranth_ecc.catalog import load_module
from amaranth_ecc.errors import UsageError, unknown
from amaranth_ecc.interfaces import Family
from amaranth_ecc.toolchain.devices import DEVICES, Device

_DEVICES = {
    "UP5K": "ice40-up5k",
    "HX8K": "ice40-hx8k",
    "12F": "ecp5-25f",
    "25F": "ecp5-25f",
    "45F": "ecp5-45f",
    "85F": "ecp5-85f",
}


class Pins(NamedTuple):
    rx: Any
    tx: Any
    led: Any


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
        chip = getattr(self.platform, "device", "None")
        for ending, name in _DEVICES.items():
            if chip.endswith(ending):
                return DEVICES[name]
        raise UsageError(
            f"{self.name} has the FPGA {chip}; a bitstream needs an iCE40 UP5K or HX8K, or an ECP5"
        )

    @property
    def family(self) -> Family:
        return self.device.family

    def pins(self, platform: Any) -> Pins:
        """Request the ports from an instance of the platform."""
        try:
            uart = platform.request(*self.uart, dir="-")
            led = self.led and reduce(getattr, self.led[2:], platform.request(*self.led[:2], dir="-"))
            pins = Pins(uart.rx, uart.tx, led)
        except (ResourceError, AttributeError) as error:
            raise UsageError(f"Cannot find the UART or the LED of {self.name}: {error}") from None
        if self.led and not hasattr(led, "direction"):
            raise UsageError(f"Name one subsignal of the LED of {self.name}: {', '.join(vars(led))}")
        return pins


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
