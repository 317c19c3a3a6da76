"""What holds a job between the port and a datapath."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import stream

from amaranth_ecc.cores.binary.scalar import PREFETCH, Scalar
from amaranth_ecc.cores.port import OPERATION_BITS, STATUS_BITS, by_operation
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.protocol import WORD_BITS, Format, Operation, Status

_OPERANDS = 3  # k, x and y.


def multiply_format(curve: Curve, results: int = 2) -> Format:
    return Format(_OPERANDS, results, curve.field.bits)


def status_of(invalid: Value | int, infinite: Value) -> Value:
    return Mux(invalid, Status.INVALID, Mux(infinite, Status.INFINITY, Status.OK))


class Arrival(NamedTuple):
    """A word of a request's operands, and its place among them."""

    word: Value
    word_number: Value
    kept: Value  # It comes in this cycle, and is no padding.
    of_scalar: Value
    ends_scalar: Value
    ends_point: Value


def receive(m: Module, operands: Any, accepted: Value, limbs: int, words: int) -> Arrival:
    """Take the operands of each job that is ``accepted``: ``limbs`` words each, of which ``words`` count."""
    limb = Signal(range(limbs))
    operand = Signal(_OPERANDS, init=1)  # One-hot.
    taken = operands.valid & operands.ready
    ends_operand = Signal(init=limbs == 1)
    kept = taken & (limb < words) if words < limbs else taken
    ends_point = taken & ends_operand & operand[-1]
    with m.If(taken):
        m.d.sync += [ends_operand.eq(1 if limbs == 1 else limb == limbs - 2), limb.eq(limb + 1)]
        with m.If(ends_operand):
            m.d.sync += [limb.eq(0), operand.eq(operand.rotate_left(1))]
    m.d.sync += operands.ready.eq(accepted | operands.ready & ~ends_point)
    return Arrival(
        operands.payload, limb, kept, kept & operand[0], taken & ends_operand & operand[0], ends_point
    )


def shift_point(m: Module, arrival: Arrival, words: int) -> tuple[Value, Value]:
    """x and y. The words of x pass through y, so neither has a multiplexer."""
    point = Signal(2 * words * WORD_BITS, reset_less=True, name="point")
    with m.If(arrival.kept):
        m.d.sync += point.eq(Cat(point[WORD_BITS:], arrival.word))
    return point[: words * WORD_BITS], point[words * WORD_BITS :]


class Slot(Elaboratable):
    """Takes a kP from a `Port` with ``limbs`` limbs of one word, and gives back its status and results.

    A ``job`` is on one of ``curves``. ``start`` is offered when ``x``, ``y`` and the scalar are in. With
    ``done``, the datapath shows ``invalid``, ``infinite`` and the ``coordinates``, and keeps those until the
    slot is no longer ``busy``.
    """

    def __init__(
        self, curves: Mapping[Operation, Curve], *, limbs: int, results: int, validates: bool
    ) -> None:
        self._curves, self._limbs, self._validates = curves, limbs, validates
        self._formats = {operation: multiply_format(curve, results) for operation, curve in curves.items()}
        self._widest = max(self._formats.values(), key=lambda layout: layout.bits)
        bits = self._widest.bits
        self.job = stream.Signature(OPERATION_BITS).flip().create()
        self.operands = stream.Signature(WORD_BITS).flip().create()
        self.status = stream.Signature(STATUS_BITS).create()
        self.results = stream.Signature(WORD_BITS).create()
        self.start = stream.Signature(0).create()
        self.scalar = Scalar(bits)
        self.x, self.y = Signal(bits), Signal(bits)
        self.busy, self.done, self.invalid, self.infinite = Signal(), Signal(), Signal(), Signal()
        self.coordinates = [Signal(bits, name=f"result_{place}") for place in range(results)]

    def _of_curve(self, operation: Value, fact: Callable[[Curve], int]) -> Value:
        facts = {self._formats[code]: fact(curve) for code, curve in self._curves.items()}
        return by_operation(self._formats, operation, facts.__getitem__)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        operation = Signal(OPERATION_BITS, reset_less=True)
        accepted = self.job.valid & self.job.ready
        m.submodules.scalar = scalar = self.scalar
        m.d.comb += [
            self.job.ready.eq(~self.busy),
            scalar.restart.eq(accepted),
            scalar.top_bit.eq(self._of_curve(self.job.payload, lambda curve: curve.field.bits - 1)),
            scalar.limit.eq(self._of_curve(operation, lambda curve: curve.n)),
        ]
        with m.If(accepted):
            m.d.sync += [operation.eq(self.job.payload), self.busy.eq(1)]
        self._receive(m, accepted)

        with m.If(self.status.ready):
            m.d.sync += self.status.valid.eq(0)
        with m.If(self.done):
            invalid = self.invalid | ~scalar.in_range if self._validates else 0
            m.d.sync += [self.status.valid.eq(1), self.status.payload.eq(status_of(invalid, self.infinite))]
        self._send(m, operation)
        return m

    def _receive(self, m: Module, accepted: Value) -> None:
        arrival = receive(m, self.operands, accepted, self._limbs, self._widest.words)
        x, y = shift_point(m, arrival, self._widest.words)
        waiting, prefetches = Signal(), Signal(PREFETCH, name="prefetches")
        m.d.sync += [
            waiting.eq(self.start.valid & ~self.start.ready),
            prefetches.eq(Cat(arrival.ends_scalar, prefetches)),
        ]
        m.d.comb += [
            self.x.eq(x),
            self.y.eq(y),
            self.start.valid.eq(arrival.ends_point | waiting),
            self.scalar.word.eq(arrival.word),
            self.scalar.word_number.eq(arrival.word_number),
            self.scalar.write.eq(arrival.of_scalar),
            self.scalar.prefetch.eq(prefetches.any()),
        ]

    def _send(self, m: Module, operation: Value) -> None:
        words, count = self._widest.words, self._widest.results
        word, number, sending = Signal(range(words)), Signal(range(count)), Signal()
        padded = (coordinate | Const(0, words * WORD_BITS) for coordinate in self.coordinates)
        candidates = Cat(coordinate.word_select(word, WORD_BITS) for coordinate in padded)
        ends_number = word == by_operation(self._formats, operation, lambda layout: layout.words - 1)
        with m.If(self.results.ready | ~self.results.valid):
            m.d.sync += self.results.valid.eq(sending)
            m.d.sync += self.results.payload.eq(candidates.word_select(number, WORD_BITS))
            with m.If(sending):
                m.d.sync += [word.eq(Mux(ends_number, 0, word + 1)), number.eq(number + ends_number)]
                with m.If(ends_number & (number == count - 1)):
                    m.d.sync += [sending.eq(0), number.eq(0), self.busy.eq(0)]
        with m.If(self.done):
            m.d.sync += sending.eq(1)
