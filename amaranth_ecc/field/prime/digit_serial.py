"""The digit-serial Montgomery datapath that ``montgomery-lut`` and ``montgomery-dsp`` share.

With r = 2^radix and a multiple M of p that is −1 modulo r^(delay + 1), each step does::

    q[i] = S mod r
    S    = S div r  +  a·b[i]  +  q[i − delay]·(M + 1)/r^(delay + 1)

The two products are rows of partial products (`rows`), and S never propagates a carry far
(`accumulator`). The last digits q are not folded back in: they are the low end of the result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, pairwise

from amaranth import Cat, Const, Module, Mux, Signal, Value

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.prime.accumulator import Addend, accumulate, cut, row_sum, settle, settling_cycles
from amaranth_ecc.field.prime.rows import REGIONS, Rows, Segment
from amaranth_ecc.field.prime.scaled_modulus import least, scaled_modulus, signed_windows
from amaranth_ecc.field.prime.timeline import Timeline
from amaranth_ecc.interfaces import Modulus, Multiplier
from amaranth_ecc.model.fields import PrimeField


@dataclass(frozen=True)
class Reduction:
    """How quotient digits are folded back in, ``delay`` steps after they leave the accumulator."""

    modulus: int
    """M, which may be negative. If it is loadable, a bound on every M."""
    delay: int
    rows: Rows | None
    riders: dict[int, int]
    """In place of rows, the sign and column of each term of a sparse (M + 1)/r. The digit then needs no
    adder: it rides above the sum of the segment that ends just below that column."""

    def bias(self, radix: int) -> int:
        return self.rows.bias if self.rows else sum(1 << c for c, sign in self.riders.items() if sign < 0)


class DigitSerialMontgomery(Multiplier):
    """Takes ``radix`` bits of ``b`` a cycle; a subclass says how a digit is multiplied.

    ``number_rows`` gives the rows for a variable of so many bits, and ``constant_rows`` those for a
    constant. With ``fused``, the quotient's rows join the others in the accumulator's own cycle.
    """

    def __init__(
        self,
        field: PrimeField,
        *,
        radix: int,
        segment: int,
        headroom: int,
        modulus: Modulus,
        number_rows: Callable[[int], Rows],
        constant_rows: Callable[[int], Rows],
        fused: bool = False,
    ) -> None:
        if segment < radix:
            raise UsageError(f"The segment must be at least the radix, {radix}, not {segment}")
        if headroom < 1:
            raise UsageError(f"The headroom must be at least 1, not {headroom}")
        self._radix, self._longest, self._merging = radix, segment, 0 if fused else 1
        probe = number_rows(field.bits)
        self._gap = probe.depth + 1  # Room for a segment's carries below a rider.
        if modulus == "loadable":
            reduction = self._loadable_reduction(field, probe)
            result_bound = 2 * (reduction.modulus >> field.bits) * field.modulus
        else:
            reduction = self._sparse_reduction(field) or self._fixed_reduction(field, constant_rows)
            result_bound = 2 * abs(reduction.modulus)
        self._reduction = reduction

        result_limit = 2 * abs(reduction.modulus)
        operand_limit = headroom * result_limit
        operand_bits = (operand_limit - 1).bit_length()
        self._rows = rows = number_rows(operand_bits)
        self._kept = reduction.delay + bool(reduction.rows and reduction.rows.recodes)

        # A bias b·(r − 1) in every step is −b·r at the start and an excess at the end. What of the excess
        # lies within the result's bits is cancelled modulo p by the initial value too.
        bias = rows.bias + reduction.bias(radix)
        excess = (bias << radix * (self._kept + 1)) % (1 << (result_limit - 1).bit_length())
        room = result_limit - max(reduction.modulus, 0) - excess - 1
        digits = least(
            lambda n: (
                (operand_limit - 1) ** 2 << rows.shift <= room << radix * n
                and operand_bits + rows.recodes <= radix * n
            )
        )
        self._steps = digits + self._kept + 1
        self._initial = (bias << radix) + (-excess << radix * (digits + 1)) % field.modulus

        tree = rows.latency + rows.depth + (self._merging if reduction.rows else 0)
        self._fill = max(tree, reduction.delay)  # Cycles from a digit of b to its sum.
        self._pieces = -(-(result_limit.bit_length() - radix * self._kept) // (2 * segment))
        self._pieces = max(self._pieces, 1)
        settling = settling_cycles(self._pieces)
        latency = 1 + self._fill + self._steps + settling
        last_use_of_a = digits + self._fill - max(rows.depth - 1, 0)
        super().__init__(
            field,
            latency=latency,
            interval=max(self._steps + 1, last_use_of_a, settling + 1, (latency + 3) // 2),
            scale=1 << radix * digits - rows.shift,
            operand_bound=headroom * result_bound,
            result_bound=result_bound,
            configuration_bits=field.bits if modulus == "loadable" else 0,
        )

    def _sparse_reduction(self, field: PrimeField) -> Reduction | None:
        modulus = scaled_modulus(field.modulus, self._radix, signed=True)
        terms = signed_windows((modulus + 1) >> self._radix, gap=1)
        columns = [self._gap, *terms]
        apart = all(b - a >= self._radix + self._gap + 2 for a, b in pairwise(columns))
        return Reduction(modulus, 0, None, terms) if apart else None

    def _fixed_reduction(self, field: PrimeField, constant_rows: Callable[[int], Rows]) -> Reduction:
        for delay in count():
            ones = self._radix * (delay + 1)
            modulus = scaled_modulus(field.modulus, ones, signed=True)
            rows = constant_rows((modulus + 1) >> ones)
            if rows.latency + rows.depth + self._merging <= delay:
                return Reduction(modulus, delay, rows, {})
        raise AssertionError

    def _loadable_reduction(self, field: PrimeField, rows: Rows) -> Reduction:
        delay = rows.latency + rows.depth + self._merging
        return Reduction(1 << field.bits + self._radix * (delay + 1) + rows.shift, delay, rows, {})

    def configure(self, modulus: int) -> int:
        """(M + 1)/2^n, for the multiple M of ``modulus`` that ends in the n ones that the pipeline needs."""
        ones = self._reduction.modulus.bit_length() - 1 - self.field.bits
        return (scaled_modulus(modulus, ones) + 1) >> ones

    def elaborate(self, platform: object) -> Module:
        m = Module()
        radix, start = self._radix, 1 + self._fill
        timeline = Timeline(m, self.i, interval=self.interval, finished=self.o.valid & self.o.ready)
        a, b = self._operands(m, timeline)

        lowest = Signal(radix)
        addends = self._addends(m, timeline, a, b[:radix], lowest)
        running = [timeline.during(start, self._steps, name="running") for _ in range(REGIONS)]
        bodies, overhangs = accumulate(
            m, list(addends), list(addends.values()), shift=radix, initial=self._initial, running=running
        )
        m.d.comb += lowest.eq(bodies)

        unfolded = Signal(radix * self._kept, reset_less=True)
        m.d.sync += unfolded.eq(Cat(unfolded, lowest)[radix:])
        capture = timeline.at(start + self._steps)
        settle(m, bodies, overhangs, self.o, low=unfolded, pieces=self._pieces, capture=capture)
        return m

    def _operands(self, m: Module, timeline: Timeline) -> tuple[Value, Value]:
        """``a``, and ``b`` shifting down. They load in every ready cycle, so ``i.valid`` has a light load."""
        a, b = (Signal(self.operand_bits, reset_less=True, name=name) for name in "ab")
        shifted = b >> self._radix
        for part in cut([0, len(a)], longest=-(-len(a) // REGIONS), shortest=1):
            load = timeline.ready()
            m.d.sync += part.of(b).eq(Mux(load, part.of(self.i.payload.b), part.of(shifted)))
            with m.If(load):
                m.d.sync += part.of(a).eq(part.of(self.i.payload.a))
        return a, Cat(b, Const(0, self._radix))

    def _segments(self) -> list[Segment]:
        rows, reduction = self._rows, self._reduction
        masks = [*rows.masks, *(reduction.rows.masks if reduction.rows else ())]
        cuts = [column - self._gap for column in reduction.riders]
        top = max(*(mask.bit_length() for mask in masks), *(c + 1 for c in cuts), self._radix)
        carries = len(masks).bit_length() + 2
        shortest = self._radix + carries if cuts else max(self._radix, carries)
        return cut([0, *cuts, top], longest=self._longest, shortest=shortest)

    def _addends(
        self, m: Module, timeline: Timeline, a: Value, digit: Value, lowest: Value
    ) -> dict[Segment, Addend]:
        """What each segment of the accumulator adds in this step."""
        rows, reduction = self._rows, self._reduction
        read, every_row = rows.build(m, a, digit, self.i.ready), range(len(rows.masks))
        segments = self._segments()
        addends: dict[Segment, Addend] = {}

        def product(segment: Segment, age: int) -> Addend:
            return row_sum(m, rows, read, every_row, segment, age, f"product_{segment.start}_rows")

        if reduction.rows is None:
            for segment in segments:
                addend = product(segment, self._fill)
                if segment is not segments[-1] and (sign := reduction.riders.get(segment.stop + self._gap)):
                    column = segment.width + self._gap
                    rider = Cat(Const(0, column), lowest if sign > 0 else ~lowest)
                    addend = Addend(addend.value | rider, addend.most + ((1 << self._radix) - 1 << column))
                addends[segment] = addend
            return addends

        folding = timeline.during(1 + self._fill, self._steps - self._kept, name="folding")
        quotient = lowest & folding.replicate(self._radix) if self._kept else lowest
        constant = self.configuration if self.loadable else Const(0)
        read_folded = reduction.rows.build(m, constant, quotient, Const(0))
        for segment in segments:
            which = [row for row, mask in enumerate(reduction.rows.masks) if segment.of_number(mask)]
            if not which:
                addends[segment] = product(segment, self._fill)
                continue
            age, name = reduction.delay - self._merging, f"quotient_{segment.start}_rows"
            folded = row_sum(m, reduction.rows, read_folded, which, segment, age, name)
            total = product(segment, self._fill - self._merging).plus(folded)
            addends[segment] = total.registered(m, f"addend_{segment.start}") if self._merging else total
        return addends
