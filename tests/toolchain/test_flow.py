"""Small circuits through the real Yosys and nextpnr."""

import pytest
from amaranth import Cat, Module, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.field.primitives import multiply
from amaranth_ecc.toolchain import hierarchy, synthesis
from amaranth_ecc.toolchain.devices import find_device
from amaranth_ecc.toolchain.hard_blocks import UntimedPath, clock_cap
from amaranth_ecc.toolchain.netlist import elaborate, netlist_of, read_circuit
from amaranth_ecc.toolchain.nextpnr import DoesNotFit, place_and_route
from amaranth_ecc.toolchain.synthesis import read_results, synthesize
from amaranth_ecc.toolchain.yosys import ToolError, run_yosys

ECP5, UP5K = find_device("ecp5-25f"), find_device("ice40-up5k")


def circuit(inputs, outputs, function):
    class Unit(wiring.Component):
        def elaborate(self, platform):
            m = Module()
            m.d.comb += [self.o.valid.eq(self.i.valid), self.i.ready.eq(self.o.ready)]
            m.d.comb += self.o.payload.eq(function(m, self.i.payload))
            return m

    return elaborate(Unit({"i": In(stream.Signature(inputs)), "o": Out(stream.Signature(outputs))}))


def registered(m, value, name="held"):
    signal = Signal(len(value), reset_less=True, name=name)
    m.d.sync += signal.eq(value)
    return signal


def test_the_harness_has_its_documented_size_and_absorbs_no_register_of_the_design():
    resources = synthesize(circuit(200, 200, registered), ECP5).resources
    controls = 2 * 4 + 3  # Four copies of two enables, and the handshakes. Nothing here has a reset.
    assert resources.ffs == 200 + (200 + 200 + controls)
    assert resources.luts == 200


@pytest.mark.parametrize("device", [ECP5, UP5K], ids=["ecp5", "ice40"])
def test_routing_gives_counts_and_a_critical_path_in_the_designers_names(device):
    def adder(m, x):
        return registered(m, registered(m, x[:48], "left") + registered(m, x[48:], "right"), "total")

    mapped = synthesize(circuit(96, 49, adder), device)
    routing = place_and_route(mapped, device, 1, force=True)
    (first, _), *_, (last, arrival_ns) = routing.critical_path
    assert first.startswith(("left[", "right["))
    assert last.startswith(("total[", "o__payload["))
    assert 1000 / arrival_ns == pytest.approx(routing.fmax_mhz, rel=0.01)
    assert routing.resources.ffs == mapped.resources.ffs
    assert routing.resources.luts >= mapped.resources.luts >= 48 + 48
    per_slice = 2 if device is ECP5 else 1
    assert routing.resources.ffs / per_slice <= routing.slices <= sum(routing.resources)
    assert not routing.capped


def test_the_early_counts_of_lut_ram_are_those_of_nextpnr():
    def small_ram(m, x):
        m.submodules.ram = ram = memory.Memory(shape=16, depth=16, init=[])
        write, read = ram.write_port(), ram.read_port(domain="comb")
        m.d.comb += [write.data.eq(x), write.addr.eq(x[16:]), write.en.eq(x[-1]), read.addr.eq(x[20:])]
        return read.data

    mapped = synthesize(circuit(25, 16, small_ram), ECP5)
    assert mapped.cells["TRELLIS_DPR16X4"] == 4
    constants = 2
    assert 0 <= place_and_route(mapped, ECP5, 1).resources.luts - mapped.resources.luts <= constants


@pytest.mark.parametrize(("device", "limit"), [(ECP5, 254), (UP5K, 50)], ids=["ecp5", "ice40"])
def test_a_dsp_block_caps_a_clock_that_nextpnr_overstates(device, limit):
    def product(m, x):
        return registered(m, multiply(m, device.family, x[:4], x[4:])[:8])

    routing = place_and_route(synthesize(circuit(8, 8, product), device), device, 1)
    assert min(routing.clocks.values()) > limit
    assert (routing.fmax_mhz, routing.capped, routing.resources.dsps) == (limit, True, 1)


def test_an_ice40_product_is_never_inferred_into_an_untimed_block():
    assert synthesize(circuit(16, 16, lambda m, x: x[:8] * x[8:]), UP5K).resources.dsps == 0


def mac16(parameters, ports=""):
    source = f"""module top(input clk, input [31:0] i__payload, output [31:0] o__payload);
        SB_MAC16 #({parameters}) mac(
            .CLK(clk), .CE(1'b1), .A(i__payload[15:0]), .B(i__payload[31:16]), .O(o__payload) {ports});
        endmodule"""
    return synthesize(read_circuit({"top.v": source}, "top"), UP5K)


