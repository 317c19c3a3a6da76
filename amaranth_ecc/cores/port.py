"""The framing of requests and replies, which every core shares."""

from collections.abc import Callable, Mapping

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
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
    """

    i: stream.Interface
    o: stream.Interface
    job: stream.Interface
    operands: stream.Interface
    status: stream.Interface
    results: stream.Interface

    def __init__(self, core: Processor, *, limb_bits: int, limbs: int = 1, jobs: int = 1) -> None:
        self._formats = {code: layout for code, layout in core.formats.items() if code != Operation.IDENTIFY}
        self._identity = core.identity
        self._limbs = limbs
        self._span = -(-limb_bits // WORD_BITS)
        self._jobs = jobs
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
        m.submodules.tickets = tickets = SyncFIFO(width=_TICKET.size, depth=self._jobs)
        self._receive(m, tickets)
        self._send(m, tickets)
        return m

    def _walk(
        self, m: Module, name: str, operation: Value, count: Callable[[Format], int], *, padded: bool
    ) -> "_Walk":
        formats = {code: layout for code, layout in self._formats.items() if count(layout)}
        walk = _Walk(
            self._span,
            self._limbs,
            padded=padded,
            last_word=by_operation(formats, operation, lambda layout: layout.words - 1),
            last_number=by_operation(formats, operation, lambda layout: count(layout) - 1),
        )
        m.submodules[name] = walk
        return walk

    def _receive(self, m: Module, tickets: SyncFIFO) -> None:
        ticket = Signal(_TICKET, reset_less=True)
        walk = self._walk(m, "request", ticket.operation, lambda layout: layout.operands, padded=True)
        receiving, room = Signal(), self._gather(m, walk)
        header = Signal(OPERATION_BITS + 1, attrs=PUBLIC)
        m.d.comb += [
            header.eq(Cat(ticket.operation, ticket.supported)),
            self.job.payload.eq(header),
            tickets.w_data.eq(ticket),
            walk.step.eq(receiving & room & (self.i.valid | ~walk.on_wire)),
            self.i.ready.eq(receiving & room & walk.on_wire),
        ]
        with m.If(walk.step):
            spare = by_operation(self._formats, ticket.operation, _spare_bits)
            with m.If(walk.top_word & (self.i.payload & spare).any()):
                m.d.sync += ticket.out_of_range.eq(1)

        with m.FSM(name="receive"):
            with m.State("header"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [
                    ticket.operation.eq(self.i.payload),
                    ticket.supported.eq(self.i.payload[OPERATION_BITS:] == 0),
                    ticket.out_of_range.eq(0),
                ]
                with m.If(self.i.valid):
                    m.next = "decode"
            with m.State("decode"):
                with m.If(ticket.supported & ticket.operation.matches(*map(int, self._formats))):
                    m.d.sync += self.job.valid.eq(1)
                    m.next = "job"
                with m.Else():
                    m.d.sync += ticket.supported.eq(
                        ticket.supported & (ticket.operation == Operation.IDENTIFY)
                    )
                    m.next = "ticket"
            with m.State("job"), m.If(self.job.ready):
                m.d.sync += [self.job.valid.eq(0), receiving.eq(1)]
                m.next = "operands"
            with m.State("operands"), m.If(walk.step & walk.ends_all):
                m.d.sync += receiving.eq(0)
                m.next = "ticket"
            with m.State("ticket"):
                m.d.comb += tickets.w_en.eq(1)
                with m.If(tickets.w_rdy):
                    m.next = "header"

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

    def _send(self, m: Module, tickets: SyncFIFO) -> None:
        ticket = Signal(_TICKET, reset_less=True)
        walk = self._walk(m, "reply", ticket.operation, lambda layout: layout.results, padded=False)
        sending, disclose = Signal(), Signal(reset_less=True)
        free = ~self.o.valid | self.o.ready

        def emit(word: Value | int) -> None:
            m.d.sync += [self.o.valid.eq(1), self.o.payload.eq(word)]

        with m.If(self.o.ready):
            m.d.sync += [self.o.valid.eq(0), self.o.payload.eq(0)]
        m.d.comb += walk.step.eq(sending & free & self.results.valid)
        m.d.comb += self.results.ready.eq(sending & free & walk.ends_limb)
        with m.If(walk.step):
            emit(Mux(disclose, self.results.payload.word_select(walk.place, WORD_BITS), 0))

        with m.FSM(name="send"):
            with m.State("idle"):
                m.d.comb += tickets.r_en.eq(1)
                m.d.sync += ticket.eq(tickets.r_data)
                with m.If(tickets.r_rdy):
                    m.next = "decode"
            with m.State("decode"), m.If(~self.o.valid):
                with m.If(~ticket.supported):
                    emit(Status.UNSUPPORTED)
                    m.next = "idle"
                with m.Elif(ticket.operation == Operation.IDENTIFY):
                    emit(Status.OK)
                    m.next = "identity"
                with m.Else():
                    m.d.sync += self.status.ready.eq(1)
                    m.next = "status"
            with m.State("identity"), m.If(~self.o.valid):
                emit(self._identity)
                m.next = "idle"
            with m.State("status"), m.If(self.status.valid):
                emit(Mux(ticket.out_of_range, Status.INVALID, self.status.payload))
                m.d.sync += self.status.ready.eq(0)
                m.d.sync += disclose.eq(~ticket.out_of_range & (self.status.payload == Status.OK))
                with m.If(by_operation(self._formats, ticket.operation, lambda layout: layout.results > 0)):
                    m.d.sync += sending.eq(1)
                    m.next = "results"
                with m.Else():
                    m.next = "idle"
            with m.State("results"), m.If(walk.step & walk.ends_all):
                m.d.sync += sending.eq(0)
                m.next = "idle"


class _Walk(wiring.Component):
    """Counts through the words of a message's numbers, and if ``padded`` on to the end of their limbs."""

    step: Signal
    place: Signal  # The word within its limb.
    on_wire: Signal  # It is no padding.
    top_word: Signal  # It is a number's last on the wire.
    ends_limb: Signal
    ends_all: Signal

    def __init__(self, span: int, limbs: int, *, padded: bool, last_word: Value, last_number: Value) -> None:
        self._span, self._words, self._padded = span, span * limbs, padded
        self._last_word, self._last_number = last_word, last_number
        flags = {name: Out(1) for name in ("top_word", "ends_limb", "ends_all")}
        super().__init__({"step": In(1), "place": Out(range(span)), "on_wire": Out(1, init=1), **flags})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word, number = Signal(range(self._words)), Signal(len(self._last_number))
        ends_padding = Signal(init=self._words == 1)
        ends_number = ends_padding if self._padded else self.top_word
        m.d.comb += [
            self.top_word.eq(word == self._last_word),
            self.ends_limb.eq((self.place == self._span - 1) | (0 if self._padded else self.top_word)),
            self.ends_all.eq(ends_number & (number == self._last_number)),
        ]
        with m.If(self.step):
            m.d.sync += [
                self.place.eq(Mux(self.ends_limb, 0, self.place + 1)),
                word.eq(Mux(ends_number, 0, word + 1)),
                self.on_wire.eq(ends_number | self.on_wire & ~self.top_word),
                ends_padding.eq(1 if self._words == 1 else word == self._words - 2),
            ]
            with m.If(ends_number):
                m.d.sync += number.eq(Mux(self.ends_all, 0, number + 1))
        return m
