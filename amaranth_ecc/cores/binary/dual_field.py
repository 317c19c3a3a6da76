"""Two half-width datapaths that work as one in a large field, or side by side in a small one (li2021)."""

from collections.abc import Sequence
from itertools import count
from typing import ClassVar

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.fifo import SyncFIFO

from amaranth_ecc.cores.binary.datapath import Datapath, Tap, derive
from amaranth_ecc.cores.binary.sequencer import Sequencer
from amaranth_ecc.cores.binary.slot import Slot, multiply_format
from amaranth_ecc.cores.front import add_port
from amaranth_ecc.cores.port import Port
from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.binary.karatsuba import default_levels, place_cuts
from amaranth_ecc.field.binary.logic import reduce, total
from amaranth_ecc.field.binary.polynomial import Karatsuba, join
from amaranth_ecc.field.prime.modular import gate
from amaranth_ecc.interfaces import Family, Processor
from amaranth_ecc.microcode.binary.compiler import Microcode, Sink, compile_program, product_of
from amaranth_ecc.microcode.binary.routines import LOPEZ_DAHAB, ladder_program
from amaranth_ecc.microcode.binary.timing import Target
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.model.curves import BinaryCurve
from amaranth_ecc.protocol import Operation

STAGES = 2  # Of the multiplier.
_NIST_PAIRS = [("sect571k1", "sect283k1"), ("sect571r1", "sect283r1")]
_PARTNERS = {one: other for pair in _NIST_PAIRS for one, other in (pair, pair[::-1])}
_SHARED = 1  # The number by which a small program knows the middle multiplier.


