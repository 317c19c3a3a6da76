"""Building a board's bitstream, and programming it."""

import json
import logging
import pickle
import shutil
import subprocess
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from amaranth import ClockDomain, Elaboratable, Module
from amaranth.build.run import LocalBuildProducts
from amaranth.lib import io

from amaranth_ecc.bus.board_top import BoardTop
from amaranth_ecc.catalog import Design
from amaranth_ecc.deploy import fitting
from amaranth_ecc.deploy.board import Board, Pins, find_board
from amaranth_ecc.deploy.clocks import SLOWDOWN, Clock, ClockGenerator, fastest_clock
from amaranth_ecc.deploy.retune import SettableDivisor, retune
from amaranth_ecc.deploy.subject import choose_core
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.toolchain.cache import cached_folder, digest
from amaranth_ecc.toolchain.devices import Resources
from amaranth_ecc.toolchain.flow import mapping_script
from amaranth_ecc.toolchain.nextpnr import DoesNotFit, Routing, run_nextpnr
from amaranth_ecc.toolchain.synthesis import read_results
from amaranth_ecc.toolchain.yosys import run_tool, run_yosys, tool_version

log = logging.getLogger(__name__)

_TOP = "top"
_FIRST_GUESS_HERTZ = {"ice40": 50e6, "ecp5": 150e6}
_PRODUCTS = (".bin", ".bit", ".svf", ".cfg")
_INSTALL = {
    "iceprog": "`apt install fpga-icestorm`, or from https://github.com/YosysHQ/icestorm",
    "openFPGALoader": "`apt install openfpgaloader` or `brew install openfpgaloader`",
    "openocd": "`apt install openocd` or `brew install open-ocd`",
}


@dataclass(frozen=True)
class Bitstream:
    """A bitstream's file. ``fmax_mhz`` is what the routed design could reach; it runs at ``clock_mhz``."""

    path: Path
    board: Board
    clock_mhz: float
    fmax_mhz: float
    baud: int
    resources: Resources

    def program(self) -> None:
        """Load it with the board's usual programmer."""
        log.info("Programming %s", self.board.name)
        try:
            self.board.platform().toolchain_program(LocalBuildProducts(self.path.parent), _TOP)
        except FileNotFoundError as error:
            if Path(error.filename).parent == self.path.parent:
                raise
            how = _INSTALL.get(error.filename, "its maker's instructions")
            raise DesignError(
                f"{self.path} is built, but {error.filename} is missing; install it with {how}"
            ) from None
        except subprocess.CalledProcessError as error:
            raise DesignError(
                f"{error.cmd[0]} could not program {self.board.name}; is it plugged in?"
            ) from None
        except NotImplementedError:
            raise DesignError(f"{self.path} is built, but {self.board.name} names no programmer") from None


def build(
    design: str | Design, curve: str | Curve, board: str | Board, output: str | Path, *, program: bool = False
) -> Bitstream:
    """Write a bitstream with the core behind the board's UART into the folder ``output``."""
    design, curve = choose_core(design, curve)
    board, output = find_board(board), Path(output)
    output.mkdir(parents=True, exist_ok=True)
    try:
        fitting.check_early(design, curve, board)
        entry, (routing, clock) = _cached_build(design, curve, board, divided=False)
        if clock is None and board.family == "ice40":
            log.info("The PLL cannot go so slowly, so a divider is added")
            entry, (routing, clock) = _cached_build(design, curve, board, divided=True)
    except DoesNotFit as error:
        reason = str(error)[0].lower() + str(error)[1:]
        advice = fitting.advice(design, curve, board)
        raise DoesNotFit(
            f"{design.name} on {curve.name} does not fit {board.name}: {reason}. {advice}"
        ) from None
    if clock is None:
        raise DesignError(
            f"{design.name} reaches {routing.fmax_mhz:g} MHz, and {board.name} can make no clock "
            "10% below that; no bitstream was written"
        )

    for product in entry.iterdir():
        if product.suffix in _PRODUCTS:
            # A programmer must never find half a file.
            Path(shutil.copyfile(product, output / f"{product.name}.part")).replace(output / product.name)
    path = output / (f"{_TOP}.bin" if board.family == "ice40" else f"{_TOP}.bit")
    baud = clock.baud(board.max_baud)
    bitstream = Bitstream(path, board, clock.hertz / 1e6, routing.fmax_mhz, baud, routing.resources)
    if program:
        bitstream.program()
    return bitstream


class _Outcome(NamedTuple):
    routing: Routing
    clock: Clock | None


