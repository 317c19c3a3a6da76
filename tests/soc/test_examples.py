import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from amaranth_ecc.model.catalogue import find_curve

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_core_works_inside_a_users_own_design(capsys):
    runpy.run_path(str(EXAMPLES / "own_design.py"), run_name="__main__")
    curve = find_curve("toy-p251")
    assert capsys.readouterr().out == f"OK: 123G = {tuple(curve.multiply(123, curve.g))}\n"


@pytest.mark.skipif(not shutil.which("verilator"), reason="needs Verilator")
def test_picorv32_firmware_verifies_a_p256_signature_through_the_driver(tmp_path):
    command = [sys.executable, EXAMPLES / "picorv32/run.py", tmp_path]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert output.startswith("signed message: valid\naltered message: invalid\n")
