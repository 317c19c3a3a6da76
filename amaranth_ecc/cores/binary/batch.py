"""Several jobs at once on one datapath, each in its own cycle of a round.

One ladder cannot fill a deep multiplier, because each bit's products depend on each other. So every
register becomes a ring with a stage for each job, and each step of the microcode lasts one round. The
multiplexers are the same, the multiplier is always busy, and a program sees it as that many times shallower.
"""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value

from amaranth_ecc.cores.binary.datapath import Datapath, Tap, derive
from amaranth_ecc.cores.binary.sequencer import Sequencer
from amaranth_ecc.cores.binary.slot import Slot
from amaranth_ecc.cores.port import Port
from amaranth_ecc.interfaces import Family
from amaranth_ecc.microcode.binary.compiler import Microcode
from amaranth_ecc.model.fields import BinaryField

_PATIENCE = 6  # Cycles to wait for another request. One that follows at once shows sooner.


def delayed(m: Module, value: Value, cycles: int, *, reset_less: bool = True) -> Value:
    for _ in range(cycles):
        stage = Signal(len(value), name="delayed", reset_less=reset_less)
        m.d.sync += stage.eq(value)
        value = stage
    return value


class BatchDatapath(Datapath):
    """A datapath whose signals belong, in each cycle, to the job that the one-hot ``phase`` names."""

    _rom_style = "logic"  # A block RAM would be the slowest path.

    def __init__(self, codes: Sequence[Microcode], width: int, family: Family, jobs: int) -> None:
        super().__init__(codes, width, family)
        self.phase = Signal(jobs, init=1)
        self._entering = {
            signal.name: Signal.like(signal, name_suffix="_entering") for signal in self.taps.values()
        }

    def _paced(self, sequencer: Sequencer) -> Any:
        return EnableInserter(self.phase[-1])(sequencer)

    def update(self, m: Module, register: Signal, value: Value, enable: Value) -> None:
        entering = self._entering.get(register.name, Signal.like(register))
        m.d.sync += entering.eq(Mux(enable, value, register))
        m.d.comb += register.eq(delayed(m, entering, len(self.phase) - 1, reset_less=register.reset_less))

    def derive(self, m: Module, field: BinaryField) -> dict[Tap, Value]:
        """Squares and tests start from a ring's first stage, and so have a cycle to themselves."""
        jobs = len(self.phase)
        early = derive(m, field, self.derived, self._entering.__getitem__)
        return {
            tap: delayed(m, value, (jobs - 1) * (1 if tap.squarings else 2)) for tap, value in early.items()
        }


def run_batches(m: Module, port: Port, slot: Slot, datapath: BatchDatapath) -> dict[str, Value]:
    """Gather the requests that come back to back, run them together, and answer them. Gives x and y."""
    phase, sequencer = datapath.phase, datapath.sequencer
    loaded = Signal.like(slot.turn, init=0)
    patience = Signal(_PATIENCE)
    m.d.sync += [phase.eq(phase.rotate_left(1)), patience.eq(Cat(1, patience))]

    # These are worked out a cycle ahead, since they go to every bit of the point.
    ahead = (phase.rotate_left(1) & slot.turn).any()
    m.d.sync += [slot.present.eq(ahead), slot.start.ready.eq(0)]
    point = {
        "x": Signal.like(slot.x, name="ring_x", reset_less=True),
        "y": Signal.like(slot.y, name="ring_y", reset_less=True),
    }
    for ring, coordinate in zip(point.values(), (slot.x, slot.y), strict=True):
        datapath.update(m, ring, coordinate, slot.start.ready)

    for scalar, own in zip(slot.scalars, phase, strict=True):
        m.d.comb += scalar.next_bit.eq(datapath.next_bit & own)
    m.d.comb += [
        datapath.flags["bit"].eq((Cat(scalar.bit for scalar in slot.scalars) & phase).any()),
        datapath.flags["swap"].eq((Cat(scalar.swap for scalar in slot.scalars) & phase).any()),
        slot.job.payload.eq(port.job.payload),
    ]

    with m.FSM(name="batch"):
        with m.State("gather"):
            m.d.comb += [slot.job.valid.eq(port.job.valid), port.job.ready.eq(1)]
            with m.If(~loaded.any()):
                m.d.sync += [
                    phase.eq(1),
                    patience.eq(0),
                ]  # So that a job's time does not depend on when it comes.
            with m.If(port.job.valid):
                m.next = "receive"
            with m.Elif(patience[-1]):
                m.next = "start"
        with m.State("receive"):
            with m.If(slot.start.valid & ahead):
                m.d.sync += slot.start.ready.eq(1)
                m.next = "load"
        with m.State("load"):
            m.d.sync += [
                loaded.eq(loaded | slot.turn),
                slot.turn.eq(slot.turn.rotate_left(1)),
                patience.eq(0),
            ]
            m.next = "gather"
            with m.If(slot.turn[-1]):
                m.next = "start"
        with m.State("start"):
            m.d.comb += [sequencer.select.valid.eq(1), sequencer.start.valid.eq(1)]
            m.d.sync += slot.turn.eq(1)
            with m.If(sequencer.start.ready & phase[-1]):
                m.next = "run"
        with m.State("run"), m.If(datapath.done):
            m.next = "answer"
        with m.State("answer"), m.If(ahead):
            m.next = "status"
        with m.State("status"):
            m.d.comb += slot.done.eq(1)
            m.d.sync += loaded.eq(loaded[1:])
            m.next = "results"
        with m.State("results"), m.If(~slot.busy):
            m.d.sync += [slot.turn.eq(Mux(loaded[0], slot.turn.rotate_left(1), 1)), patience.eq(0)]
            m.next = "gather"
            with m.If(loaded[0]):
                m.next = "answer"
    return {**point}
