"""Runs microcode on integers, in its own time, and refuses whatever the machine could not do."""

from bisect import insort
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from amaranth_ecc.errors import DesignError
from amaranth_ecc.microcode.prime.isa import (
    ALU,
    JUMP_CYCLES,
    Action,
    Condition,
    Function,
    Instruction,
    JumpKind,
    Microcode,
    Parameter,
    Verdict,
)
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.protocol import Operation, Status

Behaviour = Callable[[int, int, Function], int]


@dataclass(frozen=True)
class Outcome:
    status: Status
    results: list[int]
    cycles: int  # Without those spent waiting for the port.


class _File:
    """Registers whose writes land later. Each job starts with an empty one, but for the constants."""

    def __init__(self, name: str, contents: dict[int, int], blind: int) -> None:
        self._name, self._contents, self._blind = name, contents, blind
        self._pending: list[tuple[int, int, int]] = []

    def write(self, index: int, value: int, readable: int) -> None:
        insort(self._pending, (readable, index, value), key=lambda write: write[0])

    def read(self, index: int, now: int) -> int:
        while self._pending and self._pending[0][0] <= now:
            _, written, value = self._pending.pop(0)
            self._contents[written] = value
        if any(written == index and when <= now + self._blind for when, written, _ in self._pending):
            raise DesignError(f"{self._name} {index} is read in cycle {now}, as it is being written")
        if index not in self._contents:
            raise DesignError(f"{self._name} {index} is read in cycle {now}, before this job wrote it")
        return self._contents[index]


def emulate(
    code: Microcode,
    curve: Curve,
    units: Mapping[str, Behaviour],
    operation: Operation,
    operands: Sequence[int],
) -> Outcome:
    """Run one job. ``units`` says what each kind of arithmetic unit computes."""
    return _Job(code, curve, units).run(code.entries[operation], list(operands))


class _Job:
    def __init__(self, code: Microcode, curve: Curve, units: Mapping[str, Behaviour]) -> None:
        self._code, self._curve, self._units, self._machine = code, curve, units, code.machine
        constants = {index: self._number(constant) for index, constant in enumerate(code.constants)}
        self._registers = _File("Register", constants, blind=0 if code.machine.forwarding else 1)
        self._flags = _File("Flag", {}, blind=0)
        self._verdicts: dict[int, int] = {}  # From when each status holds.
        self._busy: dict[object, set[int]] = {}
        self._now = 0

    def _number(self, number: int | Parameter) -> int:
        return number if isinstance(number, int) else number.of(self._curve, self._machine.register_bits)

    def run(self, address: int, operands: list[int]) -> Outcome:
        status, results, iteration, link = Status.OK, list[int](), 1, 0
        while (instruction := self._code.instructions[address]).action != Action.END:
            address += 1
            if instruction.action == Action.INPUT:
                self._registers.write(instruction.destination, operands.pop(0), self._now)
            elif instruction.action == Action.STATUS:
                for verdict in (Verdict.INFINITY, Verdict.INVALID):
                    if self._verdicts.get(verdict, self._now + 1) <= self._now:
                        status = Status[verdict.name]
            elif instruction.action == Action.OUTPUT:
                result = self._registers.read(instruction.a, self._now)
                results.append(result if status == Status.OK else 0)
            elif instruction.action >= Action.COMPUTE:
                self._compute(instruction)
            self._now += instruction.cycles

            if instruction.jump:
                jump = self._code.jumps[instruction.jump - 1]
                if instruction.cycles < JUMP_CYCLES:
                    raise DesignError(f"Instruction {address - 1} is too short to jump")
                if jump.kind == JumpKind.CALL:
                    address, link = jump.target, address
                elif jump.kind == JumpKind.RETURN:
                    address = link
                elif iteration < self._number(jump.count):
                    address, iteration = jump.target, iteration + 1
                else:
                    iteration = 1
        return Outcome(status, results, self._now)

    def _claim(self, resource: object, after: int, length: int) -> None:
        cycles, busy = (
            range(self._now + after, self._now + after + length),
            self._busy.setdefault(resource, set()),
        )
        if not busy.isdisjoint(cycles):
            raise DesignError(f"Two instructions need {resource} at once, in cycle {self._now}")
        busy.update(cycles)

    def _compute(self, instruction: Instruction) -> None:
        machine, now = self._machine, self._now
        unit = machine.units[instruction.action - Action.COMPUTE]
        self._claim("the read ports", 0, machine.limbs)
        self._claim(f"unit {instruction.action - Action.COMPUTE}", 0, unit.interval)
        self._claim("the write port", machine.arrival(unit), machine.limbs)

        flipped = (instruction.a_flip or instruction.b_flip) and self._flags.read(instruction.flag, now)
        a = self._registers.read(instruction.a ^ (instruction.a_flip if flipped else 0), now)
        b = self._registers.read(instruction.b ^ (instruction.b_flip if flipped else 0), now)
        function, top = Function(instruction.function), machine.register_bits - 1
        if unit.kind == ALU:
            result = {Function.ADD: a + b, Function.SUBTRACT: a - b, Function.HALVE: (a >> 1) + b}[function]
        else:
            result = self._units[unit.kind](a, b, function)
        result %= 1 << machine.register_bits
        self._registers.write(instruction.destination, result, now + machine.latency(unit))

        holds = {
            Condition.NEGATIVE: result >> top,
            Condition.NOT_NEGATIVE: 1 - (result >> top),
            Condition.SIGN_CHANGED: (result ^ a) >> top,
        }[Condition(instruction.condition)]
        if instruction.verdict >= Verdict.FLAG:
            self._flags.write(instruction.verdict - Verdict.FLAG, holds, now + machine.flag_latency)
        elif holds:
            self._verdicts.setdefault(instruction.verdict, now + machine.flag_latency)
