"""The serial bridge and the UART, in Amaranth's simulator, around a table that stands in for a core."""

import random
from binascii import crc32
from pathlib import Path

import pytest
from amaranth.sim import Simulator
from hypothesis import given
from hypothesis import strategies as st

from amaranth_ecc.bus import frames
from amaranth_ecc.bus.board_top import BoardTop
from amaranth_ecc.bus.bridge import Bridge
from amaranth_ecc.bus.frames import DESCRIBE, END, START, Announcement, decode, encode, header
from amaranth_ecc.bus.known_answers import power_up_test
from amaranth_ecc.bus.uart import Uart
from amaranth_ecc.catalog import resolve
from amaranth_ecc.errors import UsageError
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.protocol import Operation, Status

CURVE = find_curve("toy-p17")
STAND_IN = f"{Path(__file__).with_name('stand_in.py')}:StandIn"


def stand_in(**parameters):
    return resolve(STAND_IN).updated(**parameters).build(CURVE)


def simulate(dut, bench):
    simulator = Simulator(dut)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def multiply(k, tag=0x1ABCDEF):
    return encode([header(Operation.MULTIPLY, tag), k, *CURVE.g])


class Line:
    """Talks bytes to a bridge, and notes every word that its core takes."""

    def __init__(self, ctx, bridge, core):
        self.ctx, self.bridge, self.core, self.taken = ctx, bridge, core, []

    async def send(self, data, quiet=80):
        """What the bridge says from now until it has been silent for `quiet` cycles after `data`."""
        ctx, bridge, core = self.ctx, self.bridge, self.core
        pending, heard, silence = list(data), bytearray(), 0
        ctx.set(bridge.o.ready, 1)
        while pending or silence < quiet:
            ctx.set(bridge.i.valid, bool(pending))
            ctx.set(bridge.i.payload, pending[0] if pending else 0)
            watched = (bridge.i.ready, bridge.o.valid, bridge.o.payload, core.i.valid, core.i.ready)
            *_, ready, valid, byte, offered, wanted, word = await ctx.tick().sample(*watched, core.i.payload)
            silence = 0 if pending or valid or offered else silence + 1
            del pending[:ready]
            heard += bytes([byte] * valid)
            self.taken += [word] * (offered & wanted)
        return bytes(heard)


def with_bridge(scenario, **parameters):
    core = stand_in(**parameters)
    bridge = Bridge(core, design="stand-in", family="ice40")

    async def bench(ctx):
        line = Line(ctx, bridge, core)
        assert await line.send(b"", quiet=250) == b""
        line.taken.clear()
        await scenario(line)

    simulate(bridge, bench)


def test_checksum_is_crc_32_of_the_symbols_bits():
    message = b"a multiple of seven bytes..."
    number = int.from_bytes(message, "little")
    symbols = [number >> shift & 127 for shift in range(0, 8 * len(message), 7)]
    assert frames.CHECKSUM.compute(symbols) == crc32(message) ^ 0xFFFFFFFF


@given(st.lists(st.integers(0, 2**32 - 1), min_size=1, max_size=6), st.binary(max_size=9), st.data())
def test_a_damaged_reply_never_decodes(words, noise, data):
    frame = encode(words) + bytes([END])
    assert decode(noise + frame) == words
    place = data.draw(st.integers(0, len(frame) - 1))
    other = data.draw(st.integers(0, 255).filter(lambda byte: byte != frame[place]))
    assert decode(frame[:place] + frame[place + 1 :]) is None
    assert decode(frame[:place] + bytes([other]) + frame[place + 1 :]) is None


def test_requests_get_the_cores_replies():
    async def scenario(line):
        assert (line.ctx.get(line.bridge.passed), line.ctx.get(line.bridge.failed)) == (1, 0)
        counts = set()
        for k in (1, 7, 12):
            *reply, cycles = decode(await line.send(multiply(k, tag=k)))
            assert reply == [header(Operation.MULTIPLY, k), Status.OK, *CURVE.multiply(k, CURVE.g)]
            counts.add(cycles)
        assert len(counts) == 1
        assert 20 < counts.pop() < 45  # The table works for 20; the port takes a few.
        assert decode(await line.send(multiply(13)))[1:-1] == [Status.INVALID, 0, 0]
        assert decode(await line.send(encode([Operation.IDENTIFY])))[1:-1] == [Status.OK, line.core.identity]
        assert decode(await line.send(encode([Operation.SIGN])))[1:-1] == [Status.UNSUPPORTED]
        assert await line.send(encode([8 + Operation.IDENTIFY])) == b""
        described = Announcement.from_words(decode(await line.send(encode([DESCRIBE])))[1:-1])
        assert described == Announcement(
            "stand-in", "toy-p17", "ice40", frames.fingerprint(line.core), passed=True
        )

    with_bridge(scenario)


