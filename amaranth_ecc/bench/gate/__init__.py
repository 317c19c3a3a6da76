"""The correctness gate. Nothing is measured before its very netlist has passed here."""

from amaranth_ecc.bench.gate.processors import ProcessorGate
from amaranth_ecc.bench.gate.units import UnitGate
from amaranth_ecc.bench.gate.verdict import Counterexample, Verdict, Wrong
from amaranth_ecc.catalog import Design
from amaranth_ecc.interfaces import Family
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.toolchain.netlist import Netlist, netlist_of

__all__ = ["Counterexample", "Verdict", "check", "verify"]


def check(netlist: Netlist, *, seed: int = 0, effort: float = 1.0) -> Verdict:
    """Simulate a netlist against the reference, and against all that it declares.

    ``seed`` decides the random operands and stalls. ``effort`` scales the number of optional jobs, which is
    otherwise set by what each costs to simulate; the outcome does not depend on the machine's speed.
    """
    gate = (ProcessorGate if netlist.kind == "processor" else UnitGate)(netlist, seed, effort)
    try:
        cycles, interval = gate.run()
    except Wrong as wrong:
        return Verdict(netlist.design, netlist.curve.name, tuple(gate.verified), failure=wrong.counterexample)
    return Verdict(netlist.design, netlist.curve.name, tuple(gate.verified), cycles, interval)


def verify(
    design: str | Design, curve: str | Curve, *, family: Family = "ecp5", seed: int = 0, effort: float = 1.0
) -> Verdict:
    """`check` a design on a curve."""
    return check(netlist_of(design, curve, family), seed=seed, effort=effort)
