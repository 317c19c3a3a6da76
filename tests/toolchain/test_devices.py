import pytest

from amaranth_ecc.errors import UsageError
from amaranth_ecc.toolchain.devices import Resources, find_device, resources_of


@pytest.mark.parametrize("name", ["ecp5-85f", "ECP5_85F", " ecp5 85f ", "85F"])
def test_a_device_is_found_as_people_write_it(name):
    assert find_device(name).name == "ecp5-85f"


def test_a_typo_gets_a_suggestion():
    with pytest.raises(UsageError, match="did you mean 'ice40-up5k'"):
        find_device("ice40-up5")


def test_carry_chains_and_lut_ram_count_as_luts():
    ecp5 = {"LUT4": 10, "CCU2C": 3, "TRELLIS_DPR16X4": 1, "PFUMX": 4, "TRELLIS_FF": 7, "DP16KD": 2}
    assert resources_of(ecp5) == Resources(luts=22, ffs=7, brams=2)
    ice40 = {"SB_LUT4": 2, "SB_CARRY": 5, "SB_DFFESR": 1, "SB_DFF": 2, "SB_MAC16": 1, "SB_SPRAM256KA": 1}
    assert resources_of(ice40) == Resources(luts=5, ffs=3, dsps=1, sprams=1)


def test_a_shortage_names_each_resource():
    up5k = find_device("up5k")
    assert up5k.shortage(Resources(luts=5280, dsps=8)) is None
    assert up5k.shortage(Resources(luts=5281, dsps=9)) == (
        "Needs 5,281 LUTs of 5,280 and 9 DSP blocks of 8 on ice40-up5k"
    )
    assert find_device("xc7").shortage(Resources(luts=10**9)) is None
