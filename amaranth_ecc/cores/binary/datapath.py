"""A full-width datapath with only the registers and multiplexer inputs that its microcode uses."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Elaboratable, Module, Signal, Value

from amaranth_ecc.cores.binary.ram import ram
from amaranth_ecc.cores.binary.sequencer import Sequencer
from amaranth_ecc.cores.binary.token_sequencer import TokenSequencer
from amaranth_ecc.field.binary.logic import pairs, total
from amaranth_ecc.field.binary.squarer import square
from amaranth_ecc.field.prime.modular import gate
from amaranth_ecc.microcode.binary.compiler import DONE, NEXT_BIT, Microcode, Sink
from amaranth_ecc.microcode.binary.program import SCALAR_FLAGS, Sum
from amaranth_ecc.model.fields import BinaryField

_OR_GROUP = 16  # Two levels of LUTs.


class Tap(NamedTuple):
    """A source, squared some times."""

    source: str
    squarings: int = 0


Uses = dict[Tap, list[Value]]  # For each tap, the cases in which the upcoming step takes it.


class Terms(NamedTuple):
    """What a sink takes is the sum of these."""

    constants: list[Value]  # Their sum, if there are any.
    gated: list[tuple[Value, Value]]  # Each with its enable.
    plain: list[Value]


class Operands(NamedTuple):
    left: Signal
    right: Signal
    valid: Signal


class Datapath(Elaboratable):
    """Runs microcode on words of ``width`` bits. It knows no field, and has no multiplier of its own.

    Each register and operand is the XOR of the taps that the step enables, so one network is both its
    multiplexer and its adder. Its owner drives the scalar's ``flags`` and each of ``taps`` that is not a
    register: the inputs, constants and products, and the squares and tests that `derive` makes.
    """

    def __init__(self, codes: Sequence[Microcode], width: int, sequencer: Sequencer | TokenSequencer) -> None:
        self.sequencer = sequencer
        self._constants = {name for code in codes for name in code.program.constants}
        self._stored = sorted({name for code in codes for name in code.program.stored})
        self._width = width
        settings = self.sequencer.settings

        terms = [term for choices in settings.values() for setting in choices for term in setting]
        taps = [Tap(term.source, term.squarings) for term in terms if term.source not in self._stored]
        taps += [Tap(tap.source.rpartition(":")[2]) for tap in taps]
        taps += [Tap(sink.name) for sink in settings if sink.kind == "register"]
        self.taps = {
            tap: Signal(1 if ":" in tap.source else width, name=_name(tap), reset_less=True)
            for tap in dict.fromkeys(taps)
        }
        names = [
            *SCALAR_FLAGS,
            "invalid",
            "infinite",
            *(sink.name for sink in settings if sink.kind == "flag"),
        ]
        self.flags = {name: Signal(name=name, reset_less=True) for name in names}  # Each job clears them.
        self.operands = {
            int(unit): Operands(Signal(width, name="left"), Signal(width, name="right"), Signal(name="issue"))
            for kind, unit in sorted(settings)
            if kind == "left"
        }
        self.next_bit, self.done = Signal(), Signal()

    def __getitem__(self, source: str) -> Signal:
        return self.taps[Tap(source)]

    @property
    def derived(self) -> list[Tap]:
        """The taps that depend on the field."""
        return [tap for tap in self.taps if tap.squarings or ":" in tap.source]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sequencer = self.sequencer
        m.d.comb += [self.next_bit.eq(self._active(m, NEXT_BIT)), self.done.eq(self._active(m, DONE))]
        for unit, (left, right, valid) in self.operands.items():
            issue = self._issues(m, unit)
            m.d.comb += [
                left.eq(self._operand(m, Sink("left", str(unit)))),
                right.eq(self._operand(m, Sink("right", str(unit)))),
                valid.eq(issue),
            ]
        for sink, settings in self.sequencer.settings.items():
            if sink.kind == "flag":
                value, active = self._sum(m, sink), self._active(m, sink)
                flag, clear = self.flags[sink.name], self.sequencer.select.valid
                self.update(m, flag, ~clear & (flag | active & value), Const(1))
            elif sink.kind == "register":
                if any(term.source in self._stored for setting in settings for term in setting):
                    self._add_memory(m, sink)
                else:
                    self._load(m, sink)
        return m

    def update(self, m: Module, register: Signal, value: Value, enable: Value) -> None:
        """Make ``register`` a register of this datapath."""
        with m.If(enable):
            m.d.sync += register.eq(value)

    def _issues(self, m: Module, unit: int) -> Value:
        return self._active(m, Sink("left", str(unit)))

    def _operand(self, m: Module, sink: Sink) -> Value:
        return self._sum(m, sink)

    def _load(self, m: Module, sink: Sink) -> None:
        self.update(m, self[sink.name], self._sum(m, sink), self._active(m, sink))

    def derive(self, m: Module, field: BinaryField) -> dict[Tap, Value]:
        """The values of the `derived` taps, if the datapath is alone in ``field``."""
        return derive(m, field, self.derived, self.__getitem__)

    def _active(self, m: Module, sink: Sink) -> Value:
        return self.sequencer.control(m, f"{sink.kind}_{sink.name}_active", self.sequencer.chooses(sink))

    def _sum(self, m: Module, sink: Sink) -> Value:
        constants, gated, plain = self._terms(m, sink, self._uses(sink))
        return total([*constants, *pairs([gate(*term) for term in gated]), *plain])

    def _uses(self, sink: Sink) -> Uses:
        uses: Uses = {}
        for setting in self.sequencer.settings[sink]:
            for source, squarings, when in setting:
                flags = (self.flags[flag] == value for flag, value in when)
                use = Cat(self.sequencer.chooses(sink, setting), *flags).all()
                uses.setdefault(Tap(source, squarings), []).append(use)
        return uses

    def _terms(self, m: Module, sink: Sink, uses: Uses, *, gate_all: bool = False) -> Terms:
        settings = self.sequencer.settings[sink]
        # A term that a register takes whenever it takes anything needs no gate.
        always = set.intersection(*map(set, settings))
        if gate_all or (sink.kind in ("left", "right") and len(settings) > 1):
            always = set()

        constants, gated, plain = [], [], []
        for tap, cases in uses.items():
            if (*tap, ()) in always:
                plain.append(self.taps[tap])
                continue
            enable = self.sequencer.control(
                m, f"{sink.kind}_{sink.name}_takes_{_name(tap)}", Cat(cases).any()
            )
            (constants if tap.source in self._constants else gated).append((self.taps[tap], enable))
        return Terms([total(gate(*term) for term in constants)] if constants else [], gated, plain)

    def _add_memory(self, m: Module, reader: Sink) -> None:
        def address(sink: Sink) -> Value:
            def numbered(setting: Sum) -> Value:
                number = Const(self._stored.index(setting[0].source), range(len(self._stored)))
                return gate(number, self.sequencer.chooses(sink, setting))

            return self.sequencer.control(
                m, f"{sink.kind}_number", total(map(numbered, self.sequencer.settings[sink]))
            )

        depth, enable = len(self._stored), self._active(m, reader)
        write = ram(
            m, "register_file", depth, address=address(reader), enable=enable, output=self[reader.name]
        )
        m.d.comb += [
            write.addr.eq(address(Sink("address"))),
            write.data.eq(self._sum(m, Sink("write"))),
            write.en.eq(self._active(m, Sink("address"))),
        ]


def _name(tap: Tap) -> str:
    return tap.source.replace(":", "_") + (f"_to_the_{1 << tap.squarings}" if tap.squarings else "")


def derive(
    m: Module, field: BinaryField, taps: Iterable[Tap], value_of: Callable[[str], Value]
) -> dict[Tap, Value]:
    """The squares and tests among ``taps``. The outcome of a test comes a cycle after its source."""
    powers: dict[Tap, Value] = {}

    def power(tap: Tap) -> Value:
        if not tap.squarings:
            return value_of(tap.source)[: field.bits]
        if tap not in powers:
            powers[tap] = square(m, field, power(Tap(tap.source, tap.squarings - 1)))
        return powers[tap]

    def outcome(test: str, source: str) -> Value:
        value = power(Tap(source))
        if test == "trace":
            parts = (value & field.trace_mask).xor()
        else:
            parts = Cat(value[start : start + _OR_GROUP].any() for start in range(0, len(value), _OR_GROUP))
        partial = Signal(len(parts), name=f"{test}_{source}", reset_less=True)
        m.d.sync += partial.eq(parts)
        return ~partial.any() if test == "zero" else partial.any()

    return {tap: outcome(*tap.source.split(":")) if ":" in tap.source else power(tap) for tap in taps}
