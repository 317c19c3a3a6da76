"""The programs of a prime-field core: kP, ECDSA and X25519."""

from collections.abc import Callable, Sequence
from functools import partial

from amaranth_ecc.microcode.prime.formulas import CURVE_EQUATION, X_ONLY_LADDER, PointLadder
from amaranth_ecc.microcode.prime.inversion import divide
from amaranth_ecc.microcode.prime.isa import Parameter
from amaranth_ecc.microcode.prime.program import Operand, Program, Value
from amaranth_ecc.microcode.prime.ring import Arithmetic, Element, Ring
from amaranth_ecc.protocol import Format, Operation

FIELD_MODULUS = Parameter("p", lambda curve, bits: curve.field.modulus)
GROUP_ORDER = Parameter("n", lambda curve, bits: curve.n)
_ORDER_BITS = Parameter("bits of n", lambda curve, bits: curve.n.bit_length())
_ROOM_ABOVE_ORDER = Parameter("room above n", lambda curve, bits: bits - 1 - curve.n.bit_length())

Formats = dict[Operation, Format]


def _shifted_left(program: Program, number: Operand, places: int | Parameter) -> Value:
    return program.repeat(places, [number], lambda state: [program.add(state[0], state[0])])[0]


class Weierstrass:
    """Records the operations on a short Weierstrass curve of prime order.

    ``bits`` is the width of an operand. With the arithmetic modulo the ``order``, there is ECDSA too.
    """

    def __init__(
        self,
        program: Program,
        field: Arithmetic,
        order: Arithmetic | None,
        ladder: PointLadder,
        bits: int,
        *,
        validate: bool = True,
    ) -> None:
        self._program, self._ladder, self._validate = program, ladder, validate
        self._field = ring = Ring(program, field)
        self._a = ring.constant("a", lambda curve: curve.a)
        self._b = ring.constant("b", lambda curve: curve.b)
        self._n = program.constant(GROUP_ORDER.name, GROUP_ORDER.of)
        self._above_n = program.constant("2^(bits of n)", lambda curve, bits: 1 << curve.n.bit_length())
        self._g = (
            program.constant("Gx", lambda curve, bits: curve.g.x),
            program.constant("Gy", lambda curve, bits: curve.g.y),
        )
        program.make_room(bits + 2)

        self._times: Callable[..., Sequence[Operand]] = self._multiple
        recorders: dict[Operation, tuple[int, int, Callable[..., Sequence[Operand]]]] = {
            Operation.MULTIPLY: (3, 2, self._multiply)
        }
        if order:
            self._times = program.subroutine(3, self._multiple)
            scalars = Ring(program, order)
            recorders[Operation.SIGN] = 3, 2, partial(self._sign, scalars)
            recorders[Operation.VERIFY] = 5, 0, partial(self._verify, scalars)
        self.formats: Formats = {}
        for operation, (operands, results, record) in recorders.items():
            self.formats[operation] = Format(operands, results, bits)
            with program.operation(operation):
                program.reply(*record(*program.receive(operands)))

    def _multiply(self, k: Value, x: Value, y: Value) -> Sequence[Operand]:
        if self._validate:
            self._program.require_less(k, self._n)
        self._program.infinity_if_zero(k)
        return self._times(k, x, y)

    def _point(self, x: Operand, y: Operand, *, validate: bool) -> tuple[Element, Element]:
        ring = self._field
        point = ring.enter(x), ring.enter(y)
        if validate:
            self._program.require_less(x, ring.modulus)
            self._program.require_less(y, ring.modulus)
            ring.require_zero(*CURVE_EQUATION(*point, self._a, self._b))
        return point

    def _multiple(self, k: Value, raw_x: Value, raw_y: Value) -> Sequence[Operand]:
        """kP for 0 < k < n.

        The ladder runs on j = min(k, n − k), plus n or 2n so that its top bit is always the same one.
        It meets infinity only when a prefix of that is 0 or −1 modulo n, and so only for j < 2. P itself
        is the answer for j = 1.
        """
        program, ring, n = self._program, self._field, self._n
        x, y = self._point(raw_x, raw_y, validate=self._validate)
        opposite = program.subtract(n, k)
        negated = program.is_less(opposite, k)
        j = program.select(negated, opposite, k)
        climbed = program.is_less(program.one, j)
        once = program.add(j, n)
        padded = program.add(once, program.select(program.is_less(once, self._above_n), n, program.zero))
        scalar = _shifted_left(program, padded, _ROOM_ABOVE_ORDER)

        start = self._ladder.start(x, y, self._a, ring.zero)
        end = self._ladder.ladder.climb(ring, start, scalar, _ORDER_BITS)
        end_x, end_y = self._ladder.finish(ring, end, x, y, self._a)
        x, y = ring.select(climbed, end_x, x), ring.select(climbed, end_y, y)
        return ring.leave(x), ring.leave(ring.select(negated, ring.zero - y, y))

    def _scalar(self, scalars: Ring, number: Value) -> Element:
        self._program.require_less(self._program.zero, number)
        self._program.require_less(number, self._n)
        return scalars.enter(number)

    def _digest(self, scalars: Ring, number: Value) -> Element:
        self._program.require_less(number, self._above_n)
        return scalars.enter(number, below=2)

    def _sign(self, scalars: Ring, key: Value, nonce: Value, digest: Value) -> Sequence[Operand]:
        program = self._program
        x, y = self._times(nonce, *self._g)
        self._point(x, y, validate=True)  # A point that went wrong would give the key away.
        r = program.settled(program.subtract_if_no_less(x, self._n))  # p < 2n, by Hasse's bound.
        numerator = self._scalar(scalars, r) * self._scalar(scalars, key) + self._digest(scalars, digest)
        s = scalars.leave(divide(scalars, numerator, self._scalar(scalars, nonce)))
        program.require_less(program.zero, s)
        return r, s

    def _verify(self, scalars: Ring, x: Value, y: Value, digest: Value, r: Value, s: Value) -> list[Operand]:
        program, ring = self._program, self._field
        inverse = divide(scalars, scalars.one, self._scalar(scalars, s))
        u1 = program.settled(scalars.leave(self._digest(scalars, digest) * inverse))
        second = self._times(scalars.leave(self._scalar(scalars, r) * inverse), x, y)
        x1, y1 = self._point(*self._times(u1, *self._g), validate=False)
        x2, y2 = self._point(*second, validate=False)

        # The slope is the chord's or the tangent's. Its run is 0 just when the sum is infinity.
        chord = x2 - x1
        same_x, alone = ring.is_zero(chord), program.is_less(u1, program.one)
        run = ring.select(alone, ring.one, ring.select(same_x, y1 + y2, chord))
        ring.require_nonzero(run)
        slope = divide(ring, ring.select(same_x, 3 * x1**2 + self._a, y2 - y1), run)
        sum_x = ring.leave(ring.select(alone, x2, slope**2 - x1 - x2))
        difference = program.subtract(program.subtract_if_no_less(sum_x, self._n), r)
        program.require_less(difference, program.one)
        program.require_less(program.zero, program.add(difference, program.one))
        return []


