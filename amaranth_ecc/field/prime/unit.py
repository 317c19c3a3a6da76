"""What the units with a fixed or a loadable modulus share."""

from typing import get_args

from amaranth import Const, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.errors import unknown
from amaranth_ecc.interfaces import Modulus, Multiplier
from amaranth_ecc.model.fields import PrimeField


def configuration_bits(field: PrimeField, modulus: Modulus) -> int:
    """The width of a ``configuration`` port that holds p itself, or 0 for none."""
    if modulus not in get_args(Modulus):
        raise unknown("modulus", str(modulus), get_args(Modulus))
    return field.bits if modulus == "loadable" else 0


class PrimeUnit(wiring.Component):
    """A unit other than a multiplier. Its timing and its ``configuration`` mean what a `Multiplier`'s do."""

    i: stream.Interface
    o: stream.Interface
    configuration: Signal
    scale = 1  # The result is divided by this,
    result_range = (0, 1)  # and lies from one up to below the other of these multiples of p.

    def __init__(
        self,
        field: PrimeField,
        modulus: Modulus,
        *,
        operands: dict[str, int],
        result: str,
        result_shape: Shape | None = None,
        latency: int,
        interval: int,
    ) -> None:
        self.field = field
        self.latency = latency
        self.interval = interval
        self.loadable = configuration_bits(field, modulus) > 0
        members = {
            "i": In(stream.Signature(data.StructLayout(operands))),
            "o": Out(stream.Signature(data.StructLayout({result: result_shape or field.bits}))),
        }
        if self.loadable:
            members["configuration"] = In(field.bits)
        super().__init__(members)

    def configure(self, modulus: int) -> int:
        """The value of ``configuration`` that selects ``modulus``."""
        return modulus


def modulus_of(unit: Multiplier | PrimeUnit) -> Value:
    """p, as the unit's gateware sees it."""
    return unit.configuration if unit.loadable else Const(unit.field.modulus, unit.field.bits)
