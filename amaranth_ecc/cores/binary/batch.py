"""Several jobs at once on one datapath, each in its own cycle of a round.

One ladder cannot fill a deep multiplier, because each bit's products depend on each other. So every
register becomes a ring with a stage for each job, and each step of the microcode lasts one round. The
multiplexers are the same, the multiplier is always busy, and a program sees it as that many times shallower.
"""

from functools import partial

from amaranth import Cat, Const, Module, Mux, Signal, Value

from amaranth_ecc.cores.binary.datapath import Datapath, Tap, Terms, derive
from amaranth_ecc.cores.binary.token_sequencer import TokenSequencer
from amaranth_ecc.field.binary.logic import pairs, total
from amaranth_ecc.field.prime.modular import gate
from amaranth_ecc.field.prime.timeline import delayed
from amaranth_ecc.microcode.binary.compiler import Microcode, Sink, product_of
from amaranth_ecc.microcode.binary.program import Term
from amaranth_ecc.model.fields import BinaryField


def grace_cycles(jobs: int) -> int:
    """How late in its round a product may come, where the rings are long enough to allow it."""
    return int(jobs > 3)


class BatchDatapath(Datapath):
    """A datapath whose signals belong, in each cycle, to the job that the one-hot ``phase`` names.

    An enable crosses the whole datapath, so only one LUT follows it: terms are added in the next cycle.
    """

    operand_cycles = 1  # From a step to its ``operands``.

    def __init__(self, code: Microcode, width: int, jobs: int) -> None:
        self.phase = Signal(jobs, init=1)
        self._code, self._grace = code, grace_cycles(jobs)
        super().__init__([code], width, TokenSequencer(code, self.phase))
        self._next = {signal.name: Signal.like(signal, name_suffix="_next") for signal in self.taps.values()}

    def update(self, m: Module, register: Signal, value: Value, enable: Value) -> None:
        self._ring(m, register, delayed(m, Mux(enable, value, register), name=f"{register.name}_entering"))

    def _ring(self, m: Module, register: Signal, entered: Value, late: int = 0) -> None:
        value = delayed(m, entered, len(self.phase) - 2 - late, name=f"{register.name}_ring")
        m.d.sync += register.eq(value)
        if register.name in self._next:
            m.d.comb += self._next[register.name].eq(value)

    def _issues(self, m: Module, unit: int) -> Value:
        return Const(1)

    def _operand(self, m: Module, sink: Sink) -> Value:
        uses, product = self._uses(sink), Tap(product_of(0))
        if not (self._grace and product in uses):
            return _late_sum(m, self._terms(m, sink, uses), sink.kind)
        # The product comes late and leaves its LUT room for two parts, so x and y are added a cycle early.
        [(_, forward)] = self._terms(m, sink, {product: uses.pop(product)}).gated
        point = (
            gate(self._next[name], delayed(m, Cat(cases).any(), len(self.phase) - 1, name=f"takes_{name}"))
            for name in "xy"
            if (cases := uses.pop(Tap(name), None))
        )
        early = delayed(m, total(point), name=f"{sink.kind}_point")
        constants, gated, plain = self._terms(m, sink, uses)
        terms = [*(gate(*term) for term in gated), total([early, *constants, *plain])]
        parts = [delayed(m, part, name=f"{sink.kind}_part") for part in pairs(terms)]
        return total([*parts, gate(self.taps[product], delayed(m, forward, name="forward"))])

    def _load(self, m: Module, sink: Sink) -> None:
        register, uses, product = self[sink.name], self._uses(sink), Tap(product_of(0))
        late = partial(self._with_product, m)

        def unless_idle(terms: list[Value]) -> Value:
            value = Mux(late(self._active(m, sink)), total(map(late, terms)), late(register))
            return delayed(m, value, name=f"{sink.name}_entering")

        if len(self.sequencer.settings[sink]) == 1:
            entered = unless_idle(self._terms(m, sink, uses).plain)
        elif self._grace and len(uses) > 2 and self._takes_every_product(sink):
            # An idle multiplier gives 0·0, so the product needs no gate. That saves a LUT a bit.
            uses.pop(product, None)
            constants, gated, _ = self._terms(m, sink, uses, gate_all=True)
            entered = unless_idle([self.taps[product], *constants, *pairs([gate(*term) for term in gated])])
        else:  # Keeping its value is one more term of the register.
            uses.setdefault(Tap(sink.name), []).append(~self.sequencer.chooses(sink))
            constants, gated, _ = self._terms(m, sink, uses, gate_all=True)
            terms = Terms(
                [*map(late, constants)], [(late(value), late(enable)) for value, enable in gated], []
            )
            entered = _late_sum(m, terms, sink.name)
        self._ring(m, register, entered, self._grace)

    def _takes_every_product(self, sink: Sink) -> bool:
        """Whether ``sink`` takes any product that comes while it is being written."""
        product = Term(product_of(0))
        return all(
            product in step.settings[sink]
            or not any(product in setting for setting in step.settings.values())
            for loop in self._code.loops
            for step in loop.steps
            if sink in step.settings
        )

    def _with_product(self, m: Module, value: Value) -> Value:
        """``value`` when the product comes."""
        return value if value is self[product_of(0)] else delayed(m, value, self._grace, name="late")

    def derive(self, m: Module, field: BinaryField) -> dict[Tap, Value]:
        """Squares and tests start from a ring's last stage but one, and so have a cycle to themselves."""
        early = derive(m, field, self.derived, self._next.__getitem__)
        return {
            tap: delayed(m, value, 1 if tap.squarings else len(self.phase), name=self.taps[tap].name)
            for tap, value in early.items()
        }


def _late_sum(m: Module, terms: Terms, name: str) -> Value:
    """The sum of ``terms``, a cycle later."""
    constants, gated, plain = terms
    paired = len(gated) // 2 * 2
    parts = [*constants, *pairs([gate(*term) for term in gated[:paired]]), *plain]
    # A lone gate goes after the register. Before it, it would become a reset: see `with_logic_reset`.
    lone = (gate(*(delayed(m, part, name=f"{name}_lone") for part in term)) for term in gated[paired:])
    return total([*(delayed(m, part, name=f"{name}_part") for part in parts), *lone])
