"""The word-serial Montgomery multiplier, for the smallest FPGAs.

Each round takes one limb y of b and does T = (T + a·y + q·p) / 2^32, a limb a cycle::

    RAM of a and p ───x──┐
                         ├── x·y + t ──── + q·p, if p is sparse ──┬── o
    RAM of b and T ──y,t─┘                                        │
           └──────────────────────────────────────────────────────┘

For the NIST primes one pass does it all. Any other p takes a product for q, and then a second pass with
x = p and y = q.

A p just below a power of two needs no q. Its rounds start from the top limb of b, and do T = T·2^32 + a·y
while what overflows is folded back in. One more round, with y = 0, takes the last fold.
"""

from collections.abc import Container, Sequence
from typing import NamedTuple

from amaranth import Cat, Elaboratable, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from amaranth_ecc.field.prime.digit_serial import check_headroom
from amaranth_ecc.field.prime.limb_streams import (
    LIMB,
    MULTIPLY_ADD_LATENCY,
    SparseFold,
    TopFold,
    multiply_add,
)
from amaranth_ecc.field.prime.rows import look_up
from amaranth_ecc.field.prime.timeline import delayed
from amaranth_ecc.interfaces import Family, Modulus, Multiplier
from amaranth_ecc.model.fields import PrimeField

TO_SUM = 1 + MULTIPLY_ADD_LATENCY
"""Cycles from a slot, which reads the RAMs, to its limb of x·y + t."""


