"""A simulated multiplier or adder that takes and gives whole numbers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from amaranth_ecc.sim.simulator import Answer, Job, Simulator
from amaranth_ecc.toolchain.facts import MultiplierFacts, ProcessorFacts
from amaranth_ecc.toolchain.netlist import Netlist


class Unit(Simulator):
    """Operands are (a, b) for a multiplier and (a, b, subtract) for an adder, raw as the ports carry them."""

    def __init__(self, netlist: Netlist, *, vcd: Path | None = None) -> None:
        super().__init__(netlist, vcd=vcd)
        facts = netlist.facts
        assert not isinstance(facts, ProcessorFacts)
        self._facts = facts
        self._limbs = facts.limbs if isinstance(facts, MultiplierFacts) else 1
        self._operand_bits = netlist.ports["i__payload"].width // 2
        self._result_bits = netlist.ports["o__payload"].width
        if facts.loadable:
            self.load(netlist.curve.field.modulus)

    def load(self, modulus: int) -> None:
        """Select one of the moduli that a loadable unit's facts hold."""
        self.set("configuration", self._facts.configurations[modulus])

    def compute(self, operands: Sequence[Sequence[int]], **options: Any) -> list[tuple[int, Answer]]:
        """The raw result of each job, and its timing. The options are those of `exchange`."""
        facts = self._facts
        limits: dict[str, Any] = {
            "patience": 4 * (facts.latency + facts.interval) + 1000,
            "rest": facts.interval,
        }
        answers = self.exchange([self._job(numbers) for numbers in operands], **(limits | options))
        bits = self._result_bits
        return [(sum(limb << bits * i for i, limb in enumerate(a.outputs)), a) for a in answers]

    def _job(self, numbers: Sequence[int]) -> Job:
        bits = self._operand_bits
        mask = (1 << bits) - 1
        transfers = [
            sum((number >> bits * limb & mask) << bits * place for place, number in enumerate(numbers))
            for limb in range(self._limbs)
        ]
        return Job(transfers, self._limbs)
