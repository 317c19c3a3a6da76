"""A divider with short carry chains, on the division steps of Bernstein and Yang (2019).

From (f, g, d, e) = (p, b, 0, a) and δ = 1/2, each step keeps d·b ≡ f·a and e·b ≡ g·a::

    if g is odd and δ > 0:  (δ, f, g, d, e) = (−δ, g, g − f, e, e − d)
    elif g is odd:          (g, e) = (g + f, e + d)
    δ += 1;  g /= 2;  e /= 2 mod p

Only the lowest bits decide a step. So each segment of the numbers runs one cycle behind the one below it,
and a carry has a cycle to cross. The pairs (f, g) and (d, e) take turns on the same two pipeline stages.
"""

from itertools import pairwise
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed

from amaranth_ecc.field.prime.modular import gate, named
from amaranth_ecc.field.prime.unit import PrimeUnit, modulus_of
from amaranth_ecc.interfaces import Modulus
from amaranth_ecc.model.fields import PrimeField

_LOWEST_BITS = 3  # The lowest segment decides each step and takes it at once, so it is short.
_SEGMENT_BITS = 40


def division_steps(bits: int) -> int:
    """Enough for g to reach 0, for 0 ≤ g ≤ f ≤ 2^bits: a bound proved in HOL Light's Divstep library."""
    return -(-(9437 * bits + 1) // 4096)


class _Control(NamedTuple):
    """What a segment takes from the one below it."""

    running: Value
    odd: Value
    swap: Value
    add_modulus: Value
    saved_carry: Value
    carry: Value


class SystolicDivider(PrimeUnit):
    """Modular divider, about 4.7 cycles a bit whatever the operands.

    Stream ``i`` takes ``a`` and ``b``, below p and with b not 0. Stream ``o`` gives a signed ``quotient``
    between −p and 2p that is congruent to a/b/``scale``.
    """

    def __init__(self, field: PrimeField, *, modulus: Modulus = "fixed") -> None:
        self._steps = division_steps(field.bits)
        # d and e grow by at most p/2 a step. After one step for the sign, halvings shrink that away.
        growth = self._steps.bit_length()
        self._halvings = 1 + growth
        self.scale, self.result_range = 1 << self._halvings, (-1, 2)
        width = field.bits + growth + 2
        count = -(-(width - _LOWEST_BITS) // _SEGMENT_BITS)
        self._cuts = [0, *(_LOWEST_BITS + (width - _LOWEST_BITS) * i // count for i in range(count + 1))]
        self._cycles = 2 * (self._steps + self._halvings) + 1
        latency = 1 + self._cycles + count
        operands = {"a": field.bits, "b": field.bits}
        super().__init__(
            field,
            modulus,
            operands=operands,
            result="quotient",
            result_shape=signed(field.bits + 2),
            latency=latency,
            interval=latency + 1,
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        idle, running = Signal(init=1), Signal(name="running")
        padding = Const(0, self._cuts[-1])
        p = Cat(modulus_of(self), padding)
        twice_a, twice_b = (Cat(0, operand, padding) for operand in (self.i.payload.a, self.i.payload.b))
        spans = [slice(*span) for span in pairwise(self._cuts)]

        def registers(name: str) -> list[Signal]:
            return [Signal(s.stop - s.start, reset_less=True, name=f"{name}_{s.start}") for s in spans]

        # One pair is in (kept, total), where total is yet to be halved. The other is on its way there.
        kept, total, chosen, sums, carries = map(registers, ("kept", "total", "chosen", "sums", "carries"))
        controls = [self._decide(m, idle, running, kept[0], total[0][1])]
        for span in spans[1:]:
            names = (f"{name}_{span.start}" for name in _Control._fields)
            controls.append(_Control(*(Signal(name=n, reset_less="running" not in n) for n in names)))

        for index, (span, control) in enumerate(zip(spans, controls, strict=True)):
            from_above: Value = total[index][-1]
            if index + 1 < len(spans):
                above = controls[index + 1]
                fresh = sums[index + 1][0] ^ carries[index + 1][0] ^ above.carry
                from_above = Mux(above.running, fresh, total[index + 1][0])
            x = named(m, "halved", Cat(total[index][1:], from_above))
            y = named(m, "addend", gate(Mux(control.swap, ~kept[index], kept[index]), control.odd))
            z = named(m, "multiple", gate(p[span], control.add_modulus))
            majority = named(m, "majority", x & y | z & (x | y))
            added = named(m, "added", (Cat(1, sums[index]) + Cat(control.carry, carries[index]))[1:])

            with m.If(idle):
                m.d.sync += [kept[index].eq(p[span]), total[index].eq(twice_b[span])]
                m.d.sync += [chosen[index].eq(0), sums[index].eq(twice_a[span]), carries[index].eq(0)]
            with m.Elif(control.running):
                m.d.sync += [
                    chosen[index].eq(Mux(control.swap, x, kept[index])),
                    sums[index].eq(x ^ y ^ z),
                    carries[index].eq(Cat(control.saved_carry, majority)),
                    kept[index].eq(chosen[index]),
                    total[index].eq(added),
                ]
            if index + 1 < len(spans):
                passed = control._replace(saved_carry=majority[-1], carry=added[-1])
                m.d.sync += Cat(controls[index + 1]).eq(Cat(passed))

        m.d.comb += [self.i.ready.eq(idle), self.o.payload.quotient.eq(Cat(total)[1:])]
        with m.If(idle & self.i.valid):
            m.d.sync += [idle.eq(0), running.eq(1)]
        with m.If(controls[-1].running & ~controls[-2].running):
            m.d.sync += self.o.valid.eq(1)
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [self.o.valid.eq(0), idle.eq(1)]
        return m

    def _decide(self, m: Module, idle: Signal, running: Signal, first: Signal, second_odd: Value) -> _Control:
        """The lowest segment's control. ``first`` is f or d, and ``second_odd`` is the parity of g or e."""
        cycle = Signal(range(self._cycles + 1), reset_less=True)
        zeta = Signal(signed(self._steps.bit_length() + 2), reset_less=True)  # −δ − 1/2
        dividing, signing, was_odd, swapped = (
            Signal(reset_less=True, name=name) for name in ("dividing", "signing", "was_odd", "swapped")
        )
        on_quotients = cycle[0]
        # When g is 0, so is e modulo p, and f is ±1: one more step moves ±d to e.
        odd = named(m, "odd", Mux(on_quotients, was_odd, dividing & second_odd | signing))
        swap = named(
            m, "swap", Mux(on_quotients, swapped, dividing & second_odd & zeta[-1] | signing & first[1])
        )
        m.d.sync += [
            cycle.eq(cycle + 1),
            was_odd.eq(odd),
            swapped.eq(swap),
            signing.eq(dividing & (cycle == 2 * self._steps - 1)),
            dividing.eq(dividing & (cycle != 2 * self._steps - 1)),
        ]
        with m.If(on_quotients):
            m.d.sync += zeta.eq(Mux(swapped, ~zeta, zeta) - 1)
        with m.If(cycle == self._cycles - 1):
            m.d.sync += running.eq(0)
        with m.If(idle):
            m.d.sync += [cycle.eq(0), zeta.eq(-1), dividing.eq(1), signing.eq(0)]
        add_modulus = named(m, "add_modulus", on_quotients & (second_odd ^ was_odd & first[0]))
        return _Control(running, odd, swap, add_modulus, saved_carry=swap, carry=Const(0, 1))
