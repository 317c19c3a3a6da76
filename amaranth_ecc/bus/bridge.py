"""The serial bridge: a core behind checksummed frames, with a power-up test."""

from collections.abc import Mapping, Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.bus import frames
from amaranth_ecc.bus.frames import DESCRIBE, SYMBOL_BITS, WORD_SYMBOLS, Announcement, to_symbols
from amaranth_ecc.bus.known_answers import power_up_test
from amaranth_ecc.cores.read_only import read_only
from amaranth_ecc.interfaces import Family, Processor
from amaranth_ecc.protocol import WORD_BITS, Operation, Status

# Cycles from the moment a symbol can move until it does. Every value that the move depends on has that
# long to come through its registers, so no path here is more than a few LUTs deep.
_SETTLING = 6
# A symbol to send to the core, or else to expect from it. A ROM that reads as zeros can never pass.
_ENTRY = data.StructLayout({"symbol": SYMBOL_BITS, "send": 1})
_PHASES = (
    *("test", "idle"),
    *("header", "operands", "check"),  # From the line to the buffer.
    *("start", "echo", "feed", "results", "announce", "cycles", "seal", "end"),
)


class Bridge(wiring.Component):
    """Takes the request frames of `frames` on byte stream ``i``, and gives ``core``'s replies on ``o``.

    A request waits in a buffer until its checksum holds. Its length follows from its operation, so the
    core never sees part of one, or what an earlier one left behind. Of the buffer, only the header ever
    leaves on ``o``. Anything else that arrives, damaged or while the core is at work, is dropped.

    After a reset the bridge first runs `power_up_test`, and then raises ``passed`` or ``failed``. After a
    failure it answers nothing but ``DESCRIBE``, which gives ``design`` and ``family``: how ``core`` was made.
    """

    i: stream.Interface
    o: stream.Interface
    passed: Signal
    failed: Signal
    listening: Signal  # Nothing more happens until a byte comes.

    def __init__(self, core: Processor, *, design: str, family: Family) -> None:
        self._core = core
        self._family: Family = family
        announcement = Announcement(design, core.curve.name, family, frames.fingerprint(core))
        self._rows = _rows(announcement.words(), send=False)
        self._announced = len(self._rows)
        for answer in power_up_test(core):
            self._rows += _rows(answer.request, send=True) + _rows(answer.reply, send=False)
        self._longest = WORD_SYMBOLS * max(max(f.request_words, f.reply_words) for f in core.formats.values())

        self._at = {phase: Signal(name=f"at_{phase}", init=phase == "test") for phase in _PHASES}
        self._address = Signal(range(max(len(self._rows), self._longest)), init=self._announced)
        self._operation = Signal(SYMBOL_BITS, reset_less=True)
        self._byte = Signal(8, reset_less=True)  # The one that moves next, in or out.
        self._move = Signal()
        byte_stream = stream.Signature(8)
        flags = {name: Out(1) for name in ("passed", "failed", "listening")}
        super().__init__({"i": In(byte_stream), "o": Out(byte_stream), **flags})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core: Any = self._core
        m.submodules.core = core
        crc: Any = frames.CHECKSUM.create()
        m.submodules.crc = crc
        m.submodules.words = words = _Words(core)
        at, address, move, byte = self._at, self._address, self._move, self._byte
        symbol = byte[:SYMBOL_BITS]
        entry, buffered = self._memories(m)

        m.d.comb += self.listening.eq(self._during(m, "idle", "header", "operands", "check"))
        sending = self._during(m, "start", "echo", "results", "announce", "cycles", "seal", "end")
        feeding = _registered(m, "feeding", at["feed"] | at["test"] & entry.send)
        draining = _registered(m, "draining", at["results"] | at["test"] & ~entry.send)
        self._pace(
            m,
            (~self.listening | self.i.valid)
            & (~sending | ~self.o.valid)
            & (~feeding | ~core.i.valid)
            & (~draining | core.o.valid),
        )

        first = _registered(m, "first", address == 0)
        in_tag = _registered(m, "in_tag", address.matches(*range(1, WORD_SYMBOLS)))
        sources = [
            (self.listening, self.i.payload[:SYMBOL_BITS]),
            (at["echo"] | at["feed"] & ~in_tag, buffered),
            (at["test"] | at["announce"], entry.symbol),
            (at["announce"] & first & self.failed, Const(Status.INVALID, SYMBOL_BITS)),
            (at["results"] | at["cycles"], words.outgoing),
            (at["seal"], crc.crc[:SYMBOL_BITS]),
            (at["start"], Const(frames.START, 8)),
            (at["end"], Const(frames.END, 8)),
        ]
        m.d.sync += byte.eq(_one_of(sources))

        marker = _registered(m, "marker", self.listening & self.i.payload[SYMBOL_BITS])
        m.d.comb += [
            self.i.ready.eq(move | ~self.listening),
            crc.data.eq(symbol),
            crc.start.eq(move & (marker | at["start"])),
            crc.valid.eq(move & ~(marker | at["start"] | at["feed"])),
            words.incoming.eq(symbol),
            words.feed.eq(move & feeding),
            words.drain.eq(move & draining),
            words.report.eq(move & at["cycles"]),
            words.reporting.eq(at["cycles"]),
            words.restart.eq(at["start"]),
            words.timing.eq(at["feed"] | at["results"]),
            words.starved.eq(at["feed"] & ~core.i.valid),
        ]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(move & sending):
            m.d.sync += [self.o.valid.eq(1), self.o.payload.eq(byte)]
        with m.If(at["header"] & first):
            m.d.sync += self._operation.eq(symbol)

        wrong = _registered(m, "wrong", at["test"] & draining & (words.outgoing != entry.symbol))
        m.d.sync += self.failed.eq(self.failed | move & wrong)
        m.d.sync += self.passed.eq(~at["test"] & ~self.failed)
        damaged = _registered(m, "damaged", at["check"] & (symbol != crc.crc[:SYMBOL_BITS]))
        self._steer(m, dropped=_registered(m, "dropped", marker | at["idle"] | damaged))
        return m

    def _during(self, m: Module, *phases: str) -> Signal:
        return _registered(m, "_or_".join(phases), Cat(self._at[phase] for phase in phases).any())

    def _memories(self, m: Module) -> tuple[Any, Signal]:
        """What the ROM and the buffer hold at the address. The buffer is wiped as the core is fed."""
        m.submodules.rom = rom = read_only(self._family, _ENTRY.size, self._rows, style="block")
        m.submodules.buffer = buffer = memory.Memory(shape=SYMBOL_BITS, depth=self._longest, init=[])
        rom_port = rom.read_port()
        write = buffer.write_port()
        read = buffer.read_port()
        m.d.comb += [port.addr.eq(self._address) for port in (rom_port, write, read)]
        m.d.comb += write.data.eq(Mux(self._at["feed"], 0, self._byte))
        m.d.comb += write.en.eq(self._move & self._during(m, "header", "operands", "feed"))
        return _ENTRY(_registered(m, "entry", rom_port.data[: _ENTRY.size])), _registered(
            m, "buffered", read.data
        )

    def _pace(self, m: Module, possible: Value) -> None:
        waited = Signal(_SETTLING)  # Fills with ones.
        m.d.sync += waited.eq(Mux(_registered(m, "possible", possible) & ~self._move, Cat(1, waited), 0))
        m.d.sync += self._move.eq(waited[-1] & ~self._move)

    def _steer(self, m: Module, *, dropped: Value) -> None:
        """Count each phase's symbols, and go on to the next phase after the last."""
        at, address, operation, formats = self._at, self._address, self._operation, self._core.formats
        request_end = _last_symbol(
            operation, {code: layout.request_words for code, layout in formats.items()}
        )
        reply_end = _last_symbol(operation, {code: layout.reply_words for code, layout in formats.items()})
        request_end = _registered(m, "request_end", request_end)
        ends = [
            (at["test"], Const(len(self._rows) - 1)),
            (at["announce"], Const(self._announced - 1)),
            (self._during(m, "header", "check", "echo", "cycles", "seal"), Const(WORD_SYMBOLS - 1)),
            (at["operands"] | at["feed"], request_end),
            (at["results"], _registered(m, "reply_end", reply_end)),
        ]
        last = _registered(m, "last", address == _registered(m, "end", _one_of(ends)))
        bare = _registered(m, "bare", request_end == WORD_SYMBOLS - 1)
        describe = _registered(m, "describe", operation == DESCRIBE)
        refused = _registered(m, "refused", ~describe & (self.failed | (operation > max(Operation))))
        restart = _registered(m, "restart", self.i.payload == frames.START)
        following = {
            "idle": at["test"] | at["end"] | at["check"] & refused,
            "operands": at["header"] & ~bare,
            "check": at["header"] & bare | at["operands"],
            "start": at["check"] & ~refused,
            "echo": at["start"],
            "feed": at["echo"] & ~describe,
            "results": at["feed"],
            "announce": at["echo"] & describe,
            "cycles": at["results"] | at["announce"],
            "seal": at["cycles"],
            "end": at["seal"],
        }

        def enter(phases: Mapping[str, Value]) -> None:
            m.d.sync += [flag.eq(phases.get(phase, 0)) for phase, flag in at.items()]

        with m.If(self._move):
            # The operands follow their header in the buffer.
            m.d.sync += address.eq(Mux(dropped | last & ~following["operands"], 0, address + 1))
            with m.If(dropped):
                enter({"header": restart, "idle": ~restart})
            with m.Elif(last):
                enter(following)


