"""Programs before scheduling: operations on values that have no registers yet."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from amaranth_ecc.microcode.prime.isa import ALU, Action, Condition, Function, Parameter, Verdict
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.protocol import Operation


class Value:
    """An integer that is assigned once. Values with one `home` must share a register."""

    def __init__(self) -> None:
        self._lodger_of: Value | None = None

    @property
    def home(self) -> "Value":
        return self._lodger_of.home if self._lodger_of else self

    def move_in_with(self, other: "Value") -> None:
        if self.home is not other.home:
            self.home._lodger_of = other.home


class Flag(Value):
    """A value of one bit, which lives among the flags."""


class Constant(Value):
    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self.parameter = parameter


@dataclass(frozen=True)
class Choice:
    """One of two values. It costs no instruction: whatever reads it picks the register."""

    flag: Flag
    if_set: Value
    if_clear: Value


Operand = Value | Choice


def values_in(*operands: Operand) -> list[Value]:
    parts = ((x.flag, x.if_set, x.if_clear) if isinstance(x, Choice) else (x,) for x in operands)
    return [value for part in parts for value in part]


@dataclass(eq=False)
class Step:
    """One computation, on any unit of a kind."""

    kind: str
    function: Function
    a: Operand
    b: Operand
    result: Value = field(default_factory=Value)
    condition: Condition = Condition.NEGATIVE
    verdict: Verdict | Flag = Verdict.NONE

    @property
    def reads(self) -> list[Value]:
        return values_in(self.a, self.b)

    @property
    def writes(self) -> list[Value]:
        return [self.result, self.verdict] if isinstance(self.verdict, Flag) else [self.result]


@dataclass
class Variable:
    """A loop's body reads ``current``, which is ``initial`` at first and then the last ``following``."""

    initial: Operand
    current: Value
    following: Value


@dataclass(eq=False)
class Block:
    """Steps that are scheduled together: once, or ``count`` times as a loop."""

    steps: list[Step] = field(default_factory=list)
    count: int | Parameter | None = None
    variables: list[Variable] = field(default_factory=list)


@dataclass(eq=False)
class Exchange:
    """An instruction that waits for the port. It reads or writes ``value``, if it has one."""

    action: Action
    value: Value | None = None


@dataclass(eq=False)
class Routine:
    """The program of one operation, or a subroutine, which calls no other."""

    parts: list["Block | Exchange | Call"] = field(default_factory=list)
    arguments: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)


@dataclass(eq=False)
class Call:
    routine: Routine
    arguments: list[Value]
    results: list[Value]


