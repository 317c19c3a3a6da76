"""From a program to what each sink of the datapath takes in each cycle."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from amaranth_ecc.microcode.binary.program import Assign, Block, Check, Program, Sum, Term, joined
from amaranth_ecc.microcode.binary.timing import Target, Timing, end_of, time_block


class Sink(NamedTuple):
    """Something that a step can set.

    A ``register``, the memory's ``write`` port and the ``left`` and ``right`` operand of the multiplier
    ``name`` take a sum. The ``address`` to write at is one term. A ``flag`` takes the `tested` source. A
    ``pulse`` takes nothing.
    """

    kind: Literal["register", "write", "address", "left", "right", "flag", "pulse"]
    name: str = ""


NEXT_BIT, DONE = Sink("pulse", "next_bit"), Sink("pulse", "done")


def product_of(unit: int | str) -> str:
    """The source that is a multiplier's output."""
    return f"product{unit}"


def tested(test: str, source: str) -> str:
    """The one-bit source that is the outcome of a test."""
    return f"{test}:{source}"


class Step(NamedTuple):
    """The same settings for some cycles in a row."""

    settings: Mapping[Sink, Sum]
    cycles: int = 1


class Loop(NamedTuple):
    steps: list[Step]
    repeat: int = 1


@dataclass(frozen=True)
class Microcode:
    program: Program
    loops: list[Loop]

    @property
    def cycles(self) -> int:
        return sum(repeat * step.cycles for steps, repeat in self.loops for step in steps)

    def timeline(self) -> Iterator[Mapping[Sink, Sum]]:
        """The settings of each cycle in turn."""
        for steps, repeat in self.loops:
            yield from (step.settings for step in steps * repeat for _ in range(step.cycles))


def compile_program(program: Program, target: Target) -> Microcode:
    """Schedule each block, and let it finish before the next one starts."""
    loops: list[Loop] = []
    for part in joined(program.blocks):
        timing = time_block(part.statements, target, program.stored, loop=part.repeat > 1)
        # Enough iterations for the pipeline to fill, and for one to follow another as all the rest will.
        filled = -(-timing.length // timing.period)
        shown = min(part.repeat, filled + 1)
        cycles = _unroll(Block(part.statements, shown), timing, target, program.stored)
        periods = [
            _steps(cycles[start : start + timing.period]) for start in range(0, len(cycles), timing.period)
        ]
        periods[shown:shown] = [periods[shown - 1]] * (part.repeat - shown)
        for steps, copies in groupby(periods):
            repeat = len(list(copies))
            loops.append(
                Loop(steps, repeat)
                if steps[1:]
                else Loop([Step(steps[0].settings, steps[0].cycles * repeat)])
            )
    return Microcode(program, [*loops, Loop([Step({DONE: ()})])])


def _steps(cycles: list[dict[Sink, Sum]]) -> list[Step]:
    return [Step(settings, len(list(copies))) for settings, copies in groupby(cycles)]


def _unroll(part: Block, timing: Timing, target: Target, stored: frozenset[str]) -> list[dict[Sink, Sum]]:
    cycles: defaultdict[int, dict[Sink, Sum]] = defaultdict(dict)
    written: dict[str, tuple[int, Sum]] = {}

    def forwarded(terms: Sum, cycle: int) -> Sum:
        """A register that is being written in this very cycle is replaced by what it is taking."""
        found: set[Term] = set()
        for term in terms:
            when, value = written.get(term.source, (None, ()))
            found ^= {inner.within(term) for inner in value} if when == cycle else {term}
        return tuple(sorted(found))

    for iteration in range(part.repeat):
        for statement, offset in zip(part.statements, timing.starts, strict=True):
            start = iteration * timing.period + offset
            end = start + end_of(statement, target)
            if isinstance(statement, Check):
                cycles[end][Sink("flag", statement.flag)] = (Term(tested(statement.test, statement.source)),)
            elif isinstance(statement, Assign):
                for left, right, unit in statement.products:
                    cycles[start][Sink("left", str(unit))] = forwarded(left, start)
                    cycles[start][Sink("right", str(unit))] = forwarded(right, start)
                products = (Term(product_of(product.unit)) for product in statement.products)
                value = forwarded((*statement.addend, *products), end)
                for name in statement.targets:
                    written[name] = end, value
                    if name in stored:
                        cycles[end] |= {Sink("write"): value, Sink("address"): (Term(name),)}
                    else:
                        cycles[end][Sink("register", name)] = value
            else:
                cycles[end][NEXT_BIT] = ()
    return [cycles[cycle] for cycle in range((part.repeat - 1) * timing.period + timing.length)]
