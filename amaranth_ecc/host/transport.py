"""How words reach a processor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from amaranth_ecc.errors import DesignError
from amaranth_ecc.sim.simulator import Answer, Job, Simulator
from amaranth_ecc.toolchain.facts import ProcessorFacts
from amaranth_ecc.toolchain.netlist import Netlist


class Transport(Protocol):
    def exchange(self, request: Sequence[int], reply_words: int) -> tuple[list[int], int]:
        """Send one request. Give the words of its reply, and the cycles that it took."""
        ...

    def close(self) -> None: ...


def patience_for(netlist: Netlist) -> int:
    """The cycles after which a processor counts as stuck: several times what a bit-serial one needs."""
    return 100_000 + 400 * netlist.curve.field.bits**2


def cycles_of(answer: Answer, facts: ProcessorFacts) -> int:
    """A job's cycle count. The papers leave out input and output, so their bare designs do too."""
    return answer.computing if facts.as_published else answer.cycles


class SimulatedTransport:
    def __init__(self, netlist: Netlist, *, vcd: Path | None = None) -> None:
        assert isinstance(netlist.facts, ProcessorFacts)
        self._facts = netlist.facts
        self._patience = patience_for(netlist)
        self._simulator = Simulator(netlist, vcd=vcd)
        self._interrupted = False

    def exchange(self, request: Sequence[int], reply_words: int) -> tuple[list[int], int]:
        if self._interrupted:  # The reply to the abandoned request would pass for this one's.
            raise DesignError("The simulated core was interrupted in mid-job; open it again")
        self._interrupted = True
        (answer,) = self._simulator.exchange([Job(request, reply_words)], patience=self._patience)
        self._interrupted = False
        return answer.outputs, cycles_of(answer, self._facts)

    def close(self) -> None:
        self._simulator.close()
