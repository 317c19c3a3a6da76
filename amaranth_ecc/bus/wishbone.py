"""A core as a Wishbone peripheral."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.bus.known_answers import require_contract
from amaranth_ecc.bus.registers import ADDRESS_BITS, CONTROL, IDENTITY, REPLY, REQUEST, STATUS, Register
from amaranth_ecc.interfaces import Processor
from amaranth_ecc.protocol import WORD_BITS

# As the initiator sees it. The names are amaranth-soc's.
WISHBONE = wiring.Signature(
    {
        "adr": Out(ADDRESS_BITS),
        "dat_w": Out(WORD_BITS),
        "dat_r": In(WORD_BITS),
        "sel": Out(WORD_BITS // 8),
        "cyc": Out(1),
        "stb": Out(1),
        "we": Out(1),
        "ack": In(1),
    }
)


class WishbonePeripheral(wiring.Component):
    """``core`` behind the map of `registers`, on a classic 32-bit Wishbone bus ``wb`` with word addresses.

    Every access is acknowledged in its second cycle, so the bus never waits for the core. Requests flow
    straight into the core, and no register shows them.
    """

    wb: Any
    irq: Signal

    def __init__(self, core: Processor) -> None:
        require_contract(core)
        self._core = core
        super().__init__({"wb": In(WISHBONE), "irq": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wb, i, o = self.wb, self._core.i, self._core.o
        reset, irq_enable, asked, fault = Signal(), Signal(), Signal(), Signal()
        m.submodules.core = ResetInserter(reset)(self._core)
        done = asked & o.valid
        m.d.comb += self.irq.eq(irq_enable & done)

        access = wb.cyc & wb.stb & ~wb.ack
        m.d.sync += [wb.ack.eq(access), wb.dat_r.eq(0), o.ready.eq(0), reset.eq(0)]
        with m.If(i.valid & i.ready):
            m.d.sync += [i.valid.eq(0), i.payload.eq(0)]

        with m.If(access & ~wb.we), m.Switch(wb.adr):
            with m.Case(IDENTITY.address):
                m.d.sync += wb.dat_r.eq(self._core.identity)
            with m.Case(CONTROL.address):
                m.d.sync += wb.dat_r.eq(_flags(CONTROL, IRQ_ENABLE=irq_enable, RESET=0))
            with m.Case(STATUS.address):
                m.d.sync += wb.dat_r.eq(
                    _flags(STATUS, WRITABLE=~i.valid, READABLE=o.valid, BUSY=asked, DONE=done, FAULT=fault)
                )
            with m.Case(REPLY.address):
                m.d.sync += [wb.dat_r.eq(Mux(o.valid, o.payload, 0)), o.ready.eq(o.valid)]
                m.d.sync += [asked.eq(asked & ~o.valid), fault.eq(fault | ~o.valid)]

        with m.If(access & wb.we):
            with m.If(~wb.sel.all() | (wb.adr == REQUEST.address) & i.valid):
                m.d.sync += fault.eq(1)
            with m.Elif(wb.adr == REQUEST.address):
                m.d.sync += [i.valid.eq(1), i.payload.eq(wb.dat_w), asked.eq(1)]
            with m.Elif(wb.adr == CONTROL.address):
                m.d.sync += irq_enable.eq(wb.dat_w[CONTROL.bit("IRQ_ENABLE")])
                m.d.sync += reset.eq(wb.dat_w[CONTROL.bit("RESET")])

        with m.If(reset):
            m.d.sync += [i.valid.eq(0), i.payload.eq(0), asked.eq(0), fault.eq(0)]
        return m


def _flags(register: Register, **values: Value | int) -> Value:
    return Cat(values[flag] for flag in register.flags)
