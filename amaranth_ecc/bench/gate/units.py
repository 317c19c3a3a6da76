"""The gate for multipliers and adders."""

from collections.abc import Sequence
from itertools import islice, pairwise, product
from random import Random
from typing import Any

from amaranth_ecc.bench.gate.operands import Operands, edge_pairs
from amaranth_ecc.bench.gate.verdict import Wrong
from amaranth_ecc.model.fields import Field
from amaranth_ecc.sim.simulator import Answer, StreamError
from amaranth_ecc.sim.units import Unit
from amaranth_ecc.toolchain.facts import MultiplierFacts, ProcessorFacts
from amaranth_ecc.toolchain.netlist import Netlist

_BUDGET = 4e9  # In cycles times `Circuit.work`: about a second.
_FEWEST, _MOST = 300, 20_000

Numbers = Sequence[int]


class UnitGate:
    def __init__(self, netlist: Netlist, seed: int, effort: float, unit: Unit | None = None) -> None:
        assert not isinstance(netlist.facts, ProcessorFacts)
        self.verified: list[str] = []
        self._facts = netlist.facts
        self._own_field = self._field = netlist.curve.field
        self._unit = unit or Unit(netlist)
        self._rng, self._zero = Random(seed), 0
        affordable = min(_MOST, _BUDGET / (netlist.work * self._facts.interval))
        self._count = max(_FEWEST, int(effort * affordable))

    def run(self) -> tuple[int, float]:
        """The observed cycles and interval."""
        facts, rng = self._facts, self._rng
        edges = self._edges()
        cycles = max(answer.cycles for answer in self._on_time([*edges, *self._generated(8)]))
        self.verified.append(f"{len(edges):,} edge cases, each in {cycles} cycles")

        bound, others = self._bounds()[0], self._generated(self._count)
        exhaustive = bound**2 <= _MOST
        jobs = self._jobs(list(product(range(bound), range(bound)))) if exhaustive else others
        answers = self._on_time(jobs, back_to_back=True)
        interval = (answers[-1].first_taken - answers[1].first_taken) / (len(answers) - 2)
        which = "every pair of operands" if exhaustive else f"{len(jobs):,} long-carry and random cases"
        self.verified.append(f"{which} up to the declared bound, back to back")

        span = facts.latency + facts.interval + 2
        sample = others[: max(40, self._count // 20)]
        self._on_time(sample, back_to_back=True, spacing=span, seed=rng.getrandbits(31))
        self.verified.append(f"the declared latency of {facts.latency} and interval of {facts.interval}")

        self._right(sample, back_to_back=True, stall=2 * span, seed=rng.getrandbits(31))
        self.verified.append("random back-pressure")

        for moment in sorted({1, 2, facts.latency - 1, facts.latency, *rng.choices(range(span), k=16)}):
            self._right(sample[:3], back_to_back=True, stall=rng.choice((0, span)), abandon_after=moment)
            self._unit.reset()
            self._on_time(rng.choices(others, k=2), context=f" after a reset in cycle {moment} of a job")
        self.verified.append("a reset in mid-job")

        if moduli := [modulus for modulus in facts.configurations if modulus != self._own_field.modulus]:
            for modulus in [*moduli, self._own_field.modulus]:
                self._field = type(self._own_field)(modulus)
                self._unit.load(modulus)
                self._unit.reset()
                self._on_time([*self._edges(), *self._generated(self._count // 10)], back_to_back=True)
            self.verified.append(f"{len(moduli)} other moduli, loaded at run time")
        return cycles, interval

    def _bounds(self) -> tuple[int, int]:
        """The bounds on operands and results, for the field that is loaded now."""
        facts, size = self._facts, self._field.size
        if not isinstance(facts, MultiplierFacts):
            return size, size
        if self._field == self._own_field:
            return facts.operand_bound, facts.result_bound
        own = self._own_field.size
        return facts.operand_bound // own * size, facts.result_bound // own * size

    def _scale(self) -> int:
        return self._facts.scale if isinstance(self._facts, MultiplierFacts) else 1

    def _jobs(self, pairs: list[tuple[int, int]]) -> list[Numbers]:
        if isinstance(self._facts, MultiplierFacts):
            return list(pairs)
        return [(a, b, subtract) for a, b in pairs for subtract in (0, 1)]

    def _edges(self) -> list[Numbers]:
        return self._jobs(edge_pairs(self._field, self._bounds()[0], self._scale()))

    def _generated(self, count: int) -> list[Numbers]:
        bound, result_bound = self._bounds()  # Montgomery's results are below twice their modulus.
        supply = Operands(
            self._field, bound, self._scale(), self._rng, multiple=result_bound // 2, zero=self._zero
        )
        pairs = supply.factors() if isinstance(self._facts, MultiplierFacts) else supply.terms()
        return self._jobs(list(islice(pairs, count)))

    def _named(self, numbers: Numbers) -> dict[str, int]:
        loaded = {} if self._field == self._own_field else {"modulus": self._field.modulus}
        return dict(zip(("a", "b", "subtract"), numbers, strict=False)) | loaded

    def _right(self, jobs: Sequence[Numbers], context: str = "", **options: Any) -> list[Answer]:
        """Run jobs, and check their results."""
        context = " under back-pressure" if options.get("stall") else context
        try:
            results = self._unit.compute(jobs, **options)
        except StreamError as error:
            culprit = jobs[min(len(error.answers), len(jobs) - 1)]
            raise Wrong(
                f"A broken stream{context}", self._named(culprit), "a result", error.symptom
            ) from None
        field, bound = self._field, self._bounds()[1]
        unscale = field.inv(self._scale())
        for numbers, (raw, _) in zip(jobs, results, strict=False):
            expected = _reference(field, numbers, unscale)
            if not any(numbers):
                self._zero = raw
            if field.reduce(raw) != expected:
                got = f"{raw:#x}" + (
                    f", which reduces to {field.reduce(raw):#x}" if raw >= field.size else ""
                )
                scaled = f" (a·b/{self._scale():#x})" if unscale != 1 else ""
                raise Wrong(f"A wrong result{context}", self._named(numbers), f"{expected:#x}{scaled}", got)
            if raw >= bound:
                raise Wrong("A result out of bounds", self._named(numbers), f"below {bound:#x}", f"{raw:#x}")
        return [answer for _, answer in results]

    def _on_time(self, jobs: Sequence[Numbers], context: str = "", **options: Any) -> list[Answer]:
        """Run jobs whose results are taken at once, and check their timing as well."""
        facts, answers = self._facts, self._right(jobs, context, **options)
        for numbers, answer in zip(jobs, answers, strict=True):
            if answer.latency != facts.latency:
                problem = f"A latency other than declared{context}"
                raise Wrong(problem, self._named(numbers), f"{facts.latency} cycles", answer.latency)
            spans = answer.last_taken - answer.first_taken + 1, answer.last_valid - answer.first_valid + 1
            if max(spans) != len(answer.outputs):
                raise Wrong(
                    "A gap between limbs", self._named(numbers), f"{len(answer.outputs)} cycles", spans
                )
        for numbers, (earlier, later) in zip(jobs, pairwise(answers), strict=False):
            gap = later.first_taken - earlier.first_taken
            if gap > facts.interval and later.first_taken > later.offered:
                problem = f"A longer interval than declared{context}"
                raise Wrong(problem, self._named(numbers), f"{facts.interval} cycles", gap)
        return answers


def _reference(field: Field, numbers: Numbers, unscale: int) -> int:
    a, b, *subtract = numbers
    if subtract:
        return field.sub(a, b) if subtract[0] else field.add(a, b)
    return field.mul(a, b) if unscale == 1 else field.mul(field.mul(a, b), unscale)
