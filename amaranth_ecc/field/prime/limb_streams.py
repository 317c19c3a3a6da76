"""Arithmetic on numbers that stream by, one 32-bit limb a cycle and lowest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from amaranth import Cat, Const, Module, Signal, Value

from amaranth_ecc.field.prime.modular import gate
from amaranth_ecc.field.prime.reduction import signed_windows
from amaranth_ecc.field.prime.timeline import delayed
from amaranth_ecc.field.primitives import MULTIPLIER_LATENCY, multiply
from amaranth_ecc.interfaces import Family

LIMB = 32
MULTIPLY_ADD_LATENCY = MULTIPLIER_LATENCY + 2

_LOW = Const(0)
_MOST_ONES = 8  # Each but the first costs an adder.


def add_streams(
    m: Module, x: Value, y: Value, *, name: str, restart: Value = _LOW, carry_in: Value = _LOW
) -> Value:
    """The limbs of x + y, a cycle later. The limb after a ``restart`` takes ``carry_in``."""
    limb, carry = Signal(LIMB, reset_less=True, name=name), Signal(reset_less=True, name=f"{name}_carry")
    total = Signal(LIMB + 1, name=f"{name}_next")
    m.d.comb += total.eq((Cat(carry, x) + Cat(carry, y))[1:])
    # Gates and not a reset, which would move the carry's register away from its chain.
    m.d.sync += [limb.eq(total), carry.eq(total[-1] & ~restart | carry_in & restart)]
    return limb


def multiply_add(
    m: Module, family: Family, x: Value, y: Value, t: Value, *, take_y: Value, enable: Value
) -> Value:
    """The limbs of x·y + t, where y is the one limb last taken. One limb of zeros flushes every carry."""

    def part(x: Value, y: Value, addend: Value | None = None, *, late: bool = False) -> Value:
        return multiply(m, family, x, y, addend=addend, take_y=take_y, enable=enable, late=late)[:LIMB]

    low, high = slice(0, LIMB // 2), slice(LIMB // 2, LIMB)
    outer = add_streams(m, part(x[low], y[low], t[low]), part(x[high], y[high], late=True), name="outer")
    inner = add_streams(m, part(x[high], y[low], t[high]), part(x[low], y[high]), name="inner")
    return add_streams(m, outer, Cat(delayed(m, inner[high], name="inner_high"), inner[low]), name="sum")


@dataclass(frozen=True)
class SparseFold:
    """Adds the multiple q·p that clears a number's lowest limb, for a p of few terms, with two adders.

    The lowest limb of p is ``sign``, 1 or −1, so q is ∓ the number's. One adder subtracts q at each column
    of ``negative``, and the other adds it at each of ``positive``. The lowest limb itself is left as it is.
    """

    sign: int
    negative: Sequence[int]
    positive: Sequence[int]
    latency = 2

    @classmethod
    def of(cls, p: int) -> "SparseFold | None":
        """None unless each adder's columns lie alike in their limbs, and come after q is known."""
        terms = signed_windows(p)
        sign = terms.pop(0)
        negative, positive = ([column for column in terms if terms[column] == s] for s in (-1, 1))
        for columns, earliest in ((negative, 2 * LIMB), (positive, LIMB)):
            if len({column % LIMB for column in columns}) > 1 or min(columns, default=earliest) < earliest:
                return None
        return cls(sign, negative, positive)

    def build(self, m: Module, limbs: Value, passing: Callable[[Sequence[int], int], Value]) -> Value:
        """``passing(numbers, n)`` is high ``n`` cycles after one of those limbs was on ``limbs``."""
        quotient, overflow = Signal(LIMB, reset_less=True), Signal(reset_less=True)
        with m.If(passing([0], 0)):
            m.d.sync += Cat(quotient, overflow).eq(-limbs if self.sign > 0 else limbs)

        def multiple(columns: Sequence[int], cycles: int) -> Value:
            shift = columns[0] % LIMB if columns else 0
            own = passing([column // LIMB for column in columns], cycles)
            spill = passing([column // LIMB + 1 for column in columns], cycles)
            return quotient.rotate_left(shift) & Cat(spill.replicate(shift), own.replicate(LIMB - shift))

        subtrahend = delayed(m, ~multiple(self.negative, -1), name="subtrahend")
        limbs = add_streams(
            m, limbs, subtrahend, name="difference", restart=passing([0], 0), carry_in=Const(1)
        )
        addend = delayed(m, multiple(self.positive, 0), name="addend")
        return add_streams(m, limbs, addend, name="folded", restart=passing([0], 1), carry_in=overflow)


@dataclass(frozen=True)
class TopFold:
    """Adds a round's two top limbs to the next, times c = 2^(32·``limbs``) mod p, which has few ones."""

    limbs: int
    c: int
    latency = 1

    @classmethod
    def of(cls, p: int) -> "TopFold | None":
        """None unless p all but fills its limbs, and c times two limbs stays within them."""
        limbs = -(-p.bit_length() // LIMB)
        multiple, c = divmod(1 << LIMB * limbs, p)
        short = c.bit_length() < LIMB * (limbs - 2)
        return cls(limbs, c) if short and multiple < 4 and c.bit_count() <= _MOST_ONES else None

    @property
    def depth(self) -> int:
        """The levels of adders that multiply by c."""
        return (self.c.bit_count() - 1).bit_length()

    def result_bound(self, p: int) -> int:
        return (((1 << LIMB * self.limbs) + (self.c << 2 * LIMB)) // p + 1) * p

    def build(self, m: Module, limbs: Value, *, top: Value, wait: int) -> Value:
        """``top`` marks the top limbs of the result. They meet ``limbs`` ``wait`` cycles later."""
        folded = Signal(LIMB)
        history = [gate(folded, top)]
        for age in range(1 + (self.c.bit_length() - 1) // LIMB):
            history.append(delayed(m, history[-1], name=f"top_{age}"))
        window = Cat(reversed(history))
        ends = (len(window) - column for column in range(self.c.bit_length()) if self.c >> column & 1)
        terms = [window[end - LIMB : end] for end in ends]
        for level in range(self.depth):
            pairs = zip(terms[::2], terms[1::2], strict=False)
            lone = [delayed(m, terms[-1], name=f"lone_{level}")] if len(terms) % 2 else []
            terms = [*(add_streams(m, x, y, name=f"fold_{level}") for x, y in pairs), *lone]
        addend = delayed(m, terms[0], wait - self.depth, name="fold")
        m.d.comb += folded.eq(add_streams(m, limbs, addend, name="with_fold"))
        return folded
