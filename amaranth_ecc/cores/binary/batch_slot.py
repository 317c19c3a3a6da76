"""What holds a batch of jobs between the port and a datapath."""

from collections.abc import Sequence

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import stream

from amaranth_ecc.cores.binary.batch import BatchDatapath
from amaranth_ecc.cores.binary.ram import ram
from amaranth_ecc.cores.binary.scalar import PLACE_BITS
from amaranth_ecc.cores.binary.slot import Arrival, multiply_format, receive, shift_point, status_of
from amaranth_ecc.cores.binary.token_sequencer import count_down
from amaranth_ecc.cores.port import OPERATION_BITS, STATUS_BITS
from amaranth_ecc.field.prime.timeline import delayed, replica
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.protocol import WORD_BITS

_PATIENCE = 8  # Cycles to wait for another request. One that follows at once shows sooner.


class BatchSlot(Elaboratable):
    """Gathers the requests that come back to back, runs them on ``datapath`` together, and answers them.

    The next batch comes in while the replies go out. ``x`` and ``y`` are rings, as the registers that
    hold the ``results`` are. Whatever steers a whole coordinate comes straight from a flip-flop.
    The port must not be ``brisk``: a result's next word is there two cycles after one is taken.
    """

    def __init__(self, curve: Curve, datapath: BatchDatapath, results: Sequence[str]) -> None:
        self._curve, self._datapath, self._results = curve, datapath, results
        self._words = multiply_format(curve).words
        self.job = stream.Signature(OPERATION_BITS).flip().create()
        self.operands = stream.Signature(WORD_BITS).flip().create()
        self.status = stream.Signature(STATUS_BITS).create()
        self.results = stream.Signature(WORD_BITS).create()
        self.x, self.y = (Signal(curve.field.bits, name=name, reset_less=True) for name in "xy")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        phase = self._datapath.phase
        m.d.sync += phase.eq(phase.rotate_left(1))
        owed = Signal(len(phase))  # A one for each reply that the datapath still holds.
        in_range = self._gather(m, owed)
        self._answer(m, owed, in_range)
        return m

    def _is_coming(self, m: Module, turn: Value) -> Value:
        """Whether the cycle after next belongs to the job that ``turn`` named in the last one."""
        return delayed(m, (self._datapath.phase.rotate_left(3) & turn).any(), name="coming")

    def _gather(self, m: Module, owed: Signal) -> Value:
        """Load the jobs and run them. Gives the ring that says whether each scalar is in range."""
        datapath, sequencer = self._datapath, self._datapath.sequencer
        turn, loaded = Signal(len(owed), init=1), Signal(len(owed), name="loaded")
        patience, load = Signal(_PATIENCE), Signal(name="load")
        arrival = receive(m, self.operands, self.job.valid & self.job.ready, self._words, self._words)
        late = Arrival(*(delayed(m, value, name=name) for name, value in arrival._asdict().items()))
        far_load = _far(m, load, "far_load")
        for ring, coordinate in zip((self.x, self.y), shift_point(m, late, self._words), strict=True):
            datapath.update(m, ring, coordinate[: len(ring)], far_load)

        # Each state is a flip-flop of its own, as in the port.
        gathering, placing, waiting, running = self.job.ready, Signal(), Signal(), Signal()
        starting, idle = sequencer.start.valid, delayed(m, ~owed[0] & ~loaded[0] & gathering, name="idle")
        in_turn, impatient = self._is_coming(m, turn), gathering & patience[-1] & ~self.job.valid
        expecting = delayed(m, gathering & loaded[0] & ~owed[0], name="expecting")
        finished, reopened = Signal(init=1), Signal(name="reopened")
        m.d.comb += sequencer.select.valid.eq(starting)
        m.d.sync += [
            gathering.eq(reopened | gathering & ~self.job.valid & ~patience[-1]),
            placing.eq(late.ends_point | placing & ~in_turn),
            load.eq(placing & in_turn),
            reopened.eq(load & ~turn[-1] | finished),
            waiting.eq(load & turn[-1] | impatient | waiting & owed[0]),
            starting.eq(waiting & ~owed[0] | starting & ~sequencer.start.ready),
            running.eq(starting | running & ~datapath.done),
            finished.eq(running & datapath.done),
            patience.eq(Mux(expecting, Cat(1, patience), 0)),
        ]
        with m.If(load):
            m.d.sync += [loaded.eq(Cat(1, loaded)), turn.eq(turn << 1)]
        with m.If(finished):
            m.d.sync += [owed.eq(loaded), loaded.eq(0), turn.eq(1)]
        with m.If(idle):  # So that a job's time does not depend on when it comes.
            m.d.sync += datapath.phase.eq(1)
        return self._scan_scalars(m, late, turn)

    def _scan_scalars(self, m: Module, arrival: Arrival, turn: Value) -> Value:
        """As a `Scalar` for each job, in one memory. A bit lasts many rounds, so it is found at leisure."""
        datapath, bits = self._datapath, self._curve.field.bits
        restart, next_bit = datapath.sequencer.select.valid, datapath.next_bit
        index = count_down(m, bits - 1, restart=restart, step=next_bit & datapath.phase[-1], name="index")

        place, word_number = index[:PLACE_BITS], index[PLACE_BITS:]
        lead = 2 + (len(place) + 1) // 2  # Cycles for the address, the word and `_bit_of`.
        reader = delayed(m, _number_of(datapath.phase.rotate_left(lead)), name="reader")
        writer = delayed(m, _number_of(turn), name="writer")
        word, depth = Signal(WORD_BITS, reset_less=True), len(turn) << len(word_number)
        write = ram(m, "scalars", depth, address=Cat(word_number, reader), enable=Const(1), output=word)
        m.d.comb += [
            write.addr.eq(Cat(arrival.word_number[: len(word_number)], writer)),
            write.data.eq(arrival.word),
            write.en.eq(arrival.of_scalar),
        ]
        upcoming, limit = _bit_of(m, word, place), _bit_of(m, Const(self._curve.n, 1 << len(index)), index)

        bit, decided, in_range = (
            datapath.flags["bit"],
            Signal(reset_less=True),
            Signal(reset_less=True, name="in_range"),
        )
        differs = next_bit & ~decided & (upcoming != limit)
        datapath.update(m, datapath.flags["swap"], bit ^ upcoming, next_bit)
        for ring, value, enable in (
            (bit, upcoming, next_bit),
            (decided, 1, differs),
            (in_range, limit, differs),
        ):
            datapath.update(m, ring, ~restart & Mux(enable, value, ring), Const(1))
        return in_range

    def _answer(self, m: Module, owed: Signal, in_range: Value) -> None:
        """Each job's results are copied to a shift register, which keeps pace with the port."""
        datapath, count = self._datapath, len(self._results) * self._words + 1
        turn, left = Signal(len(owed), init=1), Signal(count, name="left")  # Both one-hot.
        busy, capturing, captured, moved = Signal(), Signal(), Signal(), Signal()
        begin = owed[0] & ~busy & self._is_coming(m, turn)
        moving = capturing | captured | self.results.ready
        m.d.sync += [
            capturing.eq(begin),
            captured.eq(capturing),
            moved.eq(moving),
            busy.eq(begin | busy & ~(moved & left[0])),
            self.status.valid.eq(captured | self.status.valid & ~self.status.ready),
        ]
        with m.If(moved):
            m.d.sync += left.eq(Cat(left[1:], captured))
        with m.If(captured):
            invalid, infinite = datapath.flags["invalid"] | ~in_range, datapath.flags["infinite"]
            m.d.sync += self.status.payload.eq(status_of(invalid, infinite))
            m.d.sync += [owed.eq(owed[1:]), turn.eq(Mux(owed[1], turn << 1, 1))]

        numbers = Cat(datapath[name] | Const(0, self._words * WORD_BITS) for name in self._results)
        # The word on offer has a register of its own, which can stand by the port.
        reply, word = Signal(len(numbers), reset_less=True), Signal(WORD_BITS, reset_less=True, name="word")
        m.d.comb += [self.results.payload.eq(word), self.results.valid.eq(1)]
        # Gates and not a multiplexer, which would become a reset where the numbers are padded.
        capture = _far(m, capturing, "capture").replicate(len(reply))
        with m.If(_far(m, moving, "move")):
            m.d.sync += word.eq(reply)
            m.d.sync += reply.eq(numbers & capture | Cat(reply[WORD_BITS:], numbers[-WORD_BITS:]) & ~capture)


def _far(m: Module, pulse: Value, name: str) -> Value:
    """``pulse`` a cycle later, from a register that can stand amid the datapath."""
    return replica(m, pulse, 1, name=name)


def _number_of(one_hot: Value) -> Value:
    places = range(len(one_hot))
    return Cat(
        Cat(one_hot[n] for n in places if n >> bit & 1).any() for bit in range(places[-1].bit_length())
    )


def _bit_of(m: Module, word: Value, index: Value) -> Value:
    """Bit ``index`` of ``word``, a cycle later for every two bits of an index that stands still."""
    for high in range(len(index), 0, -2):
        low = max(0, high - 2)
        word = delayed(m, word.word_select(index[low:high], 1 << low), name="chosen")
    return word
