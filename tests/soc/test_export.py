"""The exported files, under the tools that their users have."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from amaranth_ecc.bus.registers import markdown_table
from amaranth_ecc.cli.main import main
from amaranth_ecc.deploy.export import export
from amaranth_ecc.errors import UsageError

ROOT = Path(__file__).parents[2]
STAND_IN = f"{ROOT / 'tests/boards/stand_in.py'}:StandIn"
needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")
needs_verilator = pytest.mark.skipif(not shutil.which("verilator"), reason="needs Verilator")


def simulate(folder, simulator, name="ecc"):
    """Run the very command that the testbench's heading gives."""
    command = re.search(rf"{simulator} -.*", (folder / f"{name}_tb.v").read_text())[0]
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)


def assert_passes(outcome, *steps):
    assert outcome.returncode == 0, outcome.stdout[-2000:] + outcome.stderr[-2000:]
    assert {*steps, "PASS"} <= set(outcome.stdout.splitlines())


@pytest.mark.parametrize(
    "simulator",
    [pytest.param("iverilog", marks=needs_icarus), pytest.param("verilator", marks=needs_verilator)],
)
def test_the_wishbone_testbench_passes(simulator, tmp_path, capsys):
    call = ["export", "compact:ecdsa=true", "--curve", "toy-p251", "--bus", "wishbone", "--name", "signer"]
    assert main([*call, "-o", str(tmp_path)]) == 0
    written = {Path(line).name for line in capsys.readouterr().out.splitlines()}
    assert written == {"signer.v", "signer_tb.v", "signer.core", "signer.h", "signer.c"}
    assert set(re.findall(r"signer\w*\.[vch]\b", (tmp_path / "signer.core").read_text())) == written - {
        "signer.core"
    }
    assert_passes(simulate(tmp_path, simulator, "signer"), "kG", "sign", "verify")


@needs_icarus
@pytest.mark.parametrize(
    ("design", "curve", "options"),
    [
        ("compact:modulus=loadable", "toy-p61", {}),
        ("compact:multiplier=montgomery-dsp", "toy-p61", {"device": "ice40-up5k"}),
        pytest.param("compact", "curve25519", {"bus": "wishbone"}, marks=pytest.mark.slow),
        pytest.param("tiny", "toy-32", {"bus": "wishbone"}, marks=pytest.mark.slow),
        pytest.param("fast", "toy-32", {"bus": "wishbone", "device": "ecp5-85f"}, marks=pytest.mark.slow),
        pytest.param("javeed2023", "toy-16", {"bus": "wishbone"}, marks=pytest.mark.slow),
        pytest.param("gf2-compact", "toy-k17", {"bus": "wishbone"}, marks=pytest.mark.slow),
        pytest.param("gf2-fast", "toy-b17", {"bus": "wishbone"}, marks=pytest.mark.slow),
    ],
)
def test_other_exports_pass_their_testbenches(design, curve, options, tmp_path):
    export(design, curve, tmp_path, **options)
    assert_passes(simulate(tmp_path, "iverilog"))


@needs_icarus
@pytest.mark.parametrize("bus", [None, "wishbone"])
def test_the_testbench_fails_a_wrong_core(bus, tmp_path):
    export(f"{STAND_IN}:broken=true", "toy-p17", tmp_path, bus=bus)
    outcome = simulate(tmp_path, "iverilog")
    assert outcome.returncode != 0
    assert "FAIL: found" in outcome.stdout
    assert "PASS" not in outcome.stdout


def test_a_multiplier_is_exported_as_verilog_alone_and_takes_no_bus(tmp_path):
    (path,) = export("montgomery-dsp", "toy-32", tmp_path)
    assert re.findall(r"^module (\w+)", path.read_text(), re.M) == ["ecc"]
    assert not re.search(r"MULT18X18D|SB_MAC16|always @\*", path.read_text())
    with pytest.raises(UsageError, match="not a whole core"):
        export("booth4", "P-256", tmp_path, bus="wishbone")


@pytest.mark.parametrize(
    ("options", "message"), [({"bus": "axi"}, "choose from wishbone"), ({"name": "../ecc"}, "identifier")]
)
def test_a_wrong_option_writes_nothing(options, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        export("compact", "P-256", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_manual_has_the_register_map():
    assert markdown_table() in (ROOT / "docs/soc.md").read_text(encoding="utf-8")
