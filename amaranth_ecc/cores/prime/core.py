"""A prime-field core: its programs, compiled for its units, behind a port."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from amaranth import Module

from amaranth_ecc.cores.front import add_port, serve
from amaranth_ecc.cores.logic_reset import with_logic_reset
from amaranth_ecc.cores.prime.engine import Engine
from amaranth_ecc.cores.prime.lanes import Lanes
from amaranth_ecc.cores.prime.settings import Settings
from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.prime.unit import PrimeUnit
from amaranth_ecc.interfaces import Family, Modulus, Multiplier, Processor, Recipe
from amaranth_ecc.microcode.prime.assembler import assemble, constants_of, counts_of
from amaranth_ecc.microcode.prime.formulas import LINE_LADDER, PointLadder
from amaranth_ecc.microcode.prime.isa import Action, Machine, Microcode, Parameter, Unit
from amaranth_ecc.microcode.prime.operations import FIELD_MODULUS, GROUP_ORDER, Weierstrass, record_x25519
from amaranth_ecc.microcode.prime.program import Program
from amaranth_ecc.microcode.prime.ring import Arithmetic, Quotients
from amaranth_ecc.model.curves import Curve, MontgomeryCurve, PrimeCurve
from amaranth_ecc.model.fields import PrimeField
from amaranth_ecc.protocol import WORD_BITS, Format, Operation

MOST_MULTIPLIERS = 16
MOST_LANES = 64
_HEADROOM = 4  # With operands up to four times a product's bound, a ladder step reduces nothing.


class PrimeCore(Processor):
    """The processor of which ``tiny``, ``compact``, ``fast`` and ``javeed2023`` are configurations.

    ``word`` is how many bits of a number move in a cycle: a multiple of 32 keeps the registers in block
    RAM, and 0 moves whole numbers, from LUT RAM. An ``order_multiplier`` brings ECDSA. Sums go
    to the modular ``adder`` and quotients to the ``divider``, if there is one. ``lanes`` copies of
    everything but the port take jobs in turn.
    """

    def __init__(
        self,
        curve: PrimeCurve | MontgomeryCurve,
        *,
        family: Family,
        multiplier: Recipe[Multiplier],
        multipliers: int,
        word: int,
        modulus: Modulus,
        order_multiplier: Recipe[Multiplier] | None = None,
        lanes: int = 1,
        ladder: PointLadder = LINE_LADDER,
        adder: type[PrimeUnit] | None = None,
        divider: type[PrimeUnit] | None = None,
        block_rom: bool = True,
        as_published: bool = False,
    ) -> None:
        _check(curve, multipliers, word, lanes, modulus, ecdsa=order_multiplier is not None)
        self._family: Family = family
        self._modulus: Modulus = modulus
        self._lanes = lanes
        self._bits = max(curve.field.bits, curve.n.bit_length())
        self._parts: list[tuple[str, Parameter, Callable[[], Any]]] = []
        self._program = program = Program()

        self.multiplier = self._equip("multiplier", multiplier, FIELD_MODULUS, curve, multipliers)
        field, order = self._arithmetic("multiplier", self.multiplier, FIELD_MODULUS, curve, divider), None
        if adder:
            self._equip("adder", Recipe(adder), FIELD_MODULUS, curve)
            field = replace(field, adder="adder")
        if order_multiplier:
            self.order_multiplier = self._equip("order_multiplier", order_multiplier, GROUP_ORDER, curve)
            order = self._arithmetic("order_multiplier", self.order_multiplier, GROUP_ORDER, curve, divider)
        if isinstance(curve, MontgomeryCurve):
            formats = record_x25519(program, field)
            self._bits = formats[Operation.X25519].bits
        else:
            formats = Weierstrass(
                program, field, order, ladder, self._bits, validate=not as_published
            ).formats

        self._units = self._build_units()
        self._machine = self._machine_for(word, block_rom)
        self._settings = None
        if modulus == "loadable":
            formats[Operation.LOAD_CURVE] = self._record_loading()
        super().__init__(curve, formats, as_published=as_published)

    def _equip(self, kind: str, recipe: Recipe[Any], prime: Parameter, curve: Curve, count: int = 1) -> Any:
        """Add units of one kind, and give one more that says what they declare."""
        field = PrimeField(prime.of(curve, 0))
        build = partial(recipe.build, field, family=self._family, headroom=_HEADROOM, modulus=self._modulus)
        sample = build()
        if sample.loadable != (self._modulus == "loadable"):
            raise UsageError(
                f"A core with modulus={self._modulus} needs a {kind} that is {self._modulus} too"
            )
        self._parts += [(kind, prime, build)] * count
        return sample

    def _arithmetic(
        self,
        kind: str,
        multiplier: Multiplier,
        prime: Parameter,
        curve: Curve,
        divider: type[PrimeUnit] | None,
    ) -> Arithmetic:
        modulus, quotients = multiplier.field.modulus, None
        if divider:
            unit = self._equip(f"divider_{prime.name}", Recipe(divider), prime, curve)
            quotients = Quotients(f"divider_{prime.name}", unit.scale, *unit.result_range)
        return Arithmetic(
            prime,
            multiplier.field.bits,
            kind,
            multiplier.scale,
            operand_bound=multiplier.operand_bound // modulus,
            result_bound=-(-multiplier.result_bound // modulus),
            divider=quotients,
            known_modulus=modulus if self._modulus == "fixed" else None,
        )

    def _build_units(self) -> list[Any]:
        return [build() for _, _, build in self._parts]

    def _machine_for(self, word: int, block_rom: bool) -> Machine:
        units: list[Unit] = []
        bits = max(self._program.register_bits, *(getattr(unit, "operand_bits", 0) for unit in self._units))
        for (kind, _, _), unit in zip(self._parts, self._units, strict=True):
            limb_bits = getattr(unit, "limb_bits", None)
            if limb_bits not in (None, word):
                raise UsageError(f"This {kind} takes {limb_bits}-bit limbs, but the core has word={word}")
            units.append(Unit(kind, unit.latency, unit.interval, limb_bits and unit.limbs))
        return Machine(word or bits, -(-bits // (word or bits)), not word, tuple(units), block_rom)

    def _record_loading(self) -> Format:
        program, room = self._program, self._machine.register_bits
        moduli = [prime for _, prime, _ in self._parts]
        self._settings = Settings(counts_of(program), self._units, moduli, room)
        constants = constants_of(program)
        with program.operation(Operation.LOAD_CURVE):
            for constant in constants:
                program.exchange(Action.INPUT, constant)
            for _ in range(self._settings.operands):
                program.exchange(Action.CONFIGURE)
            program.reply()
        # Whole words, so that no operand is out of range: a loading that is answered has taken place.
        return Format(len(constants) + self._settings.operands, 0, room + -room % WORD_BITS)

    def curve_operands(self, curve: Curve) -> list[int]:
        if self._settings is None:
            return super().curve_operands(curve)
        if not isinstance(curve, PrimeCurve):
            raise UsageError(f"{curve.name} is no short Weierstrass curve over a prime field")
        _check_order(curve)
        widest_order = self.curve.n.bit_length() if Operation.SIGN in self.formats else self._bits
        if curve.field.bits > self.curve.field.bits or curve.n.bit_length() > widest_order:
            raise UsageError(f"{curve.name} is wider than {self.curve.name}, for which this core is built")
        room = self._machine.register_bits
        constants = [constant.parameter.of(curve, room) for constant in constants_of(self._program)]
        return constants + self._settings.values(curve)

    @cached_property
    def microcode(self) -> Microcode:
        return assemble(self._program, self._machine)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        machine = self._machine
        crowded = self._lanes > 1
        port = add_port(
            m, self, limb_bits=machine.limb_bits, limbs=machine.limbs, jobs=self._lanes, crowded=crowded
        )
        engines: Sequence[Engine] = [
            Engine(
                self.microcode,
                self._build_units(),
                self.curve,
                self._family,
                self._settings,
                result_bits=self._bits,
            )
            for _ in range(self._lanes)
        ]
        engine = Lanes(engines) if crowded else engines[0]
        m.submodules.engine = with_logic_reset(engine) if crowded else engine
        serve(m, port, engine)
        return m


def _check_order(curve: PrimeCurve) -> None:
    if curve.cofactor != 1:
        raise UsageError(
            f"This core needs a curve of prime order; {curve.name} has cofactor {curve.cofactor}"
        )
    if curve.n < 7 or 2 * curve.n < curve.field.modulus:
        raise UsageError(f"{curve.name} has too few points for this core")


def _check(curve: Curve, multipliers: int, word: int, lanes: int, modulus: Modulus, *, ecdsa: bool) -> None:
    if not 1 <= multipliers <= MOST_MULTIPLIERS:
        raise UsageError(f"Parameter multipliers must be from 1 to {MOST_MULTIPLIERS}, not {multipliers}")
    if not 1 <= lanes <= MOST_LANES:
        raise UsageError(f"Parameter lanes must be from 1 to {MOST_LANES}, not {lanes}")
    if word not in range(0, 5 * WORD_BITS, WORD_BITS):
        raise UsageError(f"Parameter word must be 32, 64, 96, 128, or 0 for whole numbers, not {word}")
    if lanes > 1 and modulus == "loadable":
        raise UsageError("A core with several lanes needs modulus=fixed")
    if isinstance(curve, PrimeCurve):
        _check_order(curve)
    elif (curve.field.modulus, curve.a) != (2**255 - 19, 486662):
        raise UsageError(f"The only Montgomery curve of this core is curve25519, not {curve.name}")
    elif ecdsa or modulus == "loadable":
        raise UsageError(f"{curve.name} is for X25519 alone, without ecdsa=true or modulus=loadable")
