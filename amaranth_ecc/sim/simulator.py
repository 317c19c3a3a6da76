"""Compiled simulation of a circuit: pin by pin, or job by job over its streams ``i`` and ``o``."""

import os
import struct
import weakref
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Self

from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.sim.build import Machine, NativeMachine
from amaranth_ecc.toolchain.netlist import Circuit

_SLICE = 1 << 16  # Cycles in one call, so that Ctrl-C is heard soon.
_JOB = struct.Struct("<7Q")
_RUNNING, _DONE = 0, 1
_VIOLATIONS = {
    2: "no answer within {patience:,} cycles",
    3: "an output that no complete input had asked for",
    4: "an output that changed or vanished before it was taken",
    5: "a payload while o.valid was low",
}


class Job(NamedTuple):
    """The payloads to send, and the number of payloads that answer them."""

    inputs: Sequence[int]
    outputs: int


@dataclass(frozen=True)
class Answer:
    """A job's outputs, and the numbers of the cycles in which it went in and came out."""

    outputs: list[int]
    offered: int
    first_taken: int
    last_taken: int
    first_valid: int
    last_valid: int

    @property
    def cycles(self) -> int:
        """From the first input offered to the last output valid."""
        return self.last_valid - self.offered

    @property
    def computing(self) -> int:
        """From the last input taken to the first output valid."""
        return self.first_valid - self.last_taken

    @property
    def latency(self) -> int:
        """From the first input taken to the first output valid."""
        return self.first_valid - self.first_taken


class StreamError(DesignError):
    """The design broke the rules of its streams after it had given ``answers``."""

    def __init__(self, symptom: str, answers: Sequence[Answer] = ()) -> None:
        super().__init__(f"The design gave {symptom}")
        self.symptom = symptom
        self.answers = answers


