"""The word-serial Montgomery multiplier, for the smallest FPGAs.

Each round takes one limb y of b and does T = (T + a·y + q·p) / 2^32, a limb a cycle::

    RAM: a, p ──x──┐
                   ├─ x·y + t ── − q ── + q ──┬── o
    RAM: b, T ─y,t─┘    └─ q ────┴──────┘     │
         └────────────────────────────────────┘

If p ends in 32 ones and its other limbs are 0 or ±1, as for P-256, q is the sum's lowest limb and two
adders fold it in as the sum streams by. Any other p takes a second pass, with x = p and y = q.
"""

from collections.abc import Container
from typing import NamedTuple

from amaranth import Cat, Const, Elaboratable, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.prime.rows import look_up
from amaranth_ecc.field.prime.scaled_modulus import signed_windows
from amaranth_ecc.field.prime.timeline import delayed
from amaranth_ecc.field.primitives import MULTIPLIER_LATENCY, multiply
from amaranth_ecc.interfaces import Family, Modulus, Multiplier
from amaranth_ecc.model.fields import PrimeField

LIMB = 32
HALF = LIMB // 2
TO_SUM = 1 + MULTIPLIER_LATENCY + 2
"""Cycles from a slot to its limb of the sum: the RAM, the DSP blocks and two levels of adders."""
FOLDING = 2

_LOW = Const(0)


