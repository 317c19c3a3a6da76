"""What ``montgomery-lut`` and ``montgomery-dsp`` share: all of ``a`` times a digit of ``b`` each cycle."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from amaranth import Module, Mux, Signal

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.prime.accumulator import cut
from amaranth_ecc.field.prime.rows import REGIONS
from amaranth_ecc.field.prime.timeline import Timeline
from amaranth_ecc.interfaces import Multiplier
from amaranth_ecc.model.fields import PrimeField


def check_headroom(headroom: int) -> None:
    if not 1 <= headroom <= 1 << 16:
        raise UsageError(f"The headroom must be from 1 to {1 << 16}, not {headroom}")


def check_segment(segment: int, radix: int) -> None:
    if segment < radix:
        raise UsageError(f"The segment must be at least the radix, {radix}, not {segment}")


class Declaration(NamedTuple):
    """As a `Multiplier` declares them."""

    latency: int
    interval: int
    result_bound: int
    scale: int = 1
    configuration_bits: int = 0


class Datapath(ABC):
    """A way to sum and reduce the products of the digits."""

    declaration: Declaration

    @abstractmethod
    def build(self, m: Module, unit: Multiplier, timeline: Timeline) -> None:
        """Add the logic between the streams of ``unit`` to ``m``."""

    def configure(self, modulus: int) -> int:
        return modulus


class DigitSerial(Multiplier):
    """A multiplier around ``datapath``, which takes operands ``headroom`` times as large as its results."""

    def __init__(self, field: PrimeField, datapath: Datapath, *, headroom: int) -> None:
        self._datapath, declared = datapath, datapath.declaration
        two_under_way = (declared.latency + 3) // 2
        declared = declared._replace(interval=max(declared.interval, two_under_way))
        super().__init__(field, operand_bound=headroom * declared.result_bound, **declared._asdict())

    def configure(self, modulus: int) -> int:
        return self._datapath.configure(modulus)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timeline = Timeline(m, self.i, interval=self.interval, finished=self.o.valid & self.o.ready)
        self._datapath.build(m, self, timeline)
        return m


def load_operands(
    m: Module, unit: Multiplier, timeline: Timeline, *, bits: int, shift: int
) -> tuple[Signal, Signal]:
    """``a``, and ``b`` in a register of ``bits`` that moves up by ``shift`` a cycle.

    Both load in every ready cycle, to keep ``i.valid`` off them.
    """
    a = Signal(unit.operand_bits, reset_less=True)
    b = Signal(bits, reset_less=True)
    shifted = b >> -shift if shift < 0 else b.shift_left(shift)
    for part in cut([0, bits], longest=-(-bits // REGIONS), shortest=1):
        load = timeline.ready()
        m.d.sync += part.of(b).eq(Mux(load, part.of(unit.i.payload.b), part.of(shifted)))
        with m.If(load):
            m.d.sync += part.of(a).eq(part.of(unit.i.payload.a))
    return a, b
