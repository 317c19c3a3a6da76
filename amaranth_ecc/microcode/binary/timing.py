"""When each statement of a block can start.

Registers have names here, and a statement reads its operands when it starts but its addend when it ends. So
each hazard is a least distance between two starts, often a negative one. Each multiplier takes its products
in the program's order, which leaves nothing to search: the earliest starts are longest paths.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from amaranth_ecc.microcode.binary.program import SCALAR_FLAGS, Assign, Check, Statement, Sum

TEST_LATENCY = 1  # A test's wide OR takes a cycle of its own.
FLAG_LEAD = 1  # Enables come from registers, so their flags are read a cycle before the terms are.


@dataclass(frozen=True)
class Target:
    """The multipliers' timing, and how many squarings may follow a product in the cycle that it arrives."""

    latency: int
    interval: int
    forwarded_squarings: int = 0


class Timing(NamedTuple):
    starts: list[int]
    period: int  # From one iteration to the next.
    length: int  # From the start of an iteration until all is quiet.


class _Read(NamedTuple):
    name: str
    offset: int
    forwardable: bool = False


class _Lag(NamedTuple):
    """Statement ``later`` starts at least ``cycles`` after statement ``earlier``."""

    earlier: int
    later: int
    cycles: int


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


def _lags(statements: Sequence[Statement], target: Target, stored: frozenset[str]) -> Iterator[_Lag]:
    writer: dict[str, int] = {}
    readers: dict[str, list[tuple[int, int]]] = {}
    claimant: dict[Hashable, int] = {}
    for index, statement in enumerate(statements):
        for name, offset, forwardable in _reads(statement, target):
            if name in writer:
                source = statements[writer[name]]
                forwarded = forwardable and isinstance(source, Assign) and bool(source.products)
                yield _Lag(writer[name], index, end_of(source, target) + (not forwarded) - offset)
            readers.setdefault(name, []).append((index, offset))
        end = end_of(statement, target)
        for name in writes(statement):
            # A memory is never read at the address that it is writing.
            for reader, offset in readers.pop(name, []):
                yield _Lag(reader, index, offset - end + (name in stored))
            if name in writer:
                yield _Lag(writer[name], index, end_of(statements[writer[name]], target) + 1 - end)
            writer[name] = index
        for resource, cycles in _claims(statement, target, stored):
            if resource in claimant:
                yield _Lag(claimant[resource], index, cycles)
            claimant[resource] = index


def time_block(
    statements: Sequence[Statement], target: Target, stored: frozenset[str], *, loop: bool
) -> Timing:
    """The earliest starts, with the shortest period if the block is a loop."""
    count = len(statements)
    # In a loop, a second copy of the body shows what one iteration owes to the one before.
    lags = list(_lags([*statements] * (1 + loop), target, stored))
    releases = [max([0, *(-read.offset for read in _reads(s, target))]) for s in statements]

    def earliest(period: int) -> list[int] | None:
        starts = releases.copy()
        for _ in range(count + 1):
            before = starts.copy()
            for earlier, later, cycles in lags:
                least = starts[earlier % count] + cycles - period * (later // count - earlier // count)
                starts[later % count] = max(starts[later % count], least)
            if starts == before:
                return starts
        return None

    periods = range(1, count * (target.latency + target.interval + TEST_LATENCY + FLAG_LEAD) + 1)
    period = periods[bisect_left(periods, True, key=lambda period: earliest(period) is not None)]
    starts = earliest(period)
    assert starts is not None
    length = max(
        start + max([end_of(s, target) + 1, *(cycles for _, cycles in _claims(s, target, stored))])
        for start, s in zip(starts, statements, strict=True)
    )
    return Timing(starts, period if loop else length, length)
