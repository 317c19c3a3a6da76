"""The real driver and commands, over a pseudo-terminal, against a simulated board."""

import json
import os
import random
from pathlib import Path

import pytest
import serial

from amaranth_ecc.bus import frames
from amaranth_ecc.cli.main import main
from amaranth_ecc.deploy.emulator import emulate
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.host import serial_link
from amaranth_ecc.host.core import open_core
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.protocol import Operation, Status

DESIGN = "compact:modulus=loadable"
CURVE = find_curve("toy-16")
STAND_IN = f"{Path(__file__).with_name('stand_in.py')}:StandIn"


@pytest.fixture(scope="module")
def port():
    with emulate(DESIGN, CURVE, family="ice40") as board:
        assert board.passed
        yield board.port


def test_run_with_a_port_multiplies_in_a_fixed_number_of_cycles(port, capsys, tmp_path):
    scalars = [1, 0x1234, CURVE.n - 1, 0, CURVE.n]
    cases = [{"k": f"{k:x}", "x": f"{CURVE.g.x:x}", "y": f"{CURVE.g.y:x}"} for k in scalars]
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    call = ["run", DESIGN, "--curve", CURVE.name, "--cases", str(tmp_path / "cases.json"), "--json"]
    assert main([*call, "--port", port]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [case["status"] for case in found] == ["ok", "ok", "ok", "infinity", "invalid"]
    for k, case in zip(scalars[:3], found, strict=False):
        assert (int(case["x"], 16), int(case["y"], 16)) == CURVE.multiply(k, CURVE.g)
    assert len({case["cycles"] for case in found[:4]}) == 1


def test_a_loadable_board_takes_another_curve(port):
    other = find_curve("toy-p251")
    with open_core(DESIGN, other, port) as core:
        assert core.multiply(77).point == other.multiply(77, other.g)


def test_a_mismatch_says_what_the_board_holds(port, monkeypatch):
    with pytest.raises(UsageError, match=f"holds {DESIGN} on toy-16, not compact on toy-16"):
        open_core("compact", CURVE, port)
    with pytest.raises(UsageError, match="secp256r1 is wider than toy-16"):
        open_core(DESIGN, "P-256", port)
    monkeypatch.setattr(frames, "fingerprint", lambda core: 0)
    with pytest.raises(UsageError, match="another version"):
        open_core(DESIGN, CURVE, port)


@pytest.mark.parametrize("direction", ["write", "read"])
def test_lost_and_corrupted_bytes_cost_time_but_never_an_answer(port, monkeypatch, direction):
    generator, faults = random.Random(direction), []
    sound = getattr(serial.Serial, direction)

    def damage(data):
        if not faults or faults[0] >= len(data):
            faults[:] = [place - len(data) for place in faults]
            return data
        place = faults.pop()
        other = bytes([data[place] ^ generator.randrange(1, 256)]) * generator.randrange(2)
        return data[:place] + other + data[place + 1 :]

    faulty = {
        "write": lambda line, data: sound(line, damage(data)),
        "read": lambda line, size: damage(sound(line, size)),
    }
    monkeypatch.setattr(serial.Serial, direction, faulty[direction])
    monkeypatch.setattr(serial_link, "SILENCE_SECONDS", 0.05)
    length = {"write": 26, "read": 32}[direction]
    with open_core(DESIGN, CURVE, port) as core:
        for place in range(length):
            k = generator.randrange(1, CURVE.n)
            faults.append(place)
            assert core.multiply(k).point == CURVE.multiply(k, CURVE.g)
            assert not faults


@pytest.mark.parametrize("kept", [1, 9, 25, 26])
def test_a_host_that_quits_leaves_nothing_for_the_next(port, kept):
    with serial.Serial(port) as line:
        line.write(frames.encode([frames.header(Operation.MULTIPLY, 1), 99, *CURVE.g])[:kept])
    with open_core(DESIGN, CURVE, port) as core:
        assert core.multiply(5)[:2] == (Status.OK, CURVE.multiply(5, CURVE.g))


def test_a_port_in_use_missing_or_silent_is_one_clear_line(port, tmp_path, monkeypatch):
    with open_core(DESIGN, CURVE, port), pytest.raises(UsageError, match="another program has it"):
        open_core(DESIGN, CURVE, port)
    with pytest.raises(UsageError, match="No such file"):
        open_core(DESIGN, CURVE, str(tmp_path / "ttyUSB9"))
    monkeypatch.setattr(serial_link, "GREETING_SECONDS", 0.3)
    ends = os.openpty()
    with pytest.raises(DesignError, match="No board answers"):
        open_core(DESIGN, CURVE, os.ttyname(ends[1]))
    for end in ends:
        os.close(end)


def test_a_board_that_failed_its_power_up_test_is_refused():
    with emulate(f"{STAND_IN}:broken=true", "toy-p17") as board:
        assert not board.passed
        with pytest.raises(DesignError, match="failed its power-up test"):
            open_core(f"{STAND_IN}:broken=true", "toy-p17", board.port)
