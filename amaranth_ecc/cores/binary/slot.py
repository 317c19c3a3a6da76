"""What holds one job between the port and a datapath."""

from collections.abc import Callable, Mapping

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.cores.binary.scalar import PREFETCH, Scalar
from amaranth_ecc.cores.port import OPERATION_BITS, STATUS_BITS, by_operation
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.protocol import WORD_BITS, Format, Operation, Status

_OPERANDS = 3  # k, x and y.


def multiply_format(curve: Curve, results: int = 2) -> Format:
    return Format(_OPERANDS, results, curve.field.bits)


class Slot(wiring.Component):
    """Takes a kP from a `Port` with ``limbs`` limbs of one word, and gives back its status and results.

    It has one job at a time, on one of ``curves``. ``start`` is offered when ``x``, ``y`` and the ``scalar`` are
    in. With ``done``, the datapath shows ``invalid``, ``infinite`` and the ``coordinates``, and keeps those
    until the next ``job`` is taken.
    """

    job: stream.Interface
    operands: stream.Interface
    status: stream.Interface
    results: stream.Interface
    start: stream.Interface
    x: Signal
    y: Signal
    done: Signal
    invalid: Signal
    infinite: Signal
    coordinates: data.View

    def __init__(
        self, curves: Mapping[Operation, Curve], *, limbs: int, results: int, validates: bool
    ) -> None:
        self._curves, self._limbs, self._validates = curves, limbs, validates
        self._formats = {operation: multiply_format(curve, results) for operation, curve in curves.items()}
        self._widest = max(self._formats.values(), key=lambda layout: layout.bits)
        bits = self._widest.bits
        self.scalar = Scalar(bits)
        super().__init__(
            {
                "job": In(stream.Signature(OPERATION_BITS)),
                "operands": In(stream.Signature(WORD_BITS)),
                "status": Out(stream.Signature(STATUS_BITS)),
                "results": Out(stream.Signature(WORD_BITS)),
                "start": Out(stream.Signature(0)),
                "x": Out(bits),
                "y": Out(bits),
                **{name: In(1) for name in ("done", "invalid", "infinite")},
                "coordinates": In(data.ArrayLayout(bits, results)),
            }
        )

    def _of_curve(self, operation: Value, fact: Callable[[Curve], int]) -> Value:
        facts = {self._formats[code]: fact(curve) for code, curve in self._curves.items()}
        return by_operation(self._formats, operation, facts.__getitem__)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.scalar = scalar = self.scalar
        operation = Signal(OPERATION_BITS, reset_less=True)
        busy = Signal()
        m.d.comb += [
            self.job.ready.eq(~busy),
            scalar.restart.eq(self.job.valid & self.job.ready),
            scalar.top_bit.eq(self._of_curve(self.job.payload, lambda curve: curve.field.bits - 1)),
            scalar.limit.eq(self._of_curve(operation, lambda curve: curve.n)),
        ]
        with m.If(scalar.restart):
            m.d.sync += [operation.eq(self.job.payload), busy.eq(1), self.operands.ready.eq(1)]
        self._receive(m)

        with m.If(self.status.ready):
            m.d.sync += self.status.valid.eq(0)
        with m.If(self.done):
            invalid = self.invalid | ~scalar.in_range if self._validates else 0
            status = Mux(invalid, Status.INVALID, Mux(self.infinite, Status.INFINITY, Status.OK))
            m.d.sync += [self.status.valid.eq(1), self.status.payload.eq(status)]
        sent = self._send(m, operation)
        with m.If(sent):
            m.d.sync += busy.eq(0)
        return m

    def _receive(self, m: Module) -> None:
        words, scalar = self._widest.words, self.scalar
        limb = Signal(range(self._limbs))
        operand = Signal(_OPERANDS, init=1)  # One-hot.
        taken = self.operands.valid & self.operands.ready
        ends_operand = Signal(init=self._limbs == 1)
        kept = taken & (limb < words) if words < self._limbs else taken
        loaded = taken & ends_operand & operand[-1]
        with m.If(taken):
            m.d.sync += ends_operand.eq(1 if self._limbs == 1 else limb == self._limbs - 2)
            m.d.sync += limb.eq(limb + 1)
            with m.If(ends_operand):
                m.d.sync += [limb.eq(0), operand.eq(operand.rotate_left(1))]

        # The words of x pass through y, so neither has a multiplexer.
        point = Signal(2 * words * WORD_BITS, reset_less=True)
        with m.If(kept):
            m.d.sync += point.eq(Cat(point[WORD_BITS:], self.operands.payload))
        prefetches, waiting = Signal(PREFETCH), Signal()
        m.d.sync += prefetches.eq(Cat(taken & ends_operand & operand[0], prefetches))
        m.d.sync += waiting.eq(self.start.valid & ~self.start.ready)
        with m.If(loaded):
            m.d.sync += self.operands.ready.eq(0)
        m.d.comb += [
            self.x.eq(point),
            self.y.eq(point[words * WORD_BITS :]),
            scalar.word.eq(self.operands.payload),
            scalar.word_number.eq(limb),
            scalar.write.eq(kept & operand[0]),
            scalar.prefetch.eq(prefetches.any()),
            self.start.valid.eq(loaded | waiting),
        ]

    def _send(self, m: Module, operation: Value) -> Value:
        """Whether the last word has now left the datapath."""
        words, count = self._widest.words, self._widest.results
        word, number, sending = Signal(range(words)), Signal(range(count)), Signal()
        padded = (coordinate | Const(0, words * WORD_BITS) for coordinate in self.coordinates)
        candidates = Cat(coordinate.word_select(word, WORD_BITS) for coordinate in padded)
        ends_number = word == by_operation(self._formats, operation, lambda layout: layout.words - 1)
        step = sending & (self.results.ready | ~self.results.valid)
        sent = step & ends_number & (number == count - 1)
        with m.If(self.results.ready | ~self.results.valid):
            m.d.sync += self.results.valid.eq(sending)
            m.d.sync += self.results.payload.eq(candidates.word_select(number, WORD_BITS))
        with m.If(step):
            m.d.sync += [word.eq(Mux(ends_number, 0, word + 1)), number.eq(number + ends_number)]
        with m.If(sent):
            m.d.sync += [sending.eq(0), number.eq(0)]
        with m.If(self.done):
            m.d.sync += sending.eq(1)
        return sent
