"""The transport to a board on a serial port."""

import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from time import monotonic

import serial

from amaranth_ecc.bus import frames
from amaranth_ecc.bus.frames import BAUD_RATES, DESCRIBE, END, Announcement
from amaranth_ecc.bus.known_answers import require_contract
from amaranth_ecc.catalog import Design
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.interfaces import Family, Processor
from amaranth_ecc.model.catalogue import CURVES
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.toolchain.facts import Facts, declared_by

SILENCE_SECONDS = 0.2  # After so long a request is sent again.
GREETING_SECONDS = 10
REPLY_SECONDS = 120  # An emulated board is a hundred times slower than a real one.


class SerialTransport:
    """Sends each request until a whole reply with its tag comes back.

    Sending twice is safe: a board that is at work drops the copy, and one that is not gives the same
    answer again.
    """

    def __init__(self, port: str) -> None:
        self._port = port
        self._tag = secrets.randbits(frames.TAG_BITS)
        self._received = b""
        try:
            self._line = serial.Serial(
                port, timeout=SILENCE_SECONDS, write_timeout=GREETING_SECONDS, exclusive=True
            )
        except serial.SerialException as error:
            busy = isinstance(error.__context__, BlockingIOError)
            reason = "another program has it" if busy else os.strerror(error.errno) if error.errno else error
            raise UsageError(f"Cannot open serial port {port}: {reason}") from None

    def describe(self) -> Announcement:
        """Find the board's baud rate, and ask what it holds."""
        header, deadline = self._header(DESCRIBE), monotonic() + GREETING_SECONDS
        rates = cycle(BAUD_RATES)
        while monotonic() < deadline:
            with suppress(ValueError, OSError):  # Not every port has the higher rate.
                self._line.baudrate = next(rates)
            if reply := self._attempt([header], deadline):
                return Announcement.from_words(reply[:-1])
        raise DesignError(f"No board answers on {self._port}; is it programmed, and is that its UART?")

    def exchange(self, request: Sequence[int], reply_words: int) -> tuple[list[int], int]:
        words, deadline = [self._header(request[0]), *request[1:]], monotonic() + REPLY_SECONDS
        while monotonic() < deadline:
            if reply := self._attempt(words, deadline):
                return reply[:-1], reply[-1]
        raise DesignError(f"The board on {self._port} gave no sound reply in {REPLY_SECONDS} s")

    def close(self) -> None:
        self._line.close()

    def _header(self, operation: int) -> int:
        self._tag += 1
        return frames.header(operation, self._tag)

    def _attempt(self, words: Sequence[int], deadline: float) -> list[int] | None:
        """Send once, and listen until the line falls silent. A reply may have begun in an earlier attempt."""
        try:
            self._line.write(frames.encode(words))
            while monotonic() < deadline and (data := self._line.read(self._line.in_waiting or 1)):
                *ended, self._received = (self._received + data).split(bytes([END]))
                for frame in ended:
                    reply = frames.decode(frame + bytes([END]))
                    if reply and reply[0] == words[0]:
                        return reply[1:]
        except OSError as error:
            raise DesignError(f"Lost the board on {self._port}: {error}") from None
        return None


def connect(port: str, design: Design, curve: Curve) -> tuple[SerialTransport, Facts, Family]:
    """Open the port of a board that holds ``design`` and can work on ``curve``; refuse any other."""
    require_contract(design.build(curve))
    transport = SerialTransport(port)
    try:
        board = transport.describe()
        core = _core_on(board, port, design, curve)
    except BaseException:
        transport.close()
        raise
    return transport, declared_by(core, core.curve), board.family


def _core_on(board: Announcement, port: str, design: Design, curve: Curve) -> Processor:
    holds = f"The board on {port} holds {board.design} on {board.curve}"
    if not board.passed:
        raise DesignError(f"{holds}, which failed its power-up test")
    if board.design == design.name:
        core = design.build(curve, board.family)
        built_for = CURVES.get(board.curve, curve) if core.loadable else curve
        if built_for != curve:
            core = design.build(built_for, board.family)
        if frames.fingerprint(core) == board.fingerprint:
            return core
        if board.curve == built_for.name:
            raise UsageError(f"{holds}, but from another version of that design; build it again")
    raise UsageError(f"{holds}, not {design.name} on {curve.name}")
