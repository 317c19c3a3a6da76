"""The harness that brings a design's ports to a few registered pins, so that all its paths are timed.

Data inputs come from one shift register, and data outputs are loaded into another. That costs a
flip-flop for each input bit, and a flip-flop and a LUT for each output bit. Any change to the text
made here makes every record stale.
"""

from amaranth_ecc.toolchain.netlist import TOP, Circuit

HARNESS = "harness"

# Each shift register's control has a copy for so many bits, so that its fan-out never sets the clock.
# The input register needs its enable: without one, synthesis would merge the design's own input
# registers into it, and they would go uncounted.
BITS_PER_CONTROL = 64

_CONTROL_PORTS = {
    "clk": "clk",
    "rst": "reset",
    "i__valid": "i_valid",
    "i__ready": "i_ready",
    "o__valid": "o_valid",
    "o__ready": "load[0]",
}

_TEXT = """\
module {harness} (
    input clk, reset_pin, data_in_pin, shift_pin, i_valid_pin, o_ready_pin,
    output reg i_ready_pin, o_valid_pin,
    output data_out_pin
);
    localparam INPUTS = {inputs}, OUTPUTS = {outputs}, GROUP = {group};
    reg reset, i_valid;
    reg [INPUTS-1:0] inputs;
    reg [OUTPUTS-1:0] outputs;
    reg [(INPUTS-1)/GROUP:0] shift;
    reg [(OUTPUTS-1)/GROUP:0] load;
    wire i_ready, o_valid;
    wire [OUTPUTS-1:0] results;
    wire [INPUTS-1:0] shifted_in = {{data_in_pin, inputs}} >> 1;
    wire [OUTPUTS-1:0] shifted_out = outputs >> 1;
    assign data_out_pin = outputs[0];

    always @(posedge clk)
        {{reset, i_valid, i_ready_pin, o_valid_pin}} <= {{reset_pin, i_valid_pin, i_ready, o_valid}};
    for (genvar i = 0; i < INPUTS; i = i + GROUP) begin : input_group
        localparam N = INPUTS - i < GROUP ? INPUTS - i : GROUP;
        (* keep *) always @(posedge clk) shift[i/GROUP] <= shift_pin;
        always @(posedge clk) if (shift[i/GROUP]) inputs[i+:N] <= shifted_in[i+:N];
    end
    for (genvar i = 0; i < OUTPUTS; i = i + GROUP) begin : output_group
        localparam N = OUTPUTS - i < GROUP ? OUTPUTS - i : GROUP;
        (* keep *) always @(posedge clk) load[i/GROUP] <= o_ready_pin;
        always @(posedge clk) outputs[i+:N] <= load[i/GROUP] ? results[i+:N] : shifted_out[i+:N];
    end

    {unit} {unit} ({connections});
endmodule
"""


def harness_verilog(circuit: Circuit) -> str:
    """The Verilog of module `HARNESS`, which instantiates the circuit's top module."""
    used = {"inputs": 0, "results": 0}
    connections = []
    for name, port in circuit.ports.items():
        if not (signal := _CONTROL_PORTS.get(name)):
            bus = "inputs" if port.direction == "input" else "results"
            signal = f"{bus}[{used[bus]}+:{port.width}]"
            used[bus] += port.width
        connections.append(f".\\{name} ({signal})")
    return _TEXT.format(
        harness=HARNESS,
        unit=TOP,
        inputs=used["inputs"],
        outputs=used["results"],
        group=BITS_PER_CONTROL,
        connections=", ".join(connections),
    )
