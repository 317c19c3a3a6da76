"""Steps through the microcode. Nothing that it sees depends on an operand."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.cores.port import OPERATION_BITS
from amaranth_ecc.cores.prime.rom import Rom, instruction_layout
from amaranth_ecc.interfaces import Family
from amaranth_ecc.microcode.prime.isa import Action, JumpKind, Microcode, Parameter


class Sequencer(wiring.Component):
    """``issue`` marks the first cycle of each ``instruction``. ``resume`` ends a wait for the port.

    The ROM's output is the next instruction, and its address the one after that. So a jump takes four
    cycles: look the jump up, load the address, fetch, and advance.

    ``counts`` gives each loop count that depends on the curve, as a number or as a loaded setting.
    """

    job: stream.Interface
    resume: Signal
    issue: Signal
    waiting: Signal
    instruction: data.View

    def __init__(self, code: Microcode, family: Family, counts: Mapping[Parameter, int | Signal]) -> None:
        self._code, self._counts = code, counts
        self._family: Family = family
        super().__init__(
            {
                "job": In(stream.Signature(OPERATION_BITS)),
                "resume": In(1),
                "issue": Out(1),
                "waiting": Out(1, init=1),
                "instruction": Out(instruction_layout(code)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.rom = rom = Rom(self._code, self._family)
        current: Any = Signal(self.instruction.shape(), reset_less=True)
        address = Signal.like(rom.address, reset_less=True)
        elapsed = Signal(max(2, len(current.cycles)), reset_less=True)
        over, refetch, dispatching = Signal(), Signal(), Signal(name="dispatching")
        advance = Signal()
        m.d.comb += [
            self.instruction.eq(current),
            advance.eq(over | self.issue & current.brief.any()),
            rom.fetch.eq(advance | refetch),
            rom.address.eq(address),
        ]
        m.d.sync += [self.issue.eq(advance), elapsed.eq(elapsed + 1)]
        m.d.sync += over.eq(~self.waiting & (elapsed == current.cycles) | self.resume | refetch & dispatching)
        with m.If(self.issue):
            m.d.sync += self.waiting.eq((current.action != Action.WAIT) & (current.action < Action.COMPUTE))
        with m.If(advance):
            m.d.sync += [current.eq(rom.instruction), elapsed.eq(2), over.eq(0)]
            m.d.sync += [self.waiting.eq(0), dispatching.eq(0)]
        with m.If(rom.fetch):
            m.d.sync += address.eq(address + 1)
        self._jump(m, current, address, refetch, dispatching)
        return m

    def _jump(self, m: Module, current: Any, address: Signal, refetch: Signal, dispatching: Signal) -> None:
        code = self._code
        counts = [self._counts[j.count] if isinstance(j.count, Parameter) else j.count for j in code.jumps]
        count_bits = max(len(count) if isinstance(count, Signal) else count.bit_length() for count in counts)
        target, link = (
            Signal.like(address, reset_less=True),
            Signal.like(address, reset_less=True, name="link"),
        )
        count, iteration = Signal(count_bits, reset_less=True), Signal(count_bits, init=1, name="iteration")
        idle, looping, leaping = Signal(init=1), Signal(), Signal(name="leaping")

        m.d.sync += [looping.eq(0), leaping.eq(0), target.eq(0), count.eq(0)]
        with m.Switch(current.jump):
            for index, (jump, times) in enumerate(zip(code.jumps, counts, strict=True), 1):
                with m.Case(index):
                    m.d.sync += target.eq(link if jump.kind == JumpKind.RETURN else jump.target)
                    if jump.kind == JumpKind.LOOP:
                        m.d.sync += [looping.eq(self.issue), count.eq(times)]
                    else:
                        m.d.sync += leaping.eq(self.issue)
                    if jump.kind == JumpKind.CALL:
                        with m.If(self.issue):
                            m.d.sync += link.eq(address - 1)

        m.d.comb += self.job.ready.eq(idle)
        with m.If(self.issue & (current.action == Action.END)):
            m.d.sync += idle.eq(1)
        with m.If(idle):
            m.d.sync += [leaping.eq(self.job.valid), dispatching.eq(1), idle.eq(~self.job.valid)]
            with m.Switch(self.job.payload):
                *others, (_, last) = code.entries.items()
                for operation, entry in others:
                    with m.Case(int(operation)):
                        m.d.sync += target.eq(entry)
                with m.Default():
                    m.d.sync += target.eq(last)

        taken = Signal()
        m.d.comb += taken.eq(leaping | looping & (iteration != count))
        m.d.sync += refetch.eq(taken)
        with m.If(taken):
            m.d.sync += address.eq(target)
        # The count moves a cycle after the comparison, which keeps it out of that path.
        looped = Signal()
        m.d.sync += looped.eq(looping)
        with m.If(looped):
            m.d.sync += iteration.eq(1)
            with m.If(refetch):
                m.d.sync += iteration.eq(iteration + 1)
