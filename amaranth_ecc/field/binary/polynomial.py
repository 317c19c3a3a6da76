"""Unreduced products of polynomials, built from identical submodules.

The simulator compiles, and the runner can synthesize, each distinct submodule once. That keeps the largest
fields within reach of both.
"""

from collections.abc import Callable, Sequence
from functools import partial

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.field.binary.logic import rows, total
from amaranth_ecc.field.prime.modular import named

_TILE_BITS = 32


def stage(m: Module, name: str, value: Value, advance: Value | None) -> Signal:
    """``value`` in a register that ``advance`` enables, or on a wire if there is no ``advance``."""
    if advance is None:
        return named(m, name, value)
    register = Signal(len(value), name=name, reset_less=True)
    with m.If(advance):
        m.d.sync += register.eq(value)
    return register


class Schoolbook(wiring.Component):
    """The combinational ``product`` of ``a`` and ``b``: every bit by every bit, summed in a tree."""

    a: Signal
    b: Signal
    product: Signal

    def __init__(self, a_bits: int, b_bits: int) -> None:
        super().__init__({"a": In(a_bits), "b": In(b_bits), "product": Out(a_bits + b_bits - 1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if max(len(self.a), len(self.b)) <= _TILE_BITS:
            m.d.comb += self.product.eq(total(rows(self.a, self.b)))
            # Left as multiplexers, the two lone products would each become a register's own reset.
            m.d.comb += [self.product[end].eq(self.a[end] & self.b[end]) for end in (0, -1)]
        else:
            m.d.comb += self.product.eq(tiled(self.a, self.b, _TILE_BITS, partial(schoolbook, m)))
        return m


def tiled(a: Value, b: Value, most_bits: int, product_of: Callable[[Value, Value], Value]) -> Value:
    """a·b, from the ``product_of`` every piece of ``a`` and every piece of ``b``."""
    bits = max(len(a), len(b))
    size = -(-bits // -(-bits // most_bits))
    diagonals: dict[int, list[Value]] = {}
    for i in range(0, len(a), size):
        for j in range(0, len(b), size):
            diagonals.setdefault(i + j, []).append(product_of(a[i : i + size], b[j : j + size]))
    return total(total(tiles).shift_left(at) for at, tiles in diagonals.items())


def schoolbook(m: Module, a: Value, b: Value) -> Signal:
    """The output of a new `Schoolbook` of ``a`` and ``b``."""
    array = Schoolbook(len(a), len(b))
    m.submodules += array
    m.d.comb += [array.a.eq(a), array.b.eq(b)]
    return array.product


class Karatsuba(wiring.Component):
    """The ``product`` of ``a`` and ``b`` from three half-width products, ``levels`` times over.

    ``cuts`` says where there are pipeline registers, which ``advance`` enables. It has an entry for the
    operands of each level going down, and then one for the product of each level coming up.
    """

    a: Signal
    b: Signal
    advance: Signal
    product: Signal

    def __init__(self, bits: int, cuts: Sequence[bool]) -> None:
        self._cuts = cuts
        super().__init__({"a": In(bits), "b": In(bits), "advance": In(1), "product": Out(2 * bits - 1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        before, *inner, after = self._cuts
        a = stage(m, "left", self.a, self.advance if before else None)
        b = stage(m, "right", self.b, self.advance if before else None)
        if inner:
            half = (len(a) + 1) // 2
            parts: list[Value] = []
            for name, left, right in zip(
                ("low", "middle", "high"), split(a, half), split(b, half), strict=True
            ):
                m.submodules[name] = part = Karatsuba(len(left), inner)
                m.d.comb += [part.a.eq(left), part.b.eq(right), part.advance.eq(self.advance)]
                parts.append(part.product)
            product = join(parts, half)[: len(self.product)]
        else:
            product = schoolbook(m, a, b)
        m.d.comb += self.product.eq(stage(m, "sum", product, self.advance if after else None))
        return m


class ThreePasses(wiring.Component):
    """A `Karatsuba` whose low, middle and high products come in turn from one half-width multiplier.

    It reads ``a`` and ``b`` when they are ``offered`` while it is ``idle``. ``product`` comes two passes
    later than a `Karatsuba`'s.
    """

    a: Signal
    b: Signal
    offered: Signal
    advance: Signal
    idle: Signal
    product: Signal

    def __init__(self, bits: int, cuts: Sequence[bool]) -> None:
        self._cuts = cuts
        inputs = {"a": In(bits), "b": In(bits), "offered": In(1), "advance": In(1)}
        super().__init__({**inputs, "idle": Out(1, init=1), "product": Out(2 * bits - 1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        before, *inner, after = self._cuts
        half = (len(self.a) + 1) // 2
        starting, second_pass = self.idle & self.offered, Signal(name="second_pass")
        with m.If(self.advance):
            m.d.sync += [second_pass.eq(starting), self.idle.eq(~starting & ~second_pass)]
        m.submodules.part = part = Karatsuba(half, inner)
        for name, operand, port in (("left", self.a, part.a), ("right", self.b, part.b)):
            # The low half lasts one more pass and the high half two, so one LUT gives all three operands.
            low = stage(m, f"{name}_low", Mux(self.idle, operand[:half], 0), self.advance)
            high = stage(m, f"{name}_high", operand[half:], self.idle)
            in_turn = Mux(self.idle, operand[:half], low ^ high)
            m.d.comb += port.eq(stage(m, name, in_turn, self.advance if before else None))
        middle = stage(m, "middle", part.product, self.advance)
        product = join([stage(m, "low", middle, self.advance), middle, part.product], half)
        m.d.comb += [
            part.advance.eq(self.advance),
            self.product.eq(stage(m, "sum", product[: len(self.product)], self.advance if after else None)),
        ]
        return m


def split(a: Value, half: int) -> list[Value]:
    """The low, middle and high operands of one level of Karatsuba's method."""
    return [a[:half], a[:half] ^ a[half:], a[half:]]


def join(products: Sequence[Value], half: int) -> Value:
    """The whole product from those of the operands that `split` gives."""
    low, middle, high = products
    return low ^ high.shift_left(2 * half) ^ (low ^ high ^ middle).shift_left(half)
