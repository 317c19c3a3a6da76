"""A simulated board on a pseudo-terminal, for anything that would talk to a real one."""

import os
import select
import threading
from collections import deque
from contextlib import suppress
from typing import Self

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.bus.board_top import BoardTop
from amaranth_ecc.bus.known_answers import PATIENCE
from amaranth_ecc.bus.uart import MIN_DIVISOR, Uart
from amaranth_ecc.catalog import Design
from amaranth_ecc.deploy.subject import choose_core
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.interfaces import Family
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.sim.simulator import Simulator
from amaranth_ecc.toolchain.netlist import elaborate

_SLICE = 2_000  # Cycles between looks at the terminal: many bytes' time.
_IDLE_SECONDS = 0.05


class Emulator:
    """The board top, UART included, serving on the terminal ``port`` from a thread until it is closed."""

    def __init__(self, design: str | Design, curve: str | Curve, family: Family) -> None:
        if not hasattr(os, "openpty"):
            raise UsageError("An emulated board needs a pseudo-terminal, which this system lacks")
        import tty

        design, curve = choose_core(design, curve)
        top = BoardTop(design.build(curve, family), design=design.name, family=family)
        self._simulator = Simulator(elaborate(_Cable(top)))
        self._simulator.reset()
        if self._simulator.tick_until("listening", 1, PATIENCE) is None:
            raise DesignError(f"{design.name} did not finish its power-up test in {PATIENCE:,} cycles")
        self._simulator.tick(_SLICE)
        self.passed = bool(self._simulator.get("passed"))

        # Our own handle on the host's end keeps the terminal alive from one host to the next.
        self._board_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        os.set_blocking(self._board_end, False)
        self.port = os.ttyname(self._host_end)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="emulated board", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> None:
        """Serve until interrupted."""
        self._thread.join()

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            os.close(self._board_end)
            os.close(self._host_end)

    def _serve(self) -> None:
        simulator, pending, idle = self._simulator, deque[int](), False
        while not self._closing.is_set():
            if not pending and select.select([self._board_end], [], [], _IDLE_SECONDS if idle else 0)[0]:
                pending += os.read(self._board_end, 4096)
            simulator.set("offered", bool(pending))
            simulator.set("byte", pending[0] if pending else 0)
            if simulator.tick_until("event", 1, _SLICE) is None:
                idle = bool(simulator.get("listening"))
                continue
            idle = False
            if simulator.get("sent"):
                pending.popleft()
            if simulator.get("heard"):
                with suppress(BlockingIOError):  # Like a real port, it loses what nobody reads.
                    os.write(self._board_end, bytes([simulator.get("answer")]))


def emulate(design: str | Design, curve: str | Curve, *, family: Family = "ecp5") -> Emulator:
    """Start a simulated board. Give its ``port`` to `open_core` or to ``--port``."""
    return Emulator(design, curve, family)


class _Cable(wiring.Component):
    """A board and the host's UART. After an ``event``, ``sent`` and ``heard`` say which it was."""

    offered: Signal
    byte: Signal
    answer: Signal
    event: Signal
    sent: Signal
    heard: Signal
    listening: Signal
    passed: Signal

    def __init__(self, top: BoardTop) -> None:
        self._top = top
        flags = {name: Out(1) for name in ("event", "sent", "heard", "listening", "passed")}
        super().__init__({"offered": In(1), "byte": In(8), "answer": Out(8), **flags})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.board = top = self._top
        m.submodules.host = host = Uart()
        sending = host.i.valid & host.i.ready
        m.d.sync += [self.sent.eq(sending), self.heard.eq(host.o.valid)]
        m.d.comb += [
            top.divisor.eq(MIN_DIVISOR),
            host.divisor.eq(MIN_DIVISOR),
            top.rx.eq(host.tx),
            host.rx.eq(top.tx),
            host.i.valid.eq(self.offered),
            host.i.payload.eq(self.byte),
            host.o.ready.eq(1),
            self.answer.eq(host.o.payload),
            self.event.eq(sending | host.o.valid),
            self.listening.eq(top.bridge.listening),
            self.passed.eq(top.bridge.passed),
        ]
        return m
