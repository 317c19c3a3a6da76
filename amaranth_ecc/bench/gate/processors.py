"""The gate for processors."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice, pairwise
from random import Random
from statistics import fmean
from typing import Any

from amaranth_ecc.bench.gate import trials
from amaranth_ecc.bench.gate.outside import known_multiple
from amaranth_ecc.bench.gate.trials import Trial
from amaranth_ecc.bench.gate.verdict import Wrong
from amaranth_ecc.host.core import affine
from amaranth_ecc.host.transport import cycles_of, patience_for
from amaranth_ecc.model.curves import Curve, MontgomeryCurve
from amaranth_ecc.protocol import WORD_BITS, Operation, Status
from amaranth_ecc.sim.simulator import Answer, Job, Simulator, StreamError
from amaranth_ecc.toolchain.facts import ProcessorFacts
from amaranth_ecc.toolchain.netlist import Netlist

_BUDGET = 1e10  # In cycles times `Circuit.work`: a second or two for each kind of job.
_FEWEST, _MOST = 6, 40
_MOST_IN_FLIGHT = 256
_MEAN_OVER = 16


class ProcessorGate:
    def __init__(self, netlist: Netlist, seed: int, effort: float) -> None:
        assert isinstance(netlist.facts, ProcessorFacts)
        self.verified: list[str] = []
        self._netlist, self._facts, self._curve = netlist, netlist.facts, netlist.curve
        self._simulator = Simulator(netlist)
        self._rng = Random(seed)
        self._effort = effort
        self._count = _FEWEST
        self._cycles: dict[Operation, tuple[Trial, int]] = {}

    def run(self) -> tuple[int, float]:
        """The observed cycles and interval of the main operation: kP, or X25519."""
        facts, curve = self._facts, self._curve
        self._greet()
        source = self._main_trials(curve)
        first = next(source)
        (answer,) = self._right([first])
        self._count = max(
            _FEWEST, int(self._effort * min(_MOST, _BUDGET / self._netlist.work / answer.cycles))
        )
        main = [first, *islice(source, max(self._count, _MEAN_OVER * facts.variable_time) - 1)]
        answers = [answer, *self._right(main[1:])]
        cycles = round(fmean(cycles_of(answer, facts) for answer in answers))
        self._report(first.operation, len(main), cycles)

        refused = self._multiplications(curve, Operation.MULTIPLY)
        for operation, generate in (
            (Operation.SIGN, trials.signing_trials),
            (Operation.VERIFY, trials.verifying_trials),
        ):
            if operation in facts.formats:
                self._series(generate(curve, self._rng), max(_FEWEST, self._count // 2))
        partners = []
        if facts.partner is not None:
            partners = self._series(self._main_trials(facts.partner, Operation.MULTIPLY_PARTNER), self._count)
            self._multiplications(facts.partner, Operation.MULTIPLY_PARTNER)

        good = [trial for trial in main if trial.status == Status.OK]
        interval, in_flight = self._interval(good)
        mixed = [*refused[1:2], *islice(cycle(good[::-1]), in_flight + 1), *partners[:2], main[1]]
        self._right(mixed, back_to_back=True, stall=2 * answer.cycles, seed=self._rng.getrandbits(31))
        self.verified.append("jobs back to back, and under random back-pressure")
        self._resets(good, answer)
        self._other_curves()
        self.verified.append("o.payload is zero whenever o.valid is low")
        return cycles, interval

    def _greet(self) -> None:
        identify = Trial(Operation.IDENTIFY, {}, Status.OK, (self._facts.identity,))
        self._right([identify])
        for word in (len(Operation), 1 << WORD_BITS - 1 | Operation.MULTIPLY, *Operation):
            if word not in self._facts.formats:
                (answer,) = self._exchange([Job([word], 1)], [{"operation": word}], "")
                if answer.outputs != [Status.UNSUPPORTED]:
                    raise Wrong(
                        "A wrong status", {"operation": word}, "unsupported", _status(answer.outputs[0])
                    )
        self._right([identify])
        self._load(self._curve)

    def _load(self, curve: Curve) -> None:
        if self._facts.loadable:
            operands = {f"parameter {i}": value for i, value in enumerate(self._facts.curve_operands[curve])}
            self._right([Trial(Operation.LOAD_CURVE, operands, Status.OK)])
        if curve != self._curve:
            self._curve, self._cycles = curve, {}

    def _main_trials(self, curve: Curve, operation: Operation = Operation.MULTIPLY) -> Iterator[Trial]:
        if isinstance(curve, MontgomeryCurve):
            yield from trials.x25519_trials(curve, self._rng)
            return
        ordinary = trials.ordinary_jobs(curve, self._rng)
        k, point = next(ordinary)
        known = known_multiple(curve, k)
        if known is not None:
            source, k, result = known
            yield Trial(
                operation,
                {"k": k, "x": curve.g.x, "y": curve.g.y},
                Status.OK,
                result,
                f"{source} on {curve.name}",
            )
        else:
            yield trials.multiplication(curve, k, point, operation)
        for job in ordinary if self._facts.as_published else trials.valid_jobs(curve, self._rng):
            yield trials.multiplication(curve, *job, operation)

    def _series(self, source: Iterable[Trial], count: int) -> list[Trial]:
        chosen = list(islice(source, count))
        cycles = cycles_of(self._right(chosen)[0], self._facts)
        self._report(chosen[0].operation, len(chosen), cycles)
        return chosen

    def _report(self, operation: Operation, count: int, cycles: int) -> None:
        what = {Operation.X25519: "X25519 jobs, small orders among them"}
        what |= {Operation.SIGN: "signing jobs, refusals among them", Operation.VERIFY: "signature checks"}
        which = "full-length scalars" if self._facts.as_published else "edge and random scalars and points"
        partner = " of the partner curve" if operation == Operation.MULTIPLY_PARTNER else ""
        timing = f"{cycles:,} cycles on average" if self._facts.variable_time else f"all in {cycles:,} cycles"
        text = what.get(operation, f"kP on {which}{partner}")
        self.verified.append(f"{count} {text}" + ("" if operation == Operation.VERIFY else f", {timing}"))

    def _multiplications(self, curve: Curve, operation: Operation) -> list[Trial]:
        """Try what the core must refuse, and give those trials."""
        if self._facts.as_published or operation not in self._facts.formats:
            return []
        jobs = trials.invalid_jobs(curve, WORD_BITS * self._facts.formats[operation].words, self._rng)
        refused = [trials.multiplication(curve, *job, operation) for job in islice(jobs, self._count)]
        after = trials.multiplication(curve, *next(trials.ordinary_jobs(curve, self._rng)), operation)
        self._right([*refused, after])
        kinds = "out of range, off the curve" + (", outside the subgroup" if curve.cofactor > 1 else "")
        self.verified.append(f"{len(refused)} invalid jobs ({kinds}) refused, and a valid one after them")
        return refused

    def _interval(self, good: Sequence[Trial]) -> tuple[float, int]:
        """The mean time between replies, over whole periods with every lane full; and the jobs in flight."""
        count = len(good) if self._facts.variable_time else 4
        while True:
            answers = self._right(list(islice(cycle(good), count)), back_to_back=True)
            in_flight = sum(answer.last_taken < answers[0].first_valid for answer in answers)
            if count >= 2 * in_flight + 2 or count > 2 * _MOST_IN_FLIGHT:
                break
            count = 2 * in_flight + 2
        gaps = [later.last_valid - earlier.last_valid for earlier, later in pairwise(answers)][1:]
        periods = (length for length in range(1, len(gaps) // 2 + 1) if gaps[length:] == gaps[:-length])
        period = next(periods, len(gaps) - len(gaps) % max(in_flight, 1))
        return fmean(gaps[-period:]), in_flight

    def _resets(self, good: Sequence[Trial], typical: Answer) -> None:
        """Reset while a request goes in, while it is computed, and while its reply comes out."""
        taken, valid = typical.last_taken - typical.offered, typical.first_valid - typical.offered
        rng = self._rng
        moments = [rng.randint(taken, valid), rng.randint(2, taken), (valid + typical.cycles) // 2 + 1]
        moments += [rng.randint(1, typical.cycles) for _ in range(self._count // 2 - 10)]
        for moment in moments:
            self._right([rng.choice(good), rng.choice(good)], back_to_back=True, abandon_after=moment)
            self._simulator.reset()
            self._load(self._curve)
            self._right([rng.choice(good)], f" after a reset in cycle {moment} of a job")
        self.verified.append(f"{len(moments)} resets in mid-job")

    def _other_curves(self) -> None:
        for curve in [curve for curve in self._facts.curve_operands if curve != self._netlist.curve]:
            self._load(curve)
            self._right(list(islice(self._main_trials(curve), max(2, self._count // 4))))
            self.verified.append(f"{curve.name}, loaded at run time")

    def _exchange(
        self, jobs: Sequence[Job], operands: Sequence[dict[str, int]], context: str, **options: Any
    ) -> list[Answer]:
        try:
            return self._simulator.exchange(jobs, patience=patience_for(self._netlist), blank=True, **options)
        except StreamError as error:
            culprit = operands[min(len(error.answers), len(jobs) - 1)]
            raise Wrong(f"A broken stream{context}", culprit, "a reply", error.symptom) from None

    def _right(self, chosen: Sequence[Trial], context: str = "", **options: Any) -> list[Answer]:
        """Run trials and check their replies; and their cycles too, if they run one at a time."""
        facts = self._facts
        context = " under back-pressure" if options.get("stall") else context
        context += f" on {self._curve.name}" if self._curve != self._netlist.curve else ""
        layouts = [facts.formats[trial.operation] for trial in chosen]
        jobs = [
            Job(layout.request(trial.operation, list(trial.operands.values())), layout.reply_words)
            for trial, layout in zip(chosen, layouts, strict=True)
        ]
        answers = self._exchange(jobs, [trial.operands for trial in chosen], context, **options)
        for trial, answer in zip(chosen, answers, strict=False):
            expected, got = _written(trial.status, trial.results), self._understood(trial, answer.outputs)
            if got != expected:
                raise Wrong(
                    f"A wrong reply to {trial.operation.name}{context}", trial.operands, expected, got
                )
            if trial.source and trial.source not in self.verified:
                self.verified.append(trial.source)
            if not options and not facts.variable_time:
                self._same_time(trial, cycles_of(answer, facts))
        return answers

    def _understood(self, trial: Trial, words: list[int]) -> str:
        if words[0] not in tuple(Status):
            return _status(words[0])
        status, results = self._facts.formats[trial.operation].reply(words)
        if status == Status.OK and trial.operation in (Operation.MULTIPLY, Operation.MULTIPLY_PARTNER):
            partner = self._facts.partner if trial.operation == Operation.MULTIPLY_PARTNER else None
            point = affine(partner or self._curve, self._facts, results)
            return _written(Status.OK, point) if point else _written(Status.INFINITY, ())
        return _written(status, results if status == Status.OK or any(results) else ())

    def _same_time(self, trial: Trial, cycles: int) -> None:
        if trial.status == Status.INVALID or trial.operation in (Operation.VERIFY, Operation.LOAD_CURVE):
            return
        earlier, usual = self._cycles.setdefault(trial.operation, (trial, cycles))
        if cycles != usual:
            others = ", ".join(f"{name} = {value:#x}" for name, value in earlier.operands.items())
            problem = f"A time that depends on the operands of {trial.operation.name}"
            raise Wrong(problem, trial.operands, f"{usual:,} cycles as for {others}", f"{cycles:,}")


def _status(word: int) -> str:
    return Status(word).name.lower() if word in tuple(Status) else f"status {word:#x}"


def _written(status: Status, results: Sequence[int]) -> str:
    return _status(status) + (f" ({', '.join(map(hex, results))})" if results else "")
