"""Register allocation, from the times at which values are written and read."""

from collections import defaultdict

from amaranth_ecc.microcode.prime.program import Constant, Flag, Value

Span = tuple[int, int]  # First and last cycle.


class Lifetimes:
    """When each value needs its register, on a time line where every routine and loop body stands once."""

    def __init__(self) -> None:
        self._spans: dict[Value, Span] = {}
        self._calls: list[tuple[int, Span]] = []

    def touch(self, value: Value, cycle: int) -> None:
        if not isinstance(value, Constant):
            first, last = self._spans.get(value, (cycle, cycle))
            self._spans[value] = min(first, cycle), max(last, cycle)

    def call(self, cycle: int, subroutine: Span) -> None:
        self._calls.append((cycle, subroutine))

    def allocate(self, first_register: int) -> dict[Value, int]:
        """The register or flag of each value."""
        households: defaultdict[Value, list[Span]] = defaultdict(list)
        for value, (first, last) in self._spans.items():
            households[value.home].append((first, last))
            households[value.home] += [span for cycle, span in self._calls if first < cycle < last]

        files: dict[bool, list[list[Span]]] = {False: [], True: []}
        places: dict[Value, int] = {}
        for home, spans in sorted(households.items(), key=lambda household: min(household[1])):
            is_flag = isinstance(home, Flag)
            file = files[is_flag]
            index = next((i for i, taken in enumerate(file) if not _overlap(taken, spans)), len(file))
            if index == len(file):
                file.append([])
            file[index] += spans
            places[home] = index if is_flag else first_register + index
        return {value: places[value.home] for value in self._spans}


def _overlap(these: list[Span], those: list[Span]) -> bool:
    return any(a <= d and c <= b for a, b in these for c, d in those)
