"""Combinational arithmetic on polynomials over GF(2), in whole words so that it simulates quickly."""

from collections import deque
from collections.abc import Iterable

from amaranth import Const, Module, Value

from amaranth_ecc.field.prime.modular import gate, named
from amaranth_ecc.model.fields import BinaryField


def total(values: Iterable[Value]) -> Value:
    """The sum of ``values``, four at a time as a LUT takes them. The last are nearest to the result."""
    queue = deque(values)
    while len(queue) > 1:
        a, b, *rest = (queue.popleft() for _ in range(min(4, len(queue))))
        queue.append(a ^ b ^ total(rest) if rest else a ^ b)
    return queue[0] if queue else Const(0, 1)


def pairs(values: list[Value]) -> list[Value]:
    """The sums of neighbours. Two gated values fill one LUT."""
    return [total(values[index : index + 2]) for index in range(0, len(values), 2)]


def rows(a: Value, b: Value) -> list[Value]:
    """Partial products whose `total` is a·b."""
    return pairs([gate(a, b[place]).shift_left(place) for place in range(len(b))])


def times_constant(a: Value, constant: int) -> Value:
    """The unreduced product of ``a`` and ``constant``."""
    return total(a.shift_left(place) for place in range(constant.bit_length()) if constant >> place & 1)


def reduce(m: Module, field: BinaryField, value: Value) -> Value:
    """``value`` modulo the field's polynomial f."""
    bits = field.bits
    if len(value) <= bits:
        return value
    value = named(m, "unreduced", value)
    # With f = x^m·(1 + t), the quotient is the high part times (1 + t)(1 + t²)(1 + t⁴)…
    quotient, distances = value[bits:], [bits - tap for tap in field.taps]
    while distances := [distance for distance in distances if distance < len(quotient)]:
        quotient = named(m, "quotient", total([quotient, *(quotient[distance:] for distance in distances)]))
        distances = [2 * distance for distance in distances]
    multiples = (quotient.shift_left(tap)[:bits] for tap in field.taps)
    return named(m, "reduced", total([value[:bits], *multiples]))


def divide_by_x(field: BinaryField, value: Value) -> Value:
    """``value``/x in the field."""
    return value[1:] ^ gate(Const(field.modulus >> 1, field.bits), value[0])