class _Words(wiring.Component):
    """Gathers symbols into words for ``core``, takes its words apart, and counts the cycles it works."""

    incoming: Signal
    feed: Signal  # Take `incoming`.
    outgoing: Signal
    drain: Signal  # Go on to the core's next symbol.
    reporting: Signal  # `outgoing` is from the cycle count.
    report: Signal  # Go on to the count's next symbol.
    restart: Signal
    timing: Signal
    starved: Signal  # The core has been offered no word, though the request has more.

    def __init__(self, core: Processor) -> None:
        self._core = core
        flags = ("feed", "drain", "reporting", "report", "restart", "timing", "starved")
        super().__init__(
            {"incoming": In(SYMBOL_BITS), "outgoing": Out(SYMBOL_BITS), **{name: In(1) for name in flags}}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self._core.i, self._core.o
        place = Signal(WORD_SYMBOLS, init=1)
        with m.If(self.feed | self.drain | self.report):
            m.d.sync += place.eq(place.rotate_left(1))

        gathered = Signal(WORD_SYMBOLS * SYMBOL_BITS, reset_less=True)
        m.d.comb += i.payload.eq(gathered)
        with m.If(i.ready):
            m.d.sync += i.valid.eq(0)
        with m.If(self.feed):
            m.d.sync += [gathered.eq(Cat(gathered[SYMBOL_BITS:], self.incoming)), i.valid.eq(place[-1])]
        m.d.sync += o.ready.eq(self.drain & place[-1])

        cycles = Signal(WORD_BITS, reset_less=True)
        waiting = self.starved & i.ready | o.valid & ~o.ready
        working = _registered(m, "working", self.timing & ~waiting | o.ready)
        with m.If(self.restart):
            m.d.sync += cycles.eq(0)
        with m.Elif(working):
            m.d.sync += cycles.eq(cycles + 1)

        word = Mux(self.reporting, cycles, o.payload)
        symbols = [(place[n], word[SYMBOL_BITS * n :][:SYMBOL_BITS]) for n in range(WORD_SYMBOLS)]
        m.d.sync += self.outgoing.eq(_one_of(symbols))
        return m


def _rows(words: list[int], *, send: bool) -> list[int]:
    return [_ENTRY.const({"symbol": symbol, "send": send}).as_bits() for symbol in to_symbols(words)]


def _registered(m: Module, name: str, value: Any) -> Signal:
    register = Signal(len(value), name=name, reset_less=True)
    m.d.sync += register.eq(value)
    return register


def _one_of(choices: Sequence[tuple[Value, Any]]) -> Value:
    """The OR of the values whose conditions hold."""
    chosen: Value = Const(0, 1)
    for condition, value in choices:
        chosen |= value & condition.replicate(len(value))
    return chosen


def _last_symbol(operation: Value, words: dict[Operation, int]) -> Value:
    """Where a message ends. That of an operation which the core lacks has one word."""
    position: Value = Const(WORD_SYMBOLS - 1)
    for known, count in words.items():
        position = Mux(operation == known, WORD_SYMBOLS * count - 1, position)
    return position
