"""``list`` and ``run``, as the public contract has them; and the reference, against the code."""

import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings
from hypothesis import strategies as st

import amaranth_ecc
from amaranth_ecc.bench.gate.outside import X25519_VECTOR
from amaranth_ecc.catalog import DESIGNS
from amaranth_ecc.cli.main import COMMANDS, main

REFERENCE = Path(__file__).parents[2] / "docs" / "reference.md"


def times_g(k):
    numbers = ec.derive_private_key(k, ec.SECP256R1()).public_key().public_numbers()
    return {"x": f"{numbers.x:064x}", "y": f"{numbers.y:064x}"}


@pytest.fixture
def printed(capsys):
    def call(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return call


def test_list_has_every_kind_of_name(printed):
    kinds = {entry["name"]: entry["kind"] for entry in printed("list")}
    expected = {"booth4": "multiplier", "addsub": "adder", "compact": "processor", "secp256r1": "curve"}
    assert kinds.items() >= (expected | {"ecp5-85f": "device", "icebreaker": "board"}).items()
    assert kinds.keys() >= DESIGNS.keys()


@pytest.mark.parametrize("k", ["abcd", "0xABCD", "ab:cd", " 0000 ABCD\r\n"])
def test_a_scalar_is_read_as_people_write_it(k, printed):
    (outcome,) = printed("run", "compact", "--curve", "prime256v1", "--k", k)
    assert outcome == {"status": "ok", **times_g(0xABCD), "cycles": outcome["cycles"]}


def test_a_point_can_be_given(printed):
    (outcome,) = printed(
        "run", "compact", "--curve", "p256", "--k", "3", "--point", "(0x{x}, 0x{y})".format(**times_g(5))
    )
    assert outcome["x"] == times_g(15)["x"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_cases_give_each_status(encoding, printed, tmp_path):
    good, too_wide = times_g(2), "1" + times_g(2)["x"]
    cases = [{"k": "7", **good}, {"k": "0", **good}, {"K": "7", "X": too_wide, "Y": good["y"]}, {"k": 14}]
    (tmp_path / "cases.json").write_text(json.dumps(cases, indent=1), encoding, newline="\r\n")
    outcomes = printed("run", "compact", "--curve", "P-256", "--cases", tmp_path / "cases.json")
    assert [outcome["status"] for outcome in outcomes] == ["ok", "infinity", "invalid", "ok"]
    assert [outcome["x"] for outcome in outcomes] == [times_g(14)["x"], None, None, times_g(14)["x"]]


def test_x25519_is_written_as_in_its_rfc(printed):
    k, u, result = X25519_VECTOR
    assert printed("run", "compact", "--curve", "curve25519", "--k", k, "--point", u)[0]["u"] == result
    assert (
        printed("run", "compact", "--curve", "curve25519", "--k", k, "--point", "00" * 32)[0]["status"]
        == "invalid"
    )


def test_projective_results_are_made_affine(printed):
    curve = amaranth_ecc.load_curve("toy-b7")
    (outcome,) = printed("run", "hossain2017:as_published=true", "--curve", "toy-b7", "--k", "5")
    assert (int(outcome["x"], 16), int(outcome["y"], 16)) == curve.multiply(5, curve.g)


@pytest.mark.parametrize(
    ("line", "cases", "reason"),
    [
        ("rnu", None, "Did you mean 'run'"),
        ("run compact --k 1", None, "--curve"),
        ("run compact --curve P-265 --k 1", None, "did you mean"),
        ("run compact --curve K-233 --k 1", None, "among the binary curves"),
        ("run compact:multiplier=gf2-parallel --curve P-256 --k 1", None, "for binary fields"),
        ("run compact --curve P-256", None, "either --k"),
        ("run compact --curve P-256 --k xyz", None, "hexadecimal"),
        ("run compact --curve P-256 --k 1 --point 5", None, "X,Y"),
        ("run compact --curve curve25519 --k 1", None, "32 bytes"),
        ("run booth4 --curve P-256 --k 1", None, "--cases"),
        ("run compact --curve P-256 --cases missing.json", None, "missing.json"),
        ("run compact --curve P-256 --k 1 --vcd nowhere/waves.vcd", None, "nowhere"),
        ("run compact --curve P-256 --cases c.json --vcd c.json", "[]", "overwrite"),
        ("run compact --curve P-256 --cases c.json", '[{"k": "1"},]', "no comma after the last"),
        (
            "run compact --curve P-256 --cases c.json",
            "// Mine\n[]",
            "line 1 column 1: JSON allows no comments",
        ),
        ("run compact --curve P-256 --cases c.json", "", "the file is empty"),
        (
            "run compact --curve P-256 --cases c.json",
            '[{"k": "1"}, {"k": "1", "x": "2"}]',
            "Case 2: The number y",
        ),
        ("run compact --curve P-256 --cases c.json", '[{"k": "1", "qx": "2", "qy": "3"}]', "not as 'qx'"),
        ("run compact --curve P-256 --cases c.json", '[{"k": "1", "k": "2"}]', "twice"),
        ("run compact --curve P-256 --cases c.json", '[{"k": 1e77}]', "hexadecimal string"),
        ("verify compact --curve P-256 --effort nan", None, "effort"),
    ],
)
def test_a_wrong_call_is_one_line_and_status_2(line, cases, reason, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("c.json").write_text(cases or "")
    assert main([*line.split(), "--json"] if " " in line else [line]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("error:")) == ("", 1)
    assert reason in err.splitlines()[-1]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("019afx: -", max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("kxyuabKA"), inner, max_size=4)
    ),
    max_leaves=8,
)


@settings(max_examples=150)
@given(st.sampled_from([("compact", "toy-p23"), ("addsub", "P-256")]), st.lists(JSON, max_size=2))
def test_any_json_gives_outcomes_or_a_usage_error(subject, cases):
    with contextlib.suppress(amaranth_ecc.UsageError):
        assert len(amaranth_ecc.run(*subject, cases)) == len(cases)


def test_help_imports_nothing_heavy():
    script = "import sys; from amaranth_ecc.cli.main import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "typer" in loaded
    assert not {"amaranth", "sqlalchemy", "pydantic", "fastapi", "cryptography"} & set(loaded)


def test_the_reference_has_every_command_call_design_and_variable():
    text = REFERENCE.read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"`{name}" not in text] == []
    assert [name for name in [*amaranth_ecc.EXPORTS, *DESIGNS] if f"`{name}" not in text] == []
    assert all(callable(getattr(amaranth_ecc, name)) for name in amaranth_ecc.EXPORTS)
    sources = [
        *REFERENCE.parents[1].glob("amaranth_ecc/**/*.py"),
        *REFERENCE.parents[1].glob("bench_server/**/*.py"),
    ]
    variables = {
        name for path in sources for name in re.findall(r'"(AMARANTH_ECC_\w+)"', path.read_text("utf-8"))
    }
    assert [name for name in variables if name not in text] == []
