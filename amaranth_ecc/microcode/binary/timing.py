"""The statements of a block as tasks for the scheduler.

Registers have names here, and a statement reads its operands when it starts but its addend when it ends. So
each hazard is a least distance between two starts, often a negative one. Each multiplier takes its products
in the program's order, so its interval is one more such distance.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from amaranth_ecc.microcode.binary.program import SCALAR_FLAGS, Assign, Check, Statement, Sum
from amaranth_ecc.microcode.schedule import Lag, Option, Task, schedule

TEST_LATENCY = 1  # A test's wide OR takes a cycle of its own.
FLAG_LEAD = 1  # Enables come from registers, so their flags are read a cycle before the terms are.


@dataclass(frozen=True)
class Target:
    """The multipliers' timing, and how many squarings may follow a product in the cycle that it arrives."""

    latency: int
    interval: int
    forwarded_squarings: int = 0


class Timing(NamedTuple):
    starts: Sequence[int]
    period: int  # From one iteration to the next.
    length: int  # From the start of an iteration until all is quiet.


class _Read(NamedTuple):
    name: str
    offset: int
    forwardable: bool = False


def end_of(statement: Statement, target: Target) -> int:
    """How long after its start a statement writes."""
    if isinstance(statement, Assign):
        return target.latency if statement.products else 0
    return TEST_LATENCY if isinstance(statement, Check) else 0


def writes(statement: Statement) -> tuple[str, ...]:
    if isinstance(statement, Assign):
        return statement.targets
    return (statement.flag,) if isinstance(statement, Check) else SCALAR_FLAGS


def _reads(statement: Statement, target: Target) -> Iterator[_Read]:
    def of(terms: Sum, offset: int, forwarded_squarings: int) -> Iterator[_Read]:
        for term in terms:
            yield _Read(term.source, offset, term.squarings <= forwarded_squarings)
            yield from (_Read(flag, offset - FLAG_LEAD) for flag, _ in term.when)

    if isinstance(statement, Check):
        yield _Read(statement.source, 0)
    elif isinstance(statement, Assign):
        yield from of(statement.addend, end_of(statement, target), 0)
        for left, right, _ in statement.products:
            yield from of(left, 0, target.forwarded_squarings)
            yield from of(right, 0, -1)  # One side is enough, and the other's multiplexer stays small.


def _claims(statement: Statement, target: Target, stored: frozenset[str]) -> Iterator[tuple[Hashable, int]]:
    if isinstance(statement, Assign):
        yield from ((product.unit, target.interval) for product in statement.products)
        if stored.intersection(statement.targets):
            yield "write port", 1


def _hazards(
    statements: Sequence[Statement], target: Target, stored: frozenset[str]
) -> Iterator[tuple[int, int, int]]:
    """An earlier statement, a later one, and the least distance between their starts."""
    writer: dict[str, int] = {}
    readers: dict[str, list[tuple[int, int]]] = {}
    claimant: dict[Hashable, int] = {}
    for index, statement in enumerate(statements):
        for name, offset, forwardable in _reads(statement, target):
            if name in writer:
                source = statements[writer[name]]
                forwarded = forwardable and isinstance(source, Assign) and bool(source.products)
                yield writer[name], index, end_of(source, target) + (not forwarded) - offset
            readers.setdefault(name, []).append((index, offset))
        end = end_of(statement, target)
        for name in writes(statement):
            # A memory is never read at the address that it is writing.
            for reader, offset in readers.pop(name, []):
                yield reader, index, offset - end + (name in stored)
            if name in writer:
                yield writer[name], index, end_of(statements[writer[name]], target) + 1 - end
            writer[name] = index
        for resource, cycles in _claims(statement, target, stored):
            if resource in claimant:
                yield claimant[resource], index, cycles
            claimant[resource] = index


def time_block(
    statements: Sequence[Statement], target: Target, stored: frozenset[str], *, loop: bool
) -> Timing:
    """The earliest starts, with the shortest period if the block is a loop."""
    tasks: list[Task] = []
    for statement in statements:
        busy = max([end_of(statement, target) + 1, *(n for _, n in _claims(statement, target, stored))])
        lead = max([0, *(-read.offset for read in _reads(statement, target))])
        tasks.append(Task([Option("datapath", busy, ())], release=lead))
    count = len(tasks)
    # In a loop, a second copy of the body shows what one iteration owes to the one before.
    for earlier, later, cycles in _hazards([*statements] * (1 + loop), target, stored):
        if earlier != later:
            tasks[later % count].lags.append(Lag(earlier % count, cycles, previous=earlier < count <= later))
    plan = schedule(tasks, loop=loop)
    return Timing(plan.starts, plan.period, plan.finish)
