# amaranth: UnusedElaboratable=no
# A recipe may be built only to be asked what it declares, or be refused halfway.
"""The Multiplier and Processor signatures, and what a design of each kind declares.

A design is a class. Its one positional argument is its field or curve, and its parameters are
keyword-only, annotated and have defaults. A parameter whose default depends on the field defaults to
``None``, and the design keeps the value it chose in an attribute of that name. A design that has a
``family`` argument is told its device family there. Constructing a design is quick: the heavy work
belongs in ``elaborate``.
"""

from binascii import crc_hqx
from collections.abc import Mapping
from dataclasses import dataclass, field
from inspect import Parameter, signature
from typing import Any, Generic, Literal, TypeVar

from amaranth import Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.errors import UsageError
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.model.fields import Field
from amaranth_ecc.protocol import IDENTIFY_FORMAT, WORD_BITS, Format, Operation

Family = Literal["ecp5", "ice40", "xc7"]
Modulus = Literal["fixed", "loadable"]

# The attributes of a signal that comes from a request and yet may steer a core, such as its operation.
# `amaranth-ecc audit` follows secrets no further than these, and lists them.
PUBLIC = {"public": 1}


class Multiplier(wiring.Component):
    """Stream ``i`` takes ``a`` and ``b``; stream ``o`` gives a ``product`` congruent to a·b/``scale``.

    Operands are below ``operand_bound`` and the product is below ``result_bound``, which is no larger.
    Both default to the size of the field.

    The product is valid exactly ``latency`` cycles (at least 1) after its operands were taken, and
    ``i.ready`` is high from ``interval`` cycles after they were. Both hold while no product is kept
    waiting; one that is stays on ``o`` until it is taken.

    With ``limb_bits``, each number is ``limbs`` transfers, least significant first. ``latency`` and
    ``interval`` then count between first limbs, and limbs follow one a cycle unless the other side stalls.

    With ``configuration_bits``, the modulus is loadable: port ``configuration`` holds ``configure(p)``
    for any odd prime p no wider than the field's, from before the first operands on. The netlist and
    ``scale`` depend on the field's width alone. The bounds are multiples of the modulus, and the same
    multiples of p hold for it.
    """

    i: stream.Interface
    o: stream.Interface
    configuration: Signal

    def __init__(
        self,
        field: Field,
        *,
        latency: int,
        interval: int,
        scale: int = 1,
        operand_bound: int | None = None,
        result_bound: int | None = None,
        limb_bits: int | None = None,
        configuration_bits: int = 0,
    ) -> None:
        self.field = field
        self.latency = latency
        self.interval = interval
        self.scale = scale
        self.operand_bound = operand_bound or field.size
        self.result_bound = result_bound or field.size
        self.limb_bits = limb_bits
        self.loadable = configuration_bits > 0
        if latency < 1 or interval < 1:
            raise UsageError(f"Latency and interval must be at least 1, not {latency} and {interval}")
        if not field.size <= self.result_bound <= self.operand_bound:
            raise UsageError(
                "A multiplier's result bound must lie between its field's size and operand bound"
            )

        self.operand_bits = self._bits_below(self.operand_bound)
        self.result_bits = self._bits_below(self.result_bound)
        self.limbs = -(-self.operand_bits // limb_bits) if limb_bits else 1
        operand, product = limb_bits or self.operand_bits, limb_bits or self.result_bits
        members = {
            "i": In(stream.Signature(data.StructLayout({"a": operand, "b": operand}))),
            "o": Out(stream.Signature(data.StructLayout({"product": product}))),
        }
        if self.loadable:
            members["configuration"] = In(configuration_bits)
        super().__init__(members)

    def _bits_below(self, bound: int) -> int:
        if self.loadable:
            bound = bound // self.field.size << self.field.bits
        return (bound - 1).bit_length()

    def configure(self, modulus: int) -> int:
        """The value of ``configuration`` that selects ``modulus``."""
        return modulus


class Processor(wiring.Component):
    """Stream ``i`` takes requests and stream ``o`` gives their replies in order, as `protocol` lays out.

    ``o.payload`` is zero whenever ``o.valid`` is low. A core that has ``LOAD_CURVE`` starts with no
    curve, and its netlist depends on the width of ``curve`` alone.

    An ``as_published`` core is the bare design that a paper measured: it need not validate, may give
    projective results and may take ``variable_time``. With ``z_powers`` = (i, j), the results (X, Y, Z)
    stand for (X/Z^i, Y/Z^j), or infinity if Z is 0. ``partner`` is the curve of ``MULTIPLY_PARTNER``.
    """

    i: stream.Interface
    o: stream.Interface
    z_powers: tuple[int, int] | None = None
    partner: Curve | None = None

    def __init__(
        self,
        curve: Curve,
        formats: Mapping[Operation, Format],
        *,
        as_published: bool = False,
        variable_time: bool = False,
    ) -> None:
        self.curve = curve
        self.formats = {Operation.IDENTIFY: IDENTIFY_FORMAT, **formats}
        self.as_published = as_published
        self.variable_time = variable_time
        self.loadable = Operation.LOAD_CURVE in formats
        super().__init__({"i": In(stream.Signature(WORD_BITS)), "o": Out(stream.Signature(WORD_BITS))})

    @property
    def identity(self) -> int:
        """The answer to ``IDENTIFY``.

        Bits 0 to 7 have one bit for each operation, bits 8 to 15 the words in a coordinate, and the rest
        a CRC-16 of the curve's parameters, or 0 if it is loadable.
        """
        curve = self.curve
        parameters = f"{curve.field.modulus:x},{curve.a:x},{curve.b:x},{curve.n:x}"
        fingerprint = 0 if self.loadable else crc_hqx(parameters.encode(), 0xFFFF)
        words = -(-curve.field.bits // WORD_BITS)
        return sum(1 << operation for operation in self.formats) | words << 8 | fingerprint << 16

    def curve_operands(self, curve: Curve) -> list[int]:
        """The operands of the ``LOAD_CURVE`` that selects ``curve``."""
        raise UsageError(f"This core is built for {self.curve.name} and cannot load {curve.name}")


def arguments_of(design: type, *, eval_str: bool = False) -> list[Parameter]:
    """Those of its constructor. Of the class, an early Python 3.11 gives those of Amaranth's ``__new__``."""
    return list(signature(design.__init__, eval_str=eval_str).parameters.values())[1:]


Design = TypeVar("Design", bound=wiring.Component, covariant=True)


@dataclass(frozen=True)
class Recipe(Generic[Design]):
    """A design with its parameters but no field or curve yet: how a core is given its multiplier."""

    design: type[Design]
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def build(self, subject: Field | Curve, **offers: Any) -> Design:
        """Construct the design. It gets those ``offers`` that it has an argument for and no value."""
        arguments = {argument.name for argument in arguments_of(self.design)}
        taken = {name: value for name, value in offers.items() if name in arguments}
        design: Any = self.design
        return design(subject, **{**taken, **self.parameters})
