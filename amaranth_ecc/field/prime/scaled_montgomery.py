"""The digit-serial datapath for any modulus: Montgomery's method, from the lowest digit of ``b``.

With r = 2^radix and a multiple M of p that is −1 modulo r^(delay + 1), each step does::

    q[i] = S mod r
    S    = S div r  +  a·b[i]  +  q[i − delay]·(M + 1)/r^(delay + 1)

The two products are `rows` of partial products, M comes from `reduction`, and S is the `accumulator`,
which never takes a carry far. The last digits q are not folded back in: they are the result's low end.
"""

from collections.abc import Callable
from itertools import count

from amaranth import Cat, Const, Module, Signal, Value

from amaranth_ecc.field.prime.accumulator import Addend, accumulate, cut, row_sum, settle, settling_cycles
from amaranth_ecc.field.prime.digit_serial import Datapath, Declaration, load_operands
from amaranth_ecc.field.prime.reduction import Reduction, scaled_modulus
from amaranth_ecc.field.prime.rows import REGIONS, Rows, RowsFor, Segment, place
from amaranth_ecc.field.prime.timeline import Timeline
from amaranth_ecc.interfaces import Modulus, Multiplier
from amaranth_ecc.model.fields import PrimeField

Product = Callable[[Segment, int], Addend]
"""Gives a segment of a·b[i], for the digit that came the given number of cycles ago."""


