"""Checks that a core gives no secret away, through its timing or through a later reply."""

from dataclasses import dataclass

from amaranth_ecc.bench.audit.flow import timing_flow
from amaranth_ecc.bench.audit.residue import residue
from amaranth_ecc.catalog import Design, resolve
from amaranth_ecc.errors import UsageError
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.toolchain.facts import ProcessorFacts
from amaranth_ecc.toolchain.netlist import netlist_of


@dataclass(frozen=True)
class Audit:
    design: str
    curve: str
    public: list[str]  # The signals that the design says are no secret, though a request sets them.
    timing_leak: list[str]  # The signals on a path from an operand to a handshake; empty if there is none.
    residue_leak: str | None  # After what a secret changed the ports; None if it never did.

    @property
    def passed(self) -> bool:
        return not self.timing_leak and self.residue_leak is None


def audit(design: str | Design, curve: str | Curve) -> Audit:
    """Audit the netlist of a processor, which is the one that is simulated and measured."""
    design = resolve(design)
    if design.kind != "processor":
        raise UsageError(f"{design.base} is no processor; audit a core that uses it")
    netlist = netlist_of(design, curve)
    assert isinstance(netlist.facts, ProcessorFacts)
    public, path = timing_flow(netlist)
    return Audit(netlist.design, netlist.curve.name, public, path, residue(netlist, netlist.facts))
