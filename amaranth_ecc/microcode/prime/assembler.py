"""From a program to microcode: schedule each block, allocate registers, emit instructions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from amaranth_ecc.microcode.prime.isa import (
    JUMP_CYCLES,
    Action,
    Instruction,
    Jump,
    JumpKind,
    Machine,
    Microcode,
    Parameter,
    Verdict,
)
from amaranth_ecc.microcode.prime.program import (
    Block,
    Call,
    Choice,
    Constant,
    Exchange,
    Flag,
    Operand,
    Program,
    Routine,
    Step,
    Value,
    values_in,
)
from amaranth_ecc.microcode.prime.registers import Lifetimes, Span
from amaranth_ecc.microcode.schedule import Claim, Option, Task, schedule

# Outside loops, a step passes no more than this many earlier ones: early results only fill registers.
_OVERTAKE = 10


def _blocks(program: Program) -> list[Block]:
    routines = [*program.subroutines, *program.routines.values()]
    return [part for routine in routines for part in routine.parts if isinstance(part, Block)]


def constants_of(program: Program) -> list[Constant]:
    """The constants that the program reads, in the order of their registers."""
    reads = (value for block in _blocks(program) for step in block.steps for value in step.reads)
    return list(dict.fromkeys(value for value in reads if isinstance(value, Constant)))


def counts_of(program: Program) -> list[Parameter]:
    """The loop counts that depend on the curve."""
    return list(
        dict.fromkeys(block.count for block in _blocks(program) if isinstance(block.count, Parameter))
    )


def assemble(program: Program, machine: Machine) -> Microcode:
    assembler = _Assembler(machine)
    for subroutine in program.subroutines:
        assembler.add(subroutine, returns=True)
    entries = {operation: assembler.add(routine) for operation, routine in program.routines.items()}

    constants = constants_of(program)
    places = assembler.lifetimes.allocate(first_register=len(constants))
    places |= {constant: index for index, constant in enumerate(constants)}
    return Microcode(
        machine,
        instructions=tuple(encode(places) for encode in assembler.code),
        entries=entries,
        jumps=tuple(assembler.jumps),
        constants=tuple(constant.parameter for constant in constants),
        registers=1 + max(place for value, place in places.items() if not isinstance(value, Flag)),
        flags=1 + max((place for value, place in places.items() if isinstance(value, Flag)), default=0),
    )


class _Assembler:
    """Lays routines out in time. Instructions stay functions of the register allocation, which comes last."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._now = 0
        self._subroutines: dict[Routine, tuple[int, Span]] = {}
        self.code: list[Callable[[dict[Value, int]], Instruction]] = []
        self.jumps: list[Jump] = []
        self.lifetimes = Lifetimes()

    def add(self, routine: Routine, *, returns: bool = False) -> int:
        """Append a routine, and give its address."""
        address, began = len(self.code), self._now
        self._touch(routine.arguments)
        for part in routine.parts:
            match part:
                case Block() if part.steps:
                    self._block(part)
                case Exchange(action, value):
                    self._exchange(action, value)
                case Call(subroutine, arguments, results):
                    target, span = self._subroutines[subroutine]
                    self._touch(arguments)
                    self.lifetimes.call(self._now + 1, span)
                    self._wait(JUMP_CYCLES, Jump(JumpKind.CALL, target))
                    self._touch(results)
                case _:
                    pass
        if returns:
            self._wait(JUMP_CYCLES, Jump(JumpKind.RETURN))
            self._touch(routine.results)
            self._subroutines[routine] = address, (began, self._now)
            self._now += 1
        return address

    def _touch(self, values: list[Value], after: int = 0) -> None:
        for value in values:
            self.lifetimes.touch(value, self._now + after)

    def _jump(self, jump: Jump | None) -> int:
        if jump is None:
            return 0
        self.jumps.append(jump)
        return len(self.jumps)

    def _wait(self, cycles: int, jump: Jump | None = None) -> None:
        instruction = Instruction(Action.WAIT, cycles, jump=self._jump(jump))
        self.code.append(lambda places: instruction)
        self._now += cycles

    def _exchange(self, action: Action, value: Value | None) -> None:
        self._touch([value] if value else [], after=1)
        self._now += 3
        field = "a" if action == Action.OUTPUT else "destination"
        self.code.append(lambda places: Instruction(action, **{field: places[value] if value else 0}))

    def _options(self, step: Step) -> list[Option]:
        machine = self._machine
        soonest = min(map(machine.arrival, machine.units))
        return [
            Option(
                index,
                machine.latency(unit) if step.verdict is Verdict.NONE else machine.flag_latency,
                (
                    Claim("read", 0, machine.limbs),
                    Claim(index, 0, unit.interval),
                    # Offset so that the claim ends no later than the next block could first write.
                    Claim("write", machine.arrival(unit) - soonest, machine.limbs),
                ),
            )
            for index, unit in enumerate(machine.units)
            if unit.kind == step.kind
        ]

    def _tasks(self, block: Block) -> list[Task]:
        writers = {value: index for index, step in enumerate(block.steps) for value in step.writes}
        carried = {variable.current: writers[variable.following] for variable in block.variables}
        tasks = [Task(self._options(step)) for step in block.steps]
        for index, (step, task) in enumerate(zip(block.steps, tasks, strict=True)):
            for value in step.reads:
                if value in writers:
                    task.needs.append(writers[value])
                elif value in carried:
                    task.carried.append(carried[value])
                    if carried[value] != index:
                        tasks[carried[value]].after.append(index)
            if block.count is None and index >= _OVERTAKE:
                task.after.append(index - _OVERTAKE)
        return tasks

    def _block(self, block: Block) -> None:
        machine, is_loop = self._machine, block.count is not None
        plan = schedule(self._tasks(block), loop=is_loop, tail=JUMP_CYCLES, effort=40 if is_loop else 2)
        timed = sorted(zip(plan.starts, plan.options, block.steps, strict=True), key=lambda entry: entry[0])
        quiet = max(
            plan.period,
            plan.finish,
            *(start + c.offset + c.length for start, o, _ in timed for c in o.claims),
        )
        own = {value for step in block.steps for value in step.writes}
        jump = None if block.count is None else Jump(JumpKind.LOOP, len(self.code), block.count)

        for (start, option, step), end in zip(timed, [*(t[0] for t in timed[1:]), plan.period], strict=True):
            assert isinstance(option.unit, int)
            # Block RAM gives no defined value in the cycle before a write can be read.
            written = start + machine.latency(machine.units[option.unit]) - 1
            self._touch(step.reads, start)
            for value in step.writes:
                cycle = start + machine.flag_latency - 1 if isinstance(value, Flag) else written
                self._touch([value], cycle)
                if is_loop and cycle >= plan.period:  # It lands during the next iteration.
                    self._touch([value])
            if is_loop:
                self._touch([value for value in step.reads if value not in own], quiet)
            base = Instruction(Action.COMPUTE + option.unit, end - start)
            base = replace(base, jump=self._jump(jump)) if end == plan.period else base
            self.code.append(partial(_encode, base, step))
        for variable in block.variables:
            self._touch([*values_in(variable.initial), variable.current])
            self._touch([variable.current], quiet)
        self._now += plan.period
        if quiet > plan.period:
            self._wait(max(2, quiet - plan.period))


def _encode(base: Instruction, step: Step, places: dict[Value, int]) -> Instruction:
    def register_and_flip(operand: Operand) -> tuple[int, int]:
        if isinstance(operand, Choice):
            return places[operand.if_clear], places[operand.if_clear] ^ places[operand.if_set]
        return places[operand], 0

    (a, a_flip), (b, b_flip) = register_and_flip(step.a), register_and_flip(step.b)
    return replace(
        base,
        destination=places[step.result],
        a=a,
        b=b,
        a_flip=a_flip,
        b_flip=b_flip,
        flag=next((places[value] for value in step.reads if isinstance(value, Flag)), 0),
        function=step.function,
        condition=step.condition,
        verdict=Verdict.FLAG + places[step.verdict] if isinstance(step.verdict, Flag) else step.verdict,
    )
