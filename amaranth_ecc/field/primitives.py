"""The vendor blocks that our designs use, each with a behavioural model for simulation.

A model declares only the ports and parameters that it describes, so an instance that uses any other is
refused, not simulated wrongly. SB_MAC16 follows Lattice's "DSP Function Usage Guide for iCE40 Devices" as
Yosys's cell library renders it, and a test holds the two together. MULT18X18D covers the input and output
registers on the first clock, with nothing on the shift inputs.
"""

from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value

from amaranth_ecc.interfaces import Family

MULTIPLIER_BITS: dict[Family, int] = {"ecp5": 18, "ice40": 16, "xc7": 17}
"""The widest unsigned factors of one DSP block."""
MULTIPLIER_LATENCY = 2

_HIGH = Const(1)


def multiply(
    m: Module,
    family: Family,
    x: Value,
    y: Value,
    *,
    addend: Value | None = None,
    take_y: Value = _HIGH,
    enable: Value = _HIGH,
    late: bool = False,
) -> Value:
    """x·y + ``addend`` on one DSP block, `MULTIPLIER_LATENCY` cycles later, or one more if ``late``.

    Inputs and output are registered, which is the only form in which nextpnr times an SB_MAC16. The
    block keeps its last ``y`` unless ``take_y``, and stands still unless ``enable``. The addend is
    no wider than a factor, and a late product has none.
    """
    bits = MULTIPLIER_BITS[family]
    x, y = (Cat(factor, Const(0, bits - len(factor))) for factor in (x, y))
    if family == "ice40":
        return _sb_mac16(m, x, y, Const(0) if addend is None else addend, take_y, enable, late)

    def register(value: Value, name: str, when: Value = _HIGH) -> Value:
        signal = Signal(len(value), reset_less=True, name=name)
        with m.If(enable & when):
            m.d.sync += signal.eq(value)
        return signal

    if family == "ecp5" and addend is None and take_y is _HIGH and enable is _HIGH:
        product = _mult18x18d(m, x, y)
    else:  # Synthesis infers the block, and leaves these registers outside it.
        product = register(x, "x") * register(y, "y", take_y)
        product = register(product if addend is None else product + register(addend, "addend"), "product")
    return (register(product, "late_product") if late else product)[: 2 * bits]


def _sb_mac16(
    m: Module, x: Value, y: Value, addend: Value, take_y: Value, enable: Value, late: bool
) -> Value:
    product = Signal(32)
    output_stage = {
        "OUTPUT_SELECT": Const(1, 2),
        "ADDSUB_LOWERINPUT": Const(2, 2),
        "ADDSUB_UPPERINPUT": _HIGH,
    }
    m.submodules += Instance(
        "SB_MAC16",
        *(("p", f"{port}_REG", _HIGH) for port in "ABCD"),
        *(("p", half + name, value) for half in ("TOP", "BOT") for name, value in output_stage.items()),
        *(("i", name + half, Const(0)) for half in ("TOP", "BOT") for name in _MAC16_CONTROLS),
        *(("i", f"{port}HOLD", Const(0)) for port in "ACD"),
        p_TOPADDSUB_CARRYSELECT=Const(2, 2),
        p_PIPELINE_16x16_MULT_REG2=Const(late, 1),
        i_CLK=ClockSignal(),
        i_CE=enable,
        i_A=x,
        i_B=y,
        i_BHOLD=~take_y,
        i_C=Const(0, 16),
        i_D=Cat(addend, Const(0, 16 - len(addend))),
        o_O=product,
    )
    return product


def _mult18x18d(m: Module, x: Value, y: Value) -> Value:
    product = Signal(36)
    m.submodules += Instance(
        "MULT18X18D",
        *(("p", f"REG_{stage}_CLK", "CLK0") for stage in ("INPUTA", "INPUTB", "OUTPUT")),
        *(("i", f"{port}{n}", factor[n]) for port, factor in (("A", x), ("B", y)) for n in range(18)),
        *(("i", name, Const(0)) for name in ("SIGNEDA", "SIGNEDB", "SOURCEA", "SOURCEB", "RST0")),
        *(("o", f"P{n}", product[n]) for n in range(36)),
        i_CLK0=ClockSignal(),
        i_CE0=_HIGH,
    )
    return product


_MAC16_CONTROLS = ("IRST", "ORST", "OLOAD", "OHOLD", "ADDSUB")


def _register(name: str, bits: int, value: str, *, when: str, reset: str) -> str:
    return f"""
  reg [{bits - 1}:0] {name} = 0;
  always @(posedge CLK, posedge {reset})
    if ({reset}) {name} <= 0; else if (CE && {when}) {name} <= {value};"""


