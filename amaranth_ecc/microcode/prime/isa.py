"""The instruction set, and the timing of the machine that runs it.

The machine issues one instruction at a time and never looks at its data: each instruction says how
many cycles pass before the next, and its result is written a fixed time later. The only jumps are
counted loops and calls. A secret can choose between two registers, and nothing else.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from amaranth_ecc.model.curves import Curve
from amaranth_ecc.protocol import Operation

ALU = "alu"
ALU_LATENCY = 2
JUMP_CYCLES = 4  # An instruction that may jump lasts this long at least, to refill the fetch pipeline.


class Action(IntEnum):
    """What an instruction does. ``COMPUTE + u`` starts unit ``u``, and the ALU is unit 0."""

    WAIT = 0
    INPUT = 1  # The next operand goes to `destination`.
    CONFIGURE = 2  # The next operand is shifted into the settings.
    STATUS = 3
    OUTPUT = 4  # Register `a` is the next result.
    END = 5
    COMPUTE = 6


class Function(IntEnum):
    ADD = 0
    SUBTRACT = 1
    HALVE = 2  # a/2, rounded down, + b; for a that is not negative.


class Condition(IntEnum):
    """A fact about the two's complement result of the ALU."""

    NEGATIVE = 0
    NOT_NEGATIVE = 1
    SIGN_CHANGED = 2  # From that of `a`. Doubling a number gives the XOR of its top two bits.


class Verdict(IntEnum):
    """Where a condition goes. The two statuses stay set until the job ends; ``FLAG + f`` is flag ``f``."""

    NONE = 0
    INVALID = 1
    INFINITY = 2
    FLAG = 3


@dataclass(frozen=True)
class Instruction:
    """The fields that most instructions use come first, so that the rest can be cheap logic."""

    action: int = Action.WAIT
    cycles: int = 0  # Until the next instruction; 0 when that is up to the port.
    destination: int = 0
    a: int = 0
    b: int = 0
    function: int = Function.ADD
    jump: int = 0  # 1 + the index of its jump.
    verdict: int = Verdict.NONE
    flag: int = 0
    a_flip: int = 0  # While `flag` is set, the operand is register `a ^ a_flip`.
    b_flip: int = 0
    condition: int = Condition.NEGATIVE


@dataclass(frozen=True, eq=False)
class Parameter:
    """A public number that follows from the curve and the bits in a register."""

    name: str
    of: Callable[[Curve, int], int]


class JumpKind(Enum):
    LOOP = auto()
    CALL = auto()
    RETURN = auto()


@dataclass(frozen=True)
class Jump:
    kind: JumpKind
    target: int = 0
    count: int | Parameter = 1  # How often a loop's body runs; at least once.


@dataclass(frozen=True)
class Unit:
    """An arithmetic unit of a ``kind``. It takes whole operands at once unless it has ``limbs``."""

    kind: str
    latency: int
    interval: int
    limbs: int | None = None


@dataclass(frozen=True)
class Machine:
    """A register file that moves a number as ``limbs`` limbs, and the units around it.

    With ``forwarding`` there is one limb, the file is LUT RAM, and a result can be an operand in the
    next cycle. Otherwise the file is block RAM, with registers on both sides.
    """

    limb_bits: int
    limbs: int
    forwarding: bool
    arithmetic: tuple[Unit, ...]
    block_rom: bool = True  # Or else the microcode is logic.

    @property
    def units(self) -> tuple[Unit, ...]:
        return Unit(ALU, ALU_LATENCY, self.limbs, self.limbs), *self.arithmetic

    @property
    def register_bits(self) -> int:
        return self.limb_bits * self.limbs

    @property
    def read_cycles(self) -> int:
        """From an instruction's issue to its operands' first limbs."""
        return 2 if self.forwarding else 3

    def launch(self, unit: Unit) -> int:
        """From issue until the unit starts."""
        return self.read_cycles + (0 if unit.limbs else self.limbs - 1)

    def arrival(self, unit: Unit) -> int:
        """From issue until the unit gives its result."""
        return self.launch(unit) + unit.latency

    def latency(self, unit: Unit) -> int:
        """From issue until an instruction that reads the result can issue."""
        return self.arrival(unit) + (-1 if self.forwarding else 1)

    @property
    def flag_latency(self) -> int:
        """The same for a verdict, which needs the last limb."""
        return self.read_cycles + ALU_LATENCY + self.limbs


@dataclass(frozen=True)
class Microcode:
    machine: Machine
    instructions: tuple[Instruction, ...]
    entries: Mapping[Operation, int]
    jumps: tuple[Jump, ...]
    constants: tuple[Parameter, ...]  # What the lowest registers hold.
    registers: int
    flags: int
