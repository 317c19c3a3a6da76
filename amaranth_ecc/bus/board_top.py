"""All that a board holds but its clock and its pads."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.bus.bridge import Bridge
from amaranth_ecc.bus.uart import DIVISOR_BITS, Uart
from amaranth_ecc.interfaces import Family, Processor


class BoardTop(wiring.Component):
    """``core`` behind the serial bridge and a UART whose bits last ``divisor`` cycles.

    ``led`` is off during the power-up test, on once that has passed, and blinks with a period of
    2^``blink_bits`` cycles if it failed. Where the LED hangs on the transmit pin and lights when that is
    low, ``shared_led`` makes ``tx`` drive it until the host first sends a byte.
    """

    rx: Signal
    tx: Signal
    led: Signal
    divisor: Signal

    def __init__(
        self, core: Processor, *, design: str, family: Family, shared_led: bool = False, blink_bits: int = 25
    ) -> None:
        self.bridge = Bridge(core, design=design, family=family)
        self._shared_led = shared_led
        self._blink_bits = blink_bits
        super().__init__(
            {"rx": In(1, init=1), "tx": Out(1, init=1), "led": Out(1), "divisor": In(DIVISOR_BITS)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.bridge = bridge = self.bridge
        m.submodules.uart = uart = Uart()
        wiring.connect(m, uart.o, bridge.i)
        wiring.connect(m, bridge.o, uart.i)
        m.d.comb += [uart.rx.eq(self.rx), uart.divisor.eq(self.divisor)]

        blink = Signal(self._blink_bits, reset_less=True)
        m.d.sync += blink.eq(blink + 1)
        m.d.sync += self.led.eq(bridge.passed | bridge.failed & blink[-1])
        if self._shared_led:
            heard = Signal()
            m.d.sync += [heard.eq(heard | uart.o.valid), self.tx.eq(uart.tx & (heard | ~self.led))]
        else:
            m.d.comb += self.tx.eq(uart.tx)
        return m
