"""What the gate found."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Counterexample:
    """One job that went wrong. Operands are hexadecimal, raw as the ports carried them."""

    problem: str
    operands: dict[str, str]
    expected: str
    got: str

    def __str__(self) -> str:
        operands = ", ".join(f"{name} = {value}" for name, value in self.operands.items())
        return (
            f"{self.problem}{' for ' if operands else ''}{operands}: expected {self.expected}, got {self.got}"
        )


@dataclass(frozen=True)
class Verdict:
    """``verified`` has a line for each check that passed. ``cycles`` and ``interval`` are as observed."""

    design: str
    curve: str
    verified: tuple[str, ...]
    cycles: int | None = None
    interval: float | None = None
    failure: Counterexample | None = None

    @property
    def passed(self) -> bool:
        return self.failure is None

    def __bool__(self) -> bool:
        return self.passed


class Wrong(Exception):
    """Ends the gate at its first counterexample."""

    def __init__(self, problem: str, operands: Mapping[str, int], expected: object, got: object) -> None:
        written = {name: f"{value:#x}" for name, value in operands.items()}
        self.counterexample = Counterexample(problem, written, str(expected), str(got))
        super().__init__(str(self.counterexample))
