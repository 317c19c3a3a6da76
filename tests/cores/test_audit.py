from pathlib import Path

import pytest

from amaranth_ecc.bench.audit import audit
from amaranth_ecc.catalog import DESIGNS, resolve
from amaranth_ecc.cli.main import main

LEAKY = Path(__file__).with_name("leaky.py")
CORES = {
    "tiny": "toy-16",
    "compact": "toy-16",
    "compact:modulus=loadable": "toy-16",
    "compact:lanes=3": "toy-16",
    "compact:ecdsa=true": "toy-16",
    "fast": "toy-16",
    "javeed2023": "toy-16",
    "gf2-compact": "toy-k13",
    "gf2-fast": "toy-k13",
    "gf2-fast:jobs=4": "toy-k5",
    "abdulhadi2020": "toy-k13",
    "li2021-6cc": "toy-k13",
    "li2021-6cc6cc:partner=toy-b5": "toy-b9",
    "li2021-6cc4cc:partner=toy-b5": "toy-b9",
    "hossain2017": "toy-b7",
}
FULL_SIZE = [("compact:ecdsa=true", "P-256"), ("compact", "curve25519"), ("gf2-compact", "K-233")]


def test_every_core_is_audited():
    cores = {name for name in DESIGNS if resolve(name).kind == "processor"}
    assert {design.partition(":")[0] for design in CORES} == cores


@pytest.mark.parametrize(
    ("design", "curve"), [*CORES.items(), *(pytest.param(*row, marks=pytest.mark.slow) for row in FULL_SIZE)]
)
def test_no_secret_reaches_the_timing_or_a_later_reply(design, curve):
    report = audit(design, curve)
    assert (report.timing_leak, report.residue_leak) == ([], None)
    # Nothing is exempt but the operation, and the loop counts of a loaded curve.
    assert {name.rpartition(".")[2] for name in report.public} <= {"header", "count0", "count1"}


def test_the_published_tau_adic_design_is_flagged(capsys):
    assert main(["audit", "abdulhadi2020:as_published=true", "--curve", "toy-k13"]) == 1
    assert "LEAKS through i__payload" in capsys.readouterr().out


def test_a_planted_timing_leak_is_traced():
    assert "hesitating" in audit(f"{LEAKY}:Hesitant", "toy-p17").timing_leak


def test_a_planted_residue_is_found():
    report = audit(f"{LEAKY}:Forgetful", "toy-p17")
    assert report.timing_leak == []
    assert report.residue_leak.startswith("a reset")
