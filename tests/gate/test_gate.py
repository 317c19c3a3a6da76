"""The gate finds each kind of broken promise, and says what it saw."""

import json
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from amaranth_ecc import load_curve, verify
from amaranth_ecc.bench.gate import check, points
from amaranth_ecc.cli.main import main
from amaranth_ecc.toolchain.netlist import netlist_of

FAULTY = Path(__file__).with_name("faulty.py")


def test_a_sound_design_passes_with_its_observed_timing():
    verdict = verify(f"{FAULTY}:Flawed", "toy-16", effort=0)
    assert (verdict.passed, verdict.cycles, verdict.interval) == (True, 2, 3)


@pytest.mark.parametrize(
    ("claim", "problem"),
    [
        ({"latency": 3}, "latency other than declared"),
        ({"interval": 2}, "longer interval than declared"),
        ({"scale": 2}, "wrong result"),
        ({"result_bound": 1000}, "out of bounds"),
    ],
)
def test_a_false_claim_is_found(claim, problem):
    netlist = netlist_of(f"{FAULTY}:Flawed", "toy-16")
    verdict = check(replace(netlist, facts=replace(netlist.facts, **claim)), effort=0)
    assert problem in verdict.failure.problem
    assert verdict.cycles is None


@pytest.mark.parametrize(
    ("design", "words"),
    [
        ("Flawed:flaw=forgetful", "wrong result"),
        ("Flawed:flaw=impatient", "vanished before it was taken"),
        ("Flawed:flaw=stuck", "no answer within"),
        ("Flawed:flaw=unreset", "after a reset"),
        ("FlawedCore:flaw=leaky", "payload while o.valid was low"),
        ("FlawedCore:flaw=credulous", "expected invalid, got ok"),
        ("FlawedCore:flaw=hesitant", "time that depends on the operands"),
    ],
)
def test_a_flaw_is_found(design, words):
    assert words in str(verify(f"{FAULTY}:{design}", "toy-16").failure)


def test_a_failure_prints_the_operands_and_both_values(capsys):
    p, line = load_curve("toy-16").field.size, ["verify", f"{FAULTY}:Flawed:flaw=corner", "--curve", "toy-16"]
    assert main(line) == 1
    shown = capsys.readouterr().out.split()
    assert shown[-8:] == ["a", hex(2 * p - 1), "b", "0x0", "expected", "0x0", "got", "0x1"]
    assert main([*line, "--json"]) == 1
    (report,) = json.loads(capsys.readouterr().out)
    assert (report["status"], report["failure"]["operands"]["a"]) == ("wrong", hex(2 * p - 1))


@pytest.mark.parametrize("name", ["P-192", "P-256", "P-384", "P-521"])
def test_the_point_with_x_zero_is_tried(name):
    assert points.extreme_points(load_curve(name))[0].x == 0


@pytest.mark.parametrize(("name", "cosets"), [("B-163", 1), ("K-233", 3)])
def test_every_coset_of_the_subgroup_is_tried(name, cosets):
    curve = load_curve(name)
    outside = points.outside_subgroup(curve, Random(0))
    assert all(curve.contains(point) for point in outside)
    assert len({curve.multiply(curve.n, point) for point in outside} - {None}) == cosets
