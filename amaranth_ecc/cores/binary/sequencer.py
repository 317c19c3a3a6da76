"""The control store, which steps through microcode without ever seeing an operand."""

from collections.abc import Iterable, Sequence

from amaranth import Cat, Const, Elaboratable, Module, Signal, Value
from amaranth.lib import data, stream

from amaranth_ecc.cores.read_only import read_only
from amaranth_ecc.interfaces import Family
from amaranth_ecc.microcode.binary.compiler import Loop, Microcode, Sink, Step
from amaranth_ecc.microcode.binary.program import Sum

_IDLE, _AWAIT_START = Step({}), Step({}, cycles=0)


def settings_of(steps: Iterable[Step]) -> dict[Sink, list[Sum]]:
    """The distinct settings that each sink ever has."""
    settings: dict[Sink, list[Sum]] = {}
    for step in steps:
        for sink, setting in step.settings.items():
            if setting not in settings.setdefault(sink, []):
                settings[sink].append(setting)
    return settings


class Sequencer(Elaboratable):
    """Runs one of ``codes``: ``select`` says which, and the run begins with a transfer on ``start``.

    A word of the store has a field for each sink, which numbers the settings that the sink ever has. The step
    that `chooses` describes takes over after each cycle in which ``advance`` is high. Words are fetched
    ahead, between ``select`` and ``start``, so a slow block RAM costs neither cycles nor much of the clock.
    """

    def __init__(self, codes: Sequence[Microcode], family: Family) -> None:
        self._family: Family = family
        self._steps = [_IDLE]
        self._entries: list[int] = []
        self._loops: list[tuple[range, int]] = []
        for code in codes:
            self._entries.append(len(self._steps))
            for steps, repeat in [Loop([_AWAIT_START]), *code.loops]:
                if repeat > 1:
                    self._loops.append((range(len(self._steps), len(self._steps) + len(steps)), repeat))
                self._steps += steps

        self.settings = settings_of(self._steps)
        self._durations = list(dict.fromkeys(step.cycles for step in self._steps))
        fields = {_field(sink): range(len(settings) + 1) for sink, settings in self.settings.items()}
        self._layout = data.StructLayout({"duration": range(len(self._durations)), **fields})
        self._upcoming = Signal(self._layout, name="upcoming")

        self.select = stream.Signature(range(len(codes)), always_ready=True).create()
        self.start = stream.Signature(0).create()
        self.advance = Signal(init=1)

    def chooses(self, sink: Sink, setting: Sum | None = None) -> Value:
        """Whether the upcoming step gives ``sink`` this setting, or any."""
        field = self._upcoming[_field(sink)]
        return field != 0 if setting is None else field == 1 + self.settings[sink].index(setting)

    def control(self, m: Module, name: str, value: Value) -> Value:
        """A fact about the upcoming step, during that step. It is a register, since it goes to every bit."""
        control = Signal(len(value), name=name)
        with m.If(self.advance):
            m.d.sync += control.eq(value)
        return control

    def _encode(self, step: Step) -> int:
        fields = {_field(sink): 1 + self.settings[sink].index(value) for sink, value in step.settings.items()}
        return self._layout.const({"duration": self._durations.index(step.cycles), **fields}).as_bits()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        words = [self._encode(step) for step in self._steps]
        m.submodules.store = store = read_only(self._family, self._layout.size, words)
        fetch = store.read_port()
        primed = Signal()  # A reset does not clear the word that has been fetched.
        m.d.comb += [fetch.addr.eq(self._address(m)), fetch.en.eq(self.advance)]
        m.d.sync += primed.eq(1)
        with m.If(self.advance & primed):
            m.d.sync += self._upcoming.eq(fetch.data)

        left = Signal(range(max(self._durations) + 3), reset_less=True)
        with m.If(self.advance):
            with m.Switch(self._upcoming.duration):
                for index, cycles in enumerate(self._durations):
                    with m.Case(index):
                        m.d.sync += [
                            left.eq(cycles),
                            self.advance.eq(cycles == 1),
                            self.start.ready.eq(not cycles),
                        ]
        with m.Elif(self.start.ready):
            m.d.sync += [self.advance.eq(self.start.valid), self.start.ready.eq(~self.start.valid)]
        with m.Else():
            m.d.sync += [left.eq(left - 1), self.advance.eq(left == 2)]
        return m

    def _address(self, m: Module) -> Signal:
        address = Signal(range(len(self._steps)))
        laps = Signal(range(max((repeat for _, repeat in self._loops), default=2)))
        last_laps = Signal(
            len(self._loops)
        )  # A loop has two steps or more, so these are in time for its end.
        m.d.sync += last_laps.eq(Cat(laps == repeat - 1 for _, repeat in self._loops))
        with m.If(self.advance):
            with m.Switch(address):
                with m.Case(0):
                    with m.If(self.select.valid):
                        entries = Cat(Const(entry, len(address)) for entry in self._entries)
                        m.d.sync += address.eq(entries.word_select(self.select.payload, len(address)))
                with m.Case(*(entry - 1 for entry in self._entries[1:]), len(self._steps) - 1):
                    m.d.sync += address.eq(0)
                for (span, _), last_lap in zip(self._loops, last_laps, strict=True):
                    with m.Case(span[-1]):
                        with m.If(last_lap):
                            m.d.sync += [address.eq(span.stop), laps.eq(0)]
                        with m.Else():
                            m.d.sync += [address.eq(span.start), laps.eq(laps + 1)]
                with m.Default():
                    m.d.sync += address.eq(address + 1)
        return address


def _field(sink: Sink) -> str:
    return f"{sink.kind}_{sink.name}"