class Program:
    """Records the routines of one core, as its methods are called."""

    def __init__(self) -> None:
        self.routines: dict[Operation, Routine] = {}
        self.subroutines: list[Routine] = []
        self.register_bits = 0  # The fewest that hold every value, with its sign.
        self._constants: dict[str, Constant] = {}
        self._routine = Routine()
        self.block = Block()
        self.zero = self.constant("0", lambda curve, bits: 0)
        self.one = self.constant("1", lambda curve, bits: 1)

    def constant(self, name: str, of: Callable[[Curve, int], int]) -> Constant:
        """The number that `Parameter` describes. One name is one constant."""
        return self._constants.setdefault(name, Constant(Parameter(name, of)))

    def make_room(self, magnitude_bits: int) -> None:
        self.register_bits = max(self.register_bits, magnitude_bits + 1)

    def compute(self, kind: str, a: Operand, b: Operand, function: Function = Function.ADD) -> Value:
        if isinstance(a, Choice) and isinstance(b, Choice) and a.flag is not b.flag:
            b = self.copy(b)  # An instruction looks at one flag.
        self.block.steps.append(Step(kind, function, a, b))
        return self.block.steps[-1].result

    def add(self, a: Operand, b: Operand) -> Value:
        return self.compute(ALU, a, b)

    def subtract(self, a: Operand, b: Operand) -> Value:
        return self.compute(ALU, a, b, Function.SUBTRACT)

    def halve(self, a: Operand) -> Value:
        return self.compute(ALU, a, self.zero, Function.HALVE)

    def copy(self, a: Operand) -> Value:
        return self.add(a, self.zero)

    def settled(self, a: Operand) -> Value:
        return self.copy(a) if isinstance(a, Choice) else a

    def select(self, flag: Flag, if_set: Operand, if_clear: Operand) -> Choice:
        return Choice(flag, self.settled(if_set), self.settled(if_clear))

    def _judge(self, a: Operand, condition: Condition, verdict: Verdict | Flag) -> None:
        """Have the step that computes ``a`` give the verdict, or else a copy of it."""
        step = next((step for step in self.block.steps if step.result is a), None)
        if step is None or step.kind != ALU or step.verdict is not Verdict.NONE:
            self.copy(a)
            step = self.block.steps[-1]
        step.condition, step.verdict = condition, verdict

    def is_negative(self, a: Operand) -> Flag:
        self._judge(a, Condition.NEGATIVE, flag := Flag())
        return flag

    def is_less(self, a: Operand, b: Operand) -> Flag:
        return self.is_negative(self.subtract(a, b))

    def shift_out(self, a: Operand) -> tuple[Value, Flag]:
        """2a, and whether the top two bits of ``a`` differ."""
        doubled = self.add(a, a)
        self._judge(doubled, Condition.SIGN_CHANGED, flag := Flag())
        return doubled, flag

    def require_less(self, a: Operand, b: Operand) -> None:
        """Answer ``INVALID`` in the end unless a < b."""
        self._judge(self.subtract(a, b), Condition.NOT_NEGATIVE, Verdict.INVALID)

    def infinity_if_zero(self, a: Operand) -> None:
        self._judge(self.subtract(a, self.one), Condition.NEGATIVE, Verdict.INFINITY)

    def subtract_if_no_less(self, a: Operand, b: Operand) -> Choice:
        a = self.settled(a)
        difference = self.subtract(a, b)
        return self.select(self.is_negative(difference), a, difference)

    def _append(self, part: Block | Exchange | Call) -> None:
        self._routine.parts += [self.block, part]
        self.block = Block()

    def exchange(self, action: Action, value: Value | None = None) -> None:
        self._append(Exchange(action, value))

    def receive(self, count: int) -> list[Value]:
        operands = [Value() for _ in range(count)]
        for operand in operands:
            self.exchange(Action.INPUT, operand)
        return operands

    def reply(self, *results: Operand) -> None:
        values = [self.settled(result) for result in results]
        self.exchange(Action.STATUS)
        for value in values:
            self.exchange(Action.OUTPUT, value)

    @contextmanager
    def aside(self) -> Generator[Block]:
        """Record steps in a block of their own, which is not yet part of the program."""
        outer, self.block = self.block, Block()
        inner = self.block
        yield inner
        assert self.block is inner, "Loops hold nothing but steps"
        self.block = outer

    def repeat(
        self,
        count: int | Parameter,
        initial: Sequence[Operand],
        body: Callable[[list[Value]], Sequence[Operand]],
    ) -> list[Value]:
        """The state after ``body`` has mapped it ``count`` times."""
        state = [Flag() if isinstance(operand, Flag) else Value() for operand in initial]
        with self.aside() as loop:
            for start, current, end in zip(initial, state, body(state), strict=True):
                following = end if isinstance(end, Value) and _can_replace(loop, end, current) else None
                assert following or not isinstance(current, Flag), "Flags cannot be copied"
                loop.variables.append(Variable(start, current, following or self.copy(end)))
                loop.variables[-1].following.move_in_with(current)
            assert all(_is_written_last(loop, v.following, v.current) for v in loop.variables)
        loop.count = count
        self._append(loop)
        return state

    @contextmanager
    def _recording(self, routine: Routine) -> Generator[None]:
        self._routine, self.block = routine, Block()
        yield
        routine.parts.append(self.block)
        self._start_variables(routine)

    @contextmanager
    def operation(self, operation: Operation) -> Generator[None]:
        with self._recording(self.routines.setdefault(operation, Routine())):
            yield
            self.exchange(Action.END)

    def subroutine(self, count: int, body: Callable[..., Sequence[Operand]]) -> Callable[..., list[Value]]:
        """Record ``body`` once, with ``count`` arguments. What is returned records a call of it."""
        routine = Routine(arguments=[Value() for _ in range(count)])
        with self._recording(routine):
            routine.results = [self.settled(result) for result in body(*routine.arguments)]
        self.subroutines.append(routine)

        def call(*arguments: Operand) -> list[Value]:
            passed, returned = [self.copy(a) for a in arguments], [Value() for _ in routine.results]
            for outer, inner in zip(passed + returned, routine.arguments + routine.results, strict=True):
                outer.move_in_with(inner)
            self._append(Call(routine, passed, returned))
            kept = [self.copy(result) for result in returned]
            self._append(Block())  # The next call's arguments may go where these results were.
            return kept

        return call

    def _start_variables(self, routine: Routine) -> None:
        """Let each loop variable take its initial value's register, or a copy's if that is needed again."""
        needed = set(routine.results)
        for index, part in reversed(list(enumerate(routine.parts))):
            match part:
                case Exchange(Action.OUTPUT, Value() as value):
                    needed.add(value)
                case Block(steps, _, variables):
                    needed.update(value for step in steps for value in step.reads)
                    for variable in variables:
                        start = variable.initial
                        if isinstance(start, Choice | Constant) or start in needed:
                            before = routine.parts[index - 1]
                            assert isinstance(before, Block)
                            assert not isinstance(start, Flag), "Flags cannot be copied"
                            before.steps.append(Step(ALU, Function.ADD, start, self.zero))
                            needed.update(values_in(start))
                            variable.initial = start = before.steps[-1].result
                        needed.add(start)
                        start.move_in_with(variable.current)
                case _:
                    pass


def _is_written_last(loop: Block, new: Value, old: Value) -> bool:
    writer = next((index for index, step in enumerate(loop.steps) if new in step.writes), None)
    return writer is not None and not any(old in step.reads for step in loop.steps[writer + 1 :])


def _can_replace(loop: Block, new: Value, old: Value) -> bool:
    return new.home is new and _is_written_last(loop, new, old)
