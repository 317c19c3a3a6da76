"""A foreign design as a `Multiplier` or `Processor` class, which the catalogue takes like any other."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

from amaranth import Module

from amaranth_ecc.catalog import Design
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.foreign.ports import connect, is_processor, port_names, width_of
from amaranth_ecc.foreign.rebuild import Rebuilder
from amaranth_ecc.foreign.source import FlatModule, Source
from amaranth_ecc.foreign.structure import WIDEST_SIGNAL, check_structure
from amaranth_ecc.interfaces import Multiplier, Processor, Recipe
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.model.fields import BinaryField, Field, PrimeField
from amaranth_ecc.protocol import Format, Operation
from amaranth_ecc.sim.simulator import Answer, Job, Simulator, StreamError
from amaranth_ecc.toolchain.facts import MultiplierFacts, ProcessorFacts
from amaranth_ecc.toolchain.netlist import TOP, Netlist, elaborate

# What a multiplier may declare, as parameters of its top module. The gate holds it to each.
DECLARATIONS = ("scale", "operand_bound", "result_bound", "limb_bits")
_OBSERVED_JOBS = 12


class _Foreign:
    """What both kinds share. Constructing one checks it, and then simulates it to see what it does."""

    source: ClassVar[Source]
    _module: FlatModule

    def _read(self, field: Field, **others: int) -> None:
        offers = {"WIDTH": field.bits, "MODULUS": field.modulus, "POLYNOMIAL": field.modulus, **others}
        taken = _parameters(self.source.flattened()) if self.source.language != "il" else {}
        self._module = self.source.flattened({name: value for name, value in offers.items() if name in taken})

    def _check(self: Any) -> None:
        self._MustUse__silence = True
        connect(self._module, self)
        ports, names = self._module["ports"], port_names(self._module)
        check_structure(self._module, ports[names["clk"]]["bits"][0], ports[names["rst"]]["bits"][0])

    def elaborate(self: Any, platform: object) -> Module:
        m = Module()
        inputs, outputs = connect(self._module, self)
        rebuilt = Rebuilder(m, self._module, inputs)
        for name, signal in outputs.items():
            m.d.comb += signal.eq(rebuilt.value(self._module["ports"][name]["bits"]))
        return m

    def _answers(self, jobs: list[Job], what: str, patience: int, **inputs: int) -> list[Answer]:
        simulator = Simulator(replace(elaborate(self), untrusted=self.source.untrusted))
        for port, value in inputs.items():
            simulator.set(port, value)
        try:
            return simulator.exchange(jobs, patience=patience, back_to_back=True)
        except StreamError as error:
            raise DesignError(f"{error}, for {what}") from None


class ForeignMultiplier(_Foreign, Multiplier):
    """A multiplier from a Verilog or RTLIL file."""

    def __init__(self, field: Field) -> None:
        self.declare(field)
        # The operands are 1 and 1: the gate will find out whether others take as long.
        first = 1 | 1 << len(self.i.payload.a)
        jobs = [Job([first] + [0] * (self.limbs - 1), self.limbs)] * _OBSERVED_JOBS
        loaded = {"configuration": field.modulus} if self.loadable else {}
        answers = self._answers(jobs, "a = 0x1, b = 0x1", 1000 + field.bits**2, **loaded)
        self.latency = answers[0].latency
        self.interval = max(later.first_taken - earlier.first_taken for earlier, later in pairwise(answers))
        if self.latency < 1:
            raise DesignError("The product must come from a register: at least one cycle after the operands")

    def declare(self, field: Field) -> None:
        """All of construction that needs no simulation."""
        self._MustUse__silence = True
        self._read(field)
        parameters = _parameters(self._module)
        declared: dict[str, Any] = {n: parameters[n.upper()] for n in DECLARATIONS if n.upper() in parameters}
        if not field.reduce(declared.get("scale", 1)):
            raise DesignError("SCALE must not be a multiple of the modulus")
        if declared.get("limb_bits", 0) > WIDEST_SIGNAL // 2 or any(n >> 2048 for n in declared.values()):
            raise DesignError("A declared scale, bound or limb is far wider than any field needs")
        bits = min(width_of(self._module, "configuration"), 1) * field.modulus.bit_length()
        Multiplier.__init__(self, field, latency=1, interval=1, configuration_bits=bits, **declared)
        self._check()


class _PrimeMultiplier(ForeignMultiplier):
    def __init__(self, field: PrimeField) -> None:
        super().__init__(field)


class _BinaryMultiplier(ForeignMultiplier):
    def __init__(self, field: BinaryField) -> None:
        super().__init__(field)


class ForeignProcessor(_Foreign, Processor):
    """A processor from a Verilog or RTLIL file."""

    def __init__(self, curve: Curve) -> None:
        self.declare(curve)
        (answer,) = self._answers([Job([Operation.IDENTIFY], 2)], "IDENTIFY", 100_000)
        claimed = [operation for operation in Operation if answer.outputs[1] >> operation & 1]
        if Operation.LOAD_CURVE in claimed or Operation.MULTIPLY_PARTNER in claimed:
            raise DesignError("A processor from a file must be built for one curve: it cannot load others")
        bits = self.formats[Operation.MULTIPLY].bits
        optional = {Operation.SIGN: Format(3, 2, bits), Operation.VERIFY: Format(5, 0, bits)}
        self.formats |= {operation: optional[operation] for operation in optional.keys() & claimed}
        if Operation.X25519 in claimed and Operation.MULTIPLY not in claimed:
            del self.formats[Operation.MULTIPLY]
            self.formats[Operation.X25519] = Format(2, 1, 256)

    def declare(self, curve: Curve) -> None:
        """All of construction that needs no simulation."""
        self._MustUse__silence = True
        self._read(curve.field, CURVE_A=curve.a, CURVE_B=curve.b, CURVE_N=curve.n)
        bits = max(curve.field.bits, curve.n.bit_length())
        Processor.__init__(self, curve, {Operation.MULTIPLY: Format(3, 2, bits)})
        self._check()


def design_class(source: Source) -> type[Any]:
    """The class of the design in ``source``. Its ports tell its kind, and its parameters its field."""
    module = source.flattened()
    parameters = _parameters(module)
    if is_processor(module):
        base = ForeignProcessor
    elif "POLYNOMIAL" in parameters:
        base = _BinaryMultiplier
    else:
        base = _PrimeMultiplier if "MODULUS" in parameters else ForeignMultiplier
    return type(base.__name__, (base,), {"source": source, "__doc__": "A design from a file."})


def checked_design(name: str, source: Source, curve: Curve) -> Design:
    """The design in ``source``, once it has passed all checks for ``curve`` that need no simulation."""
    cls = design_class(source)
    design = Design(name, Recipe(cls), {}, {})
    design.require(curve)
    unbuilt: Any = cls.__new__(cls)  # pyright: ignore[reportCallIssue]
    unbuilt.declare(curve if design.kind == "processor" else curve.field)
    return design


def source_of(netlist: Netlist) -> Source:
    """An elaborated design as RTLIL that stands alone: what it declares becomes parameters of its top."""
    facts, declared = netlist.facts, ""
    if isinstance(facts, MultiplierFacts):
        if any(modulus != value for modulus, value in facts.configurations.items()):
            raise UsageError(
                "A loadable multiplier can be sent only if its configuration is the plain modulus"
            )
        values = {name.upper(): value for name in DECLARATIONS if (value := getattr(facts, name))}
        declared = "".join(f"  parameter \\{name} {n.bit_length()}'{n:b}\n" for name, n in values.items())
    elif not isinstance(facts, ProcessorFacts) or facts.as_published or facts.loadable or facts.partner:
        raise UsageError("Only a multiplier, or a processor for one fixed curve that validates, can be sent")
    header = f"module \\{TOP}\n"
    return Source(netlist.rtlil.replace(header, header + declared, 1).encode(), "il", TOP)


def read_source(path: Path, top: str | None = None) -> Source:
    language: Any = path.suffix.removeprefix(".")
    try:
        return Source(path.read_bytes(), language, top)
    except OSError as error:
        raise UsageError(f"Cannot read {str(path)[:200]!r}: {error.strerror}") from None


def load(path: Path, top: str | None = None) -> type:
    """The class of the design in a ``.v``, ``.sv`` or ``.il`` file."""
    return design_class(read_source(path, top))


def _parameters(module: FlatModule) -> dict[str, int]:
    values = module.get("parameter_default_values", {})
    return {name: int(bits, 2) for name, bits in values.items() if bits and set(bits) <= {"0", "1"}}
