"""The framing of requests and replies, which every core shares."""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.interfaces import PUBLIC, Processor
from amaranth_ecc.protocol import WORD_BITS, Format, Operation, Status

OPERATION_BITS = max(Operation).bit_length()
STATUS_BITS = max(Status).bit_length()
_TICKET = data.StructLayout({"operation": OPERATION_BITS, "supported": 1, "out_of_range": 1})


def by_operation(
    formats: Mapping[Operation, Format], operation: Value, fact: Callable[[Format], int]
) -> Value:
    """A fact about the format of ``operation``, which must be one of ``formats``."""
    facts = [(code, fact(layout)) for code, layout in formats.items()] or [(Operation.IDENTIFY, 0)]
    value: Value = Const(facts[0][1])
    for code, other in facts[1:]:
        if other != facts[0][1]:
            value = Mux(operation == code, other, value)
    return value


def _spare_bits(layout: Format) -> int:
    """The bits of an operand's top word that must be zero."""
    return (1 << WORD_BITS * layout.words) - (1 << layout.bits) >> WORD_BITS * (layout.words - 1)


class Port(wiring.Component):
    """Turns a core's word streams into jobs, operands and results.

    For each request that the core must compute, ``job`` gives the operation and then ``operands`` gives
    each operand as ``limbs`` limbs, least significant first and filled up with zeros. The core answers
    with one ``status`` and then each result on ``results``, in as few limbs as its format needs.
    The port answers ``IDENTIFY`` and unsupported operations itself, turns the status into ``INVALID``
    if an operand was wider than its format, and blanks the results unless the status is ``OK``.

    ``limb_bits`` is a multiple of 32 unless there is one limb. Up to ``jobs`` requests can be wholly
    received and still await their replies. No handshake depends on an operand or a result.

    Each state is a flip-flop of its own, so that the port does not set the clock of the fastest cores.
    Unless ``brisk``, a reply has a word every other cycle, which keeps ``o.ready`` out of most paths.
    """

    i: stream.Interface
    o: stream.Interface
    job: stream.Interface
    operands: stream.Interface
    status: stream.Interface
    results: stream.Interface

    def __init__(
        self, core: Processor, *, limb_bits: int, limbs: int = 1, jobs: int = 1, brisk: bool = True
    ) -> None:
        self._formats = {code: layout for code, layout in core.formats.items() if code != Operation.IDENTIFY}
        self._identity = core.identity
        self._limbs = limbs
        self._span = -(-limb_bits // WORD_BITS)
        self._jobs, self._brisk = jobs, brisk
        assert limbs == 1 or limb_bits % WORD_BITS == 0
        assert all(layout.words <= limbs * self._span for layout in self._formats.values())
        super().__init__(
            {
                "i": In(stream.Signature(WORD_BITS)),
                "o": Out(stream.Signature(WORD_BITS)),
                "job": Out(stream.Signature(OPERATION_BITS)),
                "operands": Out(stream.Signature(limb_bits)),
                "status": In(stream.Signature(STATUS_BITS)),
                "results": In(stream.Signature(limb_bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A queue in which each ticket moves up whenever the next place is free.
        tickets = [Signal(_TICKET, reset_less=True, name=f"ticket{place}") for place in range(self._jobs + 2)]
        full = Signal(len(tickets))
        for place in range(1, len(tickets)):
            with m.If(~full[place]):
                m.d.sync += [tickets[place].eq(tickets[place - 1]), full[place].eq(full[place - 1])]
                with m.If(full[place - 1]):
                    m.d.sync += full[place - 1].eq(0)
        received = self._receive(m, tickets[0], queued=full[0] & ~full[1])
        answered = self._send(m, tickets[-1], full[-1])
        with m.If(received):
            m.d.sync += full[0].eq(1)
        with m.If(answered):
            m.d.sync += full[-1].eq(0)
        return m

    def _walk(
        self, m: Module, name: str, operation: Value, count: Callable[[Format], int], *, padded: bool
    ) -> "_Walk":
        formats = {code: layout for code, layout in self._formats.items() if count(layout)}
        walk = _Walk(
            self._span,
            self._limbs,
            padded=padded,
            last_word=by_operation(formats, operation, lambda layout: 1 << layout.words - 1),
            last_number=by_operation(formats, operation, lambda layout: 1 << count(layout) - 1),
        )
        m.submodules[name] = walk
        return walk

    def _receive(self, m: Module, ticket: Any, queued: Value) -> Value:
        """Fill in ``ticket`` and keep it until it is ``queued``. Gives the cycle that completes it."""
        padded = any(layout.words < self._limbs * self._span for layout in self._formats.values())
        walk = self._walk(m, "request", ticket.operation, lambda layout: layout.operands, padded=padded)
        idle, checking, decoding, receiving, ending = Signal(init=1), Signal(), Signal(), Signal(), Signal()
        room = self._gather(m, walk)
        header = Signal(OPERATION_BITS + 1, attrs=PUBLIC)
        computed = ticket.supported & ticket.operation.matches(*map(int, self._formats))
        m.d.comb += [
            header.eq(Cat(ticket.operation, ticket.supported)),
            self.job.payload.eq(header),
            walk.step.eq(receiving & room & (self.i.valid | ~walk.on_wire)),
            self.i.ready.eq(idle | receiving & room & walk.on_wire),
        ]
        m.d.sync += [
            idle.eq(idle & ~self.i.valid | queued),
            checking.eq(idle & self.i.valid),
            decoding.eq(checking),
            self.job.valid.eq(decoding & computed | self.job.valid & ~self.job.ready),
            receiving.eq(self.job.valid & self.job.ready | receiving & ~(walk.step & walk.ends_all)),
            ending.eq(decoding & ~computed | walk.step & walk.ends_all),
        ]

        spare = by_operation(self._formats, ticket.operation, _spare_bits)
        unknown = _had_ones(m, self.i.payload >> OPERATION_BITS << OPERATION_BITS, "header_nibbles")
        too_wide, was_top = _had_ones(m, self.i.payload & spare, "spare_nibbles"), Signal(name="was_top")
        m.d.sync += was_top.eq(walk.step & walk.top_word)
        m.d.sync += ticket.out_of_range.eq(~idle & (ticket.out_of_range | was_top & too_wide))
        with m.If(idle):
            m.d.sync += ticket.operation.eq(self.i.payload)
        with m.If(checking):
            known = ticket.operation.matches(*map(int, [Operation.IDENTIFY, *self._formats]))
            m.d.sync += ticket.supported.eq(known & ~unknown)
        return ending

    def _gather(self, m: Module, walk: "_Walk") -> Value:
        """Collect the words of each limb, and give whether there is room for another word."""
        word, shift, complete = Mux(walk.on_wire, self.i.payload, 0), walk.step, walk.ends_limb
        room = ~self.operands.valid | self.operands.ready
        if self._span > 1:
            # The enable of a wide register comes from a flip-flop, or the handshake would set the clock.
            late = (
                Signal(WORD_BITS, reset_less=True, name="word"),
                Signal(name="shift"),
                Signal(name="complete"),
            )
            m.d.sync += [late[0].eq(word), late[1].eq(shift), late[2].eq(shift & complete)]
            word, shift, complete = late
            room &= ~complete
        gathered = Signal(self._span * WORD_BITS, reset_less=True)
        m.d.comb += self.operands.payload.eq(gathered)
        with m.If(self.operands.ready):
            m.d.sync += self.operands.valid.eq(0)
        with m.If(shift):
            m.d.sync += [gathered.eq(Cat(gathered[WORD_BITS:], word)), self.operands.valid.eq(complete)]
        return room

    def _send(self, m: Module, ticket: Any, due: Value) -> Value:
        """Answer ``ticket`` when it is ``due``. Gives the cycle after which it is no longer needed."""
        walk = self._walk(m, "reply", ticket.operation, lambda layout: layout.results, padded=False)
        idle, beginning, answered = Signal(init=1), Signal(), Signal(name="answered")
        refusing, greeting, identifying, sending = Signal(), Signal(), Signal(), Signal()
        free = ~self.o.valid | self.o.ready if self._brisk else ~self.o.valid
        judged = self.status.valid & self.status.ready
        identify = ticket.operation == Operation.IDENTIFY
        has_results = by_operation(self._formats, ticket.operation, lambda layout: layout.results > 0)
        last_result = walk.step & walk.ends_all
        m.d.comb += walk.step.eq(sending & free & self.results.valid)
        m.d.comb += self.results.ready.eq(sending & free & walk.ends_limb)
        # A reply begins when the last word has gone, so its first word never waits.
        m.d.sync += [
            beginning.eq(idle & due & ~self.o.valid),
            idle.eq(idle & ~(due & ~self.o.valid) | answered),
            refusing.eq(beginning & ~ticket.supported),
            greeting.eq(beginning & ticket.supported & identify),
            identifying.eq(greeting | identifying & ~free),
            self.status.ready.eq(beginning & ticket.supported & ~identify | self.status.ready & ~judged),
            sending.eq(judged & has_results | sending & ~last_result),
            answered.eq(refusing | identifying & free | judged & ~has_results | last_result),
        ]
        disclose = Signal(reset_less=True)
        with m.If(self.status.ready):
            m.d.sync += disclose.eq(~ticket.out_of_range & (self.status.payload == Status.OK))

        words = [
            (refusing, Status.UNSUPPORTED),
            (greeting, Status.OK),
            (identifying, self._identity),
            (judged, Mux(ticket.out_of_range, Status.INVALID, self.status.payload)),
            (
                sending & disclose & self.results.valid,
                self.results.payload.word_select(walk.place, WORD_BITS),
            ),
        ]
        with m.If(self.o.ready):
            m.d.sync += [self.o.valid.eq(0), self.o.payload.eq(0)]
        with m.If(free):
            m.d.sync += [
                self.o.valid.eq(refusing | greeting | identifying | judged | sending & self.results.valid),
                self.o.payload.eq(reduce(or_, (Mux(chosen, word, 0) for chosen, word in words))),
            ]
        return answered


def _had_ones(m: Module, word: Value, name: str) -> Value:
    """Whether ``word`` was not zero in the cycle before."""
    nibbles = Signal(WORD_BITS // 4, reset_less=True, name=name)
    m.d.sync += nibbles.eq(Cat(word.word_select(place, 4).any() for place in range(len(nibbles))))
    return nibbles.any()


class _Walk(wiring.Component):
    """Counts through the words of a message's numbers, and if ``padded`` on to the end of their limbs.

    The counts are one-hot, and so are ``last_word`` and ``last_number``.
    """

    step: Signal
    place: Signal  # The word within its limb.
    on_wire: Signal  # It is no padding.
    top_word: Signal  # It is a number's last on the wire.
    ends_limb: Signal
    ends_all: Signal

    def __init__(self, span: int, limbs: int, *, padded: bool, last_word: Value, last_number: Value) -> None:
        self._span, self._padded = span, padded
        self._last_word, self._last_number = last_word, last_number
        self._last_step = Const(1 << span * limbs - 1) if padded else last_word
        flags = {name: Out(1) for name in ("top_word", "ends_limb", "ends_all")}
        super().__init__({"step": In(1), "place": Out(range(span)), "on_wire": Out(1, init=1), **flags})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word, number = (
            Signal(len(self._last_step), init=1),
            Signal(len(self._last_number), init=1, name="number"),
        )
        ends_number, is_last = (word & self._last_step).any(), (number & self._last_number).any()
        m.d.comb += [
            self.top_word.eq((word & self._last_word).any()),
            self.ends_limb.eq((self.place == self._span - 1) | ends_number),
            self.ends_all.eq(ends_number & is_last),
        ]
        with m.If(self.step):
            m.d.sync += self.place.eq(Mux(self.ends_limb, 0, self.place + 1))
            m.d.sync += word.eq(Cat(ends_number, word & ~self._last_step))
            if self._padded:
                m.d.sync += self.on_wire.eq(ends_number | self.on_wire & ~self.top_word)
            with m.If(ends_number):
                m.d.sync += number.eq(Cat(is_last, number & ~self._last_number))
        return m
