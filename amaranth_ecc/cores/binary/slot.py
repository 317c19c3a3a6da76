"""What holds a job between the port and a datapath."""

from collections.abc import Callable, Mapping, Sequence

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import stream

from amaranth_ecc.cores.binary.scalar import PREFETCH, Scalar
from amaranth_ecc.cores.port import OPERATION_BITS, STATUS_BITS, by_operation
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.protocol import WORD_BITS, Format, Operation, Status

_OPERANDS = 3  # k, x and y.


def multiply_format(curve: Curve, results: int = 2) -> Format:
    return Format(_OPERANDS, results, curve.field.bits)


class Slot(Elaboratable):
    """Takes a kP from a `Port` with ``limbs`` limbs of one word, and gives back its status and results.

    A ``job`` is on one of ``curves``. ``start`` is offered when ``x``, ``y`` and the scalar are in. With
    ``done``, the datapath shows ``invalid``, ``infinite`` and the ``coordinates``, and keeps those until the
    slot is no longer ``busy``.

    For a batch of ``jobs``, the slot is free again after ``start``, and ``turn`` says which of its
    ``scalars`` it is loading or answering for. It reads the coordinates only while they are ``present``.
    """

    def __init__(
        self, curves: Mapping[Operation, Curve], *, limbs: int, results: int, validates: bool, jobs: int = 1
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
        self.scalars: Sequence[Scalar] = [Scalar(bits) for _ in range(jobs)]
        self.turn = Signal(jobs, init=1)  # One-hot.
        self.x, self.y = Signal(bits), Signal(bits)
        self.busy, self.done, self.invalid, self.infinite = Signal(), Signal(), Signal(), Signal()
        self.coordinates = [Signal(bits, name=f"result_{place}") for place in range(results)]
        self.present = Signal(init=1)

    def _of_curve(self, operation: Value, fact: Callable[[Curve], int]) -> Value:
        facts = {self._formats[code]: fact(curve) for code, curve in self._curves.items()}
        return by_operation(self._formats, operation, facts.__getitem__)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        operation = Signal(OPERATION_BITS, reset_less=True)
        accepted = self.job.valid & self.job.ready
        m.d.comb += self.job.ready.eq(~self.busy)
        for number, scalar in enumerate(self.scalars):
            m.submodules[f"scalar_{number}"] = scalar
            m.d.comb += [
                scalar.restart.eq(accepted & self.turn[number]),
                scalar.top_bit.eq(self._of_curve(self.job.payload, lambda curve: curve.field.bits - 1)),
                scalar.limit.eq(self._of_curve(operation, lambda curve: curve.n)),
            ]
        with m.If(accepted):
            m.d.sync += [operation.eq(self.job.payload), self.busy.eq(1), self.operands.ready.eq(1)]
        self._receive(m)
        with m.If(self.start.valid & self.start.ready):
            m.d.sync += self.busy.eq(len(self.scalars) == 1)

        with m.If(self.status.ready):
            m.d.sync += self.status.valid.eq(0)
        with m.If(self.done):
            in_range = (Cat(scalar.in_range for scalar in self.scalars) & self.turn).any()
            invalid = self.invalid | ~in_range if self._validates else 0
            status = Mux(invalid, Status.INVALID, Mux(self.infinite, Status.INFINITY, Status.OK))
            m.d.sync += [self.status.valid.eq(1), self.status.payload.eq(status), self.busy.eq(1)]
        self._send(m, operation)
        return m

    def _receive(self, m: Module) -> None:
        words = self._widest.words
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
        waiting = Signal()
        m.d.sync += waiting.eq(self.start.valid & ~self.start.ready)
        with m.If(loaded):
            m.d.sync += self.operands.ready.eq(0)
        m.d.comb += [
            self.x.eq(point),
            self.y.eq(point[words * WORD_BITS :]),
            self.start.valid.eq(loaded | waiting),
        ]
        for scalar, turn in zip(self.scalars, self.turn, strict=True):
            prefetches = Signal(PREFETCH)
            m.d.sync += prefetches.eq(Cat(taken & ends_operand & operand[0] & turn, prefetches))
            m.d.comb += [
                scalar.word.eq(self.operands.payload),
                scalar.word_number.eq(limb),
                scalar.write.eq(kept & operand[0] & turn),
                scalar.prefetch.eq(prefetches.any()),
            ]

    def _send(self, m: Module, operation: Value) -> None:
        words, count = self._widest.words, self._widest.results
        word, number, sending = Signal(range(words)), Signal(range(count)), Signal()
        padded = (coordinate | Const(0, words * WORD_BITS) for coordinate in self.coordinates)
        candidates = Cat(coordinate.word_select(word, WORD_BITS) for coordinate in padded)
        ends_number = word == by_operation(self._formats, operation, lambda layout: layout.words - 1)
        with m.If(self.results.ready | ~self.results.valid):
            m.d.sync += self.results.valid.eq(sending & self.present)
            m.d.sync += self.results.payload.eq(candidates.word_select(number, WORD_BITS))
            with m.If(sending & self.present):
                m.d.sync += [word.eq(Mux(ends_number, 0, word + 1)), number.eq(number + ends_number)]
                with m.If(ends_number & (number == count - 1)):
                    m.d.sync += [sending.eq(0), number.eq(0), self.busy.eq(0)]
        with m.If(self.done):
            m.d.sync += sending.eq(1)
