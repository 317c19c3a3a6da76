"""The driver of a processor, simulated or on a board."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Self

from amaranth_ecc.catalog import Design, resolve
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.host.transport import SimulatedTransport, Transport
from amaranth_ecc.interfaces import Family
from amaranth_ecc.model.curves import Curve, Point
from amaranth_ecc.model.parameters import load_curve
from amaranth_ecc.protocol import Operation, Status
from amaranth_ecc.toolchain.facts import ProcessorFacts
from amaranth_ecc.toolchain.netlist import netlist_of


class Reply(NamedTuple):
    status: Status
    results: list[int]
    cycles: int

    def __repr__(self) -> str:
        return f"Reply({self.status.name}, {self.cycles} cycles)"  # The results may be secret.


class Multiple(NamedTuple):
    """The outcome of a kP. There is a ``point`` only if the status is ``OK``."""

    status: Status
    point: Point | None
    cycles: int

    def __repr__(self) -> str:
        return f"Multiple({self.status.name}, {self.cycles} cycles)"


def affine(curve: Curve, facts: ProcessorFacts, results: Sequence[int]) -> Point | None:
    """The point that the results of a kP stand for; ``None`` is infinity."""
    if facts.z_powers is None:
        return Point(*results)
    *coordinates, z = results
    field = curve.field
    if not field.reduce(z):
        return None
    powers = [1, field.inv(z)]
    while len(powers) <= max(facts.z_powers):
        powers.append(field.mul(powers[-1], powers[1]))
    return Point(*(field.mul(c, powers[i]) for c, i in zip(coordinates, facts.z_powers, strict=True)))


class Core:
    """A processor at the end of a transport, ready to work on ``curve``."""

    def __init__(
        self, name: str, curve: Curve, facts: ProcessorFacts, transport: Transport, family: Family = "ecp5"
    ) -> None:
        self.name = name
        self._family: Family = family
        self.curve = curve
        self.facts = facts
        self._transport = transport
        if self.execute(Operation.IDENTIFY, []).results != [facts.identity]:
            raise DesignError(f"The core does not identify itself as {name} for {curve.name}")
        if facts.loadable:
            self.load(curve)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def load(self, curve: Curve | str) -> None:
        """Change a loadable core's curve to any that is no wider than the one it was built for."""
        curve = load_curve(curve)
        operands = self.facts.curve_operands.get(curve)
        if operands is None:
            built_for = next(iter(self.facts.curve_operands), self.curve)
            design = resolve(self.name)
            design.require(curve)
            operands = design.build(built_for, self._family).curve_operands(curve)
        if self.execute(Operation.LOAD_CURVE, operands).status != Status.OK:
            raise DesignError(f"{self.name} refused to load {curve.name}")
        self.curve = curve

    def execute(self, operation: Operation, operands: Sequence[int]) -> Reply:
        """One request and its reply, as `protocol` describes them."""
        if operation not in self.facts.formats:
            raise UsageError(f"{self.name} on {self.curve.name} has no {operation.name} operation")
        layout = self.facts.formats[operation]
        words, cycles = self._transport.exchange(layout.request(operation, operands), layout.reply_words)
        if len(words) != layout.reply_words or words[0] not in (Status.OK, Status.INFINITY, Status.INVALID):
            raise DesignError(f"{self.name} gave a malformed reply to {operation.name}")
        return Reply(*layout.reply(words), cycles)

    def multiply(self, k: int, point: tuple[int, int] | None = None) -> Multiple:
        """k·point, by default for the curve's generator."""
        status, results, cycles = self.execute(Operation.MULTIPLY, [k, *(point or self.curve.g)])
        if status != Status.OK:
            return Multiple(status, None, cycles)
        result = affine(self.curve, self.facts, results)
        return Multiple(Status.OK if result else Status.INFINITY, result, cycles)

    def x25519(self, k: bytes, u: bytes) -> tuple[bytes | None, int]:
        """The function of RFC 7748, or ``None`` in place of an all-zero result; and the cycles."""
        if len(k) != 32 or len(u) != 32:
            raise UsageError(f"X25519 takes two strings of 32 bytes, not of {len(k)} and {len(u)}")
        status, results, cycles = self.execute(
            Operation.X25519, [int.from_bytes(x, "little") for x in (k, u)]
        )
        return results[0].to_bytes(32, "little") if status == Status.OK else None, cycles


def open_core(
    design: str | Design,
    curve: str | Curve,
    port: str | None = None,
    *,
    family: Family = "ecp5",
    vcd: Path | None = None,
) -> Core:
    """The driver of a simulated processor, or of the one on the board at serial ``port``."""
    design, curve = resolve(design), load_curve(curve)
    if design.kind != "processor":
        raise UsageError(f"{design.base} is a field {design.kind}; this needs a processor, such as compact")
    transport: Transport
    if port is None:
        netlist = netlist_of(design, curve, family)
        facts, transport = netlist.facts, SimulatedTransport(netlist, vcd=vcd)
    elif vcd is not None:
        raise UsageError("A waveform comes from the simulator, not from a serial port")
    else:
        transport, facts, family = import_module("amaranth_ecc.host.serial_link").connect(port, design, curve)
    assert isinstance(facts, ProcessorFacts)
    try:
        return Core(design.name, curve, facts, transport, family)
    except BaseException:
        transport.close()
        raise