@pytest.mark.parametrize(
    ("parameters", "ports", "where"),
    [
        (".A_REG(1), .TOPOUTPUT_SELECT(1), .BOTOUTPUT_SELECT(1)", "", "input B"),
        (".A_REG(1), .B_REG(1), .TOPOUTPUT_SELECT(1), .BOTOUTPUT_SELECT(3)", "", "output O"),
        (
            ".A_REG(1), .B_REG(1), .TOPOUTPUT_SELECT(1), .BOTOUTPUT_SELECT(1)",
            ", .D(o__payload[15:0])",
            "input D",
        ),
    ],
)
def test_an_sb_mac16_without_its_registers_is_refused(parameters, ports, where):
    with pytest.raises(UntimedPath, match=f"no register at {where}"):
        place_and_route(mac16(parameters, ports), UP5K, 1)


def test_an_alu54b_is_refused_and_the_lowest_cap_wins():
    def netlist(*types):
        return {"modules": {"top": {"attributes": {}, "cells": {t: {"type": t} for t in types}}}}

    assert clock_cap(netlist("LUT4")) is None
    assert clock_cap(netlist("MULT18X18D", "SB_SPRAM256KA")) == (70, "SB_SPRAM256KA")
    with pytest.raises(UntimedPath, match="ALU54B"):
        clock_cap(netlist("ALU54B"))


def test_what_overflows_only_once_packed_does_not_fit():
    # Neither the LUTs nor the flip-flops are too many, but these LUTs cannot share a cell with them.
    def both(m, x):
        for _ in range(8):
            x = x ^ x.rotate_left(1) & x.rotate_left(7)
            m.d.comb += (kept := Signal(len(x), attrs={"keep": 1})).eq(x)
            x = kept
        for _ in range(22):
            x = registered(m, x)
        return x

    mapped = synthesize(circuit(192, 192, both), UP5K)
    assert UP5K.shortage(mapped.resources) is None
    with pytest.raises(DoesNotFit, match="ICESTORM_LC of 5,280") as raised:
        place_and_route(mapped, UP5K, 1)
    assert raised.value.resources.luts > 5280


def test_a_sum_over_submodules_is_near_the_count_of_the_whole(monkeypatch):
    netlist, xc7 = netlist_of("gf2-karatsuba:levels=2", "toy-k41", "xc7"), find_device("xc7")
    whole = synthesize(netlist, xc7)
    monkeypatch.setattr(synthesis, "WHOLE_GATES", 1000)
    monkeypatch.setattr(hierarchy, "PART_GATES", 500)
    monkeypatch.setattr(hierarchy, "SMALLEST_PART_GATES", 100)
    assert "keep_hierarchy" in hierarchy.Hierarchy(netlist).in_parts()
    summed = synthesize(netlist, xc7)
    assert (whole.summed_over_submodules, summed.summed_over_submodules) == (False, True)
    assert summed.resources.luts == pytest.approx(whole.resources.luts, rel=0.25)
    assert not synthesize(netlist, ECP5).summed_over_submodules  # It fits, so it is mapped whole after all.


def test_a_file_that_yosys_could_not_finish_is_no_result(tmp_path):
    (tmp_path / "cells.json").write_text('{"design": {"num_cells_by_type": {}}\n}\n')
    (tmp_path / "mapped.json").write_text('{\n  "modules": {\n  }')
    with pytest.raises(OSError, match="disk full"):
        read_results(tmp_path, "", summed=False)


def test_an_error_after_abc_is_still_reported(tmp_path):
    (tmp_path / "a.v").write_text("module a(input x, y, output z); assign z = x ^ y; endmodule")
    with pytest.raises(ToolError, match="No such command: misspelt"):
        run_yosys("read_verilog a.v\ntechmap\nabc -lut 4\nmisspelt", tmp_path)


def test_a_path_through_a_thousand_carries_is_timed():
    """It overflows the stack that the YoWASP nextpnr is linked with."""

    def chained_sums(m, x):
        carry = x[0]
        for place in range(20):
            total = Signal(62)
            m.d.comb += total.eq(Cat(carry, x[:60]) + Cat(carry, x[60:].rotate_left(place)))
            carry = total[-1]
        return carry

    assert 1 < place_and_route(synthesize(circuit(120, 1, chained_sums), ECP5), ECP5, 1).fmax_mhz < 30
