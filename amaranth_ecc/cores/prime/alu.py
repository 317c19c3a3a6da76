"""The integer ALU: sums, differences and halves in two's complement, two cycles after their operands."""

from itertools import pairwise

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.cores.prime.delay import delayed
from amaranth_ecc.microcode.prime.isa import Function, Machine

_SEGMENT_BITS = 54  # About as long as a carry chain can be without setting the clock.


class Alu(wiring.Component):
    """``start`` and ``function`` come one cycle before the first limbs of ``a`` and ``b``.

    With the last limb of ``result``, ``sign_of_a`` is the top bit that ``a`` had.
    """

    start: Signal
    function: Signal
    a: Signal
    b: Signal
    result: Signal
    sign_of_a: Signal

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        limb = machine.limb_bits
        ports = {"a": In(limb), "b": In(limb), "result": Out(limb), "sign_of_a": Out(1)}
        super().__init__({"start": In(1), "function": In(range(len(Function))), **ports})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        subtract, halve, sign = (Signal(reset_less=True, name=name) for name in ("subtract", "halve", "sign"))
        with m.If(self.start):
            m.d.sync += [subtract.eq(self.function[0]), halve.eq(self.function[1])]
        m.d.sync += [sign.eq(self.a[-1]), self.sign_of_a.eq(sign)]
        x, y = Mux(halve, self.a >> 1, self.a), Mux(subtract, ~self.b, self.b)
        if self._machine.forwarding:
            self._add_segments(m, x, y, subtract)
        else:
            self._add_limbs(m, x, y, subtract, halve)
        return m

    def _add_limbs(self, m: Module, x: Value, y: Value, subtract: Signal, halve: Signal) -> None:
        """The operands get a register of their own, and the carry goes from one limb to the next."""
        bits, limbs = self._machine.limb_bits, self._machine.limbs
        first, _ = delayed(m, "first", self.start, 1, 1)
        last, _ = delayed(m, "last", first, limbs - 1, limbs)
        augend, addend, total = (Signal(bits, reset_less=True, name=n) for n in ("augend", "addend", "total"))
        carry, borrow_bit = Signal(reset_less=True), Signal(reset_less=True, name="borrow_bit")
        # A halved limb's top bit is the lowest of the next limb, which is arriving just now.
        whole = Cat(augend[:-1], augend[-1] | borrow_bit & self.a[0])
        wide = Signal(bits + 2)
        m.d.comb += wide.eq(Cat(carry, whole) + Cat(carry, addend))
        m.d.sync += [
            augend.eq(x),
            addend.eq(y),
            borrow_bit.eq(halve & ~last),
            carry.eq(Mux(first, subtract, wide[-1])),
            total.eq(wide[1:]),
        ]
        m.d.comb += self.result.eq(total)

    def _add_segments(self, m: Module, x: Value, y: Value, subtract: Signal) -> None:
        """One cycle adds each segment, with and without a carry. The next finds the carries, and chooses."""
        bits = self._machine.limb_bits
        count = -(-bits // _SEGMENT_BITS)
        carry: Value = Const(0)
        for index, (low, high) in enumerate(pairwise(bits * i // count for i in range(count + 1))):
            plain, carried = (
                Signal(high - low + 1, reset_less=True, name=f"{name}{index}")
                for name in ("plain", "carried")
            )
            total = Signal(high - low, reset_less=True, name=f"total{index}")
            carry_out = Signal(name=f"carry{index}")
            for partial, carry_in in ((plain, Const(0) if index else subtract), (carried, Const(1))):
                m.d.sync += partial.eq((Cat(carry_in, x[low:high]) + Cat(carry_in, y[low:high]))[1:])
            m.d.sync += total.eq(Mux(carry, carried, plain))
            m.d.comb += [self.result[low:high].eq(total), carry_out.eq(plain[-1] | carried[-1] & carry)]
            carry = carry_out
