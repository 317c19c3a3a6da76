"""Control for a batch of jobs: a token that passes one flip-flop for each round of the microcode.

A ROM, its address and its decoders are too deep for the clock that a batch reaches.
"""

from amaranth import Cat, Elaboratable, Module, ResetSignal, Signal, Value
from amaranth.lib import stream

from amaranth_ecc.cores.binary.sequencer import settings_of
from amaranth_ecc.field.prime.timeline import delayed
from amaranth_ecc.microcode.binary.compiler import Microcode, Sink, Step
from amaranth_ecc.microcode.binary.program import Sum

_DECODING_CYCLES = 2


class TokenSequencer(Elaboratable):
    """As a `Sequencer` for one ``code``, whose cycles are rounds of the one-hot ``phase``.

    A transfer on ``start`` takes more than a round, and ``select`` is valid for as long.
    """

    def __init__(self, code: Microcode, phase: Value) -> None:
        self._phase = phase
        self._rounds = [Step({})]
        self._loops: list[tuple[range, int]] = []
        for steps, repeat in code.loops:
            first = len(self._rounds)
            self._rounds += [step for step in steps for _ in range(step.cycles)]
            if repeat > 1:
                self._loops.append((range(first, len(self._rounds)), repeat))
        self.settings = settings_of(self._rounds)
        self._chosen = {
            (sink, setting): Signal(name=f"{sink.kind}_{sink.name}_{number}", reset_less=True)
            for sink, settings in self.settings.items()
            for number, setting in enumerate(settings)
        }
        self.select = stream.Signature(0, always_ready=True).create()
        self.start = stream.Signature(0).create()

    def chooses(self, sink: Sink, setting: Sum | None = None) -> Value:
        """Whether the upcoming round gives ``sink`` this setting, or any."""
        settings = self.settings[sink] if setting is None else [setting]
        return Cat(self._chosen[sink, each] for each in settings).any()

    def control(self, m: Module, name: str, value: Value) -> Value:
        """A fact about the upcoming round, during that round."""
        return delayed(m, value, len(self._phase), name=name)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        token = Signal(len(self._rounds), reset_less=True)
        tick = delayed(m, self._phase[(-2 - _DECODING_CYCLES) % len(self._phase)], name="tick")
        m.d.comb += self.start.ready.eq(tick & token[0])

        following: list[Value] = [self.start.valid & ~token[0], *token]
        for span, repeat in self._loops:
            # A loop has two rounds or more, so the count is in time for its end.
            end, name = token[span[-1]], f"laps_{span.start}"
            laps = count_down(m, repeat - 1, restart=token[0], step=tick & end, name=name)
            last_lap = delayed(m, laps == 0, name=f"{name}_over")
            following[span.start] |= end & ~last_lap
            following[span.stop] = end & last_lap
        with m.If(tick):
            m.d.sync += token.eq(Cat(following))
        # A cycle late, so that the reset itself need only reach the port and what stands by it.
        with m.If(delayed(m, ResetSignal(), name="was_reset")):
            m.d.sync += token.eq(0)

        for (sink, setting), chosen in self._chosen.items():
            rounds = Cat(
                bit
                for bit, step in zip(token, self._rounds, strict=True)
                if step.settings.get(sink) == setting
            )
            group = 4 if len(rounds) <= 64 else 16  # At most two LUTs on either side of the register.
            groups = Cat(rounds[start : start + group].any() for start in range(0, len(rounds), group))
            m.d.sync += chosen.eq(delayed(m, groups, name=f"{chosen.name}_groups").any())
        return m


def count_down(m: Module, top: int, *, restart: Value, step: Value, name: str) -> Value:
    """A count from ``top``, which falls two cycles after each ``step``. Two steps never adjoin."""
    count = Signal(max(1, top.bit_length()), reset_less=True, name=name)
    borrows = delayed(m, Cat(count[:place] == 0 for place in range(len(count))), name=f"{name}_borrows")
    flips = borrows & delayed(m, step, name=f"{name}_step").replicate(len(count))
    kept = (~restart).replicate(len(count))
    m.d.sync += count.eq((count ^ flips ^ top) & kept ^ top)
    return count