class _Chip(Elaboratable):
    """The board top with its clock and pads."""

    def __init__(self, top: BoardTop, board: Board, pins: Pins, clock: Clock) -> None:
        self._top, self._board, self._pins, self._clock = top, board, pins, clock

    def elaborate(self, platform: Any) -> Module:
        m, board = Module(), self._board
        m.domains.sync = ClockDomain()
        m.submodules.clocks = ClockGenerator(board.family, self._clock, pad=board.pll_pad)
        m.submodules.bit_time = divisor = SettableDivisor(board.family)
        m.submodules.board = top = self._top
        m.submodules.rx = rx = io.Buffer(io.Direction.Input, self._pins.rx)
        m.submodules.tx = tx = io.Buffer(io.Direction.Output, self._pins.tx)
        if self._pins.led is not None:
            m.submodules.led = led = io.Buffer(io.Direction.Output, self._pins.led)
            m.d.comb += led.o.eq(top.led)
        m.d.comb += [top.divisor.eq(divisor.value), top.rx.eq(rx.i), tx.o.eq(top.tx)]
        return m


def _cached_build(design: Design, curve: Curve, board: Board, *, divided: bool) -> tuple[Path, _Outcome]:
    """The cache entry with the bitstream, which has none if no clock of this kind is slow enough."""
    platform = board.platform()
    pins, oscillator = board.pins(platform), platform.default_clk_frequency
    guess = fastest_clock(board.family, oscillator, _FIRST_GUESS_HERTZ[board.family], divided=divided)
    if guess is None:
        raise UsageError(f"The PLL of {board.name} cannot run from its {oscillator / 1e6:g} MHz clock")
    core = design.build(curve, board.family)
    top = BoardTop(core, design=design.name, family=board.family, shared_led=board.led is None)
    plan = platform.prepare(_Chip(top, board, pins, guess), _TOP, emit_src=False)
    _, nextpnr, packer = json.loads(plan.files[f"build_{_TOP}.json"])["commands"][:3]

    def run(folder: Path) -> None:
        plan.extract(folder)
        routing = _route(board, nextpnr, folder)
        # The divider's own clock is the faster of the two, and must meet timing as well.
        fmax = min(routing.fmax_mhz, max(routing.clocks.values()) / (SLOWDOWN if divided else 1))
        clock = fastest_clock(board.family, oscillator, fmax * 1e6, divided=divided)
        if clock is not None:
            log.info("Setting the clock to %.2f MHz", clock.hertz / 1e6)
            divisor = clock.divisor(clock.baud(board.max_baud))
            retune(folder, board.family, clock.pll, divisor, _without(nextpnr, "--json", "--pcf"))
            run_tool(packer[0], packer[1:], folder)
        for path in folder.iterdir():
            if path.suffix not in _PRODUCTS:
                path.unlink()
        (folder / "outcome").write_bytes(pickle.dumps(_Outcome(routing, clock)))

    tools = [tool_version(tool) for tool in ("yosys", nextpnr[0])]
    recipe = [
        Path(__file__).with_name(name).read_bytes() for name in ("bitstream.py", "clocks.py", "retune.py")
    ]
    key = digest(plan.digest(), _script(board), board.max_baud, tools, *recipe)
    entry = cached_folder("bitstream", key, run)
    return entry, pickle.loads((entry / "outcome").read_bytes())


def _script(board: Board) -> str:
    reading = f"read_rtlil {_TOP}.il\nproc -norom\nsetundef -zero -init\n"
    return reading + mapping_script(board.device, _TOP, for_nextpnr=True)


def _route(board: Board, nextpnr: list[str], folder: Path) -> Routing:
    log.info("Synthesizing for %s", board.name)
    needed = read_results(folder, run_yosys(_script(board), folder), summed=False).resources
    if shortage := board.device.shortage(needed):
        raise DoesNotFit(shortage)
    log.info("Placing and routing %d LUTs and %d flip-flops", needed.luts, needed.ffs)
    routing = run_nextpnr(board.family, folder, "mapped.json", _without(nextpnr, "--json"))
    path = routing.critical_path
    log.info(
        "It reaches %.1f MHz; its slowest path ends at %s", routing.fmax_mhz, path[-1][0] if path else "?"
    )
    return routing


def _without(command: list[str], *options: str) -> list[str]:
    """The arguments of a command of the platform's, less these options and their values."""
    pairs = pairwise(command)
    return [word for before, word in pairs if not {before, word} & {*options} and word != "--quiet"]