@pytest.mark.parametrize("fault", ["lost", "corrupted", "cut off"])
def test_a_damaged_request_never_reaches_the_core_and_the_next_is_served(fault):
    generator, frame = random.Random(fault), multiply(5)

    async def scenario(line):
        for place, byte in enumerate(frame):
            middle = [byte ^ 1 << generator.randrange(8)] if fault == "corrupted" else []
            rest = b"" if fault == "cut off" else frame[place + 1 :]
            assert await line.send(frame[:place] + bytes(middle) + rest, quiet=20) == b""
            assert line.taken == []
            if place % 5 == 0:
                assert decode(await line.send(multiply(3)))[1:-1] == [Status.OK, *CURVE.multiply(3, CURVE.g)]
                assert line.taken == [Operation.MULTIPLY, 3, *CURVE.g]
                line.taken.clear()

    with_bridge(scenario)


def test_no_later_request_can_use_or_read_an_earlier_ones_scalar():
    async def transcript(line, secret):
        await line.send(multiply(secret))
        await line.send(multiply(secret)[:-6])  # This one stays in the buffer.
        line.taken.clear()
        heard = [await line.send(encode([code])) for code in (*range(8), DESCRIBE)]
        heard.append(await line.send(bytes([START]) + encode([Operation.MULTIPLY, *CURVE.g])))
        assert Operation.MULTIPLY not in line.taken
        return heard

    async def scenario(line):
        assert await transcript(line, 5) == await transcript(line, 9)

    with_bridge(scenario)


def test_a_board_that_fails_its_test_only_says_so():
    async def scenario(line):
        assert (line.ctx.get(line.bridge.passed), line.ctx.get(line.bridge.failed)) == (0, 1)
        assert await line.send(multiply(3)) == b""
        assert not Announcement.from_words(decode(await line.send(encode([DESCRIBE])))[1:-1]).passed
        assert line.taken == []

    with_bridge(scenario, broken=True)


def test_an_as_published_core_is_refused():
    core = stand_in()
    core.as_published = True
    with pytest.raises(UsageError, match="as_published"):
        power_up_test(core)


@pytest.mark.parametrize(("broken", "shown"), [(False, {1}), (True, {0, 1})])
def test_the_led_shows_the_outcome_also_on_a_shared_pin(broken, shown):
    top = BoardTop(stand_in(broken=broken), design="stand-in", family="ice40", shared_led=True, blink_bits=4)

    async def bench(ctx):
        async def levels(signal):
            return {(await ctx.tick().sample(signal))[-1] for _ in range(32)}

        ctx.set(top.divisor, 8)
        assert await levels(top.led) == {0}
        await ctx.tick().repeat(400)
        assert await levels(top.led) == shown
        assert await levels(~top.tx) == shown
        ctx.set(top.rx, 0)
        await ctx.tick().repeat(8)
        ctx.set(top.rx, 1)
        await ctx.tick().repeat(80)
        assert await levels(top.tx) == {1}

    simulate(top, bench)


def line_levels(data):
    return [level for byte in data for level in (0, *(byte >> i & 1 for i in range(8)), 1)]


@pytest.mark.parametrize(("divisor", "bit_time"), [(8, 8), (9, 9), (25, 24.25), (25, 25.75)])
def test_uart_receives_bytes_back_to_back_and_drops_glitches_and_breaks(divisor, bit_time):
    uart, data = Uart(), bytes([0x00, 0xFF, 0x55, 0xAA, 0x01, 0x80])
    levels = line_levels(data)
    wave = [1, 0, 1] + [1] * divisor + [0] * 25 * divisor + [1] * divisor
    wave += [levels[int(cycle / bit_time)] for cycle in range(int(len(levels) * bit_time))] + [1] * divisor

    async def bench(ctx):
        ctx.set(uart.divisor, divisor)
        ctx.set(uart.o.ready, 1)
        received = []
        for level in wave:
            ctx.set(uart.rx, level)
            *_, valid, byte = await ctx.tick().sample(uart.o.valid, uart.o.payload)
            received += [byte] * valid
        assert bytes(received) == data

    simulate(uart, bench)


def test_uart_holds_each_bit_for_divisor_cycles():
    uart = Uart()

    async def bench(ctx):
        ctx.set(uart.divisor, 11)
        for byte in (0x4D, 0x80):
            ctx.set(uart.i.payload, byte)
            ctx.set(uart.i.valid, 1)
            await ctx.tick().until(uart.i.ready)
            wave = [(await ctx.tick().sample(uart.tx))[-1] for _ in range(110)]
            assert wave == [level for level in line_levels([byte]) for _ in range(11)]

    simulate(uart, bench)
