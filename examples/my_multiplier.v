// A multiplier to copy and change: double-and-add modulo any prime, one bit of b a cycle.
//
//     amaranth-ecc verify my_multiplier.v --curve P-256
//
// docs/adding-a-multiplier.md goes on from there.

module my_multiplier #(
    // Both are set to those of the curve that you name.
    parameter WIDTH = 8,
    parameter [WIDTH-1:0] MODULUS = 251
) (
    input  wire             clk,
    input  wire             rst,

    input  wire [WIDTH-1:0] i_a,
    input  wire [WIDTH-1:0] i_b,
    input  wire             i_valid,
    output wire             i_ready,

    output wire [WIDTH-1:0] o_product,
    output reg              o_valid,
    input  wire             o_ready
);
    reg [WIDTH-1:0] a, b, total;
    reg [$clog2(WIDTH+1)-1:0] bits_left;
    reg busy;

    // number mod p, if it is below 2p. The sign of the difference is the comparison.
    function [WIDTH-1:0] reduced(input [WIDTH:0] number);
        reg [WIDTH+1:0] excess;
        begin
            excess = number - MODULUS;
            reduced = excess[WIDTH+1] ? number[WIDTH-1:0] : excess[WIDTH-1:0];
        end
    endfunction

    wire [WIDTH-1:0] doubled = reduced({total, 1'b0});
    wire [WIDTH-1:0] added = reduced({1'b0, doubled} + (b[WIDTH-1] ? a : {WIDTH{1'b0}}));

    // The next job may start in the cycle that takes the product.
    assign i_ready = !busy && (o_ready || !o_valid);
    assign o_product = total;

    always @(posedge clk) begin
        if (o_ready) o_valid <= 0;
        if (busy) begin
            total <= added;
            b <= b << 1;
            bits_left <= bits_left - 1;
            if (bits_left == 1) begin
                busy <= 0;
                o_valid <= 1;
            end
        end else if (i_valid && i_ready) begin
            a <= i_a;
            b <= i_b;
            total <= 0;
            bits_left <= WIDTH;
            busy <= 1;
        end
        if (rst) begin
            busy <= 0;
            o_valid <= 0;
        end
    end
endmodule
