"""A wide accumulator whose carries stay in their segments, and the adder that settles them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream

from amaranth_ecc.field.prime.modular import add
from amaranth_ecc.field.prime.rows import REGIONS, Reader, Rows, Segment, place


class Addend(NamedTuple):
    """An unsigned value and the most that it can be."""

    value: Value
    most: int

    def plus(self, other: "Addend") -> "Addend":
        most = self.most + other.most
        return Addend((self.value + other.value)[: most.bit_length()], most)

    def plus_on_own_chain(self, other: "Addend") -> "Addend":
        """A sum that Yosys does not merge with the next adder into a slower carry-save tree."""
        most = self.most + other.most
        return Addend(add(self.value, other.value, most.bit_length()), most)

    def registered(self, m: Module, name: str) -> "Addend":
        register = Signal(self.most.bit_length(), reset_less=True, name=name)
        m.d.sync += register.eq(self.value)
        return Addend(register, self.most)


def cut(fixed: Sequence[int], *, longest: int, shortest: int) -> list[Segment]:
    """Segments that cover ``fixed[0]`` to ``fixed[-1]`` evenly, with a cut at each of ``fixed``."""
    cuts = [fixed[0]]
    for start, stop in pairwise(fixed):
        span = stop - start
        parts = max(1, min(-(-span // longest), span // shortest))
        cuts += [start + span * (part + 1) // parts for part in range(parts)]
    return [Segment(a, b, (a + b) * REGIONS // (2 * fixed[-1])) for a, b in pairwise(cuts)]


def row_sum(
    m: Module, read: Reader, rows: Rows, which: Sequence[int], segment: Segment, age: int, *, name: str
) -> Addend:
    """The sum of ``which`` rows for the digit of ``age`` cycles ago, by a tree with registered nodes.

    Each row is read in the cycle that adds it, so a shallow branch delays a digit and not a whole row.
    """
    if len(which) == 1:
        return Addend(read(which[0], segment, age), segment.of_number(rows.masks[which[0]]))
    half = (len(which) + 1) // 2
    low = row_sum(m, read, rows, which[:half], segment, age - 1, name=name)
    high = row_sum(m, read, rows, which[half:], segment, age - 1, name=name)
    return low.plus(high).registered(m, f"{name}_{segment.start}_rows_{which[0]}_to_{which[-1]}")


def accumulate(
    m: Module,
    segments: Sequence[Segment],
    addends: Sequence[Addend],
    *,
    shift: int,
    initial: int,
    running: Sequence[Value],
) -> tuple[Value, Value]:
    """Each cycle, drop the low ``shift`` bits and add ``addends``; or, unless ``running``, start afresh.

    A segment's carries overhang it, and meet the bits that the shift brings down from the next. Gives two
    words whose sum is the value: the segments' bodies, and their overhangs.
    """
    registers: list[Signal] = []
    for segment, addend in zip(segments, addends, strict=True):
        topmost = segment is segments[-1]
        start = initial >> segment.start if topmost else segment.of_number(initial)
        incoming = 0 if topmost else ((1 << shift) - 1) << segment.width - shift
        most = start
        while (following := addend.most + (most >> shift) + incoming) > most:
            most = following
        bits = max(most.bit_length(), shift if topmost else segment.width + 1)
        registers.append(Signal(bits, init=start, reset_less=True, name=f"accumulator_{segment.start}"))

    for segment, addend, own, above in zip(segments, addends, registers, [*registers[1:], None], strict=True):
        shifted = own[shift:]
        if above is not None:
            shifted = Cat(own[shift : segment.width], own[segment.width :] + above[:shift])
        with m.If(running[segment.region]):
            m.d.sync += own.eq(addend.value + shifted)
        with m.Else():
            m.d.sync += own.eq(own.init)

    lower = list(zip(segments[:-1], registers, strict=False))
    bodies = Cat(*(register[: segment.width] for segment, register in lower), registers[-1])
    return bodies, place((segment.stop, register[segment.width :]) for segment, register in lower)


def settling_cycles(pieces: int) -> int:
    """The cycles from ``capture`` to ``o.valid`` in `settle`."""
    return max(2, pieces)


def settle(
    m: Module, x: Value, y: Value, o: stream.Interface, *, low: Value, pieces: int, capture: Value
) -> None:
    """Give ``x + y``, as they are when ``capture`` is high, on ``o``, above the bits ``low``.

    The carry crosses one piece a cycle. One sum can wait here while another waits on ``o``.
    """
    product = o.payload.product
    bits = max(len(product) - len(low), pieces)
    first, *rest = (Segment(bits * n // pieces, bits * (n + 1) // pieces) for n in range(pieces))

    def held(value: Value, name: str) -> Signal:
        register = Signal(len(value), reset_less=True, name=name)
        with m.If(capture):
            m.d.sync += register.eq(value)
        return register

    lowest = Signal(first.width + 1)
    m.d.comb += lowest.eq(first.of(x) + first.of(y))
    lowest = held(lowest, "held_sum")
    parts, carry = [held(low, "held_low"), lowest[:-1]], lowest[-1]
    for piece in rest:
        total = Signal(piece.width + 1, name=f"sum_{piece.start}")
        body, overhang = held(piece.of(x), f"held_{piece.start}"), held(piece.of(y), "held_overhang")
        m.d.comb += total.eq((Cat(carry, body) + Cat(carry, overhang))[1:])
        parts.append(total[:-1])
        carry = Signal(reset_less=True, name=f"carry_{piece.stop}")
        m.d.sync += carry.eq(total[-1])

    result = Signal(len(product), reset_less=True)
    progress = Signal(settling_cycles(pieces) - 1)  # One bit, which moves up.
    m.d.comb += product.eq(result)
    with m.If(~o.valid):
        m.d.sync += [result.eq(Cat(*parts)), Cat(progress, o.valid).eq(progress << 1)]
    with m.Elif(o.ready):
        m.d.sync += o.valid.eq(0)
    with m.If(capture):
        m.d.sync += progress.eq(1)
