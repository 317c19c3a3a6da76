"""The limits of the confined simulator. The submission tests run whole designs in it."""

from dataclasses import replace
from pathlib import Path

import pytest

from amaranth_ecc.errors import DesignError
from amaranth_ecc.sim import wasm
from amaranth_ecc.sim.units import Unit
from amaranth_ecc.toolchain.netlist import netlist_of
from amaranth_ecc.toolchain.yosys import ToolTimeout


@pytest.fixture(scope="module")
def netlist():
    example = Path(__file__).parents[2] / "examples" / "my_multiplier.v"
    return replace(netlist_of(str(example), "toy-p251"), untrusted=True)


def test_it_multiplies(netlist):
    assert [product for product, _ in Unit(netlist).compute([(250, 250), (17, 99)])] == [1, 17 * 99 % 251]


def test_it_is_stopped_inside_a_call_at_its_time_limit(netlist, monkeypatch):
    monkeypatch.setattr(wasm, "RUN_SECONDS", 0.5)
    machine = wasm.WasmMachine(netlist)
    with pytest.raises(ToolTimeout, match=r"stopped after 0\.5 s"):
        machine.call("sim_tick", machine.call("sim_create"), 2**32 - 1)


def test_it_gets_no_memory_past_its_limit(netlist):
    machine = wasm.WasmMachine(netlist)
    assert machine.call("sim_allocate", 1 << 20) != 0
    assert machine.call("sim_allocate", wasm.RUN_MEMORY_BYTES) == 0
    with pytest.raises(DesignError, match="crashed"):
        machine.call("sim_tick", wasm.RUN_MEMORY_BYTES, 1)
