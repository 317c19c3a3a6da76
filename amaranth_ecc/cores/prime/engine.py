"""The datapath: a sequencer, a register file, the ALU and the arithmetic units."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.cores.port import OPERATION_BITS, STATUS_BITS
from amaranth_ecc.cores.prime.alu import Alu
from amaranth_ecc.cores.prime.delay import delayed, stretched
from amaranth_ecc.cores.prime.register_file import RegisterFile
from amaranth_ecc.cores.prime.sequencer import Sequencer
from amaranth_ecc.cores.prime.settings import Settings
from amaranth_ecc.interfaces import Family
from amaranth_ecc.microcode.prime.isa import Action, Condition, Microcode, Parameter, Verdict
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.protocol import Operation, Status


def _any(values: Sequence[Value]) -> Value:
    return reduce(or_, values, Const(0))


class Engine(wiring.Component):
    """Runs ``code`` for the inner side of a `Port`.

    ``units`` are those of ``code.machine``, without the ALU. The schedule knows when each is free and
    when it answers, so their handshakes steer nothing. ``curve`` is fixed unless there are ``settings``.
    """

    job: stream.Interface
    operands: stream.Interface
    status: stream.Interface
    results: stream.Interface

    def __init__(
        self,
        code: Microcode,
        units: Sequence[Any],
        curve: Curve,
        family: Family,
        settings: Settings | None,
        *,
        result_bits: int,
    ) -> None:
        self._code, self._units, self._curve = code, units, curve
        self._family: Family = family
        self._machine, self._settings = code.machine, settings
        self._result_limbs = -(-result_bits // code.machine.limb_bits)
        limb = stream.Signature(code.machine.limb_bits)
        super().__init__(
            {
                "job": In(stream.Signature(OPERATION_BITS)),
                "operands": In(limb),
                "status": Out(stream.Signature(STATUS_BITS)),
                "results": Out(limb),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        code, room = self._code, self._machine.register_bits
        counts: dict[Parameter, int | Signal] = {}
        constants: list[int] = []
        loaded = Signal(self._settings.layout if self._settings else 0, reset_less=True)
        if self._settings:
            counts |= self._settings.connect(m, loaded, self._units)
        else:
            counts |= {
                j.count: j.count.of(self._curve, room) for j in code.jumps if isinstance(j.count, Parameter)
            }
            constants += [constant.of(self._curve, room) for constant in code.constants]

        m.submodules.sequencer = sequencer = Sequencer(code, self._family, counts)
        m.submodules.registers = registers = RegisterFile(code, self._family, constants)
        m.submodules.alu = alu = Alu(self._machine)
        wiring.connect(m, wiring.flipped(self.job), sequencer.job)

        instruction, flags = sequencer.instruction, Signal(code.flags, reset_less=True, name="flags")
        m.d.comb += [
            registers.flip.eq(flags.bit_select(instruction.flag, 1)),
            registers.read.eq(sequencer.issue),
            registers.a_index.eq(instruction.a),
            registers.a_flip.eq(instruction.a_flip),
            registers.b_index.eq(instruction.b),
            registers.b_flip.eq(instruction.b_flip),
        ]
        self._judge(m, sequencer, alu, flags)
        products = self._start_units(m, sequencer, registers, alu)
        receiving = self._exchange(m, sequencer, registers, Value.cast(loaded))
        self._write_back(m, sequencer, registers, products, receiving)
        return m

    def _start_units(self, m: Module, sequencer: Sequencer, registers: RegisterFile, alu: Alu) -> list[Value]:
        """Feed the units, and give their results."""
        machine, function = self._machine, sequencer.instruction.function
        start, alu_function = delayed(
            m,
            "alu_start",
            _issues(sequencer, Action.COMPUTE),
            machine.read_cycles - 1,
            machine.limbs,
            function,
        )
        m.d.comb += [
            alu.start.eq(start),
            alu.function.eq(alu_function),
            alu.a.eq(registers.a),
            alu.b.eq(registers.b),
        ]

        # One instruction reads at a time, so all units take whole operands from the same shift registers.
        gathered: list[Value] = []
        for name, limb in (("a", registers.a), ("b", registers.b)):
            earlier = Signal(
                machine.register_bits - machine.limb_bits, reset_less=True, name=f"gathered_{name}"
            )
            gathered.append(Cat(earlier, limb))
            m.d.sync += earlier.eq(gathered[-1][machine.limb_bits :])

        results: list[Value] = [alu.result]
        for index, (timing, unit) in enumerate(zip(machine.arithmetic, self._units, strict=True), 1):
            name = f"{timing.kind}{index}"
            m.submodules[name] = unit
            issued, spacing = _issues(sequencer, Action.COMPUTE + index), max(machine.limbs, timing.interval)
            start, unit_function = delayed(
                m, f"{name}_start", issued, machine.launch(timing), spacing, function
            )
            a, b = (registers.a, registers.b) if timing.limbs else gathered
            m.d.comb += [unit.i.payload.a.eq(a), unit.i.payload.b.eq(b), unit.o.ready.eq(1)]
            m.d.comb += unit.i.valid.eq(stretched(m, f"{name}_limbs", start, timing.limbs or 1))
            if "subtract" in unit.i.payload.shape().members:
                m.d.comb += unit.i.payload.subtract.eq(unit_function[0])
            (member,) = unit.o.payload.shape().members
            result = Signal(
                machine.limb_bits if timing.limbs else machine.register_bits, name=f"{name}_result"
            )
            m.d.comb += result.eq(unit.o.payload[member])  # This extends a sign.
            results.append(
                Mux(unit.o.valid, result, 0) if 0 < (timing.limbs or 0) < machine.limbs else result
            )
        return results

    def _judge(self, m: Module, sequencer: Sequencer, alu: Alu, flags: Signal) -> None:
        """Flags and the status, from the last limb of the ALU's results."""
        machine, instruction = self._machine, sequencer.instruction
        asked = Cat(instruction.verdict, instruction.condition)
        due, tag = delayed(
            m, "judge", _issues(sequencer, Action.COMPUTE), machine.flag_latency - 1, machine.limbs, asked
        )
        verdict, condition = tag[: len(instruction.verdict)], tag[len(instruction.verdict) :]
        against = Mux(condition == Condition.SIGN_CHANGED, alu.sign_of_a, condition == Condition.NOT_NEGATIVE)
        holds, invalid, infinity = Signal(), Signal(reset_less=True), Signal(reset_less=True, name="infinity")
        m.d.comb += holds.eq(alu.result[-1] ^ against)
        with m.If(due):
            m.d.sync += invalid.eq(invalid | holds & (verdict == Verdict.INVALID))
            m.d.sync += infinity.eq(infinity | holds & (verdict == Verdict.INFINITY))
            for index in range(len(flags)):
                with m.If(verdict == Verdict.FLAG + index):
                    m.d.sync += flags[index].eq(holds)
        m.d.comb += self.status.payload.eq(
            Mux(invalid, Status.INVALID, Mux(infinity, Status.INFINITY, Status.OK))
        )

        # A reset may have cut a curve's loading short, so it counts only once it has been answered.
        has_curve, loading = Signal(init=self._settings is None), Signal(name="loading")
        is_load = self.job.payload == Operation.LOAD_CURVE if self._settings else Const(0)
        with m.If(self.job.ready):
            m.d.sync += [invalid.eq(~has_curve & ~is_load), infinity.eq(0), loading.eq(is_load)]
        with m.Elif(loading):
            m.d.sync += has_curve.eq(has_curve | self.status.valid)

    def _exchange(self, m: Module, sequencer: Sequencer, registers: RegisterFile, loaded: Value) -> Value:
        """The instructions that wait for the port. Gives whether the next cycle writes a limb."""
        machine, action = self._machine, sequencer.instruction.action
        receiving, taken, sent = Signal(), Signal(), Signal(name="sent")
        moved = Signal(range(machine.limbs))
        last = Signal(reset_less=True)
        m.d.sync += last.eq(moved == Mux(action == Action.OUTPUT, self._result_limbs, machine.limbs) - 1)
        take = receiving & self.operands.valid & ~taken
        configuring = action == Action.CONFIGURE if self._settings else Const(0)

        with m.If(_issues(sequencer, Action.INPUT) | sequencer.issue & configuring):
            m.d.sync += receiving.eq(1)
        m.d.sync += taken.eq(take)
        m.d.comb += self.operands.ready.eq(taken)
        with m.If(taken & configuring):
            m.d.sync += loaded.eq(Cat(loaded, self.operands.payload)[machine.limb_bits :])

        asked = _issues(sequencer, Action.OUTPUT) | sent & ~last
        fetched, _ = delayed(m, "fetched", asked, machine.read_cycles, machine.read_cycles)
        m.d.sync += [
            sent.eq(self.results.valid & self.results.ready),
            self.results.valid.eq(fetched | self.results.valid & ~self.results.ready),
            self.status.valid.eq(_issues(sequencer, Action.STATUS) | self.status.valid & ~self.status.ready),
        ]
        m.d.comb += [self.results.payload.eq(registers.a), registers.read_on.eq(~sequencer.waiting | sent)]

        # Any later, and the next job would wait for this one's end: its cycle count would depend on that.
        m.d.comb += sequencer.resume.eq((taken | sent) & last | self.status.valid & self.status.ready)
        with m.If(taken | sent):
            m.d.sync += moved.eq(Mux(last, 0, moved + 1))
            with m.If(last):
                m.d.sync += receiving.eq(0)
        return take & ~configuring

    def _write_back(
        self, m: Module, sequencer: Sequencer, registers: RegisterFile, results: list[Value], receiving: Value
    ) -> None:
        """Each result's register is opened the cycle before the result comes."""
        machine, destination = self._machine, sequencer.instruction.destination
        dues = [
            delayed(
                m,
                f"due{index}_",
                _issues(sequencer, Action.COMPUTE + index),
                machine.arrival(unit) - 2,
                max(machine.limbs, unit.interval),
                destination,
            )
            for index, unit in enumerate(machine.units)
        ]
        dues.append((_issues(sequencer, Action.INPUT), destination))
        opening = Signal(len(dues))
        m.d.sync += [
            opening.eq(Cat(due for due, _ in dues)),
            registers.open.eq(_any([due for due, _ in dues])),
            registers.index.eq(_any([Mux(due, tag, 0) for due, tag in dues])),
            registers.write.eq(
                stretched(m, "writing", registers.open & ~opening[-1], machine.limbs) | receiving
            ),
        ]

        limbs: list[tuple[Signal, Value]] = []
        numbers: list[tuple[Signal, Value]] = []
        by_limb = [bool(unit.limbs) for unit in machine.units] + [True]
        for index, result in enumerate([*results, self.operands.payload]):
            chosen = Signal(reset_less=True, name=f"source{index}")
            with m.If(registers.open | (not by_limb[index])):
                m.d.sync += chosen.eq(opening[index])
            (limbs if by_limb[index] else numbers).append((chosen, result))
        for sources, in_use, bus in (
            (limbs, registers.narrow, registers.limb),
            (numbers, registers.whole, registers.number),
        ):
            m.d.comb += in_use.eq(_any([chosen for chosen, _ in sources]))
            m.d.comb += bus.eq(_any([Mux(chosen, result, 0) for chosen, result in sources]))


def _issues(sequencer: Sequencer, action: int) -> Value:
    return sequencer.issue & (sequencer.instruction.action == action)
