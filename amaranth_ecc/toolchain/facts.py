"""What a design declares about itself, as plain data that travels with its netlist.

These are claims. The correctness gate compares each with what the netlist does.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from amaranth_ecc.catalog import Kind
from amaranth_ecc.errors import UsageError
from amaranth_ecc.interfaces import Multiplier, Processor
from amaranth_ecc.model.catalogue import CURVES
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.model.fields import PrimeField
from amaranth_ecc.protocol import Format, Operation


@dataclass(frozen=True)
class MultiplierFacts:
    """See `Multiplier`. A loadable one has a value of its port for its own modulus, and for a few others."""

    kind: ClassVar[Kind] = "multiplier"
    latency: int
    interval: int
    scale: int
    operand_bound: int
    result_bound: int
    limb_bits: int | None = None
    limbs: int = 1
    configurations: dict[int, int] = field(default_factory=dict)

    @property
    def loadable(self) -> bool:
        return bool(self.configurations)


@dataclass(frozen=True)
class AdderFacts:
    """Stream ``i`` takes ``a``, ``b`` and ``subtract``, in that order; ``o`` gives the reduced result."""

    kind: ClassVar[Kind] = "adder"
    latency: int
    interval: int = 1
    configurations: dict[int, int] = field(default_factory=dict)

    @property
    def loadable(self) -> bool:
        return bool(self.configurations)


@dataclass(frozen=True)
class ProcessorFacts:
    """See `Processor`. A loadable one has the operands that load its own curve, and a few others."""

    kind: ClassVar[Kind] = "processor"
    formats: dict[Operation, Format]
    identity: int
    as_published: bool = False
    variable_time: bool = False
    z_powers: tuple[int, int] | None = None
    partner: Curve | None = None
    curve_operands: dict[Curve, list[int]] = field(default_factory=dict)

    @property
    def loadable(self) -> bool:
        return Operation.LOAD_CURVE in self.formats


Facts = MultiplierFacts | AdderFacts | ProcessorFacts


def declared_by(component: Any, curve: Curve) -> Facts:
    """The facts of a component that was built for ``curve``."""
    if isinstance(component, Processor):
        return ProcessorFacts(
            dict(component.formats),
            component.identity,
            component.as_published,
            component.variable_time,
            component.z_powers,
            component.partner,
            _curve_operands(component, curve) if component.loadable else {},
        )
    moduli = [curve.field.modulus, *(other.field.modulus for other in _other_curves(curve))]
    if isinstance(curve.field, PrimeField) and 2 < curve.n < 1 << curve.field.bits:
        moduli.append(curve.n)
    if not isinstance(component, Multiplier):
        loadable = "configuration" in component.signature.members
        configurations = {modulus: modulus for modulus in moduli} if loadable else {}
        return AdderFacts(component.latency, getattr(component, "interval", 1), configurations)
    return MultiplierFacts(
        component.latency,
        component.interval,
        component.scale,
        component.operand_bound,
        component.result_bound,
        component.limb_bits,
        component.limbs,
        {modulus: component.configure(modulus) for modulus in moduli} if component.loadable else {},
    )


def _other_curves(curve: Curve) -> list[Curve]:
    """One more curve of the same width and one narrower, to show that loading works."""
    others = [c for c in CURVES.values() if type(c) is type(curve) and c.field != curve.field]
    others = [c for c in others if c.cofactor <= curve.cofactor]
    same = [c for c in others if c.field.bits == curve.field.bits]
    narrower = sorted((c for c in others if c.field.bits < curve.field.bits), key=lambda c: c.field.bits)
    return [*same[-1:], *narrower[-1:]]


def _curve_operands(core: Processor, curve: Curve) -> dict[Curve, list[int]]:
    operands = {curve: core.curve_operands(curve)}
    for other in _other_curves(curve):
        try:
            operands[other] = core.curve_operands(other)
        except UsageError:
            continue  # A core may take only some curves, and says so this way.
    return operands
