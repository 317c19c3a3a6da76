"""The Montgomery ladder, for any pair of things that can be added and doubled."""

from dataclasses import dataclass
from typing import Any

from amaranth_ecc.microcode.formula import Formula
from amaranth_ecc.microcode.prime.isa import Parameter
from amaranth_ecc.microcode.prime.program import Flag, Operand
from amaranth_ecc.microcode.prime.ring import Element, Ring


@dataclass(frozen=True)
class Ladder:
    """Keeps R0 = jP and R1 = (j+1)P as j grows by one bit a step.

    ``settle`` turns the state into two points of ``coordinates`` each, and whatever they share. ``step``
    makes the next state from those, with their sum first and the double of the second one second. Work
    that ``step`` leaves for ``settle`` overlaps the next step's first products.
    """

    coordinates: int
    settle: Formula
    step: Formula

    def climb(
        self,
        ring: Ring,
        state: tuple[Element, ...],
        scalar: Operand,
        steps: int | Parameter,
        *invariants: Element,
    ) -> list[Element]:
        """The coordinates of R0 and of R1, and what is shared, after ``steps`` bits of ``scalar``.

        The scalar fills its register from the top, with zeros below it. Its first bit is no step: it
        says whether the second point of ``state`` is R0 or R1.
        """
        size = self.coordinates

        def exchanged(state: list[Element], swap: Flag) -> list[Element]:
            settled = self.settle(*state)
            pair = settled[: 2 * size]
            chosen = [
                ring.select(swap, other, x) for x, other in zip(pair, pair[size:] + pair[:size], strict=True)
            ]
            return [*chosen, *settled[2 * size :]]

        def rung(variables: list[Any]) -> list[Any]:
            *state, scalar, swap = variables
            return [*self.step(*exchanged(state, swap), *invariants), *ring.program.shift_out(scalar)]

        *last, _, swap = ring.repeat(steps, [*state, *ring.program.shift_out(scalar)], rung)
        final = exchanged(last, swap)
        return final[size : 2 * size] + final[:size] + final[2 * size :]
