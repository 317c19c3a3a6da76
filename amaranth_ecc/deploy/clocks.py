"""A board's clock: the PLL settings that each family allows, and the gateware that uses one.

The limits are those of ``icepll`` and ``ecppll``, except that the ECP5's phase detector is kept at 10 MHz
or more, as its data sheet asks.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from amaranth import ClockSignal, Elaboratable, Instance, Module, ResetSignal, Signal
from amaranth.hdl import ClockDomain
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer

from amaranth_ecc.bus.frames import BAUD_RATES
from amaranth_ecc.bus.uart import DIVISOR_BITS, MIN_DIVISOR
from amaranth_ecc.interfaces import Family

MARGIN = 1.1
SLOWDOWN = 4  # Of the divider in the fabric, for a design slower than an iCE40's PLL can go.
_BAUD_TOLERANCE = 0.015
# An iCE40's block RAM reads as zero for its first 3 µs. 2^12 cycles are five times that at its top speed.
_RESET_BITS = 12


@dataclass(frozen=True)
class Clock:
    """One setting. Two with the same ``divided`` differ only in the parameters of the netlist's cells."""

    hertz: float
    pll: Mapping[str, int]
    divided: bool = False

    def divisor(self, baud: int) -> int:
        return round(self.hertz / baud)

    def makes(self, baud: int) -> bool:
        """Whether the UART can come close enough to ``baud``."""
        cycles = self.divisor(baud)
        in_range = MIN_DIVISOR <= cycles < 1 << DIVISOR_BITS
        return in_range and abs(self.hertz / cycles / baud - 1) <= _BAUD_TOLERANCE

    def baud(self, limit: int) -> int:
        """The highest rate up to ``limit``, or else the lowest of all."""
        return max(
            (rate for rate in BAUD_RATES if rate <= limit and self.makes(rate)), default=min(BAUD_RATES)
        )


def fastest_clock(family: Family, oscillator: float, fmax: float, *, divided: bool = False) -> Clock | None:
    """The fastest setting that leaves `MARGIN` below ``fmax``. Frequencies are in hertz."""
    settings = _ice40_clocks(oscillator) if family == "ice40" else _ecp5_clocks(oscillator)
    usable = (clock for clock in settings if clock.hertz * MARGIN <= fmax and clock.makes(min(BAUD_RATES)))
    usable = (clock for clock in usable if clock.divided == divided)
    return max(usable, key=lambda clock: clock.hertz, default=None)


def _ice40_clocks(oscillator: float) -> Iterator[Clock]:
    for reference in range(1, 17):
        detector = oscillator / reference
        if not 10e6 <= detector <= 133e6:
            continue
        filter_range = 1 + sum(detector >= edge for edge in (17e6, 26e6, 44e6, 66e6, 101e6))
        for feedback in (n for n in range(1, 129) if 533e6 <= detector * n <= 1066e6):
            for shift in range(1, 7):
                hertz = detector * feedback / 2**shift
                pll = {
                    "DIVR": reference - 1,
                    "DIVF": feedback - 1,
                    "DIVQ": shift,
                    "FILTER_RANGE": filter_range,
                }
                if 16e6 <= hertz <= 275e6:
                    yield Clock(hertz, pll)
                    if hertz / SLOWDOWN < 16e6:
                        yield Clock(hertz / SLOWDOWN, pll, divided=True)


def _ecp5_clocks(oscillator: float) -> Iterator[Clock]:
    # CLKOP only closes the loop, so that CLKOS can be any fraction of the VCO.
    for reference in range(1, int(oscillator // 10e6) + 1):
        detector = oscillator / reference
        for feedback in (n for n in range(1, 129) if 400e6 <= detector * n <= 800e6):
            for output in range(2, 129):
                pll = {"CLKI_DIV": reference, "CLKFB_DIV": 1, "CLKOP_DIV": feedback, "CLKOS_DIV": output}
                phases = {"CLKOP_CPHASE": feedback - 1, "CLKOS_CPHASE": output - 1}
                yield Clock(detector * feedback / output, pll | phases)


class ClockGenerator(Elaboratable):
    """Drives ``sync`` from the board's oscillator, and holds it in reset until the PLL has settled.

    With ``pad``, an iCE40's PLL takes the oscillator straight from the pin that it shares.
    """

    def __init__(self, family: Family, clock: Clock, *, pad: bool) -> None:
        self._family, self._clock, self._pad = family, clock, pad

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pin = platform.request(platform.default_clk, dir="-")
        output, locked, oscillator = Signal(), Signal(), Signal(name="oscillator")
        settings = {f"p_{name}": value for name, value in self._clock.pll.items()}
        if not self._pad:
            m.submodules.oscillator = buffer = io.Buffer(io.Direction.Input, pin)
            m.d.comb += oscillator.eq(buffer.i)
        if self._family == "ice40":
            source = {"i_PACKAGEPIN": pin.io} if self._pad else {"i_REFERENCECLK": oscillator}
            m.submodules.pll = Instance(
                "SB_PLL40_PAD" if self._pad else "SB_PLL40_CORE",
                p_FEEDBACK_PATH="SIMPLE",
                i_RESETB=1,
                i_BYPASS=0,
                o_PLLOUTGLOBAL=output,
                o_LOCK=locked,
                **source,
                **settings,
            )
        else:
            feedback = Signal()
            m.submodules.pll = Instance(
                "EHXPLLL",
                a_ICP_CURRENT="12",
                a_LPF_RESISTOR="8",
                a_MFG_ENABLE_FILTEROPAMP="1",
                a_MFG_GMCREF_SEL="2",
                p_FEEDBK_PATH="CLKOP",
                p_CLKOP_ENABLE="ENABLED",
                p_CLKOS_ENABLE="ENABLED",
                i_CLKI=oscillator,
                i_CLKFB=feedback,
                i_RST=0,
                i_STDBY=0,
                o_CLKOP=feedback,
                o_CLKOS=output,
                o_LOCK=locked,
                **settings,
            )

        if self._clock.divided:
            m.domains.undivided = ClockDomain(reset_less=True, local=True)
            ring = Signal(SLOWDOWN // 2)  # A Johnson counter: no logic to limit the PLL's clock.
            m.d.comb += [ClockSignal("undivided").eq(output), ClockSignal().eq(ring[-1])]
            m.d.undivided += ring.eq(ring << 1 | ~ring[-1])
        else:
            m.d.comb += ClockSignal().eq(output)

        m.domains.starting = ClockDomain(reset_less=True, local=True)
        steady, timer, reset = Signal(), Signal(_RESET_BITS + 1), Signal(init=1, name="reset")
        m.submodules.synchronizer = FFSynchronizer(locked, steady, o_domain="starting")
        m.d.comb += [ClockSignal("starting").eq(ClockSignal()), ResetSignal().eq(reset)]
        m.d.starting += reset.eq(~timer[-1])
        with m.If(~steady):
            m.d.starting += timer.eq(0)
        with m.Elif(~timer[-1]):
            m.d.starting += timer.eq(timer + 1)
        return m
