"""Modular arithmetic that tracks the range of every value, and reduces only where a bound would be passed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from amaranth_ecc.microcode.prime.isa import Function, Parameter
from amaranth_ecc.microcode.prime.program import Block, Flag, Operand, Program, Value
from amaranth_ecc.model.curves import Curve


@dataclass(frozen=True)
class Quotients:
    """A kind of unit that gives a/b/``scale``, from ``low`` up to below ``high`` moduli."""

    kind: str
    scale: int
    low: int
    high: int


@dataclass(frozen=True)
class Arithmetic:
    """The units that work modulo one prime, named by their kinds.

    The bounds count multiples of the modulus, so one program serves any modulus of up to ``bits`` bits.
    """

    modulus: Parameter
    bits: int
    multiplier: str
    scale: int
    operand_bound: int
    result_bound: int
    adder: str | None = None  # Adds and subtracts reduced operands. Without it, the ALU does, lazily.
    divider: Quotients | None = None
    known_modulus: int | None = None  # For a fixed curve.


@dataclass(frozen=True)
class Element:
    """A residue x, held as a number congruent to x·scale, from ``low`` up to below ``high`` moduli."""

    ring: "Ring"
    value: Operand
    low: int
    high: int

    def __add__(self, other: "Element") -> "Element":
        return self.ring.add(self, other)

    def __sub__(self, other: "Element") -> "Element":
        return self.ring.subtract(self, other)

    def __mul__(self, other: "Element") -> "Element":
        return self.ring.multiply(self, other)

    def __rmul__(self, factor: int) -> "Element":
        return _double_and_add(self, factor, self.ring.add)

    def __pow__(self, exponent: int) -> "Element":
        return _double_and_add(self, exponent, self.ring.multiply)


def _double_and_add(base: Element, times: int, combine: Callable[[Element, Element], Element]) -> Element:
    total = base
    for bit in f"{times:b}"[1:]:
        total = combine(total, total)
        if bit == "1":
            total = combine(total, base)
    return total


class Ring:
    """Records arithmetic modulo one prime in a program."""

    def __init__(self, program: Program, arithmetic: Arithmetic) -> None:
        self.program = program
        self.arithmetic = arithmetic
        self._operand_bound = arithmetic.operand_bound
        # Offsets and reductions use this many moduli times a power of two: each size costs a register.
        self._grain = min(arithmetic.result_bound, arithmetic.operand_bound)
        self._ceiling = 2 * max(self._operand_bound, 2 * arithmetic.result_bound)
        self._fitted: dict[tuple[Block, Element, int], Element] = {}
        self.modulus = self._moduli(1)
        self.zero = self._element(program.zero, 0, 1)
        self.one = self.constant("1", lambda curve: 1)

    def _element(self, value: Operand, low: int, high: int) -> Element:
        self.program.make_room(self.arithmetic.bits + (max(high, -low) - 1).bit_length())
        return Element(self, value, low, high)

    def _moduli(self, count: int) -> Value:
        modulus = self.arithmetic.modulus
        self.program.make_room(self.arithmetic.bits + (count - 1).bit_length())
        name = modulus.name if count == 1 else f"{count}·{modulus.name}"
        return self.program.constant(name, lambda curve, bits: count * modulus.of(curve, bits))

    def _offset_of_at_least(self, count: int) -> int:
        return self._grain << (-(-count // self._grain) - 1).bit_length()

    def constant(self, name: str, of: Callable[[Curve], int]) -> Element:
        modulus, scale = self.arithmetic.modulus, self.arithmetic.scale
        name = name if (name, scale) == ("1", 1) else f"{name}·R mod {modulus.name}"
        value = self.program.constant(name, lambda curve, bits: of(curve) * scale % modulus.of(curve, bits))
        return self._element(value, 0, 1)

    def enter(self, number: Operand, below: int = 1) -> Element:
        """The residue of a plain number that is under ``below`` moduli."""
        scale, raw = self.arithmetic.scale, self._element(number, 0, below)
        return raw if scale == 1 else raw * self.constant("R", lambda curve: scale)

    def quotient(self, divider: Quotients, x: Element, y: Element) -> Element:
        raw = self.program.compute(divider.kind, self.canonical(x), self.canonical(y))
        quotient, factor = (
            self._element(raw, divider.low, divider.high),
            self.arithmetic.scale * divider.scale,
        )
        return (
            quotient if factor == 1 else quotient * self.constant("R·divider's scale", lambda curve: factor)
        )

    def leave(self, x: Element) -> Operand:
        """The plain number below the modulus."""
        return self.canonical(x if self.arithmetic.scale == 1 else x * self._element(self.program.one, 0, 1))

    def canonical(self, x: Element) -> Operand:
        """x·scale below the modulus. A product alone may be many moduli above that."""
        program, x = self.program, self._fit(x, self._grain)
        halvings = (x.high - 1).bit_length()
        if halvings <= 1:
            return program.subtract_if_no_less(x.value, self.modulus) if halvings else x.value
        halvings = (self._grain - 1).bit_length()
        remainder, _ = program.repeat(
            halvings,
            [x.value, self._moduli(1 << halvings - 1)],
            lambda state: [program.settled(program.subtract_if_no_less(*state)), program.halve(state[1])],
        )
        return remainder

    def is_zero(self, x: Element) -> Flag:
        return self.program.is_less(self.canonical(x), self.program.one)

    def require_zero(self, x: Element) -> None:
        self.program.require_less(self.canonical(x), self.program.one)

    def require_nonzero(self, x: Element) -> None:
        self.program.require_less(self.program.zero, self.canonical(x))

    def select(self, flag: Flag, if_set: Element, if_clear: Element) -> Element:
        value = self.program.select(flag, if_set.value, if_clear.value)
        return self._element(value, min(if_set.low, if_clear.low), max(if_set.high, if_clear.high))

    def multiply(self, x: Element, y: Element) -> Element:
        a, b = self.operand(x), self.operand(y)
        product = self.program.compute(self.arithmetic.multiplier, a.value, b.value)
        return self._element(product, 0, self.arithmetic.result_bound)

    def add(self, x: Element, y: Element) -> Element:
        if self.arithmetic.adder:
            return self._on_adder(self.arithmetic.adder, x, y, Function.ADD)
        x, y = self._summable(x, y)
        return self._element(self.program.add(x.value, y.value), x.low + y.low, x.high + y.high)

    def subtract(self, x: Element, y: Element) -> Element:
        if self.arithmetic.adder:
            return self._on_adder(self.arithmetic.adder, x, y, Function.SUBTRACT)
        x, y = self._summable(x, y)
        # An offset added first keeps the difference a valid operand, and need not wait for y.
        if x.low < y.high:
            offset = self._offset_of_at_least(y.high - x.low)
            if x.high + offset - y.low <= self._operand_bound:
                x = self._raised(x, offset)
        return self._element(self.program.subtract(x.value, y.value), x.low - y.high, x.high - y.low)

    def _on_adder(self, adder: str, x: Element, y: Element, function: Function) -> Element:
        return self._element(
            self.program.compute(adder, self.canonical(x), self.canonical(y), function), 0, 1
        )

    def _summable(self, x: Element, y: Element) -> tuple[Element, Element]:
        if max(x.high, -x.low) + max(y.high, -y.low) > self._ceiling:
            return self.operand(x), self.operand(y)
        return x, y

    def _raised(self, x: Element, offset: int) -> Element:
        return self._element(self.program.add(x.value, self._moduli(offset)), x.low + offset, x.high + offset)

    def operand(self, x: Element) -> Element:
        """The same residue in a range that the multiplier takes."""
        return self._fit(x, self._operand_bound)

    def _fit(self, x: Element, bound: int) -> Element:
        key = self.program.block, x, bound
        if key not in self._fitted:
            self._fitted[key] = self._reduced(x, bound)
        return self._fitted[key]

    def _reduced(self, x: Element, bound: int) -> Element:
        program = self.program
        if x.low < 0:
            offset = self._offset_of_at_least(-x.low)
            if x.high + offset <= bound:
                return self._raised(x, offset)
            correction = program.select(program.is_negative(x.value), self._moduli(offset), program.zero)
            x = self._element(program.add(x.value, correction), 0, max(x.high, offset))
        while x.high > bound:
            half = self._offset_of_at_least(x.high) // 2
            x = self._element(program.subtract_if_no_less(x.value, self._moduli(half)), 0, half)
        return x

    def repeat(
        self, count: int | Parameter, initial: Sequence[Any], body: Callable[[list[Any]], Sequence[Any]]
    ) -> list[Any]:
        """`Program.repeat` for a state that may hold elements. Ranges grow until the body keeps them."""

        def fitted(state: Sequence[Any]) -> list[Any]:
            return [self.operand(x) if isinstance(x, Element) else x for x in state]

        def plain(state: Sequence[Any]) -> list[Operand]:
            return [x.value if isinstance(x, Element) else x for x in state]

        def highs(state: Sequence[Any]) -> list[int]:
            return [x.high if isinstance(x, Element) else 0 for x in state]

        def typed(values: Sequence[Operand]) -> list[Any]:
            return [self._element(v, 0, high) if high else v for v, high in zip(values, bounds, strict=True)]

        initial = fitted(initial)
        bounds, widened = [], highs(initial)
        while widened != bounds:
            bounds = widened
            with self.program.aside():
                trial = typed([Flag() if isinstance(x, Flag) else Value() for x in initial])
                widened = list(map(max, bounds, highs(fitted(body(trial)))))
        return typed(
            self.program.repeat(count, plain(initial), lambda state: plain(fitted(body(typed(state)))))
        )