class DualFieldCore(Processor):
    """kP on ``curve`` and on its partner, with up to two requests in the smaller field in flight.

    Three half-width multipliers are one level of Karatsuba's method for the large field. In the small field
    each lane has one to itself, and ``small_ladder`` may take turns at the third.
    """

    curve: BinaryCurve
    small_ladder: ClassVar[str]

    def __init__(
        self,
        curve: BinaryCurve,
        *,
        partner: str | None = None,
        as_published: bool = False,
        family: Family = "ecp5",
    ) -> None:
        if not (name := partner or _PARTNERS.get(curve.name)):
            raise UsageError(
                f"{curve.name} has no usual partner; give partner= a curve of about half or twice its width"
            )
        other = find_curve(name)
        if not isinstance(other, BinaryCurve) or other.field.bits == curve.field.bits:
            raise UsageError(
                f"The partner of {curve.name} must be a binary curve of another width, not {name}"
            )
        self.partner = other
        curves = {Operation.MULTIPLY: curve, Operation.MULTIPLY_PARTNER: other}
        (self._small_operation, self._small), (self._large_operation, self._large) = sorted(
            curves.items(), key=lambda item: item[1].field.bits
        )
        self._width = max(self._small.field.bits, (self._large.field.bits + 1) // 2)
        self._family: Family = family
        self._programs = [
            ladder_program(self._small, ladder=self.small_ladder, bare=as_published),
            ladder_program(self._large, bare=as_published),
        ]
        self._results = self._programs[0].results
        formats = {operation: multiply_format(each, len(self._results)) for operation, each in curves.items()}
        super().__init__(curve, formats, as_published=as_published)
        self.z_powers = LOPEZ_DAHAB if as_published else None

    def elaborate(self, platform: object) -> Module:
        m = Module()
        small_program, large_program = self._programs
        small_target = Target(STAGES, 1, forwarded_squarings=1)
        codes = [
            compile_program(small_program, small_target),
            compile_program(large_program, Target(STAGES, 1)),
        ]
        lanes = [Datapath(codes, self._width, Sequencer(codes, self._family)) for _ in range(2)]
        small = {self._small_operation: self._small}
        limbs = self.formats[self._large_operation].words
        slots = [
            Slot(curves, limbs=limbs, results=len(self._results), validates=not self.as_published)
            for curves in ({**small, self._large_operation: self._large}, small)
        ]
        for number, (lane, slot) in enumerate(zip(lanes, slots, strict=True)):
            m.submodules[f"lane_{number}"], m.submodules[f"slot_{number}"] = lane, slot

        large = Signal()
        self._dispatch(m, add_port(m, self, jobs=2), slots, lanes, large)
        self._control(m, slots, lanes, large, codes[0])
        self._feed(m, slots, lanes, large)
        self._multiply(m, lanes, large)
        return m

    def _dispatch(
        self, m: Module, port: Port, slots: list[Slot], lanes: list[Datapath], large: Signal
    ) -> None:
        """A large job needs both lanes and the first slot. Replies keep the order of the requests."""
        first, second = slots
        wants_large = port.job.payload == self._large_operation
        to_first = first.job.ready & (second.job.ready | ~wants_large)
        to_second = second.job.ready & ~first.job.ready & ~wants_large & ~large
        m.submodules.order = order = SyncFIFO(width=1, depth=2)
        m.d.comb += [
            port.job.ready.eq(order.w_rdy & (to_first | to_second)),
            first.job.valid.eq(port.job.valid & order.w_rdy & to_first),
            second.job.valid.eq(port.job.valid & order.w_rdy & to_second),
            order.w_en.eq(port.job.valid & port.job.ready),
            order.w_data.eq(to_second),
            order.r_en.eq(port.status.valid & port.status.ready),
            port.operands.ready.eq(first.operands.ready | second.operands.ready),
            lanes[0].sequencer.select.valid.eq(first.job.valid),
            lanes[1].sequencer.select.valid.eq(second.job.valid | first.job.valid & wants_large),
        ]
        replying = Signal()
        with m.If(order.w_en):
            m.d.sync += large.eq(wants_large)
        with m.If(order.r_en):
            m.d.sync += replying.eq(order.r_data)
        for number, (slot, lane) in enumerate(zip(slots, lanes, strict=True)):
            m.d.comb += [
                lane.sequencer.select.payload.eq(wants_large),
                slot.job.payload.eq(port.job.payload),
                slot.operands.payload.eq(port.operands.payload),
                slot.operands.valid.eq(port.operands.valid),
            ]
            for name, turn in (("status", order.r_data), ("results", replying)):
                source, sink = getattr(slot, name), getattr(port, name)
                with m.If(turn == number):
                    m.d.comb += [sink.payload.eq(source.payload), sink.valid.eq(source.valid)]
                    m.d.comb += source.ready.eq(sink.ready)

    def _control(
        self, m: Module, slots: list[Slot], lanes: list[Datapath], large: Signal, small: Microcode
    ) -> None:
        period, lag = _turns(small)
        running, age = Signal(2), [Signal(range(period), name=f"age_{number}") for number in range(2)]
        for number, (slot, lane) in enumerate(zip(slots, lanes, strict=True)):
            start = lane.sequencer.start
            # A job waits until it would be out of step with the other one at the shared multiplier.
            in_turn = ~running[1 - number] | (age[1 - number] == lag)
            m.d.comb += [
                start.valid.eq(Mux(large, slots[0].start.valid, slot.start.valid & in_turn)),
                slot.start.ready.eq(start.ready & in_turn),
                slot.scalar.next_bit.eq(lane.next_bit),
                slot.done.eq(lane.done),
                slot.invalid.eq(lane.flags["invalid"]),
                slot.infinite.eq(lane.flags["infinite"]),
                lane.flags["bit"].eq(Mux(large, slots[0].scalar.bit, slot.scalar.bit)),
                lane.flags["swap"].eq(Mux(large, slots[0].scalar.swap, slot.scalar.swap)),
            ]
            m.d.sync += age[number].eq(Mux(age[number] == period - 1, 0, age[number] + 1))
            with m.If(start.valid & start.ready):
                m.d.sync += [running[number].eq(1), age[number].eq(1 % period)]
            with m.If(lane.done):
                m.d.sync += running[number].eq(0)
        with m.If(large):
            m.d.comb += slots[1].done.eq(0)

    def _feed(self, m: Module, slots: list[Slot], lanes: list[Datapath], large: Signal) -> None:
        """Drive the taps but for the products, and collect the results."""
        width, small_bits = self._width, self._small.field.bits

        def whole(name: str) -> Value:
            return Cat(lane[name] for lane in lanes)

        def values(slot: Slot, constants: dict[str, int], bits: int) -> dict[Tap, Value]:
            inputs = {
                "x": slot.x[:bits],
                "y": slot.y[:bits],
                **{n: Const(c, bits) for n, c in constants.items()},
            }
            return {Tap(name): value for name, value in inputs.items()}

        small_program, large_program = self._programs
        wide = values(slots[0], dict(large_program.constants), self._large.field.bits)
        wide |= derive(m, self._large.field, lanes[0].derived, whole)
        for number, (slot, lane) in enumerate(zip(slots, lanes, strict=True)):
            narrow = values(slot, dict(small_program.constants), small_bits)
            narrow |= lane.derive(m, self._small.field)
            for tap, signal in lane.taps.items():
                if tap in narrow:
                    share = wide[tap] if len(signal) == 1 else wide[tap][number * width :]
                    m.d.comb += signal.eq(Mux(large, share, narrow[tap]))
        for place, name in enumerate(self._results):
            m.d.comb += slots[0].coordinates[place].eq(Cat(lanes[0][name], gate(lanes[1][name], large)))
            m.d.comb += slots[1].coordinates[place].eq(lanes[1][name])

    def _multiply(self, m: Module, lanes: list[Datapath], large: Signal) -> None:
        width = self._width
        # The cuts are those of the whole multiplier, whose top level is out here.
        first, *cuts, last, reduced = place_cuts(default_levels(width) + 1, STAGES)
        cuts[0], cuts[-1] = cuts[0] or first, cuts[-1] or last or reduced
        assert sum(cuts) == STAGES
        low, middle, high = units = [Karatsuba(width, cuts) for _ in range(3)]
        for name, unit in zip(("low", "middle", "high"), units, strict=True):
            m.submodules[name] = unit
            m.d.comb += unit.advance.eq(1)
        for unit, lane in zip((low, high), lanes, strict=True):
            m.d.comb += [unit.a.eq(lane.operands[0].left), unit.b.eq(lane.operands[0].right)]
        # An operand is zero while its lane does not use it, so the lanes share by XOR.
        turns = [lane.operands[_SHARED] for lane in lanes if _SHARED in lane.operands]
        for port, halves, sides in (
            (middle.a, low.a ^ high.a, [turn.left for turn in turns]),
            (middle.b, low.b ^ high.b, [turn.right for turn in turns]),
        ):
            m.d.comb += port.eq(Mux(large, halves, total(sides)) if turns else halves)

        def small(unit: Karatsuba) -> Value:
            return reduce(m, self._small.field, unit.product[: 2 * self._small.field.bits - 1])

        whole = join([unit.product for unit in units], width)[: 2 * self._large.field.bits - 1]
        product = reduce(m, self._large.field, whole)
        for number, (unit, lane) in enumerate(zip((low, high), lanes, strict=True)):
            m.d.comb += lane[product_of(0)].eq(Mux(large, product[number * width :], small(unit)))
        if turns:
            shared = small(middle)
            m.d.comb += [lane[product_of(_SHARED)].eq(shared) for lane in lanes]


def _turns(code: Microcode) -> tuple[int, int]:
    """A period, and a lag within it, at which two runs of ``code`` never meet at the shared multiplier."""
    wanted: Sequence[int] = [
        cycle for cycle, settings in enumerate(code.timeline()) if Sink("left", str(_SHARED)) in settings
    ]
    for period in count(1):
        phases = {cycle % period for cycle in wanted}
        for lag in range(period):
            if phases.isdisjoint((phase + lag) % period for phase in phases):
                return period, lag
    raise AssertionError
