"""The pipelined Karatsuba multiplier over GF(2^m)."""

from itertools import accumulate, combinations, pairwise

from amaranth import Cat, Module, Signal, Value

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.binary.logic import reduce
from amaranth_ecc.field.binary.polynomial import Karatsuba, ThreePasses, stage
from amaranth_ecc.interfaces import Multiplier
from amaranth_ecc.model.fields import BinaryField

_LEAF_BITS = 18  # Splitting a smaller product saves few LUTs or none, and costs registers and a level.
_MOST_LEVELS = 6

# Delays, in levels of LUTs.
_SPLIT, _LEAF, _JOIN, _REDUCTION = 0.5, 3.0, 1.0, 1.0
_WIRE = 0.1
_SURROUNDINGS = 3.0  # A processor's multiplexers, from the product back to the operands.


def default_levels(bits: int) -> int:
    """The levels that leave no product worth splitting."""
    return ((bits - 1) // _LEAF_BITS).bit_length()


def most_stages(levels: int) -> int:
    """There can be a cut at each level's operands and product, the leaves' included, and at the result."""
    return 2 * levels + 3


def place_cuts(levels: int, stages: int, first_cut: int | None = None) -> list[bool]:
    """The cuts of a `Karatsuba`, and one more for the reduced product, that make the stages most even."""
    delays = [_SPLIT] * levels + [_LEAF] + [_JOIN] * levels + [_REDUCTION]
    if stages > levels + 2:  # Stages are now so short that wires count, and they grow away from the leaves.
        delays = [delay + _WIRE * abs(place - levels) for place, delay in enumerate(delays)]
    arrivals = list(accumulate(delays, initial=0.0))

    def slowest_first(places: tuple[int, ...]) -> list[float]:
        times = [arrivals[place] for place in places]
        times.append(times[0] + arrivals[-1] + _SURROUNDINGS)
        return sorted((end - start for start, end in pairwise(times)), reverse=True)

    choices = (
        places for places in combinations(range(len(arrivals)), stages) if first_cut in (None, places[0])
    )
    chosen = min(choices, key=slowest_first)
    return [place in chosen for place in range(len(arrivals))]


class KaratsubaMultiplier(Multiplier):
    """Bit-parallel Karatsuba multiplier over GF(2^m): pipelined, a product every cycle.

    ``levels`` is how often the operands are halved; by default, until they have at most 18 bits. There is
    room for 2·``levels`` + 3 ``stages``, and the default is 4 or all there is room for. ``first_cut`` is how
    many halvings come before the first register. With ``passes=3``, one half-width multiplier makes the
    three products of the first level in turn: a third of the size, and a product every third cycle.
    """

    field: BinaryField

    def __init__(
        self,
        field: BinaryField,
        *,
        levels: int | None = None,
        stages: int | None = None,
        first_cut: int | None = None,
        passes: int = 1,
    ) -> None:
        least_levels = int(passes > 1)
        self.levels = max(least_levels, default_levels(field.bits)) if levels is None else levels
        most_levels = min(_MOST_LEVELS, field.bits.bit_length() - 1)
        if not least_levels <= self.levels <= most_levels:
            raise UsageError(f"Levels must be from {least_levels} to {most_levels} here, not {levels}")
        if passes not in (1, 3):
            raise UsageError(f"Passes must be 1 or 3, not {passes}")
        self.passes = passes
        room = most_stages(self.levels)
        self.stages = min(4, room) if stages is None else stages
        if not 1 <= self.stages <= room:
            raise UsageError(f"Stages must be from 1 to {room} with {self.levels} levels, not {stages}")
        if first_cut is not None and not 0 <= first_cut <= room - self.stages:
            raise UsageError(f"The first cut must be from 0 to {room - self.stages} here, not {first_cut}")
        self._cuts = place_cuts(self.levels, self.stages, first_cut)
        self.first_cut = self._cuts.index(True)
        super().__init__(field, latency=self.stages + passes - 1, interval=passes)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        *cuts, last_cut = self._cuts
        bits = self.field.bits
        m.submodules.tree = tree = Karatsuba(bits, cuts) if self.passes == 1 else ThreePasses(bits, cuts)
        advance = pipeline(m, self, tree.idle if isinstance(tree, ThreePasses) else None)
        product = stage(m, "product", reduce(m, self.field, tree.product), advance if last_cut else None)
        m.d.comb += [
            tree.a.eq(self.i.payload.a),
            tree.b.eq(self.i.payload.b),
            tree.advance.eq(advance),
            self.o.payload.product.eq(product),
        ]
        if isinstance(tree, ThreePasses):
            m.d.comb += tree.offered.eq(self.i.valid)
        return m


def pipeline(m: Module, unit: Multiplier, idle: Value | None = None) -> Value:
    """Drive the handshake of a unit whose stages all move together, and give its registers' enable.

    It takes a job in every cycle, or only when it is ``idle``.
    """
    occupied = Signal(unit.latency)
    advance, entering = unit.i.ready, unit.i.valid
    if idle is not None:
        advance, entering = Signal(name="advance"), unit.i.valid & idle
        m.d.comb += unit.i.ready.eq(advance & idle)
    m.d.comb += [unit.o.valid.eq(occupied[-1]), advance.eq(unit.o.ready | ~unit.o.valid)]
    with m.If(advance):
        m.d.sync += occupied.eq(Cat(entering, occupied))
    return advance
