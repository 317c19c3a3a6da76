"""What is refused before anything is simulated, and what its author is told."""

from pathlib import Path

import pytest

from amaranth_ecc import foreign
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.model.catalogue import find_curve

EXAMPLE = (Path(__file__).parents[2] / "examples" / "my_multiplier.v").read_text()
CURVE = find_curve("toy-p251")


def check(text, curve=CURVE, **options):
    return foreign.checked_design("mine", foreign.Source(text.encode(), "v", **options), curve)


def with_product_from(logic):
    """The example, with its output passed through ``logic``, which must drive ``extra``."""
    return EXAMPLE.replace("assign o_product = total;", f"{logic}\nassign o_product = total ^ extra;")


STRUCTURES = {
    "second clock": (
        "reg extra; always @(posedge busy) extra <= a[0];",
        r"extra \(line 42\) has a second or gated",
    ),
    "gated clock": ("wire g = clk & busy; reg extra; always @(posedge g) extra <= a[0];", "gated clock"),
    "falling edge": ("reg extra; always @(negedge clk) extra <= a[0];", "not on the rising edge"),
    "memory's clock": (
        "reg m [0:3]; always @(posedge busy) m[b[1:0]] <= a[0]; wire extra = m[a[1:0]];",
        "second or gated clock",
    ),
    "clock as data": ("wire extra = clk;", "uses `clk` as data"),
    "latch": ("reg extra; always @* if (busy) extra = a[0];", "extra .* is a latch"),
    "asynchronous reset": (
        "reg extra; always @(posedge clk or posedge busy) if (busy) extra <= 0; else extra <= a[0];",
        "asynchronous set or reset",
    ),
    "loop": ("wire extra = (extra & a[0]) ^ b[0];", "combinational loop"),
    "two drivers": ("wire extra = a[0] & busy; assign extra = b[0] & busy;", "conflicting drivers"),
    "three-state": ("wire extra = busy ? a[0] : 1'bz;", "three-state"),
    "untimed primitive": ("wire extra; ALU54B alu(.A0(busy), .R0(extra));", "ALU54B is not in the file"),
    "huge memory": (
        "reg [31:0] m [0:262143]; always @(posedge clk) m[{a, b}] <= a; wire extra = ^m[{b, a}];",
        "limit of 4,194,304 bits",
    ),
    "syntax": ("wire extra = ;", "design.v:42: ERROR: syntax error"),
}


@pytest.mark.parametrize(("logic", "message"), STRUCTURES.values(), ids=STRUCTURES)
def test_a_structure_is_refused(logic, message):
    with pytest.raises(DesignError, match=message):
        check(with_product_from(logic))


def test_a_black_box_of_ones_own_is_refused():
    box = "(* blackbox *) module ALU54B(input A0, output R0); endmodule\n"
    with pytest.raises(DesignError, match="ALU54B, which cannot be timed"):
        check(box + with_product_from("wire extra; ALU54B alu(.A0(busy), .R0(extra));"))


def test_every_wrong_port_is_named():
    text = "module mine(input clk, reset, input [6:0] i_a, input [7:0] i_b, output [7:0] o_product, "
    text += "input i_valid, i_ready, o_ready, output o_valid); assign o_product = i_b, o_valid = 0; endmodule"
    with pytest.raises(DesignError) as refusal:
        check(text)
    assert str(refusal.value) == (
        "Module mine has the wrong ports for a multiplier: input rst is missing; i_ready must be an output, "
        "not an input; the width of i_a must be 8, not 7; reset is not one of its ports"
    )


@pytest.mark.parametrize(
    "read", ['`include "{}"', 'reg [7:0] m [0:1]; initial $readmemh("{}", m); wire extra = m[busy];']
)
def test_no_other_file_can_be_read(tmp_path, read):
    neighbour = tmp_path / "neighbour.txt"
    neighbour.write_text("wire extra = 0;" if "include" in read else "00 00")
    with pytest.raises(DesignError, match=r"(Can't|Can not) open"):
        check(with_product_from(read.format(neighbour)))


def test_a_strangers_design_has_limits(monkeypatch):
    monkeypatch.setattr(foreign.source, "MOST_CELLS", 10)
    with pytest.raises(DesignError, match="more cells than the limit of 10"):
        check(EXAMPLE, untrusted=True)
    assert check(EXAMPLE).kind == "multiplier"

    monkeypatch.setattr(foreign.source, "READING_SECONDS", 1)
    endless = "function f(input x); begin f = x; while (1) f = !f; end endfunction localparam extra = f(0);"
    with pytest.raises(DesignError, match="stopped after 1 s"):
        check(with_product_from(endless), untrusted=True)


def test_a_wrong_call_is_not_the_designs_fault(tmp_path):
    with pytest.raises(UsageError, match="is for prime fields"):
        check(EXAMPLE, find_curve("toy-b7"))
    with pytest.raises(UsageError, match="cannot be the name of a top module"):
        check(EXAMPLE, top="mine; help")
    with pytest.raises(UsageError, match="No such file"):
        foreign.load(tmp_path / "missing.v")
    with pytest.raises(DesignError, match="no module"):
        check("// nothing")