def record_x25519(program: Program, field: Arithmetic) -> Formats:
    """X25519 as in RFC 7748, on the numbers that its 32-byte strings stand for."""
    ring = Ring(program, field)
    bit_254, bit_255 = (program.constant(f"2^{i}", lambda curve, bits, i=i: 1 << i) for i in (254, 255))
    a24 = ring.constant("a24", lambda curve: (curve.a - 2) // 4)
    program.make_room(256)
    with program.operation(Operation.X25519):
        k, raw_u = program.receive(2)
        clamped = program.add(
            program.subtract_if_no_less(program.subtract_if_no_less(k, bit_255), bit_254), bit_254
        )
        for _ in range(3):
            clamped = program.halve(clamped)
        scalar = _shifted_left(program, clamped, Parameter("room above k", lambda curve, bits: bits - 253))
        u = ring.operand(ring.enter(program.subtract_if_no_less(raw_u, bit_255), below=2))
        # The ladder settles on x + z and x − z.
        plus, minus, *_ = X_ONLY_LADDER.climb(ring, (u, ring.one, ring.one, ring.zero), scalar, 255, u, a24)
        x, z = plus + minus, plus - minus
        ring.require_nonzero(z)
        result = program.settled(ring.leave(divide(ring, x, z)))
        program.require_less(program.zero, result)
        program.reply(result)
    return {Operation.X25519: Format(2, 1, 256)}