def _limbs(bound: int) -> int:
    return -(-(bound - 1).bit_length() // LIMB)


class Round(NamedTuple):
    """The slots of a round, one a cycle. Slot 0 fetches y, and the first pass starts in slot 1.

    A short round is padded, so that each limb of T is written before it is read.
    """

    length: int
    depth: int
    """Cycles from a slot to the writing of its limb."""
    last_pass: int
    """The slot of the lowest limb, which is dropped, in the pass that ends the round."""
    first_write: int
    """The slot in which the first round first writes T."""
    last_write: int
    """The slot of the last round in which T is last written."""
    inverse: int | None = None
    """The slot that multiplies T by −1/p, if there is a second pass. The slot before fetches T as y."""

    @classmethod
    def one_pass(cls, limbs: int) -> "Round":
        depth = TO_SUM + SparseFold.latency
        length = max(limbs + 1, depth + 2)
        return cls(length, depth, 1, 2 + depth, limbs + 1 + depth - length)

    @classmethod
    def folding(cls, fold: TopFold) -> "Round":
        depth = TO_SUM + fold.latency
        length = max(fold.limbs + max(2, fold.depth), depth + 2)
        # The first limb of b to be used is the last to come, so nothing overlaps the operands.
        return cls(length, depth, 1, 0, fold.limbs + depth - length)

    @classmethod
    def two_passes(cls, limbs: int) -> "Round":
        inverse = max(limbs + 1, TO_SUM + 2) + 1
        second = inverse + MULTIPLY_ADD_LATENCY
        return cls(second + max(limbs, TO_SUM) + 1, TO_SUM, second, 1 + TO_SUM, limbs + 1 + TO_SUM, inverse)


class MontgomerySerial(Multiplier):
    """Word-serial Montgomery multiplier: 32-bit limbs, four DSP blocks and two small RAMs.

    Results are below 2p, or a little more if p is folded, and operands may be ``headroom`` times that.
    """

    def __init__(
        self, field: PrimeField, *, headroom: int = 1, modulus: Modulus = "fixed", family: Family = "ecp5"
    ) -> None:
        check_headroom(headroom)
        self._family: Family = family
        loadable = modulus == "loadable"
        largest = 1 << field.bits if loadable else field.modulus
        self._fold = fold = None if loadable else SparseFold.of(field.modulus) or TopFold.of(field.modulus)
        if isinstance(fold, TopFold):
            result_bound, scale = fold.result_bound(field.modulus), 1
            self._sum_limbs = operand_limbs = fold.limbs + 1
            self._rounds = operand_limbs + 1
            self._round = slots = Round.folding(fold)
        else:
            self._sum_limbs = _limbs((2 * headroom + 1) * largest)
            self._rounds, operand_limbs = _limbs(4 * headroom**2 * largest), _limbs(2 * headroom * largest)
            result_bound, scale = 2 * field.modulus, 1 << LIMB * self._rounds
            self._round = slots = (Round.one_pass if fold else Round.two_passes)(self._sum_limbs)

        # Work starts this many limbs into the operands: as early as leaves the write port to the rest.
        self._lead = max(1, operand_limbs - slots.first_write)
        self._reopen = max(slots.last_write + 1, slots.length - self._lead)
        last_round = self._lead + (self._rounds - 1) * slots.length
        super().__init__(
            field,
            latency=last_round + slots.last_pass + 1 + slots.depth,
            interval=last_round + self._reopen,
            scale=scale,
            operand_bound=headroom * result_bound,
            result_bound=result_bound,
            limb_bits=LIMB,
            configuration_bits=LIMB + field.bits if loadable else 0,
        )

    def configure(self, modulus: int) -> int:
        """−1/p modulo 2^32, and above it p."""
        return modulus << LIMB | -pow(modulus, -1, 1 << LIMB) % (1 << LIMB)

    def elaborate(self, platform: object) -> Elaboratable:
        m = Module()
        slots, width, fold = self._round, self._sum_limbs, self._fold
        advance = Signal()  # Everything stands still while a limb of the product waits.
        slot, round_, received, loaded = self._count(m)
        last = round_ == self._rounds - 1
        m.d.comb += [advance.eq(self.o.ready | ~self.o.valid), self.i.ready.eq(~loaded & advance)]

        def among(chosen: Container[int]) -> Value:
            return look_up(slot, [int(n in chosen) for n in range(slots.length)])

        def after(cycles: int, flag: Value, name: str) -> Value:
            stages = Signal(cycles, name=name)
            m.d.sync += stages.eq(Cat(flag, stages))
            return stages[-1]

        first_pass, last_pass = range(1, width + 1), range(slots.last_pass, slots.last_pass + width)
        second_pass = range(last_pass.start, last_pass.stop + 1) if slots.inverse else range(0)

        if isinstance(fold, TopFold):  # T moves up a limb as it is read, and b is stored top limb first.
            writes, first_pass = among(first_pass[:-1]) & ~last, first_pass[1:]
            b_limb = look_up(received, range(width)[::-1])
        else:  # The last pass drops its lowest limb, so its flags come one cycle after their slots.
            writes, b_limb = after(1, among(last_pass) & ~last, "shifted"), received
        if slots.inverse:
            writes |= among(range(1, width + 2))
        writing = after(slots.depth, writes, "writing")
        m.d.comb += self.o.valid.eq(after(slots.depth + 1, among(last_pass[: self.limbs]) & last, "emitting"))

        written = Signal(range(max(width + 1, self._rounds)))
        m.d.sync += written.eq(Mux(writing, written + 1, 0))
        limb_of = {n: n - run.start for run in (first_pass, second_pass) for n in run}
        t_limb = look_up(slot, [limb_of.get(n, 0) for n in range(slots.length)])
        b_or_t = _ram(
            m,
            "b_and_t",
            [0] * (2 << len(written)),
            read=Mux(slot.any(), Cat(1, t_limb), Cat(0, round_)),
            write=Mux(loaded, Cat(1, written), Cat(0, b_limb)),
            data=Mux(loaded, self.o.payload.product, self.i.payload.b),
            enable=Mux(loaded, writing, self.i.valid),
        )

        total = Signal(LIMB)
        x, y, fetches = self._a_or_modulus(m, slot, received, self.i.valid & ~loaded), b_or_t, [0]
        t = Mux(after(1, among(first_pass) & round_.any() | among(second_pass), "adding"), b_or_t, 0)
        if slots.inverse:
            y = Mux(after(1, slot == slots.last_pass, "quotient"), total, b_or_t)
            fetches += [slots.inverse - 1, slots.last_pass]
        take_y = after(1, among(fetches), "take_y")
        m.d.comb += total.eq(multiply_add(m, self._family, x, y, t, take_y=take_y, enable=advance))

        def passing(limbs: Sequence[int], cycles: int) -> Value:
            if 0 in limbs:  # Slot 0 is also the idle state, so it cannot stand for a limb.
                return after(TO_SUM + cycles, among([1 + limb for limb in limbs]), "passing")
            return after(1 + TO_SUM + cycles, among(limbs), "passing")

        if isinstance(fold, TopFold):
            top = after(1 + slots.depth, among([width - 1, width]) & ~last, "top")
            product = fold.build(m, total, top=top, wait=slots.length - fold.limbs)
        else:
            product = fold.build(m, total, passing) if fold else total
        m.d.comb += self.o.payload.product.eq(product)
        return EnableInserter(advance)(m)

    def _count(self, m: Module) -> tuple[Signal, Signal, Signal, Signal]:
        """The slot, the round, how many limbs of the operands have come, and whether all have."""
        slots = self._round
        slot, round_ = Signal(range(slots.length)), Signal(range(self._rounds), name="round")
        received, loaded, in_time = Signal(range(self.limbs + 1)), Signal(), Signal(name="in_time")
        last = round_ == self._rounds - 1
        with m.If(self.i.valid & ~loaded):
            m.d.sync += [received.eq(received + 1), loaded.eq(received == self.limbs - 1)]
        with m.If(last & (slot == self._reopen - 1)):
            m.d.sync += [received.eq(0), loaded.eq(0)]
        # If the operands' last limbs are late, the first round has read stale ones and is done again.
        with m.If(slot == self.limbs - self._lead):
            m.d.sync += in_time.eq(loaded)
        with m.If(slot == slots.length - 1):
            m.d.sync += [slot.eq(0), round_.eq(Mux(last, 0, round_ + (in_time | round_.any())))]
        with m.Elif(slot.any() | (received >= self._lead)):
            m.d.sync += slot.eq(slot + 1)
        return slot, round_, received, loaded

    def _a_or_modulus(self, m: Module, slot: Value, received: Value, taking: Value) -> Value:
        """The factor x of the slot before. Its RAM has a word for each slot, zero where there is no x."""
        slots = self._round
        constants: dict[int, int] = {}  # For each slot, which limb of `configure` it takes.
        if slots.inverse:
            constants = {slots.inverse: 0} | {slots.last_pass + n: n + 1 for n in range(self._sum_limbs)}
        words, fixed = [0] * slots.length, 0 if self.loadable else self.configure(self.field.modulus)
        for n, index in constants.items():
            words[n] = (fixed >> LIMB * index) % (1 << LIMB)
        x = _ram(m, "a", words, read=slot, write=received + 1, data=self.i.payload.a, enable=taking)
        if not self.loadable:
            return x
        limb = Signal(LIMB, reset_less=True)
        m.d.sync += limb.eq(0)
        with m.Switch(slot):
            for n, index in constants.items():
                with m.Case(n):
                    m.d.sync += limb.eq(self.configuration[LIMB * index : LIMB * (index + 1)])
        return x | limb


def _ram(
    m: Module, name: str, words: list[int], *, read: Value, write: Value, data: Value, enable: Value
) -> Value:
    """A block RAM of limbs. No word that is read in the cycle that writes it is ever used.

    Yosys honours ``no_rw_check``, and adds no bypass, only where it merges the output register itself.
    """
    attrs = {"no_rw_check": "1", "ram_style": "block"}
    m.submodules[name] = ram = Memory(shape=LIMB, depth=len(words), init=words, attrs=attrs)
    ram.write_port()
    reader = ram.read_port(domain="comb")
    [writer] = ram.write_ports
    m.d.comb += [reader.addr.eq(read), writer.addr.eq(write), writer.data.eq(data), writer.en.eq(enable)]
    return delayed(m, reader.data, name=f"{name}_limb")