class ScaledMontgomery(Datapath):
    """Takes ``radix`` bits of ``b`` a cycle.

    ``number_rows`` gives the rows for a variable of so many bits, and ``constant_rows`` those for a
    constant. Carry chains have about ``segment`` bits in the loop and ``piece`` in the final adder. With
    ``fused``, the quotient's rows join the others in the accumulator's own cycle, and not one before.
    """

    def __init__(
        self,
        field: PrimeField,
        *,
        radix: int,
        segment: int,
        piece: int,
        headroom: int,
        modulus: Modulus,
        number_rows: RowsFor,
        constant_rows: RowsFor,
        fused: bool = False,
    ) -> None:
        self._radix, self._longest, self._merging = radix, segment, 0 if fused else 1
        p, loadable, modulus_rows = field.modulus, modulus == "loadable", number_rows(field.bits)
        self._gap = modulus_rows.depth + 1  # Room for a segment's carries below a rider.
        self._reduction = reduction = (
            Reduction.loadable(field.bits, radix, modulus_rows, merging=self._merging)
            if loadable
            else Reduction.sparse(p, radix, spacing=radix + 2 * self._gap + 2)
            or Reduction.fixed(p, radix, constant_rows, merging=self._merging)
        )
        result_limit = 2 * abs(reduction.modulus)
        result_bits = (result_limit - 1).bit_length()
        largest = headroom * result_limit - 1
        self._rows = rows = number_rows(largest.bit_length())

        # A bias of c·(r − 1) in every step adds up to −c·r at the start and an excess at the end. The
        # initial value cancels the first, and modulo p what of the second falls within the result's bits.
        bias = rows.bias + reduction.bias
        excess = (bias << radix * (reduction.unfolded + 1)) % (1 << result_bits)
        room = result_limit - max(reduction.modulus, 0) - excess - 1  # What is left for a·b/scale.
        fewest = -(-(largest.bit_length() + rows.recodes) // radix)
        digits = next(n for n in count(fewest) if largest**2 << rows.shift <= room << radix * n)
        self._initial = (bias << radix) + (-excess << radix * (digits + 1)) % p
        self._steps = 1 + digits + reduction.unfolded

        # The cycles from a digit of b to its sum. The quotient's pipeline must have emptied by then.
        self._fill = max(rows.cycles + (self._merging if reduction.rows else 0), reduction.delay)
        self._pieces = max(1, -(-(result_bits - radix * reduction.unfolded) // piece))
        settling = settling_cycles(self._pieces)
        latency = 1 + self._fill + self._steps + settling
        last_use_of_a = digits + self._fill - max(rows.depth - 1, 0)
        result_bound = (result_limit >> field.bits) * p if loadable else result_limit
        self.declaration = Declaration(
            latency=latency,
            interval=max(self._steps + 1, last_use_of_a, settling + 1),
            scale=1 << radix * digits - rows.shift,
            result_bound=result_bound,
            configuration_bits=field.bits if loadable else 0,
        )

    def configure(self, modulus: int) -> int:
        """(M + 1)/2^n, for the multiple M of ``modulus`` that ends in the n ones that the pipeline needs."""
        ones = self._reduction.modulus.bit_length() - 1 - self.declaration.configuration_bits
        return (scaled_modulus(modulus, ones) + 1) >> ones

    def build(self, m: Module, unit: Multiplier, timeline: Timeline) -> None:
        radix, rows, start = self._radix, self._rows, 1 + self._fill
        a, b = load_operands(m, unit, timeline, bits=unit.operand_bits, shift=-radix)
        read = rows.build(m, a, Cat(b, Const(0, radix))[:radix], restart=unit.i.ready)

        def product(segment: Segment, age: int) -> Addend:
            return row_sum(m, read, rows, range(len(rows.masks)), segment, age, name="product")

        lowest, segments = Signal(radix), self._segments()
        if self._reduction.rows:
            folding = timeline.during(start, self._steps - self._reduction.unfolded, name="folding")
            quotient = lowest & folding.replicate(radix) if self._reduction.unfolded else lowest
            number = unit.configuration if unit.loadable else Const(0)
            addends = self._with_rows(m, self._reduction.rows, number, segments, product, quotient)
        else:
            addends = [self._with_rider(segment, product, lowest) for segment in segments]
        running = [timeline.during(start, self._steps, name="running") for _ in range(REGIONS)]
        bodies, overhangs = accumulate(
            m, segments, addends, shift=radix, initial=self._initial, running=running
        )
        m.d.comb += lowest.eq(bodies)

        unfolded = Signal(radix * self._reduction.unfolded, reset_less=True)
        m.d.sync += unfolded.eq(Cat(unfolded, lowest)[radix:])
        capture = timeline.at(start + self._steps)
        settle(m, bodies, overhangs, unit.o, low=unfolded, pieces=self._pieces, capture=capture)

    def _segments(self) -> list[Segment]:
        reduction = self._reduction
        masks = [*self._rows.masks, *(reduction.rows.masks if reduction.rows else ())]
        cuts = [column - self._gap for column in reduction.riders]
        top = max(*(mask.bit_length() for mask in masks), *(column + 1 for column in cuts), self._radix)
        # The final adder needs each overhang to end within the next segment.
        carries = len(masks).bit_length() + 2
        shortest = self._radix + carries if cuts else max(self._radix, carries)
        return cut([0, *cuts, top], longest=self._longest, shortest=shortest)

    def _with_rider(self, segment: Segment, product: Product, quotient: Value) -> Addend:
        addend = product(segment, self._fill)
        if not (sign := self._reduction.riders.get(segment.stop + self._gap)):
            return addend
        column = segment.width + self._gap
        rider = place([(column, quotient if sign > 0 else ~quotient)])
        return Addend(addend.value | rider, addend.most + ((1 << self._radix) - 1 << column))

    def _with_rows(
        self, m: Module, rows: Rows, number: Value, segments: list[Segment], product: Product, quotient: Value
    ) -> list[Addend]:
        read = rows.build(m, number, quotient, restart=Const(0))

        def addend(segment: Segment) -> Addend:
            which = rows.touching(segment)
            if not which:
                return product(segment, self._fill)
            age = self._reduction.delay - self._merging
            folded = row_sum(m, read, rows, which, segment, age, name="quotient")
            own = product(segment, self._fill - self._merging)
            if self._merging:
                return own.plus(folded).registered(m, f"addend_{segment.start}")
            return own.plus_on_own_chain(folded)

        return [addend(segment) for segment in segments]
