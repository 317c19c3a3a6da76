"""Verilog and RTLIL files as designs."""

from dataclasses import replace
from pathlib import Path

import pytest

from amaranth_ecc import foreign
from amaranth_ecc.bench.gate import check, verify
from amaranth_ecc.errors import DesignError
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.sim.build import write_source
from amaranth_ecc.toolchain.netlist import netlist_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_multiplier.v"

# It gives a·b/2 after three cycles. It has no initial values, and is written as much real Verilog is.
HALVING = """
module halve #(parameter W = 2, parameter [W-1:0] P = 3) (input [W-1:0] x, output [W-1:0] y);
    assign y = ({1'b0, x} + (x[0] ? P : 0)) >> 1;
endmodule

module halving #(parameter WIDTH = 2, parameter [WIDTH-1:0] MODULUS = 3, parameter SCALE = 2) (
    input clk, rst, i_valid, o_ready, input [WIDTH-1:0] i_a, i_b,
    output i_ready, o_valid, output [WIDTH-1:0] o_product
);
    localparam IDLE = 4'b0001, READ = 4'b0010, REDUCE = 4'b0100, DONE = 4'b1000;
    reg [3:0] state;
    reg [1:0] slot;
    reg awake;
    reg [2*WIDTH-1:0] products [0:3], product;
    reg [WIDTH-1:0] \\odd"name*/ ;
    assign i_ready = awake && state == IDLE, o_valid = state == DONE;
    halve #(WIDTH, MODULUS) half(\\odd"name*/ , o_product);

    always @(posedge clk or posedge rst)
        if (rst) state <= IDLE;
        else case (state)
            IDLE: if (i_valid) state <= READ;
            READ: state <= REDUCE;
            REDUCE: state <= DONE;
            DONE: if (o_ready) state <= IDLE;
        endcase

    always @(posedge clk) begin
        if (rst) slot <= 3; else if (state == REDUCE) slot <= slot + 1;
        if (state == IDLE) products[slot] <= i_a * i_b;
        if (rst) awake <= 1; else if (state == DONE) awake <= o_valid;
        product <= products[slot];
        if (state == REDUCE) \\odd"name*/ <= product % MODULUS;
        $display("%x", product);
    end
endmodule
"""


@pytest.fixture
def halving(tmp_path):
    path = tmp_path / "my design.v"
    path.write_bytes(b"\xef\xbb\xbf" + HALVING.replace("\n", "\r\n").encode())
    return str(path)


def test_cycles_are_observed_and_the_scale_is_declared(halving):
    netlist = netlist_of(halving, "toy-16")
    assert (netlist.facts.latency, netlist.facts.interval, netlist.facts.scale) == (3, 4, 2)
    assert check(netlist, effort=0.1).failure is None


def test_the_compiler_sees_none_of_a_strangers_names(halving, tmp_path):
    netlist = netlist_of(halving, "toy-16")
    assert "odd_name__" in netlist.rtlil  # For the critical path.
    assert 'odd"' not in netlist.rtlil
    write_source(replace(netlist, untrusted=True), tmp_path)
    source = (tmp_path / "simulator.cc").read_text()
    assert [
        name for name in ("odd", "slot", "halv") if name in source.partition("// The clock loop")[0]
    ] == []


def test_a_wrong_design_gets_its_counterexample(tmp_path):
    path = tmp_path / "wrong.v"
    path.write_text(EXAMPLE.read_text().replace("number - MODULUS", "number - MODULUS - 1"))
    failure = verify(str(path), "toy-p251").failure
    a, b = (int(failure.operands[name], 16) for name in "ab")
    assert int(failure.expected, 16) == a * b % 251 != int(failure.got.partition(",")[0], 16) % 251


@pytest.mark.slow
def test_a_design_that_never_answers_is_told_so(tmp_path):
    path = tmp_path / "silent.v"
    path.write_text(EXAMPLE.read_text().replace("o_valid <= 1", "o_valid <= 0"))
    with pytest.raises(DesignError, match="gave no answer"):
        verify(str(path), "toy-p251")


@pytest.mark.parametrize(
    ("design", "curve", "family"),
    [
        ("montgomery-serial", "toy-64", "ice40"),  # Limbs, memories and primitives.
        pytest.param("montgomery-dsp", "toy-64", "ecp5", marks=pytest.mark.slow),
        pytest.param("montgomery:modulus=loadable", "toy-16", "ecp5", marks=pytest.mark.slow),
        pytest.param("gf2-karatsuba", "toy-b17", "ecp5", marks=pytest.mark.slow),
        pytest.param("compact:ecdsa=true", "toy-16", "ecp5", marks=pytest.mark.slow),
        pytest.param("gf2-compact", "toy-b11", "ecp5", marks=pytest.mark.slow),
    ],
)
def test_an_elaborated_design_comes_back_from_rtlil_with_all_that_it_declared(
    tmp_path, design, curve, family
):
    ours = netlist_of(design, curve, family)
    path = tmp_path / "sent.il"
    path.write_bytes(foreign.source_of(ours).content)
    theirs = netlist_of(str(path), find_curve(curve), family)
    assert theirs.facts == ours.facts
    assert theirs.primitives == ours.primitives
    assert check(theirs, effort=0.1).failure is None


@pytest.mark.slow
def test_a_binary_field_multiplier_serves_in_a_processor(tmp_path):
    path = tmp_path / "binary.v"
    path.write_text("""
        module binary #(parameter WIDTH = 3, parameter [WIDTH:0] POLYNOMIAL = 11) (
            input clk, rst, i_valid, o_ready, input [WIDTH-1:0] i_a, i_b,
            output i_ready, output reg o_valid, output reg [WIDTH-1:0] o_product
        );
            reg [WIDTH:0] z;
            integer j;
            always @* begin
                z = 0;
                for (j = WIDTH - 1; j >= 0; j = j - 1) begin
                    z = z << 1 ^ (i_b[j] ? i_a : 0);
                    if (z[WIDTH]) z = z ^ POLYNOMIAL;
                end
            end
            assign i_ready = o_ready | ~o_valid;
            always @(posedge clk) begin
                if (i_ready) {o_valid, o_product} <= {i_valid, z[WIDTH-1:0]};
                if (rst) o_valid <= 0;
            end
        endmodule
    """)
    assert verify(f"gf2-compact:multiplier={path}", "toy-b11", effort=0.2).failure is None