class Simulator:
    """One instance of a circuit, at power-up. Its inputs are 0 until they are set.

    With ``vcd``, every named signal is written to that file, at 10 ns a cycle, until `close`.
    """

    def __init__(self, circuit: Circuit, *, vcd: Path | None = None) -> None:
        self._ports = circuit.ports
        self._numbers = {name: number for number, name in enumerate(self._ports)}
        if vcd is not None:
            if circuit.untrusted:
                raise UsageError("A confined simulation cannot write a waveform")
            vcd.open("ab").close()  # Reports a bad path before the compiler's time is spent.
        self._machine: Machine
        if circuit.untrusted:
            self._machine = import_module("amaranth_ecc.sim.wasm").WasmMachine(circuit)
        else:
            self._machine = NativeMachine(circuit, waveform=vcd is not None)
        self._handle = self._machine.call("sim_create")
        self._scratch = self._machine.call("sim_allocate", max(map(self._bytes, self._ports)))
        if not circuit.untrusted:  # A WebAssembly instance frees all its memory by itself.
            weakref.finalize(self, self._machine.call, "sim_destroy", self._handle)
            weakref.finalize(self, self._machine.call, "sim_release", self._scratch)
        self._vcd = vcd
        if vcd is not None:
            with self._buffer(os.fsencode(vcd) + b"\0") as path:
                if not self._call("sim_open_waveform", path):
                    raise UsageError(f"Cannot write {vcd}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the waveform, if there is one."""
        path, self._vcd = self._vcd, None
        if path is not None and not self._call("sim_close_waveform"):
            raise DesignError(f"Could not write all of {path}; is the disk full?")

    def set(self, port: str, value: int) -> None:
        self._machine.write(self._scratch, value.to_bytes(self._bytes(port), "little"))
        self._call("sim_set", self._number(port, "input"), self._scratch)

    def get(self, port: str) -> int:
        """An output's value, once the inputs have had their effect."""
        self._call("sim_get", self._number(port, "output"), self._scratch)
        return int.from_bytes(self._machine.read(self._scratch, self._bytes(port)), "little")

    def tick(self, cycles: int = 1) -> None:
        for start in range(0, cycles, _SLICE):
            self._call("sim_tick", min(_SLICE, cycles - start))

    def tick_until(self, port: str, value: int, limit: int) -> int | None:
        """Tick until an edge sees ``value`` on an output of up to 32 bits.

        Gives the number of cycles run, that edge included, or None after ``limit`` cycles without it.
        """
        for start in range(0, limit, _SLICE):
            cycles = min(_SLICE, limit - start)
            passed = self._call("sim_tick_until", self._number(port, "output"), self._scratch, value, cycles)
            if passed < cycles:
                return start + passed + 1
        return None

    def reset(self) -> None:
        """Hold ``rst`` for one cycle, with both streams still."""
        for port in {"i__valid", "o__ready"} & self._ports.keys():
            self.set(port, 0)
        self.set("rst", 1)
        self.tick()
        self.set("rst", 0)

    def exchange(
        self,
        jobs: Sequence[Job],
        *,
        patience: int,
        back_to_back: bool = False,
        stall: int = 0,
        spacing: int = 0,
        seed: int = 0,
        blank: bool = False,
        rest: int = 4096,
        abandon_after: int | None = None,
    ) -> list[Answer]:
        """Send jobs on ``i`` and collect their answers from ``o``. Between inputs, ``i`` carries noise.

        patience: the most cycles without any transfer before the design counts as stuck.
        back_to_back: offer each job at once. Otherwise wait for the last answer, and then up to ``rest``
            cycles for ``i.ready``.
        stall: pause both streams at random, for up to so many cycles, as ``seed`` decides.
        spacing: leave a random gap of fewer cycles than this between jobs.
        blank: require a zero ``o.payload`` whenever ``o.valid`` is low.
        abandon_after: stop after so many cycles with the answers so far, ready for a `reset`.
        """
        assert all(job.inputs and job.outputs for job in jobs)
        table = b"".join(_JOB.pack(len(job.inputs), job.outputs, 0, 0, 0, 0, 0) for job in jobs)
        inputs = self._pack(word for job in jobs for word in job.inputs)
        size = self._bytes("o__payload") * sum(job.outputs for job in jobs)
        patience = min(patience, 2**31 - 1)
        with self._buffer(table) as times, self._buffer(inputs) as source, self._buffer(bytes(size)) as sink:
            options = back_to_back, blank, stall, spacing, patience, rest, seed % 2**31
            self._call("sim_begin", times, len(jobs), source, sink, *map(int, options))
            outcome, left = _RUNNING, 2**63 if abandon_after is None else abandon_after
            while outcome == _RUNNING and left > 0:
                outcome = self._call("sim_exchange", min(_SLICE, left))
                left -= _SLICE
            answered = min(self._call("sim_answered"), len(jobs))
            table, outputs = self._machine.read(times, _JOB.size * answered), self._machine.read(sink, size)
        self.set("i__valid", 0)

        words = self._unpack(outputs)
        answers = [
            Answer([next(words) for _ in range(job.outputs)], *cycles[2:])
            for job, cycles in zip(jobs, _JOB.iter_unpack(table), strict=False)
        ]
        if outcome not in (_RUNNING, _DONE):
            raise StreamError(_VIOLATIONS[outcome].format(patience=patience), answers)
        return answers

    def _pack(self, inputs: Iterable[int]) -> bytes:
        width = self._bytes("i__payload")
        return b"".join(word.to_bytes(width, "little") for word in inputs)

    def _unpack(self, outputs: bytes) -> Iterator[int]:
        width = self._bytes("o__payload")
        return (int.from_bytes(outputs[at : at + width], "little") for at in range(0, len(outputs), width))

    def _call(self, function: str, *arguments: int) -> int:
        return self._machine.call(function, self._handle, *arguments)

    def _bytes(self, port: str) -> int:
        return 4 * -(-self._ports[port].width // 32)

    def _number(self, port: str, direction: str) -> int:
        if self._ports[port].direction != direction:
            raise UsageError(f"Port {port} is not an {direction}")
        return self._numbers[port]

    @contextmanager
    def _buffer(self, data: bytes) -> Generator[int]:
        address = self._machine.call("sim_allocate", len(data))
        if not address:
            raise DesignError("The simulator has run out of memory")
        try:
            self._machine.write(address, data)
            yield address
        finally:
            self._machine.write(address, bytes(len(data)))  # Requests and replies hold secrets.
            self._machine.call("sim_release", address)
