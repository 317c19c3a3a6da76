"""Combinational arithmetic modulo p, from which the baseline units are built.

Each function that takes a module names its stages there, so that no expression is built twice.
"""

from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value


def named(m: Module, name: str, value: Value) -> Signal:
    """A signal that carries ``value``."""
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def gate(value: Value, enable: Value) -> Value:
    """``value`` where ``enable`` is high, and otherwise 0."""
    return Mux(enable, value.as_unsigned(), 0)


def widen(value: Value, bits: int) -> Value:
    """``value`` in exactly ``bits`` bits of two's complement."""
    if len(value) >= bits:
        return value[:bits]
    sign = value[-1] if value.shape().signed else Const(0, 1)
    return Cat(value, sign.replicate(bits - len(value)))


def add(a: Value, b: Value, bits: int, *, subtract: Value | None = None) -> Value:
    """a + b, or a − b where ``subtract`` is high, modulo 2^``bits``, on one carry chain.

    The carry enters through an extra low bit. That also keeps Yosys from merging a row of these into a
    carry-save tree, which takes twice the LUTs.
    """
    if subtract is None:
        subtract = Const(0, 1)
    addend = Mux(subtract, ~widen(b, bits), widen(b, bits))
    return (Cat(1, widen(a, bits)) + Cat(subtract, addend))[1 : bits + 1]


def reduce_once(m: Module, value: Value, p: Value) -> Signal:
    """``value`` mod p, for a value below 2p."""
    bits = len(p)
    excess = named(m, "excess", (value - p)[: bits + 1])  # Its sign is the comparison.
    return named(m, "reduced", Mux(excess[-1], value[:bits], excess[:bits]))


def double(m: Module, a: Value, p: Value) -> Signal:
    """2a mod p, for a below p."""
    return reduce_once(m, Cat(0, a), p)


def add_or_subtract(m: Module, a: Value, b: Value, subtract: Value, p: Value) -> Signal:
    """a ± b mod p, for a and b below p.

    The second adder takes p from a sum, or gives it to a difference. It does not wait for the first one's
    sign, so their carries ripple side by side.
    """
    bits = len(p)
    plain = named(m, "plain", add(a, b, bits + 1, subtract=subtract))
    corrected = named(m, "corrected", add(plain, p, bits + 1, subtract=~subtract))
    out_of_range = Mux(subtract, plain[-1], ~corrected[-1])
    return named(m, "result", Mux(out_of_range, corrected[:bits], plain[:bits]))


class BoothDigit(NamedTuple):
    """A digit from −2 to 2: its sign, and which magnitude it has, if any."""

    negative: Value
    one: Value
    two: Value

    @classmethod
    def of(cls, m: Module, bits: Value) -> "BoothDigit":
        """The digit bits[0] + bits[1] − 2·bits[2]."""
        bits = named(m, "booth_bits", bits)
        return cls(bits[2], named(m, "one", bits[0] ^ bits[1]), named(m, "two", bits.matches("011", "100")))
