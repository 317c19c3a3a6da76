"""Fixed delays for events that are known to be far apart."""

from amaranth import Const, Module, Mux, Signal, Value

_LONGEST_SHIFT = 8  # Beyond this, a counter is smaller than a flip-flop for each cycle.


def delayed(
    m: Module, name: str, pulse: Value, cycles: int, spacing: int, tag: Value | None = None
) -> tuple[Value, Value]:
    """``pulse``, and the ``tag`` that came with it, ``cycles`` later. Pulses are ``spacing`` or more apart.

    The tag needs a register for each pulse in flight, not for each cycle.
    """
    tag = Const(0, 0) if tag is None else tag
    for stage, done in enumerate(range(0, cycles, spacing)):
        held = Signal(len(tag), reset_less=True, name=f"{name}_tag{stage}")
        with m.If(pulse | (spacing == 1)):
            m.d.sync += held.eq(tag)
        pulse, tag = _delayed_pulse(m, f"{name}{stage}", pulse, min(spacing, cycles - done)), held
    return pulse, tag


def _delayed_pulse(m: Module, name: str, pulse: Value, cycles: int) -> Value:
    if cycles <= _LONGEST_SHIFT:
        line = Signal(cycles, name=name)
        m.d.sync += line.eq(line << 1 | pulse)
        return line[-1]
    over = Signal(name=name)
    running, ending = _countdown(m, name, pulse, cycles - 1)
    m.d.sync += over.eq(running & ending)
    return over


def stretched(m: Module, name: str, pulse: Value, cycles: int) -> Value:
    """High for ``cycles`` cycles, from ``pulse`` on."""
    return pulse | _countdown(m, name, pulse, cycles - 1)[0] if cycles > 1 else pulse


def _countdown(m: Module, name: str, pulse: Value, cycles: int) -> tuple[Value, Value]:
    """What is high for ``cycles`` cycles after ``pulse``, and what marks the last of them."""
    running, left = (
        Signal(name=f"{name}_running"),
        Signal(range(cycles), reset_less=True, name=f"{name}_left"),
    )
    m.d.sync += [left.eq(Mux(running, left - 1, cycles - 1)), running.eq(pulse | running & (left != 0))]
    return running, left == 0