def _limbs(bound: int) -> int:
    return -(-(bound - 1).bit_length() // LIMB)


class Round(NamedTuple):
    """The slots of a round, one a cycle. Slot 0 fetches y, and the first pass starts in slot 1."""

    length: int
    depth: int
    """Cycles from a slot to the writing of its limb."""
    last_pass: int
    """The slot of the lowest limb, which is dropped, in the pass that ends the round."""
    first_write: int
    last_write: int
    """The slot in which the last round sees the last write of T."""
    inverse: int | None = None
    """The slot that multiplies T by −1/p, if there is a second pass."""

    @classmethod
    def sparse(cls, limbs: int) -> "Round":
        depth = TO_SUM + FOLDING
        length = max(limbs + 1, depth + 2)  # A limb of T is written before the next round reads it.
        return cls(length, depth, 1, 2 + depth, limbs + 1 + depth - length)

    @classmethod
    def general(cls, limbs: int) -> "Round":
        inverse = max(limbs + 1, TO_SUM + 2) + 1
        second = inverse + TO_SUM - 1
        return cls(second + max(limbs, TO_SUM) + 1, TO_SUM, second, 1 + TO_SUM, limbs + 1 + TO_SUM, inverse)


class MontgomerySerial(Multiplier):
    """Word-serial Montgomery multiplier: 32-bit limbs, four DSP blocks and two small RAMs.

    Results are below 2p, and operands may be ``headroom`` times that.
    """

    def __init__(
        self, field: PrimeField, *, headroom: int = 1, modulus: Modulus = "fixed", family: Family = "ecp5"
    ) -> None:
        if headroom < 1:
            raise UsageError(f"The headroom must be at least 1, not {headroom}")
        self._family: Family = family
        loadable = modulus == "loadable"
        largest = 1 << field.bits if loadable else field.modulus
        limbs = _limbs(2 * headroom * largest)
        self._sum_limbs = _limbs((2 * headroom + 1) * largest)
        self._rounds = _limbs(4 * headroom**2 * largest)
        self._terms = None if loadable else self._sparse_terms(field.modulus)
        self._round = slots = (Round.sparse if self._terms else Round.general)(self._sum_limbs)

        # Work starts `_lead` limbs into the operands, as early as leaves the RAM's write port to the rest.
        self._lead = max(1, limbs - slots.first_write)
        self._reopen = max(slots.last_write + 1, slots.length - self._lead)
        last_round = self._lead + (self._rounds - 1) * slots.length
        super().__init__(
            field,
            latency=last_round + slots.last_pass + 1 + slots.depth,
            interval=last_round + self._reopen,
            scale=1 << LIMB * self._rounds,
            operand_bound=2 * headroom * field.modulus,
            result_bound=2 * field.modulus,
            limb_bits=LIMB,
            configuration_bits=LIMB + field.bits if loadable else 0,
        )

    @staticmethod
    def _sparse_terms(p: int) -> dict[int, int] | None:
        """The signs of p + 1 by limb, if the adders can fold q in: it is too late to subtract at limb 1."""
        terms = signed_windows(p + 1, gap=1)
        if any(column % LIMB for column in terms) or 0 in terms or terms.get(LIMB) == -1:
            return None
        return {column // LIMB: sign for column, sign in terms.items()}

    def configure(self, modulus: int) -> int:
        """−1/p modulo 2^32, and above it p."""
        return modulus << LIMB | -pow(modulus, -1, 1 << LIMB) % (1 << LIMB)

    def elaborate(self, platform: object) -> Elaboratable:
        m = Module()
        slots, width = self._round, self._sum_limbs
        advance = Signal()  # Everything stands still while a limb of the product waits.
        m.d.comb += advance.eq(self.o.ready | ~self.o.valid)

        slot, round_ = Signal(range(slots.length)), Signal(range(self._rounds), name="round")
        received = Signal(range(self.limbs + 1))
        loaded, in_time = Signal(), Signal()
        taking, last = self.i.valid & ~loaded, round_ == self._rounds - 1
        m.d.comb += self.i.ready.eq(~loaded & advance)
        with m.If(taking):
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

        def among(chosen: Container[int]) -> Value:
            return look_up(slot, [int(n in chosen) for n in range(slots.length)])

        def after(cycles: int, flag: Value, name: str) -> Value:
            stages = Signal(cycles, name=name)
            m.d.sync += stages.eq(Cat(flag, stages))
            return stages[-1]

        first_pass, last_pass = range(1, width + 1), range(slots.last_pass, slots.last_pass + width)
        second_pass = range(last_pass.start, last_pass.stop + 1) if slots.inverse else range(0)
        fetches = {0, slots.inverse - 1, slots.last_pass} if slots.inverse else {0}
        total, result = Signal(LIMB), Signal(LIMB)

        # The last pass drops its lowest limb, so its flags come one cycle after their slots.
        writes = after(1, among(last_pass) & ~last, "shifted")
        if slots.inverse:
            writes |= among(range(1, width + 2))
        writing = after(slots.depth, writes, "writing")
        emitting = after(slots.depth + 1, among(last_pass[: self.limbs]) & last, "emitting")
        m.d.comb += [self.o.valid.eq(emitting), self.o.payload.product.eq(result)]

        written = Signal(range(max(width + 1, self._rounds)))
        m.d.sync += written.eq(Mux(writing, written + 1, 0))
        limb_of = {n: n - run.start for run in (first_pass, second_pass) for n in run}
        t_limb = look_up(slot, [limb_of.get(n, 0) for n in range(slots.length)])
        b_or_t = _ram(
            m,
            "b_and_t",
            [0] * (2 << len(written)),
            read=Mux(slot.any(), Cat(1, t_limb), Cat(0, round_)),
            write=Mux(loaded, Cat(1, written), Cat(0, received)),
            data=Mux(loaded, result, self.i.payload.b),
            enable=Mux(loaded, writing, self.i.valid),
        )
        x = self._a_or_modulus(m, slot, received, taking)
        adding = after(1, among(first_pass) & round_.any() | among(second_pass), "adding")
        y = Mux(after(1, slot == slots.last_pass, "quotient"), total, b_or_t) if slots.inverse else b_or_t
        take_y = after(1, among(fetches), "take_y")
        m.d.comb += total.eq(self._multiply_add(m, x, y, Mux(adding, b_or_t, 0), take_y, advance))

        folded = total
        if self._terms:
            # Slots repeat, so the slot that is current when a limb passes stands for that limb.
            def passing(limbs: list[int], cycles: int) -> Value:
                return after(cycles, among([1 + limb for limb in limbs]), "passing")

            lowest = passing([0], TO_SUM)
            quotient = Signal(LIMB, reset_less=True)
            with m.If(lowest):
                m.d.sync += quotient.eq(total)
            for stage, sign in enumerate((-1, 1)):
                due = passing([limb for limb in self._terms if self._terms[limb] == sign], TO_SUM - 1 + stage)
                term = quotient & due.replicate(LIMB)
                term = delayed(m, ~term if sign < 0 else term, name="term")
                folded = _serial_sum(m, folded, term, restart=lowest, carry_in=sign < 0, name="folded")
                lowest = after(1, lowest, "lowest")
        m.d.comb += result.eq(folded)
        return EnableInserter(advance)(m)

    def _a_or_modulus(self, m: Module, slot: Value, received: Value, taking: Value) -> Value:
        """The factor x of the slot before. Its RAM has a word for each slot, zero where there is no x."""
        slots = self._round
        constants: dict[int, int] = {}  # For each slot, which limb of `configure` it takes.
        if slots.inverse:
            constants = {slots.inverse: 0} | {slots.last_pass + n: n + 1 for n in range(self._sum_limbs)}
        fixed = 0 if self.loadable else self.configure(self.field.modulus)
        words = [
            (fixed >> LIMB * constants[n]) % (1 << LIMB) if n in constants else 0 for n in range(slots.length)
        ]
        x = _ram(m, "a", words, read=slot, write=received + 1, data=self.i.payload.a, enable=taking)
        if not self.loadable:
            return x
        limb = Signal(LIMB, reset_less=True)
        m.d.sync += limb.eq(0)
        for n, index in constants.items():
            with m.If(slot == n):
                m.d.sync += limb.eq(self.configuration[LIMB * index : LIMB * (index + 1)])
        return x | limb

    def _multiply_add(self, m: Module, x: Value, y: Value, t: Value, take_y: Value, enable: Value) -> Value:
        """The limbs of x·y + t, where x and t are streams of limbs. A zero limb flushes the carries."""

        def part(x: Value, y: Value, addend: Value | None = None, late: bool = False) -> Value:
            return multiply(m, self._family, x, y, addend=addend, take_y=take_y, enable=enable, late=late)[
                :LIMB
            ]

        low, high = slice(0, HALF), slice(HALF, LIMB)
        outer = _serial_sum(m, part(x[low], y[low], t[low]), part(x[high], y[high], late=True), name="outer")
        inner = _serial_sum(m, part(x[high], y[low], t[high]), part(x[low], y[high]), name="inner")
        return _serial_sum(m, outer, Cat(delayed(m, inner[high], name="inner_high"), inner[low]), name="sum")


def _serial_sum(
    m: Module, x: Value, y: Value, *, name: str, restart: Value = _LOW, carry_in: bool = False
) -> Value:
    """The sum of two streams of limbs, a cycle later. The limb after a ``restart`` takes ``carry_in``."""
    limb, carry = Signal(LIMB, reset_less=True, name=name), Signal(reset_less=True, name=f"{name}_carry")
    total = Signal(LIMB + 1, name=f"{name}_next")
    m.d.comb += total.eq((Cat(carry, x) + Cat(carry, y))[1:])
    # A gate and not a reset, which would move the carry's register out of the chain's tile.
    m.d.sync += [limb.eq(total), carry.eq(total[-1] | restart if carry_in else total[-1] & ~restart)]
    return limb


def _ram(
    m: Module, name: str, words: list[int], *, read: Value, write: Value, data: Value, enable: Value
) -> Value:
    """A block RAM of limbs. No word that is read in the cycle that writes it is ever used.

    Yosys honours ``no_rw_check``, and adds no bypass, only where it merges the output register itself.
    """
    attrs = {"no_rw_check": 1, "ram_style": "block"}
    m.submodules[name] = ram = Memory(shape=LIMB, depth=len(words), init=words, attrs=attrs)
    writer, reader = ram.write_port(), ram.read_port(domain="comb")
    m.d.comb += [reader.addr.eq(read), writer.addr.eq(write), writer.data.eq(data), writer.en.eq(enable)]
    return delayed(m, reader.data, name=f"{name}_limb")
