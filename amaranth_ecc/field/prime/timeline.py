"""Control for a unit whose jobs take a fixed time and overlap."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream


def delayed(m: Module, value: Value, cycles: int = 1, *, name: str, reset_less: bool = True) -> Value:
    """``value`` as it was ``cycles`` ago."""
    for cycle in range(cycles):
        register = Signal(len(value), reset_less=reset_less, name=f"{name}_{cycle}" if cycle else name)
        m.d.sync += register.eq(value)
        value = register
    return value


def replica(m: Module, value: Value, index: int, *, name: str) -> Value:
    """A register for ``value``, whose content before the first clock and in a reset must not matter.

    Those with ``index`` 0 to 3 differ in just that, so that Yosys does not merge them.
    """
    initial = ((1 << len(value)) - 1) * (index & 1)
    register = Signal(len(value), init=initial, reset_less=index < 2, name=f"{name}_{index}")
    m.d.sync += register.eq(value)
    return register


class Timeline:
    """Paces stream ``i`` and says how long ago a job started. Cycle 0 is that of its handshake.

    Jobs start at least ``interval`` cycles apart. At most two are under way: a job lasts until the cycle
    in which ``finished`` is high.
    """

    def __init__(self, m: Module, i: stream.Interface, *, interval: int, finished: Value) -> None:
        self._m, self._valid, self._interval = m, i.valid, interval
        self._age = Signal(range(interval), name="age")  # Zero from the end of the interval on.
        self._pulses: dict[int, Value] = {0: i.valid & i.ready}
        self._reopen = Signal(name="reopen")
        jobs = Signal(range(3))
        m.d.sync += [
            self._age.eq(Mux(self.at(interval - 1), 0, self._age + (self._age.any() | self.at(0)))),
            jobs.eq(jobs + self.at(0) - finished),
        ]
        m.d.comb += [
            self._reopen.eq((self.at(interval - 1) | (self._age == 0)) & (jobs != 2)),
            i.ready.eq(self.ready()),
        ]

    def ready(self) -> Value:
        """A register of its own that equals ``i.ready``, to share out a large load."""
        ready = Signal(init=1)
        self._m.d.sync += ready.eq(Mux(ready, ~self._valid, self._reopen))
        return ready

    def at(self, cycle: int) -> Value:
        """High in that cycle of each job."""
        if cycle not in self._pulses:
            before = self._age == cycle - 1 if 1 < cycle < self._interval else self.at(cycle - 1)
            self._pulses[cycle] = pulse = Signal(name=f"cycle_{cycle}")
            self._m.d.sync += pulse.eq(before)
        return self._pulses[cycle]

    def during(self, first: int, cycles: int, *, name: str) -> Value:
        """A register of its own, high for ``cycles`` from cycle ``first`` (at least 1) of each job."""
        window = Signal(name=name)
        self._m.d.sync += window.eq(self.at(first - 1) | window & ~self.at(first + cycles - 1))
        return window