def _mac16_half(half: str, factor: str, addend: str, product: str, carry: str) -> str:
    """The input registers and the accumulator that the top and the bottom half each have."""
    inputs = "".join(
        _register(f"{port}_stored", 16, port, when=f"!{port}HOLD", reset=f"IRST{half}")
        + f"\n  wire [15:0] {port}_used = {port}_REG ? {port}_stored : {port};"
        for port in (factor, addend)
    )
    return f"""
  parameter [0:0] {factor}_REG = 0, {addend}_REG = 0, {half}ADDSUB_UPPERINPUT = 0;
  parameter [1:0] {half}OUTPUT_SELECT = 0, {half}ADDSUB_LOWERINPUT = 0;
  if ({half}OUTPUT_SELECT == 2 || {half}ADDSUB_LOWERINPUT[0])
    narrow_products_are_not_modelled refuse_{half} ();
  wire [15:0] {half}_next;{inputs}
  {_register(f"{half}_total", 16, f"{half}_next", when=f"!OHOLD{half}", reset=f"ORST{half}")}
  wire [16:0] {half}_upper = {{1'b0, {half}ADDSUB_UPPERINPUT ? {addend}_used : {half}_total}};
  wire [16:0] {half}_lower =
    {{1'b0, {half}ADDSUB_LOWERINPUT[1] ? {product} : {factor}_used}} + {{16'b0, {carry}}};
  wire [16:0] {half}_sum = ADDSUB{half} ? {half}_upper - {half}_lower : {half}_upper + {half}_lower;
  assign {half}_next = OLOAD{half} ? {addend}_used : {half}_sum[15:0];
  wire [15:0] {half}_output =
    {half}OUTPUT_SELECT == 0 ? {half}_next : {half}OUTPUT_SELECT == 1 ? {half}_total : {product};"""


def _bus(name: str, bits: int) -> str:
    return ", ".join(f"{name}{n}" for n in reversed(range(bits)))


def _mult18_stage(stage: str, bits: int, value: str) -> str:
    """A register that may be bypassed."""
    return f"""
  parameter REG_{stage}_CLK = "NONE";
  if (REG_{stage}_CLK != "NONE" && REG_{stage}_CLK != "CLK0")
    only_CLK0_is_modelled refuse_{stage} ();
  reg [{bits - 1}:0] {stage}_stored = 0;
  always @(posedge CLK0) if (RST0) {stage}_stored <= 0; else if (CE0) {stage}_stored <= {value};
  wire [{bits - 1}:0] {stage} = REG_{stage}_CLK == "NONE" ? ({value}) : {stage}_stored;"""


MODELS = {
    "SB_MAC16": f"""
module SB_MAC16 (
  input CLK, CE, AHOLD, BHOLD, CHOLD, DHOLD,
  input {", ".join(name + half for half in ("TOP", "BOT") for name in _MAC16_CONTROLS)},
  input [15:0] A, B, C, D,
  output [31:0] O
);
  parameter [0:0] PIPELINE_16x16_MULT_REG2 = 0;
  parameter [1:0] TOPADDSUB_CARRYSELECT = 0;
  wire [31:0] product;
  wire carry;
  {_mac16_half("BOT", "B", "D", "product[15:0]", "1'b0")}
  {_mac16_half("TOP", "A", "C", "product[31:16]", "carry")}
  {_register("product_stored", 32, "A_used * B_used", when="1'b1", reset="IRSTBOT")}
  assign product = PIPELINE_16x16_MULT_REG2 ? product_stored : A_used * B_used;
  assign carry = TOPADDSUB_CARRYSELECT[1] ? BOT_sum[16] ^ (TOPADDSUB_CARRYSELECT[0] & ADDSUBBOT)
                                          : TOPADDSUB_CARRYSELECT[0];
  assign O = {{TOP_output, BOT_output}};
endmodule
""",
    "MULT18X18D": f"""
module MULT18X18D (
  input CLK0, CE0, RST0, SIGNEDA, SIGNEDB, SOURCEA, SOURCEB,
  input {_bus("A", 18)}, {_bus("B", 18)},
  output {_bus("P", 36)}
);
  {_mult18_stage("INPUTA", 19, f"SOURCEA ? 19'b0 : {{SIGNEDA & A17, {_bus('A', 18)}}}")}
  {_mult18_stage("INPUTB", 19, f"SOURCEB ? 19'b0 : {{SIGNEDB & B17, {_bus('B', 18)}}}")}
  wire [35:0] product = $signed(INPUTA) * $signed(INPUTB);
  {_mult18_stage("OUTPUT", 36, "product")}
  assign {{{_bus("P", 36)}}} = OUTPUT;
endmodule
""",
}
"""Verilog for each block, by cell type."""
